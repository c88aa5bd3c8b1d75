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

/** @template {Element} Parent @param {Parent} parent @param {Content[]} children */
function fill(parent, ...children) {
  parent.replaceChildren(...flatten(children));
  return parent;
}

/** Keeps the keyboard's focus and the scroll position. @param {Element} parent @param {Content} content */
function refill(parent, content) {
  const tabStops = () => [...parent.querySelectorAll("a, button, input, select, textarea")];
  const focused = tabStops().findIndex((stop) => stop.isSameNode(document.activeElement));
  const { scrollY } = window;
  fill(parent, content);
  const successor = tabStops()[focused] ?? find("main");
  if (focused >= 0 && successor instanceof HTMLElement) successor.focus({ preventScroll: true });
  queueMicrotask(() => scrollTo(0, scrollY));
}

/** An element that the page is known to hold. @template {Tag} Name @param {Name} tag */
function find(tag, qualifier = "") {
  return /** @type {HTMLElementTagNameMap[Name]} */ (document.querySelector(tag + qualifier));
}
