// Puts the page together, and follows what the user chooses.

const PAGE_ROWS = 25;
const searchBox = /** @type {HTMLInputElement} */ (find("#search"));
let view = VIEWS.find(({ name }) => `#${name.toLowerCase()}` === location.hash) ?? VIEWS[0];
/** @type {Row[]} */
let unshown = [];

function showHeadlines() {
  const { strong = 0, ...weaker } = report.bytes_by_strength;
  const kinds = Object.entries(weaker).map(([strength, bytes]) => `${humanBytes(bytes)} ${strength}`);
  const [largest] = report.holders;
  const headlines = [
    ["Reachable", report.bytes, counted(report.objects, "object")],
    ["Largest holder", largest?.retained_bytes ?? 0, `${percent(largest?.retained_bytes ?? 0, report.bytes)} of that`],
    ["Not held strongly", report.bytes - strong, kinds.join(", ")],
    ["Unreachable", report.unreachable_bytes, counted(report.unreachable_objects, "object")],
  ];
  for (const [label, bytes, remark] of headlines) {
    const figure = element("dd", { class: "figure" }, humanBytes(Number(bytes)));
    const parts = [element("dt", {}, `${label}`), figure, element("dd", { class: "faint" }, `${remark}`)];
    find("#headlines").append(element("div", {}, ...parts));
  }
}

function showView() {
  for (const button of find("#views").children) button.ariaPressed = String(button.textContent === view.name);
  find("#view-title").textContent = view.name;
  find("#view-meaning").textContent = view.meaning;
  const [first, ...others] = view.columns;
  const sizes = [["bar", ""], ["number", "Retained"], ["number share", "Share"]];
  const heads = [["", first], ...(view.unsized ? [] : sizes), ...others.map((title) => ["number minor", title])];
  find("thead").replaceChildren(element("tr", {}, ...heads.map(([kind, title]) => element("th", { class: kind }, title))));

  const text = searchBox.value.trim().toLowerCase();
  unshown = view.rows.filter((row) => mentions(row, text));
  find("#matched").textContent = text === "" ? "" : counted(unshown.length, "row");
  find("#nothing").hidden = unshown.length > 0;
  find("tbody").replaceChildren();
  showMore(PAGE_ROWS);
}

/** @param {number} count */
function showMore(count) {
  find("tbody").append(...unshown.splice(0, count).map((row) => rowElement(row, 0, !view.unsized)));
  find("#more").hidden = unshown.length === 0;
}

/** @param {typeof view} chosen */
function choose(chosen) {
  view = chosen;
  history.replaceState(null, "", `#${view.name.toLowerCase()}`);
  showView();
}

function toggleTheme() {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
  find("#theme").ariaPressed = String(!dark);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === searchBox && event.key !== "ArrowDown") return;
  const numbered = VIEWS[Number(event.key) - 1];
  if (numbered) choose(numbered);
  else if (event.key === "/") searchBox.focus();
  else if (event.key === "d") toggleTheme();
  else if (!walk(event.key)) return;
  event.preventDefault();
}

document.title = `${report.source} · heapmon`;
find("#title").textContent = report.source;
find("#facts").append(element("li", {}, `${new Date(report.taken_unix_millis).toLocaleString()} · ${report.layout}`));
find("#notes").append(...report.notes.map((note) => element("li", {}, note)));
find("#notes").hidden = report.notes.length === 0;
for (const offered of VIEWS) {
  find("#views").appendChild(element("button", {}, offered.name)).addEventListener("click", () => choose(offered));
}
searchBox.addEventListener("input", showView);
find("#more").addEventListener("click", () => showMore(8 * PAGE_ROWS));
find("#theme").addEventListener("click", toggleTheme);
addEventListener("keydown", onKey);
showHeadlines();
showView();
