// health.js: Whether Lessonbook itself is well. The checks are the server's, and `lessonbook doctor` prints the same.

/** The worst comes first. @type {Record<HealthFinding["state"], [name: string, tone: Tone]>} */
const FINDING_STATES = { problem: ["Problem", "bad"], warning: ["Warning", "warn"], ok: ["OK", "good"] };

async function healthSection() {
  const health = await get("health");
  const findings = Object.keys(FINDING_STATES).flatMap((state) => health.findings.filter((one) => one.state === state));
  const retry = () => changeTaskModels("retry", {}, "Trying again.");
  const failing = health.embedder?.problem || health.task_models.some((model) => model.failing);
  const canRetry = Boolean(failing || health.expansion_problem || health.next_retry_at);
  return [
    heading(
      "Health",
      "How each part of Lessonbook is doing.",
      canRetry && button("Retry now", retry, { look: "plain" }),
      button("Refresh", drawPage, { look: "plain" }),
    ),
    health.warnings.length === 0 && element("p.note.good", "No warnings."),
    element("div.card.pad", element("dl.findings", findings.map(findingRow))),
    taskModelsPanel(health),
  ];
}

/** @param {HealthFinding} finding */
function findingRow({ check, state, detail, fix }) {
  const name = check.charAt(0).toUpperCase() + check.slice(1);
  return [
    element("dt", name, chip(...FINDING_STATES[state])),
    element("dd", element("p.lines", detail), fix && element("p.soft", fix)),
  ];
}
