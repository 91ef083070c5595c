// What an opened row of the table shows: its largest stack, and how long its objects lived.

const MAX_LISTED_FRAMES = 500;

/**
 * @param {Row[]} rows @param {Measure} measure @param {boolean} wholeSites Whether the rows cover all threads of their sites.
 * @param {string} key That of the table's row.
 */
function siteDetail(rows, measure, wholeSites, key) {
  const bySite = groupRows(rows, (row) => row[SITE]);
  const weights = Array.from(bySite, ([site, part]) => [site, totalWeight(part, measure)]);
  const [largest, weight] = weights.reduce((best, other) => (other[1] > best[1] ? other : best));
  const share = percent(weight, totalWeight(rows, measure));
  const title = bySite.size === 1 ? "Stack" : `Largest of ${counted(bySite.size, "stack")}, with ${share} of this row`;
  const stack = element("div", {}, element("h3", {}, title), stackList(largest, key));
  return element("div", { class: "panes" }, stack, wholeSites ? lifetimePane([...bySite.keys()]) : "");
}

/** @param {number} site @param {string} key */
function stackList(site, key) {
  const frames = linesOf(site);
  const listed = frames.slice(-MAX_LISTED_FRAMES).reverse();
  const items = [stacks.classes[site], ...listed].map((symbol) => {
    const { name, place, kind } = symbols[symbol];
    return element("li", { class: kind }, name + place);
  });
  const left = frames.length - listed.length;
  if (left > 0) items.push(element("li", { class: "marker" }, `and ${counted(left, "more frame")}`));
  return element("ol", { class: "stack", tabindex: "0", "data-key": `frames of ${key}` }, ...items);
}

/** @param {number[]} sites */
function lifetimePane(sites) {
  const { collectionLabels, timeLabels } = report.lifetimes;
  const lifetimesOfSite = new Map(report.lifetimes.sites.map(([site, ...histograms]) => [site, histograms]));
  const [byCollections, byTime] = [collectionLabels, timeLabels].map((labels, which) =>
    labels.map((_, bucket) => sites.reduce((sum, site) => sum + (lifetimesOfSite.get(site)?.[which][bucket] ?? 0), 0)),
  );
  const dead = byCollections.reduce((sum, bytes) => sum + bytes, 0);
  if (dead === 0) return "";
  return element(
    "div",
    {},
    element("h3", {}, `Collections survived by the ${humanBytes(dead)} that died`),
    histogram(collectionLabels, byCollections),
    element("h3", {}, "Age when a collection found it dead"),
    histogram(timeLabels, byTime),
  );
}
