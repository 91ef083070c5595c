// The call tree, and where its boxes go. A node is split into children only once it is wide enough to see, so the
// work follows what is on screen and not the size of the profile.

const MIN_BOX_PIXELS = 1;

/** @typedef {{measure: Measure, inverted: boolean, lines: boolean, trimmed: boolean}} TreeShape */
/** @typedef {{node: FlameNode, x: number, width: number}} Box In pixels. */

class FlameNode {
  /** @type {FlameNode[] | null} */
  #children = null;
  /** Most frames have one callee. A run of them has the same rows, and works these out once.
   * @type {{tally?: Tally, forkDepth?: number}} */
  #bundle = {};
  depth = 0;
  weight = 0;

  /** @param {TreeShape} shape @param {FlameNode | null} parent @param {number} symbol @param {Row[]} rows */
  constructor(shape, parent, symbol, rows) {
    this.shape = shape;
    this.parent = parent;
    this.symbol = symbol;
    this.rows = rows;
    this.depth = parent ? parent.depth + 1 : 0;
    if (parent?.rows === rows) [this.weight, this.#bundle] = [parent.weight, parent.#bundle];
    else this.weight = totalWeight(rows, shape.measure);
  }

  /** @returns {Tally} */
  get tally() {
    return (this.#bundle.tally ??= new Tally(this.rows));
  }

  /** Largest first. */
  get children() {
    if (this.#children) return this.#children;
    const { shape, depth, rows } = this;
    /** @param {Row} row */
    const next = (row) => symbolAtDepth(row[SITE], depth, shape);
    this.#bundle.forkDepth ??= findFork(rows, depth, shape);
    if (depth < this.#bundle.forkDepth) return (this.#children = [new FlameNode(shape, this, next(rows[0]), rows)]);
    const groups = groupRows(rows, next);
    groups.delete(-1);
    const children = Array.from(groups, ([symbol, part]) => new FlameNode(shape, this, symbol, part));
    return (this.#children = children.sort((a, b) => b.weight - a.weight));
  }

  /** From the root down to this node. */
  path() {
    const path = [];
    for (let node = /** @type {FlameNode | null} */ (this); node; node = node.parent) path.push(node);
    return path.reverse();
  }

  /** The symbols that lead here from the root. */
  route() {
    return this.path()
      .slice(1)
      .map(({ symbol }) => symbol);
  }

  /** The node that a route leads to, or the last on its way that exists. @param {number[]} route */
  follow(route) {
    /** @type {FlameNode} */
    let found = this;
    for (const symbol of route) {
      const child = found.children.find((node) => node.symbol === symbol && node.weight > 0);
      if (!child) break;
      found = child;
    }
    return found;
  }
}

/** The symbol that follows `depth` others in a site's path, or -1 past its end. The class is the innermost.
 * @param {number} site @param {number} depth @param {TreeShape} shape */
function symbolAtDepth(site, depth, shape) {
  const start = stacks.start[site];
  const length = stackEnd(site, shape.trimmed) - start;
  if (depth > length) return -1;
  const index = shape.inverted ? length - depth : depth;
  if (index === length) return stacks.classes[site];
  return (shape.lines ? lineOfFrame : methodOfFrame)[stacks.frames[start + index]];
}

/** The first depth at which the paths of `rows` part or reach a class. This is the page's hottest loop.
 * @param {Row[]} rows @param {number} from They agree up to here. @param {TreeShape} shape */
function findFork(rows, from, { inverted, lines, trimmed }) {
  if (rows.length === 0 || (inverted && from === 0)) return from;
  const { frames, start } = stacks;
  const symbolOf = lines ? lineOfFrame : methodOfFrame;
  const step = inverted ? -1 : 1;
  const model = inverted ? stackEnd(rows[0][SITE], trimmed) : start[rows[0][SITE]];
  let fork = Infinity;
  // Rows are sorted by stack, so the last is the likeliest to cut the search short.
  for (let index = rows.length - 1; index >= 0 && fork > from; index--) {
    const site = rows[index][SITE];
    const end = stackEnd(site, trimmed);
    const origin = inverted ? end : start[site];
    const limit = Math.min(fork, end - start[site] + Number(inverted));
    let depth = from;
    while (depth < limit && symbolOf[frames[origin + step * depth]] === symbolOf[frames[model + step * depth]]) depth++;
    fork = depth;
  }
  return fork;
}

/** The boxes of each level, left to right, when `focus` fills the width.
 * @param {FlameNode} focus @param {number} fullWidth @returns {Box[][]} */
function layOutFlame(focus, fullWidth) {
  const levels = focus.path().map((node) => [{ node, x: 0, width: fullWidth }]);
  const pixelsPerWeight = fullWidth / focus.weight;
  for (;;) {
    const level = [];
    for (const parent of levels[levels.length - 1]) {
      let x = parent.x;
      for (const node of parent.node.children) {
        const width = node.weight * pixelsPerWeight;
        if (width >= MIN_BOX_PIXELS) level.push({ node, x, width });
        x += width;
      }
    }
    if (level.length === 0) return levels;
    levels.push(level);
  }
}
