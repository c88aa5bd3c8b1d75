// overlays.js: The toast and the dialog.

const TOAST_MS = 6000;
const UNDO_TOAST_MS = 15000;
let toastTimer = 0;
let hasUnsavedForm = () => false;

/** It stays for as long as the pointer or the focus is on it. @param {string} text @param {Work} [undo] */
function showToast(text, undo) {
  const toast = find("div", "#toast");
  fill(toast, element("span", withQuotations(text)), undo && button("Undo", undo, { look: "plain" }));
  const hide = () => {
    if (!toast.matches(":hover, :focus-within")) fill(toast);
  };
  clearInterval(toastTimer);
  toastTimer = setInterval(hide, undo ? UNDO_TOAST_MS : TOAST_MS);
}

/**
 * If saving fails, the dialog stays open with all that was typed. Without `submit` it is for reading.
 * @param {string} title @param {Content} body
 * @param {{ label: string, save: Work, keepsTyping?: boolean }} [submit]
 */
function openDialog(title, body, submit) {
  const problem = element("p.note.error", { role: "alert" });
  /** @param {string} message */
  const showError = (message) => fill(problem, withQuotations(message)).scrollIntoView(false);
  const onsubmit = guarded(() => submit?.save(), { showError });
  const buttons = element(
    "div.row.end",
    button(submit ? "Cancel" : "Close", closeDialog, { look: "plain" }),
    submit && element("button.primary", submit.label),
  );
  const form = element(
    "form.stack",
    { onsubmit },
    element("h1", { id: "dialog-title" }, title),
    body,
    problem,
    buttons,
  );
  fill(find("dialog"), form).showModal();
  hasUnsavedForm = submit?.keepsTyping ? () => false : changeWatch(form);
}

/** @param {HTMLFormElement} form */
function changeWatch(form) {
  const fields = () => [...form.querySelectorAll("textarea"), ...form.querySelectorAll("input")];
  const typed = () => JSON.stringify(fields().map(({ value }) => value));
  const opened = typed();
  return () => find("dialog").open && typed() !== opened;
}

/** In the open dialog, or in a part of the page that says so. */
function hasUnsavedTyping() {
  return hasUnsavedForm() || document.querySelector("[data-unsaved]") !== null;
}

function confirmDiscarding() {
  return confirm("Discard what you typed?");
}

function closeDialog() {
  find("dialog").close();
}
