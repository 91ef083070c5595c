// Ties the controls to the flame graph and the table.

const SWITCHES = /** @type {const} */ (["inverted", "lines", "trimmed", "charged"]);
const SEGMENTS = /** @type {const} */ ([
  ["#views", "view"],
  ["#measures", "measure"],
  ["#groupings", "grouping"],
]);
const SHAPES = ["inverted", "lines", "trimmed"];

loadStacks();
const settings = settingsFromAddress();
const searchBox = /** @type {HTMLInputElement} */ (find("#search"));
const labelBox = /** @type {HTMLSelectElement} */ (find("#label"));
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const table = new SiteTable(choose);
const flame = new Flame((node) => choose({ zoom: zoomName(node) }));
/** Whether the last step was typing in the search box. Further letters belong to that step. */
let isTyping = false;

function currentView() {
  return report.views.find(({ name }) => name === settings.view) ?? report.views[0];
}

/** One step of the user's, which Back undoes. @param {Partial<Settings>} changes */
function choose(changes, isTyped = false) {
  // A box's route depends on the shape of the graph, so the zoom keeps only as much as still leads somewhere.
  const isReshaped = SHAPES.some((key) => key in changes);
  const route = "inverted" in changes || !isReshaped ? [] : flame.focus.route();
  keepingFocus(() => {
    apply(isReshaped ? { ...changes, zoom: "" } : changes);
    if (route.length > 0) apply({ zoom: zoomName(flame.root.follow(route)) });
  });
  saveInAddress(settings, !(isTyped && isTyping));
  isTyping = isTyped;
}

/** Changes settings, and redoes only what depends on them. @param {Partial<Settings>} changes */
function apply(changes, isNewerData = false) {
  Object.assign(settings, changes);
  if ("sort" in changes && !("measure" in changes)) return table.sort({ ...settings }, false);
  showControls();
  if ("search" in changes) flame.matches = findMatches(settings.search);
  const isNewTree = ["view", "label", "measure", ...SHAPES].some((key) => key in changes);
  if (isNewTree) flame.plant(rowsWithLabel(currentView().rows, settings.label), { ...settings });
  if (isNewTree || "zoom" in changes) {
    const route = zoomRoute(settings.zoom, settings) ?? [];
    const node = flame.root.follow(route);
    flame.zoom(node.depth === route.length ? node : flame.root);
  } else {
    flame.paint();
  }
  showTable(isNewerData);
}

function showControls() {
  labelBox.value = settings.label;
  for (const key of SWITCHES) find(`#${key}`).ariaPressed = String(settings[key]);
  for (const [selector, key] of SEGMENTS) {
    for (const button of find(selector).querySelectorAll("button"))
      button.ariaPressed = String(button.value === (key === "view" ? currentView().name : settings[key]));
  }
  find("#charged").hidden = !namesCode(settings.grouping);
  find("#unzoom").hidden = settings.zoom === "";
  find("#about").textContent = currentView().about;
  if (searchBox.value !== settings.search) searchBox.value = settings.search;
  flame.dark = settings.theme === "" ? systemIsDark.matches : settings.theme === "dark";
  document.documentElement.dataset.theme = settings.theme;
  find("#theme").ariaPressed = String(flame.dark);
  find("#flame-legend").replaceChildren(...legendItems(flameLegend(flame.dark)));
}

/** The table lists what is under the zoomed frame and matches the search. @param {boolean} keepsLength */
function showTable(keepsLength) {
  const { root, focus, matches } = flame;
  const rows = matches ? focus.rows.filter(matches.has) : focus.rows;
  table.show(rows, root.tally, { ...settings }, keepsLength);
  showScope(rows, flame, settings);
  showWhatIsHidden(rows, flame, settings);
}

/** @param {Measure} measure */
function chooseMeasure(measure) {
  choose({ measure, sort: "", ascending: false });
}

/** @param {KeyboardEvent} event */
function pressShortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target === labelBox) return;
  if (event.target === searchBox && event.key !== "Escape") return;
  /** @type {Record<string, () => void>} */
  const shortcuts = {
    "/": () => searchBox.select(),
    f: () => find("#flame-canvas").focus(),
    b: () => chooseMeasure(settings.measure === "bytes" ? "objects" : "bytes"),
    i: () => find("#inverted").click(),
    l: () => find("#lines").click(),
    j: () => find("#trimmed").click(),
    d: () => find("#theme").click(),
    Escape: () => {
      if (event.target !== searchBox && settings.zoom) return choose({ zoom: "" });
      // Out of the box, so that keys are shortcuts again.
      if (event.target === searchBox) find("#views [aria-pressed=true]").focus();
      choose({ search: "" });
    },
    ...Object.fromEntries(report.views.map(({ name }, index) => [index + 1, () => choose({ view: name })])),
  };
  if (!(event.key in shortcuts)) return;
  event.preventDefault();
  shortcuts[event.key]();
}

function wireControls() {
  for (const key of SWITCHES) find(`#${key}`).addEventListener("click", () => choose({ [key]: !settings[key] }));
  for (const [selector, key] of SEGMENTS) {
    find(selector).addEventListener("click", ({ target }) => {
      if (!(target instanceof HTMLButtonElement)) return;
      if (key === "measure") chooseMeasure(/** @type {Measure} */ (target.value));
      else choose({ [key]: target.value });
    });
  }
  for (const button of document.querySelectorAll(".hiding button"))
    button.addEventListener("click", () => choose({ zoom: "", search: "" }));
  find("#theme").addEventListener("click", () => choose({ theme: flame.dark ? "light" : "dark" }));
  find("#unzoom").addEventListener("click", () => choose({ zoom: "" }));
  labelBox.addEventListener("change", () => choose({ label: labelBox.value }));
  searchBox.addEventListener("input", () => choose({ search: searchBox.value }, true));
  searchBox.addEventListener("change", () => (isTyping = false));
  systemIsDark.addEventListener("change", () => keepingFocus(() => apply({}, true)));
  addEventListener("keydown", pressShortcut);
  addEventListener("popstate", () => {
    isTyping = false;
    keepingFocus(() => apply(settingsFromAddress()));
  });
}

/** @param {Finding} finding */
function locateFinding({ view, method, place }) {
  choose({ view, search: method + place, label: "", zoom: "" });
  find(".explorer").scrollIntoView();
  find("#flame").focus({ preventScroll: true });
}

function showReport() {
  showOverview(report.summary);
  showLeaks(report.leaks, locateFinding);
  showNative(report.native);
  showCollectionAdvice(report.served);
  const buttons = report.views.map(({ name, label, about }) =>
    element("button", { value: name, title: about, "data-key": `view ${name}` }, label),
  );
  find("#views").replaceChildren(...buttons);
  showLabelControls(labelBox, find("#groupings"), settings.label);
  apply({ ...settings }, true);
}

/** @param {PageData} newer */
function showNewerData(newer) {
  // What is in use is the view `live` until the first collection, and `cached` from then on.
  if (settings.view === report.views[0].name) settings.view = newer.views[0].name;
  if (DEFAULT_SETTINGS.view === report.views[0].name) DEFAULT_SETTINGS.view = newer.views[0].name;
  report = newer;
  loadStacks();
  keepingPlace(showReport);
  saveInAddress(settings, false);
}

wireControls();
showReport();
if (report.served) new LiveUpdates(report.served, showNewerData);
