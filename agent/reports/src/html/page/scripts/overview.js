// The top of the page: what was profiled, the notes, the headline figures and the heap over time.

/** @param {Summary} summary */
function showOverview({ title, facts, notes, headlines, timeline }) {
  document.title = `${title} · heapmon`;
  find("#title").textContent = title;
  find("#facts").replaceChildren(...facts.map((fact) => element("li", {}, fact)));
  find("#notes").replaceChildren(...notes.map((note) => element("li", {}, note)));
  find("#notes").hidden = notes.length === 0;
  const figures = headlines.map(({ label, figure, margin, remark, tone }) => {
    const amount = element("dd", { class: `figure ${tone}` }, figure, element("small", {}, margin));
    return element("div", {}, element("dt", {}, label), amount, element("dd", { class: "faint" }, remark));
  });
  find("#headlines").replaceChildren(...figures);
  find("#timeline").hidden = timeline.length === 0;
  if (timeline.length > 0) showTimeline(timeline);
}

/** @param {Summary["timeline"]} timeline */
function showTimeline(timeline) {
  /** @param {number} index */
  const wholeHeap = (index) => timeline[index][3];
  const mixed = timeline.some((_, index) => wholeHeap(index) !== wholeHeap(0));
  /** @param {number} index */
  const remarks = (index) => {
    const [millis, , allocated] = timeline[index];
    const [earlierMillis, , allocatedEarlier] = timeline[index - 1] ?? [0, 0, 0];
    return [
      wholeHeap(index) ? "The whole heap was collected" : "May include dead objects in the old generation",
      `Allocating ${humanBytes(((allocated - allocatedEarlier) * 1000) / Math.max(1, millis - earlierMillis))}/s`,
    ];
  };
  const label = "In use after each collection";
  const points = timeline.map(([millis, bytes]) => /** @type {[number, number]} */ ([millis, bytes]));
  find("#timeline .chart").replaceWith(
    timeChart(points, { label, marked: (index) => mixed && wholeHeap(index), remarks }),
  );
  find("#timeline .legend").replaceChildren(...legendItems([["var(--accent)", label]]));
  if (mixed) find("#timeline .legend").append(...legendItems([["var(--amber)", "Whole heap collected"]]));
}
