// task-models.js: The models that do background tasks: whether they answer, and whether they are good enough.

/** @type {Names} */
const TASK_NAMES = {
  expansion: "Writing examples",
  reading: "Reading the whole book",
  window: "Reading long requests",
  capture: "Noticing corrections",
  checking: "Checking replies",
  comparing: "Comparing lessons",
};
/** What follows when a model is apt for a task, and when it is not. @type {Record<string, [string, string]>} */
const TASK_EFFECTS = {
  expansion: ["In use", "Not in use"],
  reading: ["Gets the whole book", "Gets matches only"],
  window: ["Counts as a large window", "Counts as small, unless its window is published"],
  capture: ["In use", "Not in use"],
  checking: ["In use", "Not in use"],
  comparing: ["In use", "Not in use"],
};
/** @type {Record<Overrule, string>} */
const OVERRULE_NAMES = { auto: "If it passes", on: "Always", off: "Never" };

/** @param {Health} health */
function taskModelsPanel({ task_models }) {
  const about = "A model takes a short test, with nobody's data in it, before it is relied on for a task.";
  const none = element("p.soft", "No model has been needed yet.");
  return panel("Models", about, task_models.length > 0 ? task_models.map(taskModelCard) : none);
}

/** @param {TaskModel} state */
function taskModelCard({ model, failing, failures, error, retry_at, aptitudes }) {
  const next = retry_at * 1000 > Date.now() ? `Paused until ${dateAndTime(retry_at)}` : "It is tried again when needed";
  const pause = `${next}, after ${plural(failures, "failure")}. ${error}`;
  return element(
    "div.card.pad.stack",
    element("h2", modelName(model)),
    failing && element("p.note.warn.lines", pause),
    aptitudes.map(aptitudeRow),
  );
}

/** @param {Aptitude} aptitude */
function aptitudeRow(aptitude) {
  const { model, task, overrule, apt, result } = aptitude;
  const choice = dropdown(OVERRULE_NAMES, overrule, { ariaLabel: `${TASK_NAMES[task]} with ${modelName(model)}` });
  const chosen = () => /** @type {Overrule} */ (choice.value);
  choice.onchange = guarded(() => changeTaskModels("overrule", { model, task, overrule: chosen() }, "Saved."));
  const retest = () => changeTaskModels("retest", { model, task }, "The test runs in the background.");
  const summary = element(
    "div.grow",
    element("p", TASK_NAMES[task], " ", chip(TASK_EFFECTS[task]?.[apt ? 0 : 1] ?? "", apt ? "good" : "warn")),
    element("small", testResult(aptitude)),
    result && !result.passed && element("p.soft.lines", result.faults.join("\n")),
  );
  return element("div.row", summary, choice, button("Test again", retest, { look: "plain" }));
}

/** @param {Aptitude} aptitude */
function testResult({ result, tested_at, testing }) {
  if (testing) return "It is being tested.";
  if (!result) return "Not tested yet.";
  if (result.total === 0) return "Choose Always if you know that it is capable, or have it tested.";
  const outcome = result.passed ? "Passed" : "Failed";
  return `${outcome} on ${dateAndTime(tested_at)}, with ${result.right} of ${result.total} cases right.`;
}

/**
 * @template {"retry" | "retest" | "overrule"} Route
 * @param {Route} route @param {PostFields[Route]} fields @param {string} message
 */
async function changeTaskModels(route, fields, message) {
  await post(route, fields);
  await showChange(message);
}
