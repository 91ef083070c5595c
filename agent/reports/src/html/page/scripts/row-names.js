// What a row of the table is called.

/** It wraps after a dot if it can, and never inside its line number. @param {Sym} symbol */
function boldName(symbol) {
  const parts = splitPackage(symbol)[1].split(/(?<=\.|::)/);
  const line = element("span", { class: "line-number" }, lineSuffix(symbol.place));
  return element("b", {}, ...parts.flatMap((part) => [part, element("wbr")]), line);
}

/** A name with its package played down. @param {Sym} symbol */
function symbolLabel(symbol) {
  const prefix = element("span", { class: "faint package" }, splitPackage(symbol)[0].slice(0, -1));
  return element("span", { title: symbol.name + symbol.place }, boldName(symbol), " ", prefix);
}

/** @param {Group} group @param {Group[]} groups @param {TableShape} shape @returns {(Node | string)[]} */
function rowName(group, groups, shape) {
  const namesakes = shape.grouping === "stack" ? groups.filter(({ symbol }) => symbol === group.symbol) : [];
  const sites = namesakes.map(({ rows }) => rows[0][SITE]);
  const remark = sites.length > 1 ? stackDifferences(group.rows[0][SITE], sites, shape.charged) : viaText(group, shape);
  return [symbolLabel(symbols[group.symbol]), remark && element("span", { class: "remark" }, remark)];
}

/** @param {string} grouping */
function namesCode(grouping) {
  return ["line", "method", "stack"].includes(grouping);
}

/** The library's methods that allocated on a row's behalf, by the largest. @param {Group} group @param {TableShape} shape */
function viaText({ rows }, { grouping, charged }) {
  if (!charged || !namesCode(grouping)) return "";
  const { largest, others } = largestPart(rows, (row) => stacks.via[row[SITE]]);
  return largest < 0 ? "" : `via ${shortName(symbols[largest])}${others}`;
}

/** The key with the most bytes, and words for the rest. @param {Row[]} rows @param {(row: Row) => number} keyOf */
function largestPart(rows, keyOf) {
  const sizes = Array.from(groupRows(rows, keyOf), ([key, part]) => [key, totalWeight(part, "bytes")]);
  const [largest] = sizes.reduce((best, other) => (other[1] > best[1] ? other : best));
  return { largest, others: sizes.length > 1 ? ` and ${sizes.length - 1} more` : "" };
}

/**
 * What sets a site apart from others that have its name: the frames at which their stacks part, and then its class.
 * @param {number} site @param {number[]} namesakes @param {boolean} charged
 */
function stackDifferences(site, namesakes, charged) {
  let alike = namesakes;
  /** Keeps the sites that agree, and says whether any did not. @param {(site: number) => number} symbolOf */
  const parts = (symbolOf) => alike.length > (alike = alike.filter((it) => symbolOf(it) === symbolOf(site))).length;
  /** The forks on the way out from the named frame, or in. @param {-1 | 1} step @param {string} end */
  const forks = (step, end) => {
    /** @type {{name: string, times: number}[]} */
    const found = [];
    for (let distance = 1, symbol = 0; alike.length > 1 && symbol >= 0; distance++) {
      /** @param {number} it */
      const symbolOf = (it) => {
        const at = stackEnd(it, charged) - 1 + step * distance;
        return at >= stacks.start[it] && at < stacks.start[it + 1] ? lineOfFrame[stacks.frames[at]] : -1;
      };
      symbol = symbolOf(site);
      if (!parts(symbolOf)) continue;
      const [name, last] = [symbol < 0 ? end : shortName(symbols[symbol]), found.at(-1)];
      if (last?.name === name) last.times++;
      else if (name) found.push({ name, times: 1 });
    }
    return found.map(({ name, times }) => (times > 1 ? `${name} ×${times}` : name));
  };
  const [callers, callees] = [forks(-1, "[no caller]"), forks(1, "")];
  return [
    callers.length > 0 ? `from ${callers.join(" ← ")}` : "",
    callees.length > 0 ? `in ${callees.join(" → ")}` : "",
    parts((it) => stacks.classes[it]) ? shortName(symbols[stacks.classes[site]]) : "",
  ]
    .filter(Boolean)
    .join(", ");
}
