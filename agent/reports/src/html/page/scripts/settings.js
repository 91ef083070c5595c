// What the user has chosen. It is kept in the address, so a reload or a shared link shows the same thing.

const DEFAULT_SETTINGS = {
  view: report.firstView,
  /** @type {Measure} */
  measure: "bytes",
  search: "",
  inverted: false,
  lines: false,
  trimmed: false,
  grouping: "line",
  charged: true,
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
  /** @param {"inverted" | "lines" | "trimmed" | "charged"} key */
  const flag = (key) => (given.has(key) ? given.get(key) === "true" : DEFAULT_SETTINGS[key]);
  return {
    view: oneOf(
      "view",
      report.views.map(({ name }) => name),
    ),
    measure: oneOf("measure", ["bytes", "objects"]),
    search: given.get("search") ?? "",
    inverted: flag("inverted"),
    lines: flag("lines"),
    trimmed: flag("trimmed"),
    grouping: oneOf("grouping", ["line", "method", "class", "stack", "thread"]),
    charged: flag("charged"),
    theme: oneOf("theme", ["light", "dark"]),
  };
}

/** @param {Settings} settings */
function saveInAddress(settings) {
  const chosen = Object.entries(settings).filter(
    ([key, value]) => value !== DEFAULT_SETTINGS[/** @type {keyof Settings} */ (key)],
  );
  history.replaceState(null, "", `#${new URLSearchParams(chosen.map(([key, value]) => [key, String(value)]))}`);
}
