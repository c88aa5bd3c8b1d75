// lesson-form.js: The dialog that adds, edits or shows a lesson.

/** @type {EditableFields} */
const BLANK_LESSON = {
  text: "",
  when: "",
  always: false,
  until: null,
  project: null,
  zone: "",
  examples: [],
  near_misses: [],
  models: [],
};
/** @type {Names} */
const DETAIL_NAMES = { when: "When it applies", examples: "Examples", near_misses: "Near misses" };
/** @type {Names} */
const ORIGIN_NAMES = {
  form: "The thumbs-down form",
  comment: "A comment on a thumbs-down",
  chat: "A correction in a chat",
  page: "This page",
  mcp: "An agent, through MCP",
  script: "A script",
  command: "The command line",
  error: "A resolved error",
  import: "An import",
};
/** @type {Names} */
const CHANGER_NAMES = {
  admin: " by an admin",
  reviewer: " by a reviewer",
  owner: " by a script or the command",
  ratings: " by ratings",
};

function openNewLesson() {
  const controls = lessonControls(BLANK_LESSON);
  const audiences = session.new_lesson_audiences;
  const audience = audiences.length > 1 ? audienceDropdown(audiences, "private") : undefined;
  const fields = lessonFields(BLANK_LESSON, controls, audience);
  const save = () => addLesson({ ...typedLesson(BLANK_LESSON, controls), audience: audience?.value, guided: true });
  openDialog("New lesson", fields, { label: "Save", save });
}

/** @param {PostFields["add"]} fields */
async function addLesson(fields) {
  const added = await post("add", fields);
  const known = !added.new && "You have this lesson already.";
  const parts = added.status === "paused" ? [added.remark] : [known, savedMessage(added), added.remark];
  await showChange(parts.filter(Boolean).join(" "));
}

/** @param {string} id */
async function openLesson(id) {
  const lesson = await get("lesson", { id });
  const seen = lesson.editable;
  const controls = lessonControls(seen);
  const fields = lessonFields(seen, controls);
  const body = [
    waitingEditNote(lesson),
    fields,
    modelWrittenNote(seen.model_written),
    lessonFacts(lesson),
    lessonTrials(lesson),
    lessonHistory(lesson),
  ];
  if (lesson.actions.includes("edit")) {
    // With `seen`, the server changes only the fields that were touched, so a form that was left open undoes nothing.
    const save = () => changeLesson("edit", { id, ...typedLesson(seen, controls), seen });
    openDialog("Edit lesson", body, { label: "Save", save });
  } else {
    fields.disabled = true;
    openDialog("Lesson", body);
  }
}

/** @param {Lesson} lesson */
function lessonTrials(lesson) {
  const replay = lesson.status === "active" && replayButton(lesson, "Replay it on a model");
  return element("div.row", whyNotButton(lesson), replay);
}

/** @param {Lesson} lesson */
function waitingEditNote({ text, editable }) {
  const note = "This is your edit that waits for review. Until then, others get: ";
  return editable.text !== text && element("p.note.info.lines", note, verbatim(text));
}

/** @param {string[]} fields */
function modelWrittenNote(fields) {
  const names = fields.map((name) => DETAIL_NAMES[name]?.toLowerCase()).join(", ");
  const note = `Written by a model: ${names}. If you reword the lesson, it writes these anew. What you typed stays.`;
  return fields.length > 0 && element("small", note);
}

/** @param {EditableFields} lesson */
function lessonControls(lesson) {
  const { text, when, always, project, examples, near_misses, models } = lesson;
  const placeholder = "What should the model do next time?";
  const modelIds = [...new Set([...models, ...Object.keys(session.models)])];
  return {
    text: element("textarea", { name: "text", value: text, required: true, placeholder }),
    when: element("input", { name: "when", value: when, placeholder: "writing an invoice" }),
    always: checkbox({ name: "always", checked: always }),
    until: element("input", { name: "until", type: "date", max: "4999-12-31", value: lastDay(lesson) }),
    project: folderDropdown(project ?? "", "In every folder"),
    examples: element("textarea", { name: "examples", value: examples.join("\n") }),
    nearMisses: element("textarea", { name: "near_misses", value: near_misses.join("\n") }),
    models: modelIds.map((id) => checkbox({ name: "models", value: id, checked: models.includes(id) })),
  };
}

/** @param {string} chosen @param {string} none the label for no folder */
function folderDropdown(chosen, none) {
  const open = Object.entries(session.folders).filter(([, folder]) => folder.open);
  const labels = open
    .map(([project, { name }]) => [project, name])
    .sort(([, a = ""], [, b = ""]) => a.localeCompare(b));
  const other = chosen && !session.folders[chosen]?.open ? [[chosen, projectLabel(chosen)]] : [];
  return dropdown(Object.fromEntries([["", none], ...other, ...labels]), chosen, { name: "project" });
}

/** @param {EditableFields} lesson @param {LessonControls} controls @param {HTMLSelectElement} [audience] */
function lessonFields(lesson, controls, audience) {
  const examples = [
    field("Prompts that need it", controls.examples, "One per line."),
    field("Near misses", controls.nearMisses, "Alike, but do not need it."),
  ];
  const limits = [
    field("Last day", controls.until, "It ends at its author's midnight."),
    field("Folder", controls.project, "With the folders inside it."),
  ];
  return element(
    "fieldset.stack",
    field("Lesson", controls.text),
    field("When it applies", controls.when, "Left blank, a model fills in this and the examples."),
    checkboxField("Always: use it in every chat, whatever the subject", controls.always),
    audience && audienceField(audience),
    foldedFields("Until a date, or only in one folder", limits, lesson.until !== null || lesson.project !== null),
    foldedFields("Examples", examples, lesson.examples.length > 0),
    foldedFields("Only for certain models", modelFields(controls), lesson.models.length > 0),
  );
}

/** @param {LessonControls} controls */
function modelFields({ models }) {
  return models.map((box) => checkboxField(modelName(box.value), box));
}

/** @param {string} title @param {Content} fields @param {boolean} open */
function foldedFields(title, fields, open) {
  return element("details", { open }, element("summary", title), element("div.columns", fields));
}

/** @param {EditableFields} original @param {LessonControls} controls @returns {TypedFields} */
function typedLesson(original, controls) {
  return {
    text: controls.text.value,
    when: controls.when.value,
    always: controls.always.checked,
    until: typedEnd(original, controls.until.value),
    project: controls.project.value || null,
    examples: typedLines(original.examples, controls.examples.value),
    near_misses: typedLines(original.near_misses, controls.nearMisses.value),
    models: controls.models.filter((box) => box.checked).map((box) => box.value),
  };
}

/**
 * A script may have set an end within a day, which stays unless the day is changed.
 * @param {LessonScope} original @param {string} day
 */
function typedEnd(original, day) {
  return day === lastDay(original) ? original.until : day || null;
}

/** @param {string[]} original @param {string} typed */
function typedLines(original, typed) {
  // An example may hold line breaks of its own, so a list that was not touched goes back as it came.
  return typed === original.join("\n") ? original : typed.split("\n");
}

/** @param {Lesson} lesson */
function lessonFacts({ confidence, ups, downs, uses, triggers, origin }) {
  return factList([
    ["Confidence", `${percent(confidence)}, on ${ups} up and ${downs} down`],
    ["Used", plural(uses, "time")],
    ["From", ORIGIN_NAMES[origin]],
    ["Taught on", triggers.join("\n")],
  ]);
}

/** @param {LessonWithHistory} lesson */
function lessonHistory({ history }) {
  /** @type {Fact[]} */
  const entries = history.map(({ at, event, text, made_by, details }, index) => {
    const reworded = text !== history[index - 1]?.text;
    const leftOut = Object.entries(details).map(
      ([name, texts]) => `\nLeft out of “${DETAIL_NAMES[name]}”: ${texts.join(" | ")}`,
    );
    return [dateAndTime(at), [element("b", event), CHANGER_NAMES[made_by], reworded && `\n${text}`, leftOut]];
  });
  return element("details", element("summary", "History"), element("div", factList(entries.reverse())));
}
