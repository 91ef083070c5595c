// The verdicts on the sites that hold memory, each with its trend.

const FINDINGS_IN_A_ROW = 3;

/** @param {LeakData} leaks @param {(finding: Finding) => void} locate Shows a finding in the flame graph. */
function showLeaks({ summary, notes, findings }, locate) {
  const cards = findings.map((finding) => findingCard(finding, locate));
  // With no suspect the section is one line, so that the flame graph stays in sight.
  const suspects = findings.filter(({ suspect }) => suspect).length;
  const shown = Math.min(cards.length, FINDINGS_IN_A_ROW * Math.ceil(suspects / FINDINGS_IN_A_ROW));
  const grid = element("div", { class: "findings" }, ...cards.slice(0, shown));
  const more = element("button", {}, `Show ${counted(cards.length - shown, shown > 0 ? "more verdict" : "verdict")}`);
  more.addEventListener("click", () => {
    grid.append(...cards.slice(shown));
    more.remove();
  });
  find("#leaks .aside").textContent = summary;
  find("#leaks .switches").append(cards.length > shown ? more : "");
  find("#leaks").append(grid, ...notes.map((note) => element("p", { class: "caveat" }, note)));
  find("#leaks").hidden = false;
}

/** @param {Finding} finding @param {(finding: Finding) => void} locate */
function findingCard(finding, locate) {
  const { verdict, suspect, detail, method, place, className, remark, trend } = finding;
  const name = splitPackage({ name: method, kind: "own" })[1] + lineSuffix(place);
  const allocated = element("span", { class: "faint" }, splitPackage({ name: className, kind: "allocated" })[1]);
  const link = element(
    "button",
    { title: `Find ${method}${place} in the flame graph` },
    element("b", {}, name),
    " ",
    allocated,
  );
  link.addEventListener("click", () => locate(finding));
  return element(
    "article",
    { class: `finding ${verdict} ${suspect ? "suspect" : ""}` },
    element("header", {}, element("span", { class: "verdict" }, verdict), detail),
    link,
    element("p", {}, remark),
    trend.length > 0 ? timeChart(trend, { label: "Bytes in use over time" }) : "",
  );
}
