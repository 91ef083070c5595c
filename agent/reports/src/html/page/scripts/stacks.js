// Unpacks the sites' stacks, and gives each distinct text a number, so that grouping compares integers.

/** @typedef {{name: string, place: string, kind: SymbolKind}} Sym A method, line, class, thread or label. */

const [NO_STACK, EVERYTHING] = [0, 1];
/** A symbol keeps its number when newer data comes. @type {Sym[]} */
const symbols = ["[no stack]", "all"].map((name) => ({ name, place: "", kind: "marker" }));
/** @type {Map<string, number>} */
const symbolIds = new Map();

/** @param {number} nameIndex Into the report's names. @param {string} place @param {SymbolKind} kind */
function symbolId(nameIndex, place, kind) {
  return symbolNamed(report.names[nameIndex], place, kind);
}

/** @param {string} name @param {string} place @param {SymbolKind} kind */
function symbolNamed(name, place, kind) {
  const key = `${kind} ${place.length} ${place}${name}`;
  let id = symbolIds.get(key);
  if (id === undefined) symbolIds.set(key, (id = symbols.push({ name, place, kind }) - 1));
  return id;
}

let lineOfFrame = new Int32Array();
let methodOfFrame = new Int32Array();
let stacks = unpackStacks([]);

function loadStacks() {
  lineOfFrame = Int32Array.from(report.frames, ([method, place, kind]) => symbolId(method, place, kind));
  methodOfFrame = Int32Array.from(report.frames, ([method, , kind]) => symbolId(method, "", kind));
  stacks = unpackStacks(report.sites);
}

/**
 * @param {number[]} packed For each site: its class, how many inner frames are charged to their caller, which of those is
 * named beside it, how many outer frames it shares with the site before it, how many more it has, and those.
 */
function unpackStacks(packed) {
  let count = 0;
  let frameCount = 0;
  for (let at = 0; at < packed.length; at += 5 + packed[at + 4], count++) frameCount += packed[at + 3] + packed[at + 4];
  const unpacked = {
    count,
    /** All stacks end to end, outermost frame first. */
    frames: new Int32Array(frameCount),
    start: new Int32Array(count + 1),
    /** Where each stack ends without the frames that the user's line called. */
    trimmedEnd: new Int32Array(count),
    classes: new Int32Array(count),
    /** The method that allocated on behalf of the user's line, or -1. */
    via: new Int32Array(count),
    /** The first site with the same stack and class. Sites are alike once frames that are there by chance are left out. */
    firstAlike: new Int32Array(count),
  };
  const { frames, start } = unpacked;
  /** @type {number[]} */
  const classOfName = [];
  for (let site = 0, at = 0; site < count; site++) {
    const [name, charged, via, shared, further] = [
      packed[at++],
      packed[at++],
      packed[at++],
      packed[at++],
      packed[at++],
    ];
    unpacked.classes[site] = classOfName[name] ??= symbolId(name, "", "allocated");
    if (shared > 0) frames.copyWithin(start[site], start[site - 1], start[site - 1] + shared);
    let end = start[site] + shared;
    for (let left = further; left > 0; left--) frames[end++] = packed[at++];
    start[site + 1] = end;
    unpacked.trimmedEnd[site] = end - charged;
    unpacked.via[site] = via === 0 ? -1 : methodOfFrame[frames[end - via]];
    const isAlike =
      further === 0 &&
      shared === start[site] - start[site - 1] &&
      unpacked.classes[site - 1] === unpacked.classes[site];
    unpacked.firstAlike[site] = isAlike ? unpacked.firstAlike[site - 1] : site;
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
  const cut = kind === "allocated" ? dot : kind === "native" || kind === "marker" ? -1 : name.lastIndexOf(".", dot - 1);
  return [name.slice(0, cut + 1), name.slice(cut + 1)];
}

/** The line number with its colon, or nothing. @param {string} place */
function lineSuffix(place) {
  return /(:\d+)\)$/.exec(place)?.[1] ?? "";
}

/** As the page prints it, such as `ArrayList.grow:237`. @param {Sym} symbol */
function shortName(symbol) {
  return splitPackage(symbol)[1] + lineSuffix(symbol.place);
}

/** The lines of a site's stack, outermost first. @param {number} site */
function linesOf(site) {
  return stacks.frames.subarray(stacks.start[site], stacks.start[site + 1]).map((frame) => lineOfFrame[frame]);
}

/** @param {string} text @returns {number} 32 bits that depend on the text alone. */
function textHash(text) {
  let hash = 0;
  for (let at = 0; at < text.length; at++) hash = mixHash(hash, text.charCodeAt(at));
  return hash;
}

/** @param {number} hash @param {number} next */
function mixHash(hash, next) {
  return (Math.imul(hash ^ next, 0x9e3779b1) ^ (hash >>> 15)) >>> 0;
}

/** @type {number[]} */
const symbolHashes = [];

/** The hash of a path with one more symbol. It is the same in any profile. @param {number} hash @param {number} symbol */
function extendHash(hash, symbol) {
  return mixHash(hash, (symbolHashes[symbol] ??= textHash(symbols[symbol].name + symbols[symbol].place)));
}
