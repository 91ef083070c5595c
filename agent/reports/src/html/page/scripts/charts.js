// Small charts: bytes over time, a histogram, and a bar with its error.

/** Round values from 0 to at most `limit`, about `count` steps apart. @param {number} limit @param {number} count */
function roundTicks(limit, count) {
  const power = 10 ** Math.floor(Math.log10(limit / count));
  const step = power * ([1, 2, 5].find((factor) => factor * power * count >= limit) ?? 10);
  return Array.from({ length: Math.floor(limit / step) + 1 }, (_, index) => Number((index * step).toPrecision(6)));
}

/**
 * @param {[millis: number, bytes: number][]} points Oldest first, and at least one.
 * @param {{label: string, marked?: (index: number) => boolean, remarks?: (index: number) => string[]}} options
 */
function timeChart(points, { label, marked = () => false, remarks = () => [] }) {
  const lastMillis = Math.max(1, points[points.length - 1][0]);
  const topBytes = points.reduce((top, [, bytes]) => Math.max(top, bytes), 4) * 1.06;
  /** @param {number} millis */
  const across = (millis) => (100 * millis) / lastMillis;
  /** @param {number} bytes */
  const down = (bytes) => 100 - (100 * bytes) / topBytes;
  const places = points.map(([millis, bytes]) => `${across(millis).toFixed(2)} ${down(bytes).toFixed(2)}`);

  const byteUnit = 1024 ** Math.floor(Math.log2(topBytes) / 10);
  const levels = roundTicks(topBytes / byteUnit, 4).map((tick) => tick * byteUnit);
  const [timeName, timeLength] = timeUnit(lastMillis);
  const pointer = svgElement("path", { class: "pointer" });
  const plot = element(
    "div",
    { class: "plot" },
    svgElement(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      svgElement("path", { class: "grid", d: levels.map((bytes) => `M0 ${down(bytes)}H100`).join("") }),
      svgElement("path", { class: "area", d: `M${places.join("L")}V100H${across(points[0][0])}Z` }),
      svgElement("path", { class: "line", d: `M${places.join("L")}h0` }),
      svgElement("path", {
        class: "marks",
        d: places.map((place, index) => (marked(index) ? `M${place}h0` : "")).join(""),
      }),
      pointer,
    ),
    ...levels.map((bytes) =>
      element(
        "span",
        { class: "level", style: `top:${down(bytes)}%` },
        humanBytes(bytes).replace(/\.0+ |(\.\d)0 /, "$1 "),
      ),
    ),
    ...roundTicks(lastMillis / timeLength, 6).map((tick) =>
      element("span", { class: "moment", style: `left:${across(tick * timeLength)}%` }, `${tick} ${timeName}`),
    ),
  );
  plot.addEventListener("pointermove", ({ clientX, clientY }) => {
    const { x, width } = plot.getBoundingClientRect();
    /** @param {number} index */
    const distance = (index) => Math.abs(points[index][0] - ((clientX - x) / width) * lastMillis);
    const nearest = points.reduce((best, _, index) => (distance(index) < distance(best) ? index : best), 0);
    pointer.setAttribute("d", `M${places[nearest]}h0`);
    const [millis, bytes] = points[nearest];
    showTooltip([`${humanBytes(bytes)} at ${humanMillis(millis)}`, ...remarks(nearest)], clientX, clientY);
  });
  plot.addEventListener("pointerleave", () => {
    pointer.removeAttribute("d");
    hideTooltip();
  });
  return element("figure", { class: "chart", role: "img", "aria-label": label }, plot);
}

/** Shares of a total of bytes. @param {string[]} labels @param {number[]} amounts */
function histogram(labels, amounts) {
  const total = amounts.reduce((sum, bytes) => sum + bytes, 0);
  const tallest = Math.max(1, ...amounts);
  const columns = amounts.map((bytes, index) => {
    const share = (100 * bytes) / total;
    return element(
      "li",
      { title: humanBytes(bytes) },
      element("b", {}, bytes === 0 ? "" : share < 1 ? "<1%" : `${share.toFixed(0)}%`),
      element("i", { style: `height:${(60 * bytes) / tallest}px` }),
      labels[index],
    );
  });
  return element("ol", { class: "histogram" }, ...columns);
}

/**
 * A bar from zero to `value`, with a whisker over its interval.
 * @param {number} value @param {number[]} interval @param {number[]} scale The values at the two ends of the track.
 * @param {string} tone
 */
function errorBar(value, [low, high], [least, most], tone) {
  /** @param {string} name @param {number} from @param {number} to */
  const stretch = (name, from, to) =>
    element("i", {
      class: name,
      style: `left:${percent(from - least, most - least)};width:${percent(to - from, most - least)}`,
    });
  const fill = stretch("fill", Math.min(0, value), Math.max(0, value));
  return element("div", { class: `track ${tone}` }, fill, low < high ? stretch("whisker", low, high) : "");
}
