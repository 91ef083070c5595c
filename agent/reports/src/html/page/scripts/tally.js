// Sums of rows and their sampling error, as `Estimate` and `Change` compute them. Tests compare the figures.

const Z_95 = 1.959964;
const [SITE, THREAD] = [0, 1];
/** Where a row's figures start, and their order from there. */
const [AFTER, BEFORE] = [2, 6];
const [BYTES, OBJECTS, VARIANCE, UNPROVED] = [0, 1, 2, 3];
const SHARED_VARIANCE = 10;

/** @typedef {number[]} Row Indexed by the constants above. */
/** @typedef {"bytes" | "objects"} Measure */

/** One side's total in one measure. */
class Sum {
  amount = 0;
  variance = 0;
  /** The part that may be garbage. */
  unproved = 0;

  /**
   * A profile has variances only for bytes. Those of objects follow, taking a site's objects to be of one size.
   * @param {Row} row @param {number} side @param {Measure} measure @returns {number} What one byte counts for.
   */
  add(row, side, measure) {
    const scale = measure === "bytes" ? 1 : row[side + BYTES] === 0 ? 0 : row[side + OBJECTS] / row[side + BYTES];
    this.amount += row[side + (measure === "bytes" ? BYTES : OBJECTS)];
    this.variance += row[side + VARIANCE] * scale * scale;
    this.unproved += row[side + UNPROVED] * scale;
    return scale;
  }
}

class Tally {
  /** The samples that are on both sides of a diff have a shared variance, which cancels.
   * @type {Partial<Record<Measure, {after: Sum, before: Sum, sharedVariance: number}>>} */
  #sums = {};
  #rows;

  /** @param {Row[]} rows */
  constructor(rows) {
    this.#rows = rows;
  }

  /** @param {Measure} measure */
  #in(measure) {
    const known = this.#sums[measure];
    if (known) return known;
    const sums = { after: new Sum(), before: new Sum(), sharedVariance: 0 };
    for (const row of this.#rows) {
      const scale = sums.after.add(row, AFTER, measure);
      if (report.diff) sums.sharedVariance += row[SHARED_VARIANCE] * scale * sums.before.add(row, BEFORE, measure);
    }
    return (this.#sums[measure] = sums);
  }

  get bytes() {
    return this.#in("bytes").after.amount;
  }

  get objects() {
    return this.#in("objects").after.amount;
  }

  /** @param {Measure} measure */
  before(measure) {
    return this.#in(measure).before.amount;
  }

  /** What may be garbage. In a diff, the part of the difference that garbage could account for. @param {Measure} measure */
  unproved(measure) {
    const { after, before } = this.#in(measure);
    if (!report.diff) return after.unproved;
    return Math.max(-before.unproved, Math.min(after.unproved, after.amount - before.amount));
  }

  /** The change that garbage cannot account for. Outside a diff, the amount itself. @param {Measure} measure */
  change(measure) {
    return this[measure] - this.before(measure) - (report.diff ? this.unproved(measure) : 0);
  }

  /** The 95% interval of the amount, or in a diff of its change. @param {Measure} measure */
  interval(measure) {
    const { after, before, sharedVariance } = this.#in(measure);
    const change = this.change(measure);
    if (report.diff) {
      const variance = after.variance + before.variance;
      const oneSample = variance / (Math.abs(after.amount) + Math.abs(before.amount)) || 0;
      const reach = Z_95 * Math.sqrt(Math.max(0, variance - 2 * sharedVariance)) + oneSample;
      return [change - reach, change + reach];
    }
    const [bias, unseen] = [this.#allowance(measure, "bias"), this.#allowance(measure, "unseen")];
    if (change <= 0) return [change, change + bias + unseen];
    const skew = ((after.variance / change) * Z_95 * Z_95) / 2;
    const reach = Math.sqrt(Z_95 * Z_95 * after.variance + skew * skew) + bias;
    return [Math.max(0, change + skew - reach), change + skew + reach + unseen];
  }

  /** @param {Measure} measure @param {"bias" | "unseen"} cause */
  #allowance(measure, cause) {
    const bytes = report.diff ? 0 : currentView()[cause];
    return measure === "bytes" || bytes === 0 ? bytes : (bytes * this.objects) / Math.max(1, this.bytes);
  }

  /** @param {Measure} measure */
  margin(measure) {
    const [low, high] = this.interval(measure);
    // With a bias the lower end is often cut off at zero.
    if (this.#allowance(measure, "bias") > 0) return high - this.change(measure);
    return (high - low + this.#allowance(measure, "unseen")) / 2;
  }

  /** Whether sampling alone could account for the change. @param {Measure} measure */
  isNoise(measure) {
    return this.margin(measure) > 0 && Math.abs(this.change(measure)) <= this.margin(measure);
  }

  /** Whether the sides differ beyond noise, but only in what may be garbage. @param {Measure} measure */
  isDoubtful(measure) {
    const margin = this.margin(measure);
    return Math.abs(this.change(measure)) <= margin && Math.abs(this[measure] - this.before(measure)) > margin;
  }

  /** @param {Measure} measure */
  marginText(measure) {
    if (!report.summary.errorsKnown) return "";
    return this.margin(measure) === 0 ? "exact" : `± ${humanOf(measure)(this.margin(measure))}`;
  }
}

function viewHasGarbage() {
  return currentView().hasGarbage;
}

/** How much room a row takes. In a diff it is the larger side, so that what vanished still shows.
 * @param {Row} row @param {Measure} measure */
function rowWeight(row, measure) {
  const figure = measure === "bytes" ? BYTES : OBJECTS;
  const now = Math.abs(row[AFTER + figure]);
  return report.diff ? Math.max(now, Math.abs(row[BEFORE + figure])) : now;
}

/** @param {Row[]} rows @param {Measure} measure */
function totalWeight(rows, measure) {
  return rows.reduce((sum, row) => sum + rowWeight(row, measure), 0);
}

/** With its unit, and in a diff its sign. @param {number} amount @param {Measure} measure */
function amountText(amount, measure, isChange = report.diff) {
  const figure = isChange ? signed(amount, humanOf(measure)) : humanOf(measure)(amount);
  return measure === "bytes" ? figure : `${figure} ${/^[+-]?1$/.test(figure) ? "object" : "objects"}`;
}

/** @param {Measure} measure */
function humanOf(measure) {
  return measure === "bytes" ? humanBytes : humanCount;
}

/** Rows by key. @param {Row[]} rows @param {(row: Row) => number} keyOf */
function groupRows(rows, keyOf) {
  /** @type {Map<number, Row[]>} */
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    const group = groups.get(key);
    if (group) group.push(row);
    else groups.set(key, [row]);
  }
  return groups;
}
