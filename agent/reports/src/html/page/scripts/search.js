// Finds the symbols and sites that a search matches.

/** @typedef {{symbols: Uint8Array, sites: Uint8Array}} Matches One flag for each symbol and site. */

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

/** @param {string} query @returns {Matches | null} Null for an empty query. */
function findMatches(query) {
  if (query.trim() === "") return null;
  const matches = namePattern(query);
  const matched = Uint8Array.from(symbols, ({ name, place }) => Number(matches(name + place)));
  matched[EVERYTHING] = 0;
  const frameMatches = lineOfFrame.map((line) => matched[line]);
  // A search for `Cache.java:42` must light up the method's box too.
  frameMatches.forEach((match, frame) => (matched[methodOfFrame[frame]] |= match));
  const { frames, start, classes, count } = stacks;
  const sites = new Uint8Array(count);
  for (let site = 0; site < count; site++) {
    let match = matched[classes[site]];
    for (let at = start[site]; !match && at < start[site + 1]; at++) match = frameMatches[frames[at]];
    sites[site] = match;
  }
  return { symbols: matched, sites };
}
