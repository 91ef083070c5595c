// Keeps the user's place while parts of the page are made again. An element and its successor have the same `data-key`.

/** @param {string | undefined} key */
function findByKey(key) {
  const all = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[data-key]")]);
  return all.find((other) => other.dataset.key === key && other.checkVisibility());
}

/** If `change` removes or hides what has the keyboard, that goes to its successor or its section. @param {() => void} change */
function keepingFocus(change) {
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  const section = /** @type {HTMLElement | null} */ (focused.closest("section"));
  change();
  const now = document.activeElement;
  if (focused === document.body || (now !== document.body && now?.checkVisibility())) return;
  const heirs = [findByKey(focused.dataset.key), section, find("#views [aria-pressed=true]")];
  heirs.find((heir) => heir?.checkVisibility())?.focus({ preventScroll: true });
}

/** Also keeps what is on screen from moving. @param {() => void} change */
function keepingPlace(change) {
  const sections = [...document.querySelectorAll("section")];
  const anchor = scrollY > 0 && sections.find((section) => section.getBoundingClientRect().bottom > 100);
  const top = anchor ? anchor.getBoundingClientRect().top : 0;
  const lists = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".stack")]);
  const scrolled = lists.map(({ dataset, scrollTop }) => ({ key: dataset.key, scrollTop }));
  keepingFocus(change);
  for (const { key, scrollTop } of scrolled) findByKey(key)?.scrollTo({ top: scrollTop });
  if (anchor && anchor.checkVisibility()) scrollBy(0, anchor.getBoundingClientRect().top - top);
}
