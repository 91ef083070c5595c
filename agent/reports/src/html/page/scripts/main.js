// Ties the controls to the flame graph and the table.

const SWITCHES = /** @type {const} */ (["inverted", "lines", "trimmed", "charged"]);
const SEGMENTS = /** @type {const} */ ([
  ["#views", "view"],
  ["#measures", "measure"],
  ["#groupings", "grouping"],
]);

const settings = settingsFromAddress();
const searchBox = /** @type {HTMLInputElement} */ (find("#search"));
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const table = new SiteTable();
const flame = new Flame(showTable);

function currentView() {
  return report.views.find(({ name }) => name === settings.view) ?? report.views[0];
}

/** Changes settings, and redoes only what depends on them. @param {Partial<Settings>} changes */
function choose(changes) {
  Object.assign(settings, changes);
  saveInAddress(settings);
  showControls();
  if ("theme" in changes) showTheme();
  if ("search" in changes) flame.matches = findMatches(settings.search);
  if (["view", "measure", "inverted", "lines", "trimmed"].some((key) => key in changes)) {
    flame.show(currentView().rows, { ...settings });
  } else {
    flame.paint();
    if (!("theme" in changes)) showTable();
  }
}

function showControls() {
  for (const key of SWITCHES) find(`#${key}`).ariaPressed = String(settings[key]);
  for (const [selector, key] of SEGMENTS) {
    for (const button of find(selector).querySelectorAll("button"))
      button.ariaPressed = String(button.value === settings[key]);
  }
  find("#charged").hidden = settings.grouping === "class" || settings.grouping === "thread";
  find("#about").textContent = currentView().about;
  if (searchBox.value !== settings.search) searchBox.value = settings.search;
}

function showTheme() {
  flame.dark = settings.theme === "" ? systemIsDark.matches : settings.theme === "dark";
  document.documentElement.dataset.theme = settings.theme;
  find("#theme").ariaPressed = String(flame.dark);
  find("#flame-legend").replaceChildren(...legendItems(flameLegend(flame.dark)));
}

/** The table lists what is under the zoomed frame and matches the search. */
function showTable() {
  const { focus, matches } = flame;
  const { measure } = settings;
  const rows = matches ? focus.rows.filter((row) => matches.sites[row[SITE]]) : focus.rows;
  const whole = focus.path()[0].tally;
  table.show(rows, whole, { ...settings });

  const listed = new Tally(rows);
  const amount = report.diff ? signed(listed.change(measure), humanOf(measure)) : humanOf(measure)(listed[measure]);
  const scope = [
    rows.length === 0 ? "Nothing" : amount + (measure === "objects" ? " objects" : ""),
    focus.parent ? `under ${splitPackage(symbols[focus.symbol])[1]}` : "",
    matches ? `matching “${settings.search.trim()}”` : "",
  ];
  find("#scope").textContent =
    scope.filter(Boolean).join(" ") + (report.diff ? ". ~ marks a change within sampling noise." : "");
  const found =
    rows.length === 0 ? "No match" : report.diff ? amount : `${amount} · ${percent(listed[measure], whole[measure])}`;
  find("#matched").textContent = matches ? found : "";
}

/** @param {KeyboardEvent} event */
function pressShortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === searchBox && event.key !== "Escape") return;
  /** @type {Record<string, () => void>} */
  const shortcuts = {
    "/": () => searchBox.select(),
    f: () => find("#flame-canvas").focus(),
    b: () => choose({ measure: settings.measure === "bytes" ? "objects" : "bytes" }),
    i: () => find("#inverted").click(),
    l: () => find("#lines").click(),
    j: () => find("#trimmed").click(),
    d: () => find("#theme").click(),
    Escape: () => {
      if (event.target !== searchBox && flame.focus.parent) return flame.zoom();
      searchBox.blur();
      choose({ search: "" });
    },
    ...Object.fromEntries(report.views.map(({ name }, index) => [index + 1, () => choose({ view: name })])),
  };
  if (!(event.key in shortcuts)) return;
  event.preventDefault();
  shortcuts[event.key]();
}

function wireControls() {
  find("#views").append(
    ...report.views.map(({ name, label, about }) => element("button", { value: name, title: about }, label)),
  );
  for (const key of SWITCHES) find(`#${key}`).addEventListener("click", () => choose({ [key]: !settings[key] }));
  for (const [selector, key] of SEGMENTS) {
    for (const button of find(selector).querySelectorAll("button"))
      button.addEventListener("click", () => choose({ [key]: button.value }));
  }
  find("#theme").addEventListener("click", () => choose({ theme: flame.dark ? "light" : "dark" }));
  find("#unzoom").addEventListener("click", () => flame.zoom());
  searchBox.addEventListener("input", () => choose({ search: searchBox.value }));
  systemIsDark.addEventListener("change", () => choose({ theme: settings.theme }));
  addEventListener("keydown", pressShortcut);
  addEventListener("hashchange", () => choose(settingsFromAddress()));
}

/** @param {Finding} finding */
function locateFinding({ view, method, place }) {
  flame.zoom();
  choose({ view, search: method + place });
  find(".explorer").scrollIntoView();
}

showOverview(report.summary);
if (report.leaks) showLeaks(report.leaks, locateFinding);
if (report.native) showNative(report.native);
wireControls();
choose({ ...settings });
