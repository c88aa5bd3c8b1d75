// files.js: Import and export.

const DOWNLOAD_LIFETIME_MS = 60000;

function filesSection() {
  return [heading("Import and export", "Take lessons with you, or bring them in."), importPanel(), exportPanel()];
}

function importPanel() {
  const result = element("div.stack", { ariaLive: "polite" });
  const picker = element("input", { type: "file", ariaLabel: "File to import" });
  const shared = checkbox({});
  const preview = () => runImport({ picker, shared, result }, true);
  picker.onchange = preview;
  shared.onchange = preview;
  // Emptied first, so that choosing the same file again, once it is mended, counts as a change.
  picker.onclick = () => {
    picker.value = "";
    fill(result);
  };
  const about =
    "A Lessonbook export, a CSV file, one lesson per line, or Open WebUI's feedback export. " +
    "You see what would happen first.";
  const sharedField = checkboxField("Share the lessons that name no owner with everyone", shared);
  return panel("Import", about, picker, session.actions.includes("import_shared") && sharedField, result);
}

/** @param {ImportForm} form @param {boolean} preview */
async function runImport(form, preview) {
  const file = form.picker.files?.[0];
  const bar = element("progress", { ariaLabel: "Import" });
  fill(form.result, file && bar);
  if (!file) return;
  const confirm = button("Import", () => runImport(form, false), { look: "primary" });
  const outcome = await upload(file, { dry_run: preview, shared: form.shared.checked }, bar).then(
    ({ summary, adds }) => [
      element(`p.note.${preview ? "info" : "good"}`, summary),
      preview && adds && element("div", confirm),
    ],
    (error) => element("p.note.error", errorMessage(error)),
  );
  // The bar is gone if another file was chosen meanwhile.
  if (bar.isConnected) fill(form.result, outcome);
}

/** @param {File} file @param {{ dry_run: boolean, shared: boolean }} options @param {HTMLProgressElement} bar */
async function upload(file, options, bar) {
  const response = await callServer("import", { name: file.name, ...options }, file);
  /** @type {ImportState} */
  let state = {};
  for await (const line of responseLines(response)) {
    state = JSON.parse(line);
    bar.value = state.progress ?? 0;
  }
  if (!state.summary) throw new Error(state.detail ?? "The connection broke. It is safe to import the file again.");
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

function exportPanel() {
  const about = "The lessons that you can see. JSON Lines also holds their history and your ratings.";
  const csv = button("Download CSV", () => download("csv"), { look: "plain" });
  const jsonLines = button("Download JSON Lines", () => download("jsonl"), { look: "plain" });
  return panel("Export", about, element("div.row", csv, jsonLines));
}

/** A plain link could not send the Bearer token. @param {"csv" | "jsonl"} format */
async function download(format) {
  const response = await callServer("export", { format });
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: `lessons.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_LIFETIME_MS);
}
