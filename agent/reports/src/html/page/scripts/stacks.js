// Unpacks the sites' stacks, and gives each distinct text a number, so that grouping compares integers.

/** @typedef {{name: string, place: string, kind: SymbolKind}} Sym A method, line, class or thread. */

/** @type {Sym[]} */
const symbols = [];
/** @type {Map<string, number>} */
const symbolIds = new Map();

/** @param {number} name Index into the report's names. @param {string} place @param {SymbolKind} kind */
function symbolId(name, place, kind) {
  const key = `${name} ${kind} ${place}`;
  let id = symbolIds.get(key);
  if (id === undefined) symbolIds.set(key, (id = symbols.push({ name: report.names[name], place, kind }) - 1));
  return id;
}

const lineOfFrame = Int32Array.from(report.frames, ([method, place, kind]) => symbolId(method, place, kind));
const methodOfFrame = Int32Array.from(report.frames, ([method, , kind]) => symbolId(method, "", kind));
const NO_STACK = symbols.push({ name: "[no stack]", place: "", kind: "marker" }) - 1;
const EVERYTHING = symbols.push({ name: "all", place: "", kind: "marker" }) - 1;
const stacks = unpackStacks(report.sites);

/**
 * @param {number[]} packed For each site: its class, how many inner frames are charged to their caller, how many outer
 * frames it shares with the site before it, how many more it has, and those.
 */
function unpackStacks(packed) {
  let count = 0;
  let frameCount = 0;
  for (let at = 0; at < packed.length; at += 4 + packed[at + 3], count++) frameCount += packed[at + 2] + packed[at + 3];
  const unpacked = {
    count,
    /** All stacks end to end, outermost frame first. */
    frames: new Int32Array(frameCount),
    start: new Int32Array(count + 1),
    /** Where each stack ends without the JDK's frames at its inner end. */
    trimmedEnd: new Int32Array(count),
    classes: new Int32Array(count),
  };
  const { frames, start } = unpacked;
  /** @type {number[]} */
  const classOfName = [];
  for (let site = 0, at = 0; site < count; site++) {
    const [name, charged, shared, further] = [packed[at++], packed[at++], packed[at++], packed[at++]];
    unpacked.classes[site] = classOfName[name] ??= symbolId(name, "", "allocated");
    if (shared > 0) frames.copyWithin(start[site], start[site - 1], start[site - 1] + shared);
    let end = start[site] + shared;
    for (let left = further; left > 0; left--) frames[end++] = packed[at++];
    start[site + 1] = end;
    unpacked.trimmedEnd[site] = end - charged;
  }
  return unpacked;
}

/** @param {number} site @param {boolean} trimmed */
function stackEnd(site, trimmed) {
  return trimmed ? stacks.trimmedEnd[site] : stacks.start[site + 1];
}

/** @param {number} site @param {boolean} trimmed @param {Int32Array} symbolOfFrame */
function innermostSymbol(site, trimmed, symbolOfFrame) {
  const end = stackEnd(site, trimmed);
  return end === stacks.start[site] ? NO_STACK : symbolOfFrame[stacks.frames[end - 1]];
}

/** Splits `java.util.List.add` into `java.util.` and `List.add`. @param {Pick<Sym, "name" | "kind">} symbol */
function splitPackage({ name, kind }) {
  const dot = name.lastIndexOf(".");
  const cut = kind === "allocated" ? dot : kind === "own" || kind === "jdk" ? name.lastIndexOf(".", dot - 1) : -1;
  return [name.slice(0, cut + 1), name.slice(cut + 1)];
}

/** The line number with its colon, or nothing. @param {string} place */
function lineSuffix(place) {
  return /(:\d+)\)$/.exec(place)?.[1] ?? "";
}
