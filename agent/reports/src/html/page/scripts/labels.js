// Grouping and filtering by label.

const OTHER_LABEL = "[other]";
const LABEL_GROUPING = "label:";
/** Of each key. The table lists them all. */
const MAX_OFFERED_VALUES = 200;

/** As `Labels::value` gives it. @param {Record<string, string>} set @param {string} key */
function labelValue(set, key) {
  return Object.hasOwn(set, key) ? set[key] : (set[OTHER_LABEL] ?? "");
}

/** @param {string} key */
function labelGrouping(key) {
  return LABEL_GROUPING + key;
}

/** The key that a grouping goes by, if it goes by one. @param {string} grouping */
function groupingKey(grouping) {
  return grouping.startsWith(LABEL_GROUPING) ? grouping.slice(LABEL_GROUPING.length) : undefined;
}

/** A key and a value as one setting, such as `tenant=acme`. @param {string} key @param {string} value */
function labelChoice(key, value) {
  return `${key.replaceAll("%", "%25").replaceAll("=", "%3D")}=${value}`;
}

/** @param {string} choice */
function parseLabelChoice(choice) {
  const [key, ...value] = choice.split("=");
  return { key: key.replaceAll("%3D", "=").replaceAll("%25", "%"), value: value.join("=") };
}

/** @param {string} choice */
function labelText(choice) {
  const { key, value } = parseLabelChoice(choice);
  return value === "" ? `no ${key}` : `${key}=${value}`;
}

/** What `of` gives for a row's value of a key. @template T @param {string} key @param {(value: string) => T} of */
function byLabel(key, of) {
  const { sets, sites } = report.labels;
  const results = sets.map((set) => of(labelValue(set, key)));
  return (/** @type {Row} */ row) => results[sites[row[SITE]]] ?? of("");
}

/** The symbol of a row's value. @param {string} key */
function labelNamer(key) {
  return byLabel(key, (value) => symbolNamed(value === "" ? "[no label]" : `${key}=${value}`, "", "marker"));
}

/** @param {Row[]} rows @param {string} choice Empty keeps all. */
function rowsWithLabel(rows, choice) {
  const { key, value } = parseLabelChoice(choice);
  return choice === "" ? rows : rows.filter(byLabel(key, (other) => other === value));
}

/** A key's values, from the one that has the most bytes in all views together. @param {string} key */
function heaviestValues(key) {
  /** @type {Map<string, number>} */
  const weights = new Map();
  const valueOf = byLabel(key, (value) => value);
  for (const { rows } of report.views)
    for (const row of rows) weights.set(valueOf(row), (weights.get(valueOf(row)) ?? 0) + rowWeight(row, "bytes"));
  return [...weights].sort((a, b) => b[1] - a[1]).map(([value]) => value);
}

/** @param {HTMLSelectElement} box @param {Element} groupings @param {string} chosen */
function showLabelControls(box, groupings, chosen) {
  const { keys } = report.labels;
  /** @param {string} choice */
  const option = (choice) => element("option", { value: choice }, labelText(choice));
  const offered = keys.flatMap((key) =>
    heaviestValues(key)
      .slice(0, MAX_OFFERED_VALUES)
      .map((value) => labelChoice(key, value)),
  );
  if (chosen !== "" && !offered.includes(chosen)) offered.push(chosen);
  box.replaceChildren(element("option", { value: "" }, "All labels"), ...offered.map(option));
  box.hidden = offered.length === 0;
  for (const button of groupings.querySelectorAll(".label")) button.remove();
  groupings.append(
    ...keys.map((key) => element("button", { value: labelGrouping(key), class: "label", "data-key": `by ${key}` }, key)),
  );
}
