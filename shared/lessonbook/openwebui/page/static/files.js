// files.js: The section for import and export.

const DOWNLOAD_LIFETIME_MS = 60000;

/** @type {[ExportFormat, string][]} */
const EXPORT_FORMATS = [
  ["md", "Markdown"],
  ["csv", "CSV"],
  ["jsonl", "JSON Lines"],
];

async function filesSection() {
  const { imports, omissions } = await get("files");
  const top = heading("Import and export", "Take lessons with you, or bring them in.");
  return [top, importPanel(), element("div", { id: "past-imports" }, pastImports(imports)), exportPanel(omissions)];
}

/** @param {Files["imports"]} imports */
function pastImports(imports) {
  const rows = imports.map(({ id, label, at }) =>
    element("div.row", element("p.grow.words", label, element("small", ` ${dateAndTime(at)}`)), undoImportButton(id)),
  );
  return rows.length > 0 && panel("Your latest imports", "Each can be undone for 30 days.", rows);
}

/** @param {string} id */
function undoImportButton(id) {
  const undo = async () => showChange((await post("undo-import", { id })).summary);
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
