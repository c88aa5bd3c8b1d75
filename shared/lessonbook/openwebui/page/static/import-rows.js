// import-rows.js: The lessons of a file, to be unticked, edited, split, joined, or turned from prose into rules.

const LONGEST_LESSON = 4000;
const PROSE_SENTENCES = 3;
const MODEL_TEST_POLL_MS = 2000;
const MODEL_TEST_POLLS = 90;
const OUTCOME_CHIPS = {
  new: "",
  known: "Already there",
  filled: "Blank fields filled in",
  left_out: "Left out",
  changed: "Changed",
  removed: "Will be removed",
  kept: "Its lesson stays as it is",
};
const LONGEST_WHEN = 1000;

/** @param {ImportForm} form @param {number} more */
function previewRows(form, more) {
  const unchanged = (/** @type {ImportedRow} */ row) => Number(row.outcome === "known");
  const rows = [...(form.rows ?? [])].sort((one, other) => unchanged(one) - unchanged(other));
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
  const { number, text, when, outcome, why } = row;
  const siblings = (form.rows ?? []).filter((other) => other.number === number);
  const choice = form.choices.rows[number];
  /** @param {RowChoice} changes */
  const choose = (changes) => {
    form.choices.rows[number] = { ...choice, ...changes };
    return runImport(form, true);
  };
  const checked = !["left_out", "kept"].includes(outcome);
  const tick = checkbox({ ariaLabel: `${row.place ? "Import" : "Remove"}: ${text}`, name: "use", checked });
  const others = siblings.filter((other) => other !== row).map((other) => other.text);
  tick.onchange = () => choose(others.length > 0 ? { texts: others } : { use: tick.checked });
  const top = element("div.top", element("p.words.whole", text), when && whenLine(when));
  const origin = element("small", `${row.place || "No longer in the file"}. ${why}`);
  const buttons = element("div.row.actions", row.place && rowButtons(form, row, siblings, choose));
  const footer = element(
    "div.row",
    rowChips(row),
    choice?.byModel && chip("Written by a model", "warn"),
    origin,
    buttons,
  );
  const kind = checked && outcome !== "known" ? "article" : "article.idle";
  return element(kind, { id: `row-${place}` }, element("label.tick", tick), top, earlierWords(row), footer);
}

/** @param {ImportedRow} row */
function earlierWords({ outcome, text, was, was_when }) {
  const intro = outcome === "kept" ? "Its lesson reads: " : "It read: ";
  return (
    was && element("p.note.info.lines", intro, lostWords(was, text), was_when && [" (When: ", verbatim(was_when), ")"])
  );
}

/**
 * @param {ImportForm} form @param {ImportedRow} row @param {ImportedRow[]} siblings
 * @param {(changes: RowChoice) => Promise<void>} choose
 */
function rowButtons(form, row, siblings, choose) {
  const { rows } = form.choices;
  const part = () => {
    for (const other of row.joined) rows[other] = { ...rows[other], join: false };
    return choose({ texts: undefined });
  };
  return [
    rows[row.number]?.texts && button("Back to the file's words", () => choose({ texts: undefined, byModel: false })),
    row.number > 1 && button("Join to previous", () => joinRow(form, row.number)),
    row.joined.length > 0 && button("Part again", part),
    row.text.includes("\n") && button("Split", () => openRowSplit(row, siblings, choose)),
    button("Edit", () => openRowEdit(row, siblings, choose)),
  ];
}

/** @param {ImportForm} form @param {number} number */
function joinRow(form, number) {
  const before = form.rows?.filter((row) => row.number < number).at(-1)?.number ?? 0;
  if ([before, number].some((one) => form.choices.rows[one]?.texts)) {
    throw new Error("One of the two has been edited or split. Go back to the file's words first.");
  }
  form.choices.rows[number] = { join: true };
  return runImport(form, true);
}

/** @param {ImportedRow} row @param {ImportedRow[]} siblings @param {(changes: RowChoice) => Promise<void>} choose */
function openRowSplit(row, siblings, choose) {
  const value = row.text.replace(/\n+(?=([-*+]|\d+[.)]) )/g, "\n\n");
  const text = element("textarea", { name: "text", value, required: true, rows: 14 });
  const save = async () => {
    const parts = text.value.split(/\n\s*\n/).map((part) => part.trim().replace(/^[-*+] /, ""));
    closeDialog();
    await choose({ use: true, texts: siblings.flatMap((one) => (one === row ? parts.filter(Boolean) : one.text)) });
  };
  const hint = "A blank line begins another lesson. Each must be true by itself, under its headings.";
  openDialog("Split before importing", field("Lessons", text, hint), { label: "Split", save });
}

/** @param {ImportedRow} row */
function rowChips(row) {
  const { outcome, audience, status, models, someone_elses } = row;
  const readers = someone_elses && audience === "private" ? "Only its owner" : audienceName(audience);
  const state = status && STATUS_LABELS[status];
  return [
    OUTCOME_CHIPS[outcome] && chip(OUTCOME_CHIPS[outcome], outcome === "removed" ? "bad" : "warn"),
    audience && chip(readers, audience === "private" ? "soft" : "info"),
    state && chip(state, "warn"),
    scopeChips(row, row.until !== null && row.until < Date.now() / 1000),
    models.length > 0 && chip(models.map(modelName).join(", ")),
  ];
}

/** @param {ImportedRow} row @param {ImportedRow[]} siblings @param {(changes: RowChoice) => Promise<void>} choose */
function openRowEdit(row, siblings, choose) {
  const text = element("textarea", { name: "text", value: row.text, required: true, maxLength: LONGEST_LESSON });
  const when = element("input", { name: "when", value: row.when, maxLength: LONGEST_WHEN });
  const save = async () => {
    closeDialog();
    const texts = siblings.map((one) => (one === row ? text.value : one.text));
    await choose({ use: true, texts, ...(when.value !== row.when && { when: when.value }) });
  };
  openDialog("Edit before importing", [field("Lesson", text), field("When it applies", when)], { label: "Done", save });
}
