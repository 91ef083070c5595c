// The verdicts on the sites that hold memory, each with its trend.

const FINDINGS_IN_A_ROW = 3;

let showsAllFindings = false;

/** @param {LeakData | null} leaks @param {(finding: Finding) => void} locate Shows a finding in the flame graph. */
function showLeaks(leaks, locate) {
  find("#leaks").hidden = !leaks;
  if (!leaks) return;
  const { summary, notes, findings } = leaks;
  // With no suspect the section is one line, so that the flame graph stays in sight. That other memory leads the heap
  // is news in itself.
  const suspects = findings.filter(({ suspect }) => suspect).length || Number(findings[0]?.view !== report.views[0].name);
  const shown = findings.slice(
    0,
    showsAllFindings ? Infinity : FINDINGS_IN_A_ROW * Math.ceil(suspects / FINDINGS_IN_A_ROW),
  );
  const left = findings.length - shown.length;
  const label = `Show ${counted(left, shown.length > 0 ? "more verdict" : "verdict")}`;
  const more = element("button", { "data-key": "more verdicts" }, label);
  more.addEventListener("click", () => {
    showsAllFindings = true;
    showLeaks(leaks, locate);
    find(`.finding:nth-child(${shown.length + 1}) button`).focus();
  });
  find("#leaks .aside").textContent = summary;
  find("#leaks .switches").replaceChildren(left > 0 ? more : "");
  find("#leaks .findings").replaceChildren(...shown.map((finding) => findingCard(finding, locate)));
  find("#leaks .caveats").replaceChildren(...notes.map((note) => element("p", { class: "caveat" }, note)));
}

/** @param {Finding} finding @param {(finding: Finding) => void} locate */
function findingCard(finding, locate) {
  const { verdict, suspect, detail, method, place, className, remark, trend } = finding;
  const allocated = element("span", { class: "faint" }, splitPackage({ name: className, kind: "allocated" })[1]);
  const link = element(
    "button",
    { title: `Find ${method}${place} in the flame graph`, "data-key": `finding ${method}${place} ${className}` },
    boldName({ name: method, place, kind: "own" }),
    " ",
    allocated,
  );
  link.addEventListener("click", () => locate(finding));
  return element(
    "article",
    { class: `finding ${verdict} ${suspect ? "suspect" : ""}` },
    element("header", {}, element("span", { class: "verdict" }, verdict), detail.replace("--gc", "a collection")),
    link,
    element("p", {}, remark),
    trend.length > 0 ? timeChart(trend, { label: "Bytes in use over time" }) : "",
  );
}
