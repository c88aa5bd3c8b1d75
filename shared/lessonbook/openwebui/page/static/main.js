// main.js: Starts the page, and follows the theme, the address and the keyboard.

const systemDark = matchMedia("(prefers-color-scheme: dark)");

/** Open WebUI keeps its theme in the storage that the page shares with it. */
function followTheme() {
  const theme = localStorage.getItem("theme") ?? "system";
  const { classList } = document.documentElement;
  classList.toggle("dark", theme === "system" ? systemDark.matches : !["light", "her"].includes(theme));
  classList.toggle("oled", theme === "oled-dark");
}

/** @param {HashChangeEvent} event */
function followAddress({ oldURL }) {
  if (hasUnsavedTyping() && !confirmDiscarding()) {
    history.pushState(null, "", oldURL);
    return;
  }
  closeDialog();
  clearSelection();
  scrollTo(0, 0);
  drawPage();
}

/** @param {KeyboardEvent} event */
function handleShortcut(event) {
  const { key, target } = event;
  if (!(target instanceof Element)) return;
  if (key === "Escape" && !event.isComposing && hasUnsavedForm() && !confirmDiscarding()) event.preventDefault();
  const command = event.ctrlKey || event.metaKey;
  const form = "form" in target && target.form;
  if (key === "Enter" && command && form instanceof HTMLFormElement) form.requestSubmit();
  if (target.matches("input:not([type=checkbox]), textarea, select")) return;
  if (key === "z" && command) find("div", "#toast").querySelector("button")?.click();
  if (key === "/") focusSearch(event);
  // A held Enter would press the next row's button, which takes over the focus.
  if (key === "Enter" && event.repeat) event.preventDefault();
}

/** @param {KeyboardEvent} event */
function focusSearch(event) {
  event.preventDefault();
  const search = document.querySelector("[type=search]");
  if (search instanceof HTMLElement) search.focus();
}

systemDark.addEventListener("change", followTheme);
addEventListener("storage", followTheme);
addEventListener("hashchange", followAddress);
addEventListener("beforeunload", (event) => hasUnsavedTyping() && event.preventDefault());
addEventListener("keydown", handleShortcut);
find("p", "#blocked").remove();
followTheme();
drawPage();
