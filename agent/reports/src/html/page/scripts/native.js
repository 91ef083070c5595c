// Native memory: the findings, where the container's charge and the resident size went, and each category's totals.

/** The names of the areas that the user has unfolded. @type {Set<string>} */
const unfoldedAreas = new Set();

/** @param {NativeData | null} native */
function showNative(native) {
  find("#native").hidden = !native;
  if (!native) return;
  const { summary, findings, headings, categories, ledgers, files } = native;
  const rows = categories.map((cells) => tableRow("td", cells));
  // A narrow window has no room for columns, and puts each figure after its heading.
  for (const row of rows) headings.forEach((title, index) => row.children[index].setAttribute("data-title", title));
  const fileRows = files.map((cells) => tableRow("td", cells));
  /** @param {string} classes @param {string} title @param {string[]} titles @param {HTMLElement[]} body */
  const pane = (classes, title, titles, body) =>
    body.length > 0 ? element("div", { class: classes }, element("h3", {}, title), plainTable(titles, body)) : "";
  find("#native .aside").textContent = summary;
  find("#native .advice").replaceChildren(
    ...findings.map(({ finding, remedy }) => element("li", {}, element("b", {}, finding), " ", ...withCode(remedy))),
  );
  find("#native .panes").replaceChildren(
    ...ledgers.map(ledgerPane),
    pane("categories", "By the library that asked", headings, rows),
    pane("files", "Mapped files", ["File", "Resident", "Mapped"], fileRows),
  );
}

/** Sets the JVM's flags, and what stands between backticks, as code. @param {string} text */
function withCode(text) {
  const code = (/** @type {string} */ part) => element("code", { class: "unbroken" }, part.replaceAll("`", ""));
  return text.split(/(`[^`]*`|-X[\w:=]+)/).map((part, index) => (index % 2 ? code(part) : part));
}

/** A name and then numbers. @param {string} tag @param {(Node | string)[]} cells */
function tableRow(tag, cells, classes = "") {
  return element(
    "tr",
    { class: classes },
    ...cells.map((cell, index) => element(tag, { class: index > 0 ? "number" : "" }, cell)),
  );
}

/** @param {string[]} headings @param {HTMLElement[]} rows */
function plainTable(headings, rows) {
  return element("table", {}, element("thead", {}, tableRow("th", headings)), element("tbody", {}, ...rows));
}

/** @param {LedgerData} ledger */
function ledgerPane({ title, figure, areas, unexplained, remarks }) {
  const all = [
    ...areas.map((area, index) => ({ ...area, colour: `oklch(0.72 0.115 ${(272 + index * 137.5) % 360})` })),
    { name: "Unexplained", bytes: unexplained, parts: [], colour: "var(--faint)" },
  ];
  const total = all.reduce((sum, { bytes }) => sum + bytes, 0);
  const slices = all.map(({ name, bytes, colour }) =>
    element("i", { title: `${name}: ${humanBytes(bytes)}`, style: `flex:${bytes};background:${colour}` }),
  );
  /** @param {Node | string} name @param {number} bytes @param {string} classes */
  const line = (name, bytes, classes) => tableRow("td", [name, humanBytes(bytes), percent(bytes, total)], classes);
  const rows = all.flatMap(({ name, bytes, parts, colour }) => {
    const partRows = parts.map(([part, partBytes]) => line(part, partBytes, "part"));
    const label = element(parts.length > 0 ? "button" : "span", { "data-key": `area ${name}` }, swatch(colour), name);
    /** @param {boolean} open */
    const unfold = (open) => {
      if (parts.length > 0) label.ariaExpanded = String(open);
      unfoldedAreas[open ? "add" : "delete"](name);
      for (const row of partRows) row.hidden = !open;
    };
    unfold(unfoldedAreas.has(name));
    label.addEventListener("click", () => unfold(label.ariaExpanded === "false"));
    return [line(label, bytes, "area"), ...partRows];
  });
  const bar = element("div", { class: "ledger" }, ...slices);
  const notes = remarks.map((remark) => element("p", { class: "aside" }, remark));
  return element("div", {}, element("h3", {}, title), bar, plainTable(["Area", figure, "Share"], rows), ...notes);
}
