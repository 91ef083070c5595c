// The table of sites: grouping, sorting, and showing a page of rows at a time.

const FIRST_ROWS = 20;
const FURTHER_ROWS = 100;

/** @typedef {{measure: Measure, grouping: string, charged: boolean, sort: string, ascending: boolean}} TableShape */

/** The symbol that names a row's group. @param {TableShape} shape @returns {(row: Row) => number} */
function groupNamer({ grouping, charged }) {
  if (grouping === "class") return (row) => stacks.classes[row[SITE]];
  const key = groupingKey(grouping);
  if (key !== undefined) return labelNamer(key);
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
  #shape = { measure: "bytes", grouping: "line", charged: true, sort: "", ascending: false };
  #body = find("#sites tbody");
  #shown = 0;
  /** The keys of the rows that the user has opened. @type {Set<string>} */
  #opened = new Set();

  /** @param {(order: Pick<TableShape, "sort" | "ascending">) => void} onSort */
  constructor(onSort) {
    this.onSort = onSort;
    find("#more").addEventListener("click", () => {
      const first = this.#shown;
      this.#extend(FURTHER_ROWS);
      findByKey(this.#key(this.#groups[first]))?.focus({ preventScroll: true });
    });
  }

  /**
   * @param {Row[]} rows @param {Tally} whole What shares are of. @param {TableShape} shape
   * @param {boolean} keepsLength Whether to show as many rows as before.
   */
  show(rows, whole, shape, keepsLength) {
    this.#shape = shape;
    const nameOf = groupNamer(shape);
    const parts = groupRows(rows, shape.grouping === "stack" ? (row) => stacks.firstAlike[row[SITE]] : nameOf).values();
    const groups = Array.from(parts, (part) => ({ symbol: nameOf(part[0]), rows: part, tally: new Tally(part) }));
    this.#columns = [
      {
        title: "Name",
        classes: "name",
        order: ({ symbol }) => splitPackage(symbols[symbol])[1].toLowerCase(),
        cell: (group) => element("button", { "data-key": this.#key(group) }, ...rowName(group, groups, shape)),
      },
      ...(shape.grouping === "class" ? [] : [{ title: "Class", classes: "class", cell: classesText }]),
      ...amountColumns(shape.measure, whole),
      barColumn(groups, shape.measure),
    ];
    this.#groups = groups;
    this.sort(shape, keepsLength);
  }

  /** @param {TableShape} shape The last one, but for its order. @param {boolean} keepsLength */
  sort(shape, keepsLength) {
    this.#shape = shape;
    const { column, descending } = this.#order();
    const keyed = this.#groups.map((group) => ({ group, key: column?.order?.(group) ?? 0 }));
    keyed.sort((a, b) => (a.key === b.key ? 0 : a.key < b.key === descending ? 1 : -1));
    this.#groups = keyed.map(({ group }) => group);

    find("#sites thead").replaceChildren(element("tr", {}, ...this.#columns.map((column) => this.#heading(column))));
    find("#sites table").hidden = keyed.length === 0;
    const length = keepsLength ? Math.max(FIRST_ROWS, this.#shown) : FIRST_ROWS;
    this.#shown = 0;
    this.#extend(length);
  }

  /** By the chosen column, or by the amount if this table has no such column. */
  #order() {
    const { sort, ascending, measure } = this.#shape;
    /** @param {string} title */
    const titled = (title) => this.#columns.find((column) => column.order && column.title === title);
    const amount = report.diff ? "Change" : measure === "bytes" ? "Bytes" : "Objects";
    return { column: titled(sort) ?? titled(amount), descending: !(titled(sort) && ascending) };
  }

  /** @param {Column} column */
  #heading(column) {
    const { title, classes, order } = column;
    if (!order) return element("th", { class: classes }, title);
    const current = this.#order();
    const button = element("button", { value: title, "data-key": `sort ${title}` }, title);
    button.addEventListener("click", () =>
      this.onSort({ sort: title, ascending: column === current.column ? current.descending : title === "Name" }),
    );
    const heading = element("th", { class: classes }, button);
    if (column === current.column) heading.ariaSort = current.descending ? "descending" : "ascending";
    return heading;
  }

  /** @param {number} count */
  #extend(count) {
    const further = this.#groups.slice(this.#shown, this.#shown + count);
    const rows = further.flatMap((group) => this.#rows(group));
    if (this.#shown === 0) this.#body.replaceChildren(...rows);
    else this.#body.append(...rows);
    this.#shown += further.length;
    const left = this.#groups.length - this.#shown;
    find("#more").hidden = left === 0;
    find("#more").textContent = `Show more (${counted(left, "row")} left)`;
  }

  /** The same for a group in any view, and in newer data. @param {Group} group */
  #key({ symbol, rows: [[site]] }) {
    if (this.#shape.grouping !== "stack") return `row ${symbol}`;
    return `stack ${extendHash(linesOf(site).reduce(extendHash, 0), stacks.classes[site])}`;
  }

  /** A group's row, and its detail if that is open. @param {Group} group */
  #rows(group) {
    const { measure, grouping } = this.#shape;
    const key = this.#key(group);
    const cells = this.#columns.map(({ classes, cell }) => element("td", { class: classes }, cell(group)));
    const row = element("tr", { class: report.diff && group.tally.isNoise(measure) ? "site noise" : "site" }, ...cells);
    const detail = () => {
      const open = row.classList.toggle("open", this.#opened.has(key));
      row.querySelector("button")?.setAttribute("aria-expanded", String(open));
      if (!open) return [];
      // A narrow window hides some columns, and spanning those would bring them back.
      const colspan = String([...document.querySelectorAll("#sites th")].filter((it) => it.checkVisibility()).length);
      const content = siteDetail(group.rows, measure, grouping !== "thread", key);
      return [element("tr", { class: "detail" }, element("td", { colspan }, content))];
    };
    row.addEventListener("click", () => {
      if (this.#opened.delete(key)) row.nextElementSibling?.remove();
      else this.#opened.add(key);
      row.after(...detail());
    });
    return [row, ...detail()];
  }
}
