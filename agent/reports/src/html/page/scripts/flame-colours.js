// What colour a box has, and why.

/** Hues for the program's packages. They keep clear of the amber of classes and the rose of native code. */
const PACKAGE_HUES = [165, 185, 205, 228, 250, 272, 295];
const [GREW_HUE, SHRANK_HUE] = [22, 252];

/** A number from 0 up to 1 that depends on the text alone. @param {string} text */
function textFraction(text) {
  return textHash(text) / 2 ** 32;
}

/** @param {number} strength How far the colour stands out from the card, from 0 to 1.
 * @param {number} chroma @param {number} hue @param {boolean} dark */
function tint(strength, chroma, hue, dark) {
  const lightness = dark ? 0.27 + 0.3 * strength : 0.96 - 0.24 * strength;
  return `oklch(${lightness.toFixed(3)} ${chroma.toFixed(3)} ${hue})`;
}

/** @param {Sym} symbol @param {boolean} dark */
function symbolColour(symbol, dark) {
  const shade = textFraction(symbol.name) * 0.16;
  switch (symbol.kind) {
    case "own": {
      const hue = PACKAGE_HUES[Math.floor(textFraction(splitPackage(symbol)[0]) * PACKAGE_HUES.length)];
      return tint(0.46 + shade, 0.08, hue, dark);
    }
    case "library":
      return tint(0.36 + shade, 0.035, 205, dark);
    case "jdk":
      return tint(0.24 + shade, 0.02, 262, dark);
    case "native":
      return tint(0.46 + shade, 0.08, 355, dark);
    case "allocated":
      return tint(dark ? 0.85 : 0.42, dark ? 0.1 : 0.115, dark ? 68 : 82, dark);
    case "marker":
      return tint(0.2, 0.008, 262, dark);
  }
}

/** @param {number} fraction The change over the larger side, from -1 to 1. @param {boolean} dark */
function changeColour(fraction, dark) {
  if (fraction === 0) return tint(0.2, 0.008, 262, dark);
  const size = Math.sqrt(Math.min(1, Math.abs(fraction)));
  return tint(0.25 + 0.65 * size, (dark ? 0.05 : 0.03) + 0.105 * size, fraction > 0 ? GREW_HUE : SHRANK_HUE, dark);
}

/** @param {FlameNode} node @param {boolean} dark */
function nodeColour(node, dark) {
  if (!report.diff) return symbolColour(symbols[node.symbol], dark);
  const { tally, shape } = node;
  const larger = Math.max(Math.abs(tally[shape.measure]), Math.abs(tally.before(shape.measure)));
  if (tally.isDoubtful(shape.measure)) return doubtColour(dark);
  return changeColour(tally.isNoise(shape.measure) || larger === 0 ? 0 : tally.change(shape.measure) / larger, dark);
}

/** @param {boolean} dark */
function doubtColour(dark) {
  return tint(0.3, 0.05, 90, dark);
}

/** @param {boolean} dark @returns {[string, string][]} */
function flameLegend(dark) {
  if (report.diff) {
    /** @type {[string, string][]} */
    const doubt = viewHasGarbage() ? [[doubtColour(dark), "Changed only in what may be garbage"]] : [];
    return [
      [changeColour(1, dark), "Grew"],
      [changeColour(-1, dark), "Shrank"],
      [changeColour(0, dark), "Unchanged, or within sampling noise"],
      ...doubt,
    ];
  }
  /** @param {SymbolKind} kind */
  const sample = (kind) => symbolColour({ name: "", place: "", kind }, dark);
  const packages = [0, 3, 6].map((index) => tint(0.55, 0.08, PACKAGE_HUES[index], dark));
  /** @type {[string, string][]} */
  const entries = [
    [`linear-gradient(90deg, ${packages})`, "Own code, by package"],
    [sample("library"), "Libraries"],
    [sample("jdk"), "JDK"],
    [sample("allocated"), "What was allocated"],
  ];
  if (report.frames.some(([, , kind]) => kind === "native")) entries.push([sample("native"), "Native code"]);
  return entries;
}
