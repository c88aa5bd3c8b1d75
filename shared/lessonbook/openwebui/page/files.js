// Export and import.
async function download(format) {
  const href = URL.createObjectURL(await (await send("export", { format })).blob());
  h("a", { href, download: `lessons.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

async function upload(file, query, bar) {
  const response = await send("import", { name: file.name, ...query }, file);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let text = "", state = {};
  for (let part; !(part = await reader.read()).done;) {
    text += part.value;
    state = JSON.parse(text.split("\n").at(-2) ?? "{}");
    bar.value = state.progress ?? 0;
  }
  if (!state.summary) throw Error(state.detail ?? "The connection broke. It is safe to import the file again.");
  return state;
}

sections.files = { title: "Import and export", place: 6, draw() {
  const result = h(".stack", { ariaLive: "polite" });
  async function run(preview) {
    if (!picker.files.length) return fill(result);
    const bar = h("progress", { ariaLabel: "Import" });
    const query = { dry_run: preview, shared: shared.control.checked };
    fill(result, bar);
    const content = await upload(picker.files[0], query, bar).then(({ summary, adds }) => [
      h(`p.note.${preview ? "info" : "good"}`, summary),
      preview && adds && h("", button("Import", () => run(false), "primary")),
    ], (error) => h("p.note.error", error.message));
    if (bar.isConnected) fill(result, content);
  }
  // Emptied first, so that choosing the same file again, once it is mended, counts as a change.
  const picker = h("input", { type: "file", ariaLabel: "File to import", onchange: () => run(true),
    onclick: () => { picker.value = ""; fill(result); } });
  const shared = tick("Share the lessons that name no owner with everyone", { onchange: () => run(true) });
  return [
    heading("Import and export", "Take lessons with you, or bring them in."),
    panel("Import", "A Lessonbook export, a CSV file, one lesson per line, or Open WebUI's feedback export. "
      + "You see what would happen first.", picker, session.admin && session.sharing !== "off" && shared, result),
    panel("Export", "The lessons that you can see. JSON Lines also holds their history and your ratings.",
      h(".row", button("Download CSV", () => download("csv"), "plain"),
        button("Download JSON Lines", () => download("jsonl"), "plain"))),
  ];
} };
