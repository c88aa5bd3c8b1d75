// lesson-form.js: The dialog that adds, edits or shows a lesson.

/** @type {EditableFields} */
const BLANK_LESSON = { text: "", when: "", always: false, examples: [], near_misses: [], models: [] };

function openNewLesson() {
  const controls = lessonControls(BLANK_LESSON);
  const audiences = newLessonAudiences();
  const audience = audiences.length > 1 ? audienceDropdown(audiences, "private") : undefined;
  const fields = lessonFields(BLANK_LESSON, controls, audience);
  const save = () => changeLesson("add", { ...typedLesson(BLANK_LESSON, controls), audience: audience?.value });
  openDialog("New lesson", fields, { label: "Save", save });
}

/** @param {string} id */
async function openLesson(id) {
  const lesson = await get("lesson", { id });
  const controls = lessonControls(lesson);
  const fields = lessonFields(lesson, controls);
  const body = [fields, lessonFacts(lesson), lessonHistory(lesson)];
  if (lessonActions(lesson).includes("edit")) {
    const save = () => changeLesson("edit", { id, ...typedLesson(lesson, controls) });
    openDialog("Edit lesson", body, { label: "Save", save });
  } else {
    fields.disabled = true;
    openDialog("Lesson", body);
  }
}

/** @param {EditableFields} lesson */
function lessonControls({ text, when, always, examples, near_misses, models }) {
  const placeholder = "What should the model do next time?";
  const modelIds = [...new Set([...models, ...Object.keys(session.models)])];
  return {
    text: element("textarea", { name: "text", value: text, required: true, dir: "auto", placeholder }),
    when: element("input", { name: "when", value: when, placeholder: "writing an invoice" }),
    always: checkbox({ name: "always", checked: always }),
    examples: element("textarea", { name: "examples", value: examples.join("\n") }),
    nearMisses: element("textarea", { name: "near_misses", value: near_misses.join("\n") }),
    models: modelIds.map((id) => checkbox({ name: "models", value: id, checked: models.includes(id) })),
  };
}

/** @param {EditableFields} lesson @param {LessonControls} controls @param {HTMLSelectElement} [audience] */
function lessonFields(lesson, controls, audience) {
  const examples = [
    field("Prompts that need it", controls.examples, "One per line."),
    field("Near misses", controls.nearMisses, "Alike, but do not need it."),
  ];
  const models = controls.models.map((box) => checkboxField(modelName(box.value), box));
  return element(
    "fieldset.stack",
    field("Lesson", controls.text),
    field("When it applies", controls.when, "Left blank, a model fills in this and the examples."),
    checkboxField("Always: use it in every chat, whatever the subject", controls.always),
    audience && audienceField(audience),
    foldedFields("Examples", examples, lesson.examples.length > 0),
    foldedFields("Only for certain models", models, lesson.models.length > 0),
  );
}

/** @param {string} title @param {Content} fields @param {boolean} open */
function foldedFields(title, fields, open) {
  return element("details", { open }, element("summary", title), element("div.columns", fields));
}

/** @param {EditableFields} original @param {LessonControls} controls @returns {EditableFields} */
function typedLesson(original, controls) {
  return {
    text: controls.text.value,
    when: controls.when.value,
    always: controls.always.checked,
    examples: typedLines(original.examples, controls.examples.value),
    near_misses: typedLines(original.near_misses, controls.nearMisses.value),
    models: controls.models.filter((box) => box.checked).map((box) => box.value),
  };
}

/** @param {string[]} original @param {string} typed */
function typedLines(original, typed) {
  // An example may hold line breaks of its own, so a list that was not touched goes back as it came.
  return typed === original.join("\n") ? original : typed.split("\n");
}

/** @param {Lesson} lesson */
function lessonFacts({ confidence, ups, downs, uses, triggers }) {
  return factList([
    ["Confidence", `${percent(confidence)}, on ${ups} up and ${downs} down`],
    ["Used", plural(uses, "time")],
    ["Taught on", triggers.join("\n")],
  ]);
}

/** @param {LessonWithHistory} lesson */
function lessonHistory({ history }) {
  /** @type {Fact[]} */
  const entries = history.map(({ at, event, text }, index) => {
    const reworded = text !== history[index - 1]?.text;
    return [dateAndTime(at), [element("b", event), reworded && `\n${text}`]];
  });
  return element("details", element("summary", "History"), element("div", factList(entries.reverse())));
}
