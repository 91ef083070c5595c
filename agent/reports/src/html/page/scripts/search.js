// Finds the symbols, sites and threads that a search matches.

/**
 * @typedef {object} Matches
 * @property {Uint8Array} symbols One flag for each.
 * @property {(rows: Row[]) => boolean} anyThread Whether the thread of any of the rows matches.
 * @property {(row: Row) => boolean} has Whether a row matches by a frame, its class or its thread.
 */

/**
 * The patterns of `heapmon top --filter`: text anywhere in a name, in either case, with `*` for any text and `|`
 * between choices.
 * @param {string} query @returns {(name: string) => boolean}
 */
function namePattern(query) {
  const text = query.toLowerCase().replaceAll(".*", "*").replaceAll("\\", "");
  const choices = text
    .split("|")
    .map((choice) => choice.trim())
    .filter(Boolean)
    .map((choice) => choice.split("*"));
  return (name) => {
    const lower = name.toLowerCase();
    return choices.some((pieces) => {
      let from = 0;
      return pieces.every((piece) => {
        const found = lower.indexOf(piece, from);
        from = found + piece.length;
        return found >= 0;
      });
    });
  };
}

/** By symbol. @type {string[][]} */
const knownSpellings = [];

/** @param {string} query @returns {Matches | null} Null for an empty query. */
function findMatches(query) {
  if (query.trim() === "") return null;
  const matches = namePattern(query);
  const matched = Uint8Array.from(symbols, (symbol, id) =>
    Number((knownSpellings[id] ??= spellings(symbol)).some(matches)),
  );
  matched[EVERYTHING] = 0;
  const frameMatches = lineOfFrame.map((line) => matched[line]);
  // A search for `Cache.java:42` must light up the method's box too.
  frameMatches.forEach((match, frame) => (matched[methodOfFrame[frame]] |= match));
  const { frames, start, classes, count } = stacks;
  const sites = new Uint8Array(count);
  for (let site = 0; site < count; site++) {
    let match = matched[classes[site]] || (start[site] === start[site + 1] ? matched[NO_STACK] : 0);
    for (let at = start[site]; !match && at < start[site + 1]; at++) match = frameMatches[frames[at]];
    sites[site] = match;
  }
  /** @type {boolean[]} */
  const threads = [];
  /** @param {Row} row */
  const hasThread = (row) => (threads[row[THREAD]] ??= matches(report.names[row[THREAD]]));
  /** The boxes of a run of frames share their rows, and are painted often. @type {WeakMap<Row[], boolean>} */
  const known = new WeakMap();
  /** @param {Row[]} rows */
  const anyThread = (rows) => (known.has(rows) ? known : known.set(rows, rows.some(hasThread))).get(rows) === true;
  return { symbols: matched, anyThread, has: (row) => sites[row[SITE]] === 1 || hasThread(row) };
}

/** Each way in which the page prints a symbol, so that what is copied from it is found. @param {Sym} symbol */
function spellings(symbol) {
  const [prefix] = splitPackage(symbol);
  const all = [symbol.name + symbol.place, `${prefix}${shortName(symbol)} ${prefix.slice(0, -1)}`];
  return symbol.place === "" ? all.slice(1) : all;
}
