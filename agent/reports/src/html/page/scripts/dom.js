// Building elements. Strings only ever become text nodes, so no name in a profile can be taken for markup.

/**
 * @template {Element} E
 * @param {E} target
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
function filled(target, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, value);
  target.append(...children);
  return target;
}

/** @param {string} tag @param {Record<string, string>} attributes @param {(Node | string)[]} children */
function element(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Record<string, string>} attributes @param {Node[]} children */
function svgElement(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} selector */
function find(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/** @param {string} colour */
function swatch(colour) {
  return element("i", { class: "swatch", style: `background:${colour}` });
}

/** @param {[colour: string, meaning: string][]} entries */
function legendItems(entries) {
  return entries.map(([colour, meaning]) => element("li", {}, swatch(colour), meaning));
}

/** Shows lines of text beside a point of the window. @param {string[]} lines @param {number} x @param {number} y */
function showTooltip(lines, x, y) {
  const tooltip = find("#tooltip");
  tooltip.replaceChildren(...lines.map((line) => element("div", {}, line)));
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const left = Math.max(8, Math.min(x + 14, document.documentElement.clientWidth - width - 8));
  tooltip.style.translate = `${left}px ${y + height + 26 > innerHeight ? y - height - 14 : y + 18}px`;
}

function hideTooltip() {
  find("#tooltip").hidden = true;
}
