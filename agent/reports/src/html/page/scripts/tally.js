// Sums of rows and their sampling error, as `Estimate` and `Change` compute them. Tests compare the figures.

const Z_95 = 1.959964;
const [SITE, THREAD, BYTES, OBJECTS, VARIANCE] = [0, 1, 2, 3, 4];
const [BYTES_BEFORE, OBJECTS_BEFORE, VARIANCE_BEFORE, SHARED_VARIANCE] = [5, 6, 7, 8];

/** @typedef {number[]} Row Indexed by the constants above. */
/** @typedef {"bytes" | "objects"} Measure */

class Tally {
  bytes = 0;
  objects = 0;
  variance = 0;
  bytesBefore = 0;
  objectsBefore = 0;
  varianceBefore = 0;
  /** Of the samples that are on both sides of a diff, whose error cancels. */
  sharedVariance = 0;

  /** @param {Row[]} rows */
  constructor(rows) {
    for (const row of rows) {
      this.bytes += row[BYTES];
      this.objects += row[OBJECTS];
      this.variance += row[VARIANCE];
      if (!report.diff) continue;
      this.bytesBefore += row[BYTES_BEFORE];
      this.objectsBefore += row[OBJECTS_BEFORE];
      this.varianceBefore += row[VARIANCE_BEFORE];
      this.sharedVariance += row[SHARED_VARIANCE];
    }
  }

  /** @param {Measure} measure */
  before(measure) {
    return measure === "bytes" ? this.bytesBefore : this.objectsBefore;
  }

  /** Outside a diff this is the amount itself. @param {Measure} measure */
  change(measure) {
    return this[measure] - this.before(measure);
  }

  /** The 95% interval of the bytes, or in a diff of their change. */
  interval() {
    const change = this.change("bytes");
    if (report.diff) {
      const variance = this.variance + this.varianceBefore;
      const oneSample = variance / (Math.abs(this.bytes) + Math.abs(this.bytesBefore)) || 0;
      const reach = Z_95 * Math.sqrt(Math.max(0, variance - 2 * this.sharedVariance)) + oneSample;
      return [change - reach, change + reach];
    }
    if (this.variance <= 0 || change <= 0) return [change, change + unseenBytes()];
    const skew = ((this.variance / change) * Z_95 * Z_95) / 2;
    const reach = Math.sqrt(Z_95 * Z_95 * this.variance + skew * skew);
    return [Math.max(0, change + skew - reach), change + skew + reach + unseenBytes()];
  }

  margin() {
    const [low, high] = this.interval();
    return (high - low + unseenBytes()) / 2;
  }

  /** Whether sampling alone could account for the change. */
  isNoise() {
    return this.margin() > 0 && Math.abs(this.change("bytes")) <= this.margin();
  }

  marginText() {
    if (!report.summary.errorsKnown) return "";
    return this.margin() === 0 ? "exact" : `± ${humanBytes(this.margin())}`;
  }
}

function unseenBytes() {
  return report.diff ? 0 : currentView().unseen;
}

/** How much room a row takes. In a diff it is the larger side, so that what vanished still shows.
 * @param {Row} row @param {Measure} measure */
function rowWeight(row, measure) {
  const now = Math.abs(row[measure === "bytes" ? BYTES : OBJECTS]);
  return report.diff ? Math.max(now, Math.abs(row[measure === "bytes" ? BYTES_BEFORE : OBJECTS_BEFORE])) : now;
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
