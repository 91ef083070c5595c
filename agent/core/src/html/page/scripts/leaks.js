// The verdicts on the sites that hold memory, each with its trend.

const FIRST_FINDINGS = 3;

/** @param {Leaks} leaks @param {(finding: Finding) => void} locate Shows a finding in the flame graph. */
function showLeaks({ summary, findings }, locate) {
  const cards = findings.map((finding) => findingCard(finding, locate));
  const shown = Math.max(FIRST_FINDINGS, findings.filter(({ verdict }) => verdict === "growing").length);
  const grid = element("div", { class: "findings" }, ...cards.slice(0, shown));
  const more = element("button", { class: "more" }, `Show ${counted(cards.length - shown, "more site")}`);
  more.addEventListener("click", () => {
    grid.append(...cards.slice(shown));
    more.remove();
  });
  find("#leaks .aside").textContent = summary;
  find("#leaks").append(grid, cards.length > shown ? more : "");
  find("#leaks").hidden = false;
}

/** @param {Finding} finding @param {(finding: Finding) => void} locate */
function findingCard(finding, locate) {
  const { verdict, figure, method, place, className, sentence, trend } = finding;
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
    { class: `finding ${verdict}` },
    element("header", {}, element("span", { class: "verdict" }, verdict), figure),
    link,
    element("p", {}, sentence),
    trend.length > 0 ? timeChart(trend, { label: "Bytes in use over time" }) : "",
  );
}
