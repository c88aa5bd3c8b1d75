// controls.js: Buttons, form fields and paging.

/**
 * A handler that runs one piece of work at a time for its element, and shows why it failed.
 * @param {Work} work @param {GuardOptions} options @returns {(event: Event) => Promise<void>}
 */
function guarded(work, { showError = showToast, repeats = false } = {}) {
  return async (event) => {
    event.preventDefault();
    const source = event.currentTarget;
    if (!(source instanceof Element) || source.ariaBusy === "true") return;
    // The second half of a double click would land on the next row, which has moved up by then.
    if (event instanceof UIEvent && event.detail > 1 && !repeats) return;
    source.ariaBusy = "true";
    try {
      await work();
    } catch (error) {
      showError(errorMessage(error));
    } finally {
      source.ariaBusy = null;
    }
  };
}

/** @param {string} label @param {Work} work @param {ButtonOptions} options */
function button(label, work, { look = "quiet", pressed, disabled = false, repeats, name } = {}) {
  const onclick = guarded(work, { repeats });
  const ariaPressed = pressed?.toString() ?? null;
  return element(`button.${look}`, { type: "button", onclick, ariaPressed, disabled, ...(name && { name }) }, label);
}

/** @param {string} label @param {HTMLElement} control @param {string | false} [hint] */
function field(label, control, hint) {
  return element("label.field", element("span", label, hint && element("small", ` ${hint}`)), control);
}

/** @param {Names} labels @param {string} chosen @param {Properties<HTMLSelectElement>} properties */
function dropdown(labels, chosen, properties) {
  const options = Object.entries(labels).map(([value, label]) =>
    element("option", { value, selected: value === chosen }, label),
  );
  return element("select", properties, options);
}

/** @param {Properties<HTMLInputElement>} properties */
function checkbox(properties) {
  return element("input", { type: "checkbox", ...properties });
}

/** @param {string} label @param {HTMLInputElement} box */
function checkboxField(label, box) {
  return element("label.row", box, label);
}

/** @param {LessonPage} found @param {(page: number) => Promise<void>} showPage */
function pager({ lessons, start, total, page }, showPage) {
  if (total <= lessons.length) return null;
  const end = start + lessons.length;
  /** @param {number} next */
  const turnTo = async (next) => {
    await showPage(next);
    scrollTo(0, 0);
  };
  return element(
    "div.row",
    element("small.grow", `${start + 1}–${end} of ${total.toLocaleString()}`),
    button("Previous", () => turnTo(page - 1), { look: "plain", disabled: page === 0, repeats: true }),
    button("Next", () => turnTo(page + 1), { look: "plain", disabled: end >= total, repeats: true }),
  );
}
