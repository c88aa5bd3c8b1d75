// import.js: Sending a file to be previewed or imported.

/** @param {LessonSource[]} sources */
function importPanel(sources) {
  /** @type {ImportForm} */
  const form = {
    shared: checkbox({}),
    audience: reviewedAudiences(),
    result: element("div.stack"),
    choices: blankChoices(),
    turn: 0,
    sources,
  };
  const about =
    "A guide in Word or Markdown, a table, one lesson per line, or an export of lessons or memories. " +
    "You see the lessons first. Import a new version of a file, and its lessons follow it.";
  const memory = button("Copy my Memory", () => copyMemory(form), { look: "plain" });
  const ways = element("div.row", element("div.grow", filePicker(form)), memory);
  return panel("Import", about, ways, session.reviews.length > 0 && sharingFields(form), form.result);
}

/** @param {ImportForm} form */
function filePicker(form) {
  const picker = element("input", { type: "file", ariaLabel: "File to import" });
  picker.onchange = () => runImport(Object.assign(form, { file: picker.files?.[0], choices: blankChoices() }), true);
  // Emptied first, so that choosing the same file again, once it is mended, counts as a change.
  picker.onclick = () => {
    if (hasUnsavedTyping() && !confirmDiscarding()) return false;
    picker.value = "";
    fill(Object.assign(form, { file: undefined }).result).removeAttribute("data-unsaved");
    return true;
  };
  return picker;
}

function reviewedAudiences() {
  const names = Object.fromEntries(session.reviews.map((audience) => [audience, audienceName(audience)]));
  return dropdown(names, session.reviews[0] ?? "", { ariaLabel: "Share with" });
}

/** @param {ImportForm} form */
function sharingFields(form) {
  form.shared.onchange = () => runImport(form, true);
  form.audience.onchange = () => runImport(form, true);
  return element(
    "div.row",
    checkboxField("Share without review, unless a row says otherwise, with", form.shared),
    form.audience,
  );
}

/** @returns {ImportChoices} */
function blankChoices() {
  return { encoding: "", layout: "", columns: {}, headless: false, fill: false, skip_bad: false, rows: {} };
}

/** It needs no preview, since its user knows it and it stays private. @param {ImportForm} form */
async function copyMemory(form) {
  const response = await fetch("/api/v1/memories/", { headers: signedHeaders() });
  if (!response.ok) throw new Error("Open WebUI does not let you read your Memory.");
  const memories = await response.json();
  if (!memories?.length) throw new Error("Your Memory is empty.");
  Object.assign(form, { file: new File([JSON.stringify(memories)], "Memory.json") });
  form.choices = { ...blankChoices(), source: "" };
  await runImport(form, false);
}

/** A preview stays in place while the next is made. @param {ImportForm} form @param {boolean} preview */
async function runImport(form, preview) {
  const { file, result } = form;
  if (!file) return;
  const [turn, bar] = [++form.turn, element("progress", { ariaLabel: "Import" })];
  result.querySelector("progress")?.remove();
  result.append(bar);
  const shared = form.shared.checked;
  const choices = { ...form.choices, ...(shared && { audience: form.audience.value }) };
  const state = await upload(file, { dry_run: preview, shared }, choices, bar).catch(
    (error) => /** @type {ImportState} */ ({ detail: errorMessage(error) }),
  );
  const done = !preview && !state.detail;
  if (!done && (turn !== form.turn || file !== form.file)) return;
  refill(result, done ? importOutcome(state) : importPreview(form, state));
  result.toggleAttribute("data-unsaved", !done && Object.keys(form.choices.rows).length > 0);
  if (!done) return;
  form.file = undefined;
  const { imports, sources } = await get("files");
  form.sources = sources;
  const earlier = imports.filter(({ id }) => id !== state.undo);
  if (result.isConnected) fill(find("div", "#past-imports"), sourcesPanel(sources), pastImports(earlier));
}

/** @param {ImportState} state */
function importOutcome({ summary, undo, model_calls, comparing }) {
  const examples = "They work at once, and are found in more wordings once a model has written their examples.";
  const next = [element("a.button", { href: "#lessons" }, "See the lessons"), undo && undoImportButton(undo)];
  return [
    element("p.note.good", { role: "status" }, summary),
    model_calls && element("small", examples),
    comparing && element("small", comparing),
    element("div.row", next),
  ];
}

/** @param {ImportForm} form @param {ImportState} state */
function importPreview(form, state) {
  const { detail, summary, adds, warnings = [], model_calls } = state;
  const calls = model_calls && ` A model then writes their examples, in ${plural(model_calls, "call")}.`;
  const start = adds && button("Import", () => runImport(form, false), { look: "primary" });
  const total = element("div.row.note.info", element("p.grow", { role: "status" }, summary, calls), start);
  const refusal = state.may_follow
    ? element("p.note.warn", { role: "status" }, "This file resembles one that was imported before. Say which it is.")
    : element("p.note.error", { role: "alert" }, detail);
  // A refused edit must stay in sight, to be mended.
  if (!detail || !Object.keys(form.choices.rows).length) form.rows = state.rows ?? [];
  return [
    detail ? refusal : total,
    (!detail || state.may_follow) && sourceChoice(form, state),
    warnings.map((warning) => element("p.note.warn.lines", withQuotations(warning))),
    state.comparing && element("small", state.comparing),
    readingChoices(form, state),
    previewRows(form, state.more ?? 0),
  ];
}

/**
 * @param {File} file @param {{ dry_run: boolean, shared: boolean }} options @param {ImportChoices} choices
 * @param {HTMLProgressElement} bar
 */
async function upload(file, options, choices, bar) {
  const head = new Blob([JSON.stringify(choices)]);
  const query = { name: file.name, choices_bytes: head.size, ...options };
  /** @type {ImportState} */
  let state = {};
  for await (const line of responseLines(await callServer("import", query, new Blob([head, file])))) {
    state = JSON.parse(line);
    bar.value = state.progress ?? 0;
  }
  if (!state.summary && !state.detail) throw new Error("The connection broke. It is safe to import the file again.");
  return state;
}

/** Each complete line, as it arrives. @param {Response} response */
async function* responseLines({ body }) {
  if (!body) return;
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop() ?? "";
    yield* lines;
  }
}
