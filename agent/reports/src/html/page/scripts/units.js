// Figures in the same form as the command prints them.

/** @param {number} value @param {number} base @param {string[]} units */
function scaled(value, base, units) {
  let step = 0;
  for (; Math.round(Math.abs(value)) >= base && step + 1 < units.length; step++) value /= base;
  const size = Math.abs(value);
  return value.toFixed(step === 0 || size >= 99.95 ? 0 : size < 9.995 ? 2 : 1) + units[step];
}

/** @param {number} bytes */
function humanBytes(bytes) {
  return scaled(bytes, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
}

/** @param {number} count */
function humanCount(count) {
  return scaled(count, 1000, ["", "k", "M", "G", "T"]);
}

/** The unit of time that suits a span, and its length. @param {number} millis @returns {[string, number]} */
function timeUnit(millis) {
  if (millis < 1000) return ["ms", 1];
  if (millis < 120_000) return ["s", 1000];
  if (millis < 7_200_000) return ["min", 60_000];
  return millis < 172_800_000 ? ["h", 3_600_000] : ["days", 86_400_000];
}

/** @param {number} millis */
function humanMillis(millis) {
  const [unit, length] = timeUnit(millis);
  return `${(millis / length).toFixed(length === 1 ? 0 : 1)} ${unit}`;
}

/** @param {number} part @param {number} whole */
function percent(part, whole) {
  return `${(whole === 0 ? 0 : (100 * part) / whole).toFixed(1)}%`;
}

/** @param {number} change @param {(value: number) => string} human */
function signed(change, human) {
  return Math.abs(change) < 0.5 ? human(0) : (change > 0 ? "+" : "") + human(change);
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
