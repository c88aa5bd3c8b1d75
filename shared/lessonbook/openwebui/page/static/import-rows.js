// import-rows.js: The lessons of a file, to be unticked, edited, or turned from prose into rules.

const LONGEST_LESSON = 4000;
const PROSE_SENTENCES = 3;
const MODEL_TEST_POLL_MS = 2000;
const MODEL_TEST_POLLS = 90;
const OUTCOME_CHIPS = { new: "", known: "Already there", filled: "Blank fields filled in", left_out: "Left out" };

/** @param {ImportForm} form @param {number} more */
function previewRows(form, more) {
  const rows = form.rows ?? [];
  const prose = rows.filter((row) => isProse(row) && !form.choices.rows[row.number]?.texts);
  const label = `Turn ${plural(prose.length, "paragraph")} into short rules (${plural(prose.length, "model call")})`;
  const distil = button(label, () => distilRows(form, prose), { look: "plain" });
  const rest = more > 0 && element("p.pad.soft", `And ${more.toLocaleString()} more.`);
  const cards = rows.map((row, place) => previewRow(form, row, place));
  return [
    session.captures && prose.length > 0 && element("div", distil),
    rows.length > 0 && element("div.card.list", cards, rest),
  ];
}

/** @param {ImportedRow} row */
function isProse({ outcome, text }) {
  const sentences = text.match(/[.!?](\s|$)|[。！？]/g)?.length ?? 0;
  const isTableRow = (text.match(/: /g)?.length ?? 0) >= sentences;
  return (outcome === "new" || text.length > LONGEST_LESSON) && sentences >= PROSE_SENTENCES && !isTableRow;
}

/** What was done before a failure is kept. @param {ImportForm} form @param {ImportedRow[]} rows */
async function distilRows(form, rows) {
  const chosen = form.choices.rows;
  let changed = 0;
  try {
    for (const { number, text, when } of rows) {
      showToast(`Writing rules: ${changed} of ${plural(rows.length, "paragraph")} done.`);
      const texts = await rulesIn(text, when);
      if (form.choices.rows !== chosen || !form.file || !form.result.isConnected) return;
      if (texts.length > 0) chosen[number] = { ...chosen[number], use: true, texts, byModel: true };
      changed += Math.sign(texts.length);
    }
    showToast(`A model rewrote ${changed} of ${plural(rows.length, "paragraph")}. Read them before you import.`);
  } finally {
    await runImport(form, true);
  }
}

/** @param {string} text @param {string} when */
async function rulesIn(text, when) {
  for (let polls = 0; polls < MODEL_TEST_POLLS; polls++) {
    const { rules } = await post("distil", { text, when });
    if (rules) return rules;
    showToast("The model takes a short test first.");
    await new Promise((resume) => setTimeout(resume, MODEL_TEST_POLL_MS));
  }
  throw new Error("The model's test has not ended. Try again later.");
}

/** @param {ImportForm} form @param {ImportedRow} row @param {number} place */
function previewRow(form, row, place) {
  const { number, text, when, outcome, why, conflict } = row;
  const siblings = (form.rows ?? []).filter((other) => other.number === number);
  const choice = form.choices.rows[number];
  /** @param {RowChoice} changes */
  const choose = (changes) => {
    form.choices.rows[number] = { ...choice, ...changes };
    return runImport(form, true);
  };
  const tick = checkbox({ ariaLabel: `Import: ${text}`, name: "use", checked: outcome !== "left_out" });
  const others = siblings.filter((other) => other !== row).map((other) => other.text);
  tick.onchange = () => choose(others.length > 0 ? { texts: others } : { use: tick.checked });
  const edit = button("Edit", () => openRowEdit(row, siblings, choose));
  const back = choice?.texts && button("Back to the file's words", () => choose({ texts: undefined, byModel: false }));
  const top = element("div.top", element("p.words.whole", text), when && element("p.soft.words", `When: ${when}`));
  const remarks = [choice?.byModel && chip("Written by a model", "warn"), element("small", `${row.place}. ${why}`)];
  const footer = element("div.row", rowChips(row), remarks, element("div.row.actions", back, edit));
  const warning = conflict && element("p.note.warn.words", `May contradict: ${conflict}`);
  const kind = outcome === "new" || outcome === "filled" ? "article" : "article.idle";
  return element(kind, { id: `row-${place}` }, element("label.tick", tick), top, warning, footer);
}

/** @param {ImportedRow} row */
function rowChips(row) {
  const { outcome, audience, status, models, someone_elses } = row;
  const readers = someone_elses && audience === "private" ? "Only its owner" : audienceName(audience);
  const state = status && STATUS_LABELS[status];
  return [
    OUTCOME_CHIPS[outcome] && chip(OUTCOME_CHIPS[outcome], "warn"),
    audience && chip(readers, audience === "private" ? "soft" : "info"),
    state && chip(state, "warn"),
    scopeChips(row, row.until !== null && row.until < Date.now() / 1000),
    models.length > 0 && chip(models.map(modelName).join(", ")),
  ];
}

/** @param {ImportedRow} row @param {ImportedRow[]} siblings @param {(changes: RowChoice) => Promise<void>} choose */
function openRowEdit(row, siblings, choose) {
  const text = element("textarea", { name: "text", value: row.text, required: true, maxLength: LONGEST_LESSON });
  const when = element("input", { name: "when", value: row.when, maxLength: 300 });
  const save = async () => {
    closeDialog();
    const texts = siblings.map((one) => (one === row ? text.value : one.text));
    await choose({ use: true, texts, ...(when.value !== row.when && { when: when.value }) });
  };
  openDialog("Edit before importing", [field("Lesson", text), field("When it applies", when)], { label: "Done", save });
}
