// The columns of the table of sites.

/**
 * @typedef {{symbol: number, rows: Row[], tally: Tally}} Group One row of the table.
 *
 * @typedef {object} Column
 * @property {string} title
 * @property {string} classes
 * @property {(group: Group) => Node | string} cell
 * @property {(group: Group) => number | string} [order] What the column sorts by, if it does.
 */

/** A name with its package played down. @param {Sym} symbol */
function symbolLabel(symbol) {
  const [prefix, name] = splitPackage(symbol);
  const parts = [
    element("b", {}, name + lineSuffix(symbol.place)),
    " ",
    element("span", { class: "faint" }, prefix.slice(0, -1)),
  ];
  return element("span", { title: symbol.name + symbol.place }, ...parts);
}

/** The classes of a group, by the largest. @param {Group} group */
function classesText({ rows }) {
  const byClass = groupRows(rows, (row) => stacks.classes[row[SITE]]);
  const sizes = Array.from(byClass, ([symbol, part]) => [symbol, new Tally(part).bytes]);
  const [largest] = sizes.reduce((best, other) => (other[1] > best[1] ? other : best));
  return splitPackage(symbols[largest])[1] + (byClass.size > 1 ? ` and ${byClass.size - 1} more` : "");
}

/** @param {string} title @param {string} classes @param {(tally: Tally) => number} value
 * @param {(value: number, tally: Tally) => string} text @returns {Column} */
function numberColumn(title, classes, value, text) {
  return {
    title,
    classes: `number ${classes}`,
    order: ({ tally }) => value(tally),
    cell: ({ tally }) => text(value(tally), tally),
  };
}

/** The first number column is the default order. @param {Measure} measure @param {Tally} whole @returns {Column[]} */
function amountColumns(measure, whole) {
  const margin = numberColumn(
    "Error",
    "margin",
    (tally) => tally.margin(),
    (_, tally) => tally.marginText(),
  );
  if (!report.diff) {
    return [
      numberColumn("Bytes", measure === "bytes" ? "" : "minor", (tally) => tally.bytes, humanBytes),
      margin,
      numberColumn("Objects", measure === "bytes" ? "minor" : "", (tally) => tally.objects, humanCount),
      numberColumn(
        "Share",
        "share",
        (tally) => tally[measure],
        (amount) => percent(amount, whole[measure]),
      ),
    ];
  }
  const human = humanOf(measure);
  /** @param {number} _ @param {Tally} tally */
  const changeText = (_, tally) => (tally.isNoise() ? "~ " : "") + signed(tally.change(measure), human);
  return [
    numberColumn("Before", "minor", (tally) => tally.before(measure), human),
    numberColumn("After", "minor", (tally) => tally[measure], human),
    numberColumn("Change", "change", (tally) => Math.abs(tally.change(measure)), changeText),
    margin,
  ];
}

/** Bars on one scale for all the groups. @param {Group[]} groups @param {Measure} measure @returns {Column} */
function barColumn(groups, measure) {
  /** Only bytes have a known error. @param {Tally} tally */
  const interval = (tally) => (measure === "bytes" ? tally.interval() : [tally.change(measure), tally.change(measure)]);
  const scale = groups.reduce(
    ([least, most], { tally }) => {
      const [low, high] = interval(tally);
      return [Math.min(least, low), Math.max(most, high)];
    },
    [0, 0],
  );
  /** @param {Tally} tally */
  const tone = (tally) =>
    !report.diff ? "" : tally.isNoise() ? "faint" : tally.change(measure) > 0 ? "grew" : "shrank";
  return {
    title: "",
    classes: "bar",
    cell: ({ tally }) => errorBar(tally.change(measure), interval(tally), scale, tone(tally)),
  };
}
