// What each view lists.

/** @param {string} name */
function withoutPackage(name) {
  return name.replace(/^([a-z]\w*\.)+(?=[^a-z])/, "");
}

/** @param {Branch | undefined} parent @returns {Row[]} */
function branchRows(parent) {
  if (!parent?.children) return [];
  const rows = parent.children.map((child) => ({
    prefix: child.link === "" ? "" : `${child.link}: `,
    name: withoutPackage(child.class),
    title: child.class,
    remarks: [
      ...(child.contents === undefined ? [] : [`"${child.contents}"`]),
      ...(child.has_more && !child.children && child.retained_bytes > report.bytes / 100
        ? ["heapmon heap --children goes on from here"]
        : []),
    ],
    bytes: child.retained_bytes,
    figures: [humanCount(child.count)],
    children: branchRows(child),
  }));
  const rest = rows.reduce((bytes, row) => bytes - row.bytes, parent.retained_bytes);
  const name = parent.has_more ? "Itself, its nodes, and smaller children" : "Itself, and its nodes";
  return rest < parent.retained_bytes / 100 ? rows : [...rows, { name, bytes: rest, figures: [""], faint: true }];
}

/** @param {Holder} holder @param {number} index @returns {Row} */
function holderRow(holder, index) {
  /** @param {Site} site */
  const line = (site) =>
    `${humanBytes(site.bytes)} ± ${humanBytes((site.bytes_high - site.bytes_low) / 2)} from ${site.frames[0]}`;
  return {
    name: holder.path,
    title: holder.steps.join(" → "),
    remarks: report.details[index],
    lines: holder.lines?.slice(0, 5).map(line),
    bytes: holder.retained_bytes,
    figures: [humanCount(holder.count)],
    children: branchRows(holder.tree),
  };
}

/** @param {ThreadRow} thread @returns {Row} */
function threadRow(thread) {
  const children = thread.frames.map(({ frame, locals }) => ({
    name: frame,
    remarks: locals.map(
      (local) => `${withoutPackage(local.class)} of ${humanBytes(local.retained_bytes)}${local.shared ? ", shared" : ""}`,
    ),
    figures: ["", ""],
    faint: true,
  }));
  const figures = [thread.stack_bytes, thread.thread_local_bytes].map(humanBytes);
  return { name: thread.name, bytes: thread.retained_bytes, figures, children };
}

/** @type {{name: string, meaning: string, columns: string[], unsized?: boolean, rows: Row[]}[]} */
const VIEWS = [
  {
    name: "Holders",
    meaning: "Where the memory accumulates. None retains another. Open one to walk down.",
    columns: ["Holder", "Objects"],
    rows: report.holders.map(holderRow),
  },
  {
    name: "Tree",
    meaning: "The dominator tree from the roots, with like objects taken together.",
    columns: ["Object", "Objects"],
    rows: branchRows(report.children),
  },
  {
    name: "Classes",
    meaning: "Instances of one class retain those of another, so these overlap.",
    columns: ["Class", "Shallow", "Objects"],
    rows: report.classes.map((row) => ({
      name: row.class,
      bytes: row.retained_bytes,
      figures: [humanBytes(row.shallow_bytes), humanCount(row.objects)],
    })),
  },
  {
    name: "Threads",
    meaning: "Open one for its stack, and what each frame holds.",
    columns: ["Thread", "Stack", "Thread-locals"],
    rows: report.threads.map(threadRow),
  },
  {
    name: "Loaders",
    meaning: "Class loaders, with what they and their classes retain.",
    columns: ["Loader", "Loaders", "Classes", "Instances"],
    rows: report.loaders.map((row) => ({
      name: row.class,
      remarks: [row.path],
      bytes: row.retained_bytes,
      figures: [humanCount(row.count), humanCount(row.classes), humanBytes(row.instance_bytes)],
    })),
  },
  {
    name: "Duplicates",
    meaning: "Classes that more than one loader has defined.",
    columns: ["Class", "Copies"],
    unsized: true,
    rows: report.duplicate_classes.map((row) => ({
      name: row.class,
      remarks: [row.loaders.join(", ")],
      figures: [humanCount(row.copies)],
    })),
  },
];
