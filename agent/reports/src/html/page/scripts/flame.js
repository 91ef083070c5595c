// The flame graph: zooming and scrolling, by pointer and by keyboard.

/** @typedef {Pick<MouseEvent, "offsetX" | "offsetY" | "clientX" | "clientY">} Pointer */

class Flame {
  #scroller = find("#flame-scroller");
  #canvas = /** @type {HTMLCanvasElement} */ (find("#flame-canvas"));
  #painter = new FlamePainter(this.#canvas);
  root = new FlameNode({ measure: "bytes", inverted: false, lines: false, trimmed: false }, null, EVERYTHING, []);
  /** @type {Box[][]} */
  #levels = [];
  #laidOutWidth = 0;
  /** @type {Box | null} */
  #selected = null;
  /** Where the pointer is, while it is over the canvas. @type {Pointer | null} */
  #pointer = null;
  /** @type {Matches | null} */
  matches = null;
  dark = false;
  /** The node that fills the width. */
  focus = this.root;

  /** @param {(node: FlameNode) => void} onPick Called when the user asks for a zoom. */
  constructor(onPick) {
    this.onPick = onPick;
    const canvas = this.#canvas;
    canvas.addEventListener("pointermove", ({ offsetX, offsetY, clientX, clientY }) =>
      this.#pointAt({ offsetX, offsetY, clientX, clientY }),
    );
    canvas.addEventListener("pointerleave", () => this.#pointAt(null));
    canvas.addEventListener("blur", () => this.#select(null));
    canvas.addEventListener("focus", () => canvas.matches(":focus-visible") && this.#walkTo(this.#focusBox()));
    canvas.addEventListener("keydown", (event) => this.#pressKey(event));
    canvas.addEventListener("click", (event) => {
      const box = this.#boxUnder(event);
      if (box) onPick(box.node);
    });
    this.#scroller.addEventListener("scroll", () => this.paint());
    // The window's height limits the canvas, and a scroll bar that comes or goes changes its width.
    addEventListener("resize", () => this.#layOut());
    new ResizeObserver(() =>
      requestAnimationFrame(() => canvas.clientWidth !== this.#laidOutWidth && this.#layOut()),
    ).observe(canvas);
  }

  /** Makes the tree of other rows or another shape, which `zoom` then shows. @param {Row[]} rows @param {TreeShape} shape */
  plant(rows, shape) {
    this.root = new FlameNode(shape, null, EVERYTHING, rows);
    this.#scroller.hidden = this.root.weight === 0;
    find("#flame-empty").hidden = !this.#scroller.hidden;
  }

  /** @param {FlameNode} node */
  zoom(node) {
    const hasMoved = node.depth !== this.focus.depth || node.shape.inverted !== this.focus.shape.inverted;
    this.focus = node;
    this.#layOut();
    const top = node.depth * LEVEL_PIXELS - this.#scroller.scrollTop;
    const isOutOfSight = top < 0 || top > this.#scroller.clientHeight / 2;
    if (hasMoved && isOutOfSight) this.#scroller.scrollTop = (node.depth - 3) * LEVEL_PIXELS;
  }

  paint() {
    const { focus, matches, dark } = this;
    const scrolled = this.#scroller.scrollTop;
    this.#painter.paint({ levels: this.#levels, scrolled, focus, selected: this.#selected, matches, dark });
  }

  #layOut() {
    this.#laidOutWidth = this.#canvas.clientWidth;
    this.#levels = layOutFlame(this.focus, this.#laidOutWidth);
    find("#flame-extent").style.height = `${this.#levels.length * LEVEL_PIXELS}px`;
    // Below the last label there are only slivers, which are not worth a screen of empty space.
    const labelled = this.#levels.findLastIndex((level) => level.some(({ width }) => width >= MIN_LABELLED_PIXELS));
    this.#scroller.style.setProperty("--readable-height", `${(labelled + 4) * LEVEL_PIXELS}px`);
    // A canvas left taller than the extent would hold the scroller open.
    this.#canvas.style.height = "0";
    this.#canvas.style.height = `${this.#scroller.clientHeight}px`;
    const selected = this.#selected?.node;
    this.#selected = null;
    this.paint();
    // The outline of a box is the only sign that the canvas has the keyboard.
    if (this.#pointer || !this.#canvas.matches(":focus-visible")) return this.#pointAt(this.#pointer);
    const same = selected && this.root.follow(selected.route());
    const box = selected && this.#levels[selected.depth]?.find(({ node }) => node === same);
    this.#walkTo(box ?? this.#focusBox());
  }

  /** @param {Pointer | null} pointer */
  #pointAt(pointer) {
    this.#pointer = pointer;
    this.#select(pointer && this.#boxUnder(pointer), pointer);
  }

  #focusBox() {
    return this.#levels[this.focus.depth][0];
  }

  /** @param {Pointer} pointer */
  #boxUnder({ offsetX, offsetY }) {
    const level = this.#levels[Math.floor((offsetY + this.#scroller.scrollTop) / LEVEL_PIXELS)];
    return level?.find(({ x, width }) => offsetX >= x && offsetX < x + width) ?? null;
  }

  /** @param {Box | null} box @param {{clientX: number, clientY: number} | null} [point] Where the tooltip goes. */
  #select(box, point) {
    if (box && point) showTooltip(describeNode(box.node, this.root), point.clientX, point.clientY);
    else hideTooltip();
    if (box === this.#selected) return;
    this.#selected = box;
    this.paint();
  }

  /** @param {Box} box */
  #walkTo(box) {
    const scroller = this.#scroller;
    this.#pointer = null;
    const top = box.node.depth * LEVEL_PIXELS;
    scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, top + LEVEL_PIXELS - scroller.clientHeight));
    const corner = this.#canvas.getBoundingClientRect();
    this.#select(box, { clientX: corner.x + box.x, clientY: corner.y + top - scroller.scrollTop + LEVEL_PIXELS / 2 });
  }

  /** @param {KeyboardEvent} event */
  #pressKey(event) {
    const box = this.#selected ?? this.#focusBox();
    const { node } = box;
    const level = this.#levels[node.depth];
    /** @type {Record<string, () => Box | undefined>} */
    const moves = {
      ArrowUp: () => this.#levels[node.depth - 1]?.find((other) => other.node === node.parent),
      ArrowDown: () => this.#levels[node.depth + 1]?.find((other) => other.node.parent === node),
      ArrowLeft: () => level[level.indexOf(box) - 1],
      ArrowRight: () => level[level.indexOf(box) + 1],
      Enter: () => (this.onPick(node), this.#focusBox()),
    };
    if (!(event.key in moves) || event.altKey) return;
    event.preventDefault();
    this.#walkTo(moves[event.key]() ?? box);
  }
}

/** @param {FlameNode} node @param {FlameNode} root */
function describeNode({ symbol, tally, shape: { measure } }, root) {
  const { name, place } = symbols[symbol];
  const unproved = tally.unproved(measure);
  const garbage = viewHasGarbage() && Math.abs(unproved) >= 0.5 ? [amountText(unproved, measure)] : [];
  /** @param {Measure} shown */
  const amount = (shown) =>
    amountText(tally.change(shown), shown) + (shown === measure ? ` ${tally.marginText(shown)}` : "");
  if (report.diff) {
    return [
      name + place,
      amount(measure) + (tally.isNoise(measure) ? ", within noise" : ""),
      ...garbage.map((text) => `${text} more may be garbage`),
      `${humanBytes(tally.before("bytes"))} → ${humanBytes(tally.bytes)}`,
      `${humanCount(tally.before("objects"))} → ${amountText(tally.objects, "objects", false)}`,
    ];
  }
  return [
    name + place,
    amount("bytes"),
    amount("objects"),
    `${percent(tally[measure], root.tally[measure])} of all ${measure}`,
    ...garbage.map((text) => `${text} may be garbage`),
  ];
}
