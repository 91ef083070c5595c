// A zoom as the address holds it: the box's name, its depth and a hash of the route to it. So it is short however deep
// the box is, and still leads there in a later profile.

/** @type {Map<string, number[]>} */
const knownRoutes = new Map([["", []]]);

/** @param {FlameNode} node */
function zoomName(node) {
  if (!node.parent) return "";
  const route = node.route();
  const name = [shortName(symbols[node.symbol]).slice(0, 80), route.length, route.reduce(extendHash, 0).toString(36)];
  knownRoutes.set(name.join("*"), route);
  return name.join("*");
}

/** @param {string} zoom */
function parseZoom(zoom) {
  const [, label = zoom, depth = "", hash = ""] = /^(.*)\*(\d+)\*(\w+)$/s.exec(zoom) ?? [];
  return { label, depth: Number(depth), hash: parseInt(hash, 36) };
}

/** @param {string} zoom @param {TreeShape} shape @returns {number[] | undefined} Nothing if no site has that route. */
function zoomRoute(zoom, shape) {
  const { depth, hash } = parseZoom(zoom);
  for (let site = 0; site < stacks.count && !knownRoutes.has(zoom); site++) {
    if (depth === 0 || symbolAtDepth(site, depth - 1, shape) < 0) continue;
    const route = [];
    for (let at = 0; at < depth; at++) route.push(symbolAtDepth(site, at, shape));
    if (route.reduce(extendHash, 0) === hash) knownRoutes.set(zoom, route);
  }
  return knownRoutes.get(zoom);
}
