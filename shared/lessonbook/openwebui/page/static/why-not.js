// why-not.js: Why a prompt does not get a lesson, with the button that mends it.

const FOUND_LESSONS_SHOWN = 5;
/** @type {Record<Remedy, string>} */
const REMEDY_LABELS = {
  turn_on: "Turn lessons on",
  restore: "Restore it",
  unmute: "Unmute it",
  no_end: "Remove its last day",
  add_model: "Use it for this model too",
  any_folder: "Use it in every folder",
  does_apply: "It does apply",
  add_example: "Add this prompt to its examples",
  add_cue: "Use it on my prompts like this",
};

/** @param {RelatedLesson} lesson */
function whyNotButton(lesson) {
  return button("Why not this lesson?", () => openWhyNot(lesson));
}

/** @param {RelatedLesson} lesson */
function openWhyNot({ id, text }) {
  const { prompt, place, read } = trialFields();
  const answer = element("div", { role: "status" });
  const ask = async () => {
    const { why_not } = await post("try", { ...read(), id });
    fill(answer, why_not && hindranceNote(why_not, id, mended));
  };
  const mended = async () => {
    await Promise.all([ask(), drawPage()]);
    prompt.focus();
  };
  const body = [element("p.words", text), prompt, element("div.row.end", place), answer];
  openDialog("Why not this lesson?", body, { label: "Ask", save: ask, keepsTyping: true });
  if (lastTrial.prompt) prompt.form?.requestSubmit();
}

/** @param {Hindrance} hindrance @param {string} id @param {Work} mended */
function hindranceNote({ cause, remedy, given }, id, mended) {
  const words = element("p.grow.lines", withQuotations(cause));
  const note = element(`div.row.note.${given ? "good" : "warn"}`, words);
  if (!remedy) return note;
  const mend = async () => {
    try {
      const { status } = await post("mend", { ...lastTrial, id, remedy });
      if (status === "proposed") fill(note, element("p", "The change waits for review."));
      else await mended();
    } catch (error) {
      fill(words, errorMessage(error));
    }
  };
  return fill(note, words, button(REMEDY_LABELS[remedy], mend, { look: "plain" }));
}

function lessonFinder() {
  const label = "Expected another lesson? Search for it";
  const search = element("input", { type: "search", maxLength: 400, ariaLabel: label, placeholder: label });
  const rows = element("div");
  search.oninput = async () => {
    const q = search.value;
    const found = q.trim() ? await get("lessons", { view: "all", q, sort: "uses", page: 0 }).catch(errorMessage) : "";
    if (q === search.value) fill(rows, typeof found === "string" ? found : foundRows(found.lessons));
  };
  return element("div.stack.tight", search, rows);
}

/** @param {Lesson[]} lessons */
function foundRows(lessons) {
  const shown = lessons.slice(0, FOUND_LESSONS_SHOWN);
  const rows = shown.map((lesson) => element("div.row", lessonLink(lesson), whyNotButton(lesson)));
  return rows.length > 0 ? rows : element("p.soft", "No lesson has those words. It may be under Deleted.");
}
