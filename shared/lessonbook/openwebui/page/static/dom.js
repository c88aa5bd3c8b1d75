// dom.js: Building elements. Strings become text nodes, so nobody's words are ever read as markup.

/**
 * element("p.soft", { title }, ...children), where the properties are optional.
 * @template {TagWithClasses} Name
 * @param {Name} name @param {NoInfer<Properties<ElementOf<Name>>> | Content} [first] @param {Content[]} children
 */
function element(name, first, ...children) {
  const [tag = name, ...classes] = name.split(".");
  const created = /** @type {ElementOf<Name>} */ (document.createElement(tag));
  created.className = classes.join(" ");
  if (tag === "input" || tag === "textarea") created.dir = "auto";
  // People's own words, which a browser's translation must leave alone.
  if (tag === "pre" || classes.includes("words")) created.translate = false;
  if (isContent(first)) return fill(created, first, children);
  const { style, ...properties } = first;
  Object.assign(created.style, style);
  Object.assign(created, properties);
  return fill(created, children);
}

/** @param {unknown} value @returns {value is Content} */
function isContent(value) {
  return value?.constructor !== Object;
}

/** @param {Content} content @returns {(Node | string)[]} */
function flatten(content) {
  if (Array.isArray(content)) return content.flatMap(flatten);
  return content ? [content] : [];
}

/** People's words inside a sentence of ours. @param {Content} words */
function verbatim(words) {
  return element("span", { translate: false }, words);
}

/** A sentence from the server, which puts people's words in quotation marks. @param {string} sentence */
function withQuotations(sentence) {
  return sentence.split(/(“.*”)/s).map((part, at) => (at % 2 ? verbatim(part) : part));
}

/** @template {Element} Parent @param {Parent} parent @param {Content[]} children */
function fill(parent, ...children) {
  parent.replaceChildren(...flatten(children));
  return parent;
}

/** Keeps the keyboard's focus and the scroll position. @param {Element} parent @param {Content} content */
function refill(parent, content) {
  const tabStops = () => [...parent.querySelectorAll("a, button, input, select, textarea, summary")];
  const before = tabStops();
  const focused = before.findIndex((stop) => stop.isSameNode(document.activeElement));
  const names = before.map(controlName);
  const { scrollY } = window;
  fill(parent, content);
  if (focused >= 0) successorOf(names, focused, tabStops()).focus({ preventScroll: true });
  queueMicrotask(() => scrollTo(0, scrollY));
}

/** What a control is known by when it is drawn again: its row, and its `name` or its words. @param {Element} stop */
function controlName(stop) {
  const own = stop.getAttribute("name") ?? stop.ariaLabel ?? stop.textContent;
  return { row: stop.closest("article")?.id ?? "", own: `${stop.tagName} ${own}` };
}

/**
 * The same control, or else the first of its row or of the nearest row. That is never one that changes a lesson.
 * @param {{ row: string, own: string }[]} names @param {number} focused @param {Element[]} stops
 */
function successorOf(names, focused, stops) {
  const now = stops.map(controlName);
  const same = now.findIndex(({ row, own }) => row === names[focused]?.row && own === names[focused]?.own);
  const nearRows = [...names.slice(focused), ...names.slice(0, focused).reverse()].map(({ row }) => row);
  const nearest = nearRows.find((row) => row && now.some((name) => name.row === row));
  const successor = stops[same] ?? stops[now.findIndex(({ row }) => row === nearest)];
  return successor instanceof HTMLElement ? successor : find("main");
}

/** An element that the page is known to hold. @template {Tag} Name @param {Name} tag */
function find(tag, qualifier = "") {
  return /** @type {HTMLElementTagNameMap[Name]} */ (document.querySelector(tag + qualifier));
}
