// Native memory: where the resident size went, and the totals of each category.

/** @param {NativeData} native */
function showNative({ summary, headings, categories, ledger }) {
  const rows = categories.map((cells) => tableRow("td", cells));
  const totals = element(
    "div",
    { class: "categories" },
    element("h3", {}, "By the library that asked"),
    plainTable(headings, rows),
  );
  find("#native .aside").textContent = summary;
  find("#native").append(element("div", { class: "panes" }, totals, ledger ? ledgerPane(ledger) : ""));
  find("#native").hidden = false;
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
function ledgerPane({ title, areas, unexplained }) {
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
    const label = element(parts.length > 0 ? "button" : "span", {}, swatch(colour), name);
    /** @param {boolean} open */
    const unfold = (open) => {
      if (parts.length > 0) label.ariaExpanded = String(open);
      for (const row of partRows) row.hidden = !open;
    };
    unfold(false);
    label.addEventListener("click", () => unfold(label.ariaExpanded === "false"));
    return [line(label, bytes, "area"), ...partRows];
  });
  const bar = element("div", { class: "ledger" }, ...slices);
  return element("div", {}, element("h3", {}, title), bar, plainTable(["Area", "Resident", "Share"], rows));
}
