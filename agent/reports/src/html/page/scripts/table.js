// The table of sites: grouping, sorting, and showing a page of rows at a time.

const FIRST_ROWS = 20;
const FURTHER_ROWS = 100;

/** @typedef {{measure: Measure, grouping: string, charged: boolean}} TableShape */

/** The symbol that names a row's group. @param {TableShape} shape @returns {(row: Row) => number} */
function groupNamer({ grouping, charged }) {
  if (grouping === "class") return (row) => stacks.classes[row[SITE]];
  /** @type {number[]} */
  const threads = [];
  if (grouping === "thread") return (row) => (threads[row[THREAD]] ??= symbolId(row[THREAD], "", "marker"));
  return (row) => innermostSymbol(row[SITE], charged, grouping === "method" ? methodOfFrame : lineOfFrame);
}

class SiteTable {
  /** @type {Group[]} */
  #groups = [];
  /** @type {Column[]} */
  #columns = [];
  /** @type {TableShape} */
  #shape = { measure: "bytes", grouping: "line", charged: true };
  /** Null until the user picks a column. @type {{title: string, descending: boolean} | null} */
  #chosenOrder = null;
  #body = find("#sites tbody");
  #shown = 0;

  constructor() {
    find("#more").addEventListener("click", () => this.#extend(FURTHER_ROWS));
  }

  /** @param {Row[]} rows @param {Tally} whole What shares are of. @param {TableShape} shape */
  show(rows, whole, shape) {
    if (shape.measure !== this.#shape.measure) this.#chosenOrder = null;
    this.#shape = shape;
    const nameOf = groupNamer(shape);
    const parts = groupRows(rows, shape.grouping === "stack" ? (row) => row[SITE] : nameOf).values();
    this.#groups = Array.from(parts, (part) => ({ symbol: nameOf(part[0]), rows: part, tally: new Tally(part) }));
    this.#columns = [
      {
        title: "Name",
        classes: "name",
        order: ({ symbol }) => splitPackage(symbols[symbol])[1].toLowerCase(),
        cell: ({ symbol }) => element("button", { "aria-expanded": "false" }, symbolLabel(symbols[symbol])),
      },
      ...(shape.grouping === "class" ? [] : [{ title: "Class", classes: "class", cell: classesText }]),
      ...amountColumns(shape.measure, whole),
      barColumn(this.#groups, shape.measure),
    ];
    this.#sort();
  }

  #order() {
    const title = report.diff ? "Change" : this.#shape.measure === "bytes" ? "Bytes" : "Objects";
    return this.#chosenOrder ?? { title, descending: true };
  }

  #sort() {
    const { title, descending } = this.#order();
    const order = this.#columns.find((column) => column.title === title)?.order ?? (() => 0);
    const keyed = this.#groups.map((group) => ({ group, key: order(group) }));
    keyed.sort((a, b) => (a.key === b.key ? 0 : a.key < b.key === descending ? 1 : -1));
    this.#groups = keyed.map(({ group }) => group);
    find("#sites thead").replaceChildren(element("tr", {}, ...this.#columns.map((column) => this.#heading(column))));
    find("#sites table").hidden = keyed.length === 0;
    this.#body.replaceChildren();
    this.#shown = 0;
    this.#extend(FIRST_ROWS);
  }

  /** @param {Column} column */
  #heading({ title, classes, order }) {
    if (!order) return element("th", { class: classes }, title);
    const current = this.#order();
    const button = element("button", { value: title }, title);
    button.addEventListener("click", () => {
      this.#chosenOrder = { title, descending: title === current.title ? !current.descending : title !== "Name" };
      this.#sort();
      find("#sites th[aria-sort] button").focus();
    });
    const heading = element("th", { class: classes }, button);
    if (title === current.title) heading.ariaSort = current.descending ? "descending" : "ascending";
    return heading;
  }

  /** @param {number} count */
  #extend(count) {
    const further = this.#groups.slice(this.#shown, this.#shown + count);
    this.#body.append(...further.map((group) => this.#row(group)));
    this.#shown += further.length;
    const left = this.#groups.length - this.#shown;
    find("#more").hidden = left === 0;
    find("#more").textContent = `Show more (${counted(left, "row")} left)`;
  }

  /** @param {Group} group */
  #row(group) {
    const cells = this.#columns.map(({ classes, cell }) => element("td", { class: classes }, cell(group)));
    const row = element("tr", { class: report.diff && group.tally.isNoise() ? "site noise" : "site" }, ...cells);
    row.addEventListener("click", () => {
      const open = row.classList.toggle("open");
      row.querySelector("button")?.setAttribute("aria-expanded", String(open));
      if (!open) return row.nextElementSibling?.remove();
      const detail = siteDetail(group.rows, this.#shape.measure, this.#shape.grouping !== "thread");
      // A narrow window hides some columns, and spanning those would bring them back.
      const colspan = String(cells.filter((cell) => cell.offsetWidth > 0).length);
      row.after(element("tr", { class: "detail" }, element("td", { colspan }, detail)));
    });
    return row;
  }
}
