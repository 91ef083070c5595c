// Says what the table lists, and what a zoom or a search keeps out of sight.

/** @param {Row[]} rows Those that are listed. @param {Flame} flame @param {Settings} settings */
function showScope(rows, { root, focus, matches }, { measure, search, label }) {
  const listed = new Tally(rows);
  const amount = amountText(listed.change(measure), measure);
  const scope = [
    rows.length === 0 ? "Nothing" : amount,
    label && `with ${labelText(label)}`,
    focus.parent ? `under ${shortName(symbols[focus.symbol])}` : "",
    matches ? `matching “${search.trim()}”` : "",
  ];
  const sentences = [
    scope.filter(Boolean).join(" "),
    report.diff ? "~ marks a change within sampling noise" : "",
    measure === "objects" && report.summary.errorsKnown
      ? "Errors are too small where a site's arrays vary in size"
      : "",
  ].filter(Boolean);
  find("#scope").textContent = sentences.join(". ") + (sentences.length > 1 ? "." : "");
  const share = report.diff ? "" : ` · ${percent(listed[measure], root.tally[measure])}`;
  find("#matched").textContent = !matches ? "" : rows.length === 0 ? "No match" : amount + share;
}

/** @param {Row[]} rows Those that are listed. @param {Flame} flame @param {Settings} settings */
function showWhatIsHidden(rows, { root, focus, matches }, { measure, zoom }) {
  const isSearchHiding = rows.length < focus.rows.length;
  const isZoomHiding = focus.rows.length < root.rows.length;
  const causes = isZoomHiding && isSearchHiding ? "Zoom and search hide" : isZoomHiding ? "Zoom hides" : "Search hides";
  const share = percent(root.weight - totalWeight(rows, measure), root.weight);
  const words = [
    zoom && !focus.parent ? `This view has nothing under ${parseZoom(zoom).label}.` : "",
    isZoomHiding || isSearchHiding ? `${causes} ${share} of this view.` : "",
  ].filter(Boolean);
  for (const notice of [find("#flame .hiding"), find("#sites .hiding")]) {
    notice.hidden = words.length === 0;
    notice.children[0].textContent = words.join(" ");
  }
  const elsewhere = matches && rows.length === 0 ? report.views.filter((view) => view.rows.some(matches.has)) : [];
  const places = elsewhere.map((view) => (view === currentView() ? "this view outside the zoom" : view.label));
  find("#elsewhere").hidden = places.length === 0;
  find("#elsewhere").textContent = `There are matches in: ${places.join(", ")}.`;
}
