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

/** The classes of a group, by the largest. @param {Group} group */
function classesText({ rows }) {
  const { largest, others } = largestPart(rows, (row) => stacks.classes[row[SITE]]);
  return shortName(symbols[largest]) + others;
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

/** @param {Measure} measure @param {Tally} whole @returns {Column[]} */
function amountColumns(measure, whole) {
  const human = humanOf(measure);
  const margin = numberColumn(
    "Error",
    viewHasGarbage() ? "margin minor" : "margin",
    (tally) => tally.margin(measure),
    (_, tally) => tally.marginText(measure),
  );
  const unproved = numberColumn(
    "May be garbage",
    "unproved",
    (tally) => tally.unproved(measure),
    (amount) => (Math.abs(amount) < 0.5 ? "" : report.diff ? signed(amount, human) : human(amount)),
  );
  const qualifiers = viewHasGarbage() ? [margin, unproved] : [margin];
  if (!report.diff) {
    /** @param {string} title @param {Measure} shown */
    const amount = (title, shown) => [
      numberColumn(title, shown === measure ? "" : "minor", (tally) => tally[shown], humanOf(shown)),
      ...(shown === measure ? qualifiers : []),
    ];
    return [
      ...amount("Bytes", "bytes"),
      ...amount("Objects", "objects"),
      numberColumn(
        "Share",
        "share",
        (tally) => tally[measure],
        (amount) => percent(amount, whole[measure]),
      ),
    ];
  }
  /** Proved changes come before any that garbage or noise could explain. @param {Tally} tally */
  const changeRank = (tally) =>
    viewHasGarbage() && Math.abs(tally.change(measure)) <= tally.margin(measure)
      ? -1 / (1 + Math.abs(tally[measure] - tally.before(measure)))
      : Math.abs(tally.change(measure));
  /** @param {number} _ @param {Tally} tally */
  const changeText = (_, tally) => (tally.isNoise(measure) ? "~ " : "") + signed(tally.change(measure), human);
  return [
    numberColumn("Before", "minor", (tally) => tally.before(measure), human),
    numberColumn("After", "minor", (tally) => tally[measure], human),
    numberColumn("Change", "change", changeRank, changeText),
    ...qualifiers,
  ];
}

/** Bars on one scale for all the groups. @param {Group[]} groups @param {Measure} measure @returns {Column} */
function barColumn(groups, measure) {
  const scale = groups.reduce(
    ([least, most], { tally }) => {
      const [low, high] = tally.interval(measure);
      return [Math.min(least, low), Math.max(most, high)];
    },
    [0, 0],
  );
  /** @param {Tally} tally */
  const tone = (tally) =>
    !report.diff ? "" : tally.isNoise(measure) ? "faint" : tally.change(measure) > 0 ? "grew" : "shrank";
  return {
    title: "",
    classes: "bar",
    cell: ({ tally }) => errorBar(tally.change(measure), tally.interval(measure), scale, tone(tally)),
  };
}
