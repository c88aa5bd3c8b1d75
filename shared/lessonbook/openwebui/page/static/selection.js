// selection.js: Ticking lessons in a list, or all that its search finds.

/** It lasts from page to page of one search. @type {LessonSelection} */
const selection = { search: "", ids: new Set(), all: false, redraw: () => {} };

function clearSelection() {
  selection.ids.clear();
  selection.all = false;
}

/** @param {string} id */
function isSelected(id) {
  return selection.all !== selection.ids.has(id);
}

/** @param {string} id @param {boolean} selected */
function setSelected(id, selected) {
  selection.ids[selected === selection.all ? "delete" : "add"](id);
}

/** @param {Lesson} lesson */
function lessonTick({ id, text }) {
  const tick = checkbox({ ariaLabel: `Select: ${text}`, value: id, checked: isSelected(id) });
  tick.onchange = () => {
    setSelected(id, tick.checked);
    selection.redraw();
  };
  return element("label.tick", tick);
}

function lessonTicks() {
  return [...document.querySelectorAll("input")].filter((box) => box.matches("article .tick input"));
}

/** @param {LessonPage} found @param {Required<LessonQuery>} query */
function selectionBar(found, { view, q, source = "" }) {
  if (selection.search !== `${view} ${q} ${source}`) clearSelection();
  const bar = element("div.row.selection");
  const chosen = () => ({ seen_at: found.at, ids: [...selection.ids], ...(selection.all && { view, q, source }) });
  selection.search = `${view} ${q} ${source}`;
  selection.redraw = () => {
    const count = selection.all ? found.total - selection.ids.size : selection.ids.size;
    const buttons = count > 0 && element("div.row.actions", manyButtons(view, count, chosen));
    refill(bar, [pageTick(found, count), count > 0 && count < found.total && selectAllButton(found), buttons]);
  };
  selection.redraw();
  return bar;
}

/** @param {LessonPage} found @param {number} count */
function pageTick({ lessons }, count) {
  const ticked = lessons.every(({ id }) => isSelected(id));
  const box = checkbox({ ariaLabel: "Select all on this page", checked: ticked, indeterminate: count > 0 && !ticked });
  box.onchange = () => {
    if (!box.checked) clearSelection();
    for (const { id } of box.checked ? lessons : []) setSelected(id, true);
    for (const tick of lessonTicks()) tick.checked = box.checked;
    selection.redraw();
  };
  return element("label.row", box, element("span.soft", count > 0 ? `${count.toLocaleString()} selected` : "Select"));
}

/** @param {LessonPage} found */
function selectAllButton({ total }) {
  return button(`Select all ${total.toLocaleString()}`, () => {
    clearSelection();
    selection.all = true;
    for (const tick of lessonTicks()) tick.checked = true;
    selection.redraw();
  });
}
