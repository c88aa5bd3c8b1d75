// files.js: The section for import and export.

const DOWNLOAD_LIFETIME_MS = 60000;

/** @type {[ExportFormat, string][]} */
const EXPORT_FORMATS = [
  ["md", "Markdown"],
  ["csv", "CSV"],
  ["jsonl", "JSON Lines"],
];

async function filesSection() {
  const { imports, omissions, sources } = await get("files");
  const top = heading("Import and export", "Take lessons with you, or bring them in.");
  const earlier = element("div.stack", { id: "past-imports" }, sourcesPanel(sources), pastImports(imports));
  return [top, importPanel(sources), earlier, exportPanel(omissions)];
}

/** @param {LessonSource[]} sources */
function sourcesPanel(sources) {
  const rows = sources.map(({ id, name, at, lessons }) =>
    element(
      "div.row",
      element("p.grow.words", name, element("small", ` ${dateAndTime(at)}`)),
      element("a.button", { href: `#lessons?source=${id}&sort=oldest` }, plural(lessons, "lesson")),
    ),
  );
  return (
    rows.length > 0 && panel("Sources", "The files that lessons come from, and when each was last imported.", rows)
  );
}

/** @param {Files["imports"]} imports */
function pastImports(imports) {
  const rows = imports.map(({ id, label, at }) =>
    element("div.row", element("p.grow.words", label, element("small", ` ${dateAndTime(at)}`)), undoImportButton(id)),
  );
  return rows.length > 0 && panel("Your imports", "Each can be undone for 30 days.", rows);
}

/** @param {string} id */
function undoImportButton(id) {
  const undo = async () => {
    if (!confirm("Remove the lessons that this import added, and put back those that it changed?")) return;
    await showChange((await post("undo-import", { id })).summary);
  };
  return button("Undo this import", undo, { look: "plain", name: id });
}

/** @param {Files["omissions"]} omissions */
function exportPanel(omissions) {
  const rows = EXPORT_FORMATS.map(([format, name]) => {
    const save = button(`Download ${name}`, () => download(format), { look: "plain" });
    return element("div.row", element("small.grow", omissions[format]), save);
  });
  return panel("Export", "The lessons that you can see. The Markdown can serve as an AGENTS.md.", rows);
}

/** A plain link could not send the Bearer token. @param {ExportFormat} format */
async function download(format) {
  const response = await callServer("export", { format });
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: `lessons.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_LIFETIME_MS);
}
