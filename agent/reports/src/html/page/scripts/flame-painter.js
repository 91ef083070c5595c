// Paints boxes on a canvas.

const LEVEL_PIXELS = 20;
const MIN_LABELLED_PIXELS = 38;

/**
 * @typedef {object} Scene
 * @property {Box[][]} levels
 * @property {number} scrolled Pixels above the canvas.
 * @property {FlameNode} focus
 * @property {Box | null} selected
 * @property {Matches | null} matches
 * @property {boolean} dark
 */

class FlamePainter {
  /** @type {WeakMap<FlameNode, string>} */
  #colours = new WeakMap();
  #dark = false;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  }

  /** Paints only the levels that the canvas shows, so depth costs nothing. @param {Scene} scene */
  paint({ levels, scrolled, focus, selected, matches, dark }) {
    const { canvas, pen } = this;
    if (dark !== this.#dark) [this.#dark, this.#colours] = [dark, new WeakMap()];
    const { width, height } = canvas.getBoundingClientRect();
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, -Math.round(scrolled * devicePixelRatio));
    const style = getComputedStyle(canvas);
    pen.font = `11.5px ${style.fontFamily}`;
    pen.textBaseline = "middle";

    const shown = levels.slice(Math.floor(scrolled / LEVEL_PIXELS), Math.ceil((scrolled + height) / LEVEL_PIXELS));
    for (const box of shown.flat()) {
      const { node } = box;
      const matched = matches?.symbols[node.symbol] === 1;
      const isDimmed = matches && !matches.anyThread(node.rows);
      pen.globalAlpha = matched ? 1 : isDimmed ? 0.35 : node.depth < focus.depth ? 0.5 : 1;
      // In a diff the colour is the answer, so a match keeps it.
      pen.fillStyle = matched && !report.diff ? tint(dark ? 0.9 : 0.75, 0.16, 328, dark) : this.#colour(node);
      this.#trace(box);
      pen.fill();
      if (box.width < MIN_LABELLED_PIXELS) continue;
      pen.globalAlpha = Math.min(1, pen.globalAlpha + 0.25);
      pen.fillStyle = style.color;
      this.#label(box);
    }
    if (selected) {
      Object.assign(pen, { globalAlpha: 1, strokeStyle: style.color, lineWidth: 1.5 });
      this.#trace(selected);
      pen.stroke();
    }
  }

  /** @param {FlameNode} node */
  #colour(node) {
    let colour = this.#colours.get(node);
    if (!colour) this.#colours.set(node, (colour = nodeColour(node, this.#dark)));
    return colour;
  }

  /** @param {Box} box */
  #trace({ node, x, width }) {
    const top = node.depth * LEVEL_PIXELS;
    this.pen.beginPath();
    if (width < 8) this.pen.rect(x, top, width - Math.min(1, width / 4), LEVEL_PIXELS - 1);
    else this.pen.roundRect(x, top, width - 1, LEVEL_PIXELS - 1, 3);
  }

  /** The name, cut to fit but for its line number, and the amount if there is room. @param {Box} box */
  #label({ node, x, width }) {
    const { pen } = this;
    const symbol = symbols[node.symbol];
    const middle = (node.depth + 0.5) * LEVEL_PIXELS;
    const room = width - 11;
    const line = lineSuffix(symbol.place);
    // No letter is under two pixels wide, which bounds the measuring of a huge name.
    let letters = [...splitPackage(symbol)[1].slice(0, room / 2)];
    let text = letters.join("") + line;
    let textWidth = pen.measureText(text).width;
    const spare = room - textWidth;
    for (; textWidth > room && letters.length > 1; textWidth = pen.measureText(text).width) {
      letters = letters.slice(0, Math.max(1, Math.floor((letters.length * room) / textWidth) - 1));
      text = `${letters.join("")}…${line}`;
    }
    if (textWidth > room + 5) return;
    pen.textAlign = "left";
    pen.fillText(text, x + 5, middle);
    if (spare < 76) return;
    const { measure } = node.shape;
    const change = node.tally.change(measure);
    pen.globalAlpha *= 0.62;
    pen.textAlign = "right";
    pen.fillText(report.diff ? signed(change, humanOf(measure)) : humanOf(measure)(change), x + width - 7, middle);
  }
}
