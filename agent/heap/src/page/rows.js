// A table whose rows open to show those under them.

/**
 * @typedef {object} Row
 * @property {string} name
 * @property {string} [prefix] Shown faintly before the name.
 * @property {string} [title] The name in full.
 * @property {string[]} [remarks]
 * @property {string[]} [lines] Where its objects were allocated.
 * @property {number} [bytes]
 * @property {string[]} figures
 * @property {Row[]} [children]
 * @property {boolean} [faint]
 */

/** @param {Row} row @param {string} text In lower case. @returns {boolean} */
function mentions(row, text) {
  const words = [row.prefix, row.name, row.title, ...(row.remarks ?? []), ...(row.lines ?? [])];
  return words.join(" ").toLowerCase().includes(text) || (row.children ?? []).some((child) => mentions(child, text));
}

/** @param {Row} row @param {number} depth @param {boolean} sized Whether the table has a column of sizes. */
function rowElement(row, depth, sized) {
  const opens = (row.children ?? []).length > 0;
  const label = [element("span", { class: "faint" }, row.prefix ?? ""), element(row.faint ? "span" : "b", {}, row.name)];
  const name = element(
    "td",
    { class: "name", style: `--depth:${depth}`, title: row.title ?? "" },
    opens ? element("button", { "aria-expanded": "false" }, ...label) : element("p", {}, ...label),
    ...(row.remarks ?? []).map((remark) => element("div", { class: "faint" }, remark)),
    ...(row.lines ?? []).map((line) => element("div", { class: "line" }, line)),
  );
  const made = element("tr", { class: opens ? "site" : row.faint ? "faint" : "", "data-depth": String(depth) }, name);
  if (sized) made.append(...sizeCells(row.bytes));
  made.append(...row.figures.map((figure) => element("td", { class: "number minor" }, figure)));
  if (opens) made.addEventListener("click", () => getSelection()?.isCollapsed === false || toggle(made, row, depth, sized));
  return made;
}

/** @param {number | undefined} bytes */
function sizeCells(bytes) {
  const share = bytes === undefined ? "" : percent(bytes, report.bytes);
  const fill = bytes === undefined ? [] : [element("div", { class: "fill", style: `width:${share}` })];
  return [
    element("td", { class: "bar" }, element("div", { class: "track" }, ...fill)),
    element("td", { class: "number" }, bytes === undefined ? "" : humanBytes(bytes)),
    element("td", { class: "number share" }, share),
  ];
}

/** @param {HTMLElement} made @param {Row} row @param {number} depth @param {boolean} sized */
function toggle(made, row, depth, sized) {
  const open = made.classList.toggle("open");
  made.querySelector("button")?.setAttribute("aria-expanded", String(open));
  if (!open) {
    while (Number(made.nextElementSibling?.getAttribute("data-depth")) > depth) made.nextElementSibling?.remove();
    return;
  }
  const children = (row.children ?? []).map((child) => rowElement(child, depth + 1, sized));
  made.after(...children);
  // A child that is nearly all of its parent is only a step on the way.
  if ((row.children?.[0].bytes ?? 0) > 0.9 * (row.bytes ?? Infinity)) children[0].click();
}

/** Walks the tree with the arrow keys. @param {string} key @returns {boolean} Whether the key was one of them. */
function walk(key) {
  const buttons = [...document.querySelectorAll("tbody button")].map((button) => /** @type {HTMLElement} */ (button));
  const at = buttons.findIndex((button) => button === document.activeElement);
  const open = buttons[at]?.ariaExpanded === "true";
  if (key === "ArrowDown" || key === "ArrowUp") buttons[key === "ArrowDown" ? at + 1 : at - 1]?.focus();
  else if (key === (open ? "ArrowLeft" : "ArrowRight")) buttons[at]?.click();
  else return false;
  return true;
}
