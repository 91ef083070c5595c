// What the user has chosen. It is kept in the address, so a reload or a shared link shows the same thing, and Back undoes
// a step.

const DEFAULT_SETTINGS = {
  view: report.firstView,
  /** @type {Measure} */
  measure: "bytes",
  search: "",
  /** See `labelChoice`. Empty is all. */
  label: "",
  /** See `zoomName`. */
  zoom: "",
  inverted: false,
  lines: false,
  trimmed: false,
  grouping: "line",
  charged: true,
  /** A column's title. Empty is the amount. */
  sort: "",
  ascending: false,
  /** Empty follows the system. */
  theme: "",
};

/** @typedef {typeof DEFAULT_SETTINGS} Settings */

/** @returns {Settings} */
function settingsFromAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  /** @template {string} T @param {keyof Settings} key @param {T[]} values */
  const oneOf = (key, values) =>
    values.find((value) => value === given.get(key)) ?? /** @type {T} */ (DEFAULT_SETTINGS[key]);
  /** @param {"inverted" | "lines" | "trimmed" | "charged" | "ascending"} key */
  const flag = (key) => (given.has(key) ? given.get(key) === "true" : DEFAULT_SETTINGS[key]);
  return {
    view: oneOf(
      "view",
      report.views.map(({ name }) => name),
    ),
    measure: oneOf("measure", ["bytes", "objects"]),
    search: given.get("search") ?? "",
    label: given.get("label") ?? "",
    zoom: given.get("zoom") ?? "",
    inverted: flag("inverted"),
    lines: flag("lines"),
    trimmed: flag("trimmed"),
    grouping: oneOf("grouping", ["line", "method", "class", "stack", "thread", ...report.labels.keys.map(labelGrouping)]),
    charged: flag("charged"),
    sort: given.get("sort") ?? "",
    ascending: flag("ascending"),
    theme: oneOf("theme", ["light", "dark"]),
  };
}

/** @param {Settings} settings */
function addressOf(settings) {
  // The view is always there, since a later profile may open on another.
  const chosen = Object.entries(settings).filter(
    ([key, value]) => key === "view" || value !== DEFAULT_SETTINGS[/** @type {keyof Settings} */ (key)],
  );
  return `#${new URLSearchParams(chosen.map(([key, value]) => [key, String(value)]))}`;
}

/** @param {Settings} settings @param {boolean} isStep Whether Back should undo it by itself. */
function saveInAddress(settings, isStep) {
  const address = addressOf(settings);
  if (address !== addressOf(settingsFromAddress())) history[isStep ? "pushState" : "replaceState"](null, "", address);
}
