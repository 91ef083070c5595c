// The flame graph: zooming and scrolling, by pointer and by keyboard.

class Flame {
  #scroller = find("#flame-scroller");
  #canvas = /** @type {HTMLCanvasElement} */ (find("#flame-canvas"));
  #painter = new FlamePainter(this.#canvas);
  #root = new FlameNode({ measure: "bytes", inverted: false, lines: false, trimmed: false }, null, EVERYTHING, []);
  /** @type {Box[][]} */
  #levels = [];
  #laidOutWidth = 0;
  /** @type {Box | null} */
  #selected = null;
  /** @type {Matches | null} */
  matches = null;
  dark = false;
  /** The node that fills the width. */
  focus = this.#root;

  /** @param {() => void} onZoom */
  constructor(onZoom) {
    this.onZoom = onZoom;
    const canvas = this.#canvas;
    canvas.addEventListener("pointermove", (event) => this.#select(this.#boxUnder(event), event));
    canvas.addEventListener("pointerleave", () => this.#select(null));
    canvas.addEventListener("blur", () => this.#select(null));
    canvas.addEventListener("focus", () => canvas.matches(":focus-visible") && this.#walkTo(this.#focusBox()));
    canvas.addEventListener("keydown", (event) => this.#pressKey(event));
    canvas.addEventListener("click", (event) => {
      const box = this.#boxUnder(event);
      if (box) this.zoom(box.node);
    });
    this.#scroller.addEventListener("scroll", () => this.paint());
    // The window's height limits the canvas, and a scroll bar that comes or goes changes its width.
    addEventListener("resize", () => this.#layOut());
    new ResizeObserver(() =>
      requestAnimationFrame(() => canvas.clientWidth !== this.#laidOutWidth && this.#layOut()),
    ).observe(canvas);
  }

  /** Shows other rows or another shape, zoomed as far as the old path still leads. @param {Row[]} rows @param {TreeShape} shape */
  show(rows, shape) {
    const sameDirection = shape.inverted === this.#root.shape.inverted;
    this.#root = new FlameNode(shape, null, EVERYTHING, rows);
    this.#scroller.hidden = this.#root.weight === 0;
    find("#flame-empty").hidden = !this.#scroller.hidden;
    this.zoom(sameDirection ? this.#root.counterpart(this.focus) : this.#root);
  }

  zoom(node = this.#root) {
    this.focus = node;
    find("#unzoom").hidden = node === this.#root;
    this.#layOut();
    const top = node.depth * LEVEL_PIXELS - this.#scroller.scrollTop;
    if (top < 0 || top > this.#scroller.clientHeight / 2) this.#scroller.scrollTop = (node.depth - 3) * LEVEL_PIXELS;
    this.onZoom();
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
    this.#selected = null;
    hideTooltip();
    this.paint();
  }

  #focusBox() {
    return this.#levels[this.focus.depth][0];
  }

  /** @param {MouseEvent} event */
  #boxUnder({ offsetX, offsetY }) {
    const level = this.#levels[Math.floor((offsetY + this.#scroller.scrollTop) / LEVEL_PIXELS)];
    return level?.find(({ x, width }) => offsetX >= x && offsetX < x + width) ?? null;
  }

  /** @param {Box | null} box @param {{clientX: number, clientY: number}} [point] Where the tooltip goes. */
  #select(box, point) {
    if (box && point) showTooltip(describeNode(box.node, this.#root), point.clientX, point.clientY);
    else hideTooltip();
    if (box === this.#selected) return;
    this.#selected = box;
    this.paint();
  }

  /** @param {Box} box */
  #walkTo(box) {
    const scroller = this.#scroller;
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
      Enter: () => (this.zoom(node), this.#focusBox()),
    };
    if (!(event.key in moves) || event.altKey) return;
    event.preventDefault();
    this.#walkTo(moves[event.key]() ?? box);
  }
}

/** @param {FlameNode} node @param {FlameNode} root */
function describeNode({ symbol, tally, shape }, root) {
  const { name, place } = symbols[symbol];
  if (report.diff) {
    return [
      name + place,
      `${signed(tally.change("bytes"), humanBytes)} ${tally.marginText()}${tally.isNoise() ? ", within noise" : ""}`,
      `${humanBytes(tally.bytesBefore)} → ${humanBytes(tally.bytes)}`,
      `${humanCount(tally.objectsBefore)} → ${humanCount(tally.objects)} objects`,
    ];
  }
  return [
    name + place,
    `${humanBytes(tally.bytes)} ${tally.marginText()}`,
    `${humanCount(tally.objects)} objects`,
    `${percent(tally[shape.measure], root.tally[shape.measure])} of all ${shape.measure}`,
  ];
}
