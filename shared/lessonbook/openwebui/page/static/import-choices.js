// import-choices.js: How the file was read, and reading it another way.

const LAYOUT_LABELS = { lines: "One lesson per line", paragraphs: "One lesson per paragraph", markdown: "Markdown" };
const COLUMN_LABELS = {
  none: "Not used",
  text: "Lesson",
  detail: "Part of the lesson",
  when: "When it applies",
  examples: "Prompts that need it",
  near_misses: "Near misses",
  trigger: "A prompt that it was taught on",
  triggers: "Prompts that it was taught on",
  always: "Always",
  models: "Only for certain models",
  until: "Last day",
  project: "Folder",
  audience: "Who gets it",
  group: "Group",
  user: "Owner",
  status: "Status",
  ref: "Its lesson in Lessonbook",
};
const USUAL_ENCODINGS = ["utf-8", "utf-16", "windows-1252", "windows-1250", "windows-1251", "mac-roman", "shift-jis"];

/** @param {ImportForm} form @param {ImportState} state */
function readingChoices(form, { encoding, layout, columns = [], fillable, detail, bad_row }) {
  const { choices } = form;
  /** @type {Reread} */
  const reread = (changes) => runImport(Object.assign(form, { choices: { ...choices, ...changes } }), true);
  const layouts = dropdown(LAYOUT_LABELS, layout ?? "", { name: "layout" });
  layouts.onchange = () => reread({ layout: layouts.value, rows: {} });
  const fields = [
    (encoding || detail?.includes("encoding")) && encodingField(choices.encoding || encoding || "", reread),
    layout && field("Read as", layouts),
    columns.map((_, place) => columnField(columns, place, reread)),
  ];
  return [
    element("div.columns.narrow", fields),
    columns.length > 0 && choiceBox(choices, reread, "headless", "The first row is a lesson, and not headings"),
    fillable &&
      choiceBox(choices, reread, "fill", `Fill in blank fields of ${plural(fillable, "lesson")} that you have`),
    (bad_row || choices.skip_bad) && choiceBox(choices, reread, "skip_bad", "Leave out the rows that cannot be read"),
  ];
}

/** @param {ImportForm} form @param {ImportState} state */
function sourceChoice(form, { source = "", may_follow }) {
  const own = form.sources.filter(({ followable }) => followable);
  const versions = own.map(({ id, name, at }) => [id, `A new version of ${name} (${dateAndTime(at)})`]);
  const choice = dropdown({ "": "A new source", ...Object.fromEntries(versions) }, source, { name: "source" });
  if (may_follow) choice.prepend(element("option", { disabled: true }, "Choose…"));
  if (may_follow) choice.selectedIndex = 0;
  choice.onchange = () => {
    form.choices = { ...form.choices, source: choice.value, rows: {} };
    return runImport(form, true);
  };
  return (
    own.length > 0 &&
    field("Source", choice, source !== "" && "Its lessons will follow this file, for the same readers.")
  );
}

/**
 * @param {ImportChoices} choices @param {Reread} reread @param {"headless" | "fill" | "skip_bad"} name
 * @param {string} label
 */
function choiceBox(choices, reread, name, label) {
  const box = checkbox({ name, checked: choices[name] });
  box.onchange = () => {
    // Rows are then numbered anew, so what was chosen for them goes.
    const anew = name === "headless" && { rows: {}, columns: Object.fromEntries(box.checked ? [[1, "text"]] : []) };
    reread({ [name]: box.checked, ...anew });
  };
  return checkboxField(label, box);
}

/** @param {string} value @param {Reread} reread */
function encodingField(value, reread) {
  const input = element("input", { name: "encoding", value, spellcheck: false });
  const options = USUAL_ENCODINGS.map((name) => element("option", { value: name }));
  input.setAttribute("list", "encodings");
  input.onchange = () => reread({ encoding: input.value.trim() });
  return [field("Encoding", input, "If letters look wrong."), element("datalist", { id: "encodings" }, options)];
}

/**
 * A field that another column had passes to this one.
 * @param {FileColumn[]} columns @param {number} place @param {Reread} reread
 */
function columnField(columns, place, reread) {
  const [name = "", use = "none"] = columns[place] ?? [];
  const uses = dropdown(COLUMN_LABELS, use, { name: `column-${place}` });
  uses.onchange = () => {
    const others = columns.map(([, old]) => (old === uses.value && old !== "detail" ? "none" : old));
    reread({ columns: { ...Object.fromEntries(others.map((old, at) => [at + 1, old])), [place + 1]: uses.value } });
  };
  return field(`Column “${name.slice(0, 40)}”`, uses);
}
