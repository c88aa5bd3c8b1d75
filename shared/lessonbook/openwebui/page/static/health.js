// health.js: Whether Lessonbook itself is well.

async function healthSection() {
  const health = await get("health");
  const warnings = health.warnings.map((warning) => element("p.note.warn", warning));
  return [
    heading("Health", "What Lessonbook runs on, and what last went wrong."),
    warnings.length > 0 ? warnings : element("p.note.good", "No warnings."),
    element("div.card.pad", healthFacts(health)),
    taskModelsPanel(health),
  ];
}

/** @param {Health} health */
function healthFacts({ store, embedder, last_error: error, versions }) {
  /** @type {Fact[]} */
  const files = Object.entries(versions).map(([file, version]) => [file, `Version ${version}`]);
  return factList([
    ["Store", `${store.kind === "sqlite" ? "SQLite" : "PostgreSQL"}, at ${store.location}`],
    ["Embedder", embedder?.name ?? "None"],
    ["Last error", error ? `${error.cause}\n${error.file}, ${dateAndTime(error.at)}` : "None"],
    ...files,
  ]);
}
