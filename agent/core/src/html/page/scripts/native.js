// Native memory: where the resident size went, and the totals of each category.

/** @param {NativeData} native */
function showNative({ summary, tables, ledger }) {
  const panes = tables.map(({ title, headings, rows }) =>
    element("div", {}, element("h3", {}, title), plainTable(headings, rows)),
  );
  find("#native .aside").textContent = summary;
  find("#native").append(element("div", { class: "columns" }, ledger ? ledgerPane(ledger) : "", ...panes));
  find("#native").hidden = false;
}

/** A name and then numbers. @param {string[]} headings @param {(Node | string)[][]} rows */
function plainTable(headings, rows) {
  /** @param {string} tag @param {(Node | string)[]} cells */
  const line = (tag, cells) =>
    element("tr", {}, ...cells.map((cell, index) => element(tag, { class: index > 0 ? "number" : "" }, cell)));
  return element(
    "table",
    {},
    element("thead", {}, line("th", headings)),
    element("tbody", {}, ...rows.map((row) => line("td", row))),
  );
}

/** @param {NonNullable<NativeData["ledger"]>} ledger */
function ledgerPane({ title, entries }) {
  const total = entries.reduce((sum, [, bytes]) => sum + bytes, 0);
  /** The last entry is the unexplained remainder. @param {number} index */
  const colour = (index) =>
    index === entries.length - 1 ? "var(--faint)" : `oklch(0.72 0.115 ${(272 + index * 137.5) % 360})`;
  const slices = entries.map(([name, bytes], index) =>
    element("i", {
      title: `${name}: ${humanBytes(bytes)}`,
      style: `flex:${Math.max(0, bytes)};background:${colour(index)}`,
    }),
  );
  const rows = entries.map(([name, bytes], index) => [
    element("span", { title: name }, swatch(colour(index)), name),
    humanBytes(bytes),
    percent(bytes, total),
  ]);
  return element(
    "div",
    {},
    element("h3", {}, title),
    element("div", { class: "ledger" }, ...slices),
    plainTable(["Part", "Resident", "Share"], rows),
  );
}
