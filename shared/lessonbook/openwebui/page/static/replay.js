// replay.js: Choosing what to replay on which models, and following the run.

/** The user's last choice, for the next dialog. @type {string[]} */
let replayedModels = [];

async function replaySection() {
  const replays = await get("replays");
  const running = replays.progress.total > 0;
  const start = button("Replay the book", () => openReplay(), { look: "primary", disabled: running });
  const about = "Try lessons on any model that you may use: without the lesson, with it, and where it does not belong.";
  const results = element("div.stack", replayResults(replays));
  if (replayedModels.length === 0) replayedModels = modelsOf(replays).slice(0, replays.most_models);
  return [heading("Replay", about, start), running && replayProgress(replays.progress, results), results];
}

/** @param {RunProgress} progress @param {HTMLElement} results */
function replayProgress(progress, results) {
  const follow = async () => {
    const latest = await get("replays");
    if (latest.progress.total) refill(results, replayResults(latest));
    return latest.progress;
  };
  const stop = async () => {
    await post("stop-replay", {});
    await showChange("Stopped. What was answered is kept, and you can resume.");
  };
  const about = "You can leave this page. The results will be listed here.";
  const state = followedProgress(progress, "replay", follow, () => "The replay has ended.");
  return panel("Replaying", about, state, element("div.row", button("Stop", stop, { look: "plain" })));
}

/** @param {RelatedLesson} lesson @param {string} label */
function replayButton(lesson, label) {
  return button(label, () => openReplay(lesson));
}

/** Of one lesson, or of the book. @param {RelatedLesson} [lesson] */
function openReplay(lesson) {
  const boxes = Object.keys(session.models).map((value) =>
    checkbox({ value, checked: replayedModels.includes(value) }),
  );
  const afresh = checkbox({});
  const cost = element("div.stack", { role: "status" });
  const models = () => boxes.filter((box) => box.checked).map((box) => box.value);
  const planner = replayPlanner(cost, () => ({ models: models(), id: lesson?.id, resume: !afresh.checked }));
  const choices = element(
    "fieldset.stack",
    { onchange: planner.update, ariaLabel: "Models" },
    element(
      "div.columns.tight",
      boxes.map((box) => checkboxField(modelName(box.value), box)),
    ),
    checkboxField("Ask again what has been answered before", afresh),
  );
  const open = lesson && button("Edit its examples", () => openLesson(lesson.id), { look: "plain" });
  const body = [lesson && element("div.row", element("p.grow.words", lesson.text), open), choices, cost];
  openDialog(lesson ? "Replay this lesson" : "Replay the book", body, { label: "Start", save: planner.start });
  planner.update();
}

/** Only a plan that has been shown can be started. @param {HTMLElement} cost @param {() => ReplayChoice} choice */
function replayPlanner(cost, choice) {
  let [calls, latest] = [0, 0];
  const update = async () => {
    const turn = ++latest;
    calls = 0;
    fill(cost, element("p.soft", choice().models.length > 0 ? "Counting the calls…" : "Tick the models to compare."));
    const plan = choice().models.length > 0 && (await post("plan-replay", choice()).catch(errorMessage));
    if (!plan || turn !== latest) return;
    calls = typeof plan === "string" ? 0 : plan.calls;
    fill(cost, typeof plan === "string" ? element("p.note.warn", plan) : replayCost(plan));
  };
  const start = async () => {
    if (!calls) throw new Error("There is nothing to start with this choice.");
    await post("start-replay", { ...choice(), calls });
    replayedModels = choice().models;
    closeDialog();
    if (location.hash === "#replay") await drawPage();
    else location.hash = "replay";
  };
  return { update, start };
}

/** @param {ReplayPlan} plan */
function replayCost({ calls, lessons, more, finished, without_examples, kept_private, judge, judge_untested }) {
  const judging = `${modelName(judge)} judges the answers${judge_untested ? ", if it first passes a short test" : ""}.`;
  const unjudged = "No model here has passed the test of checking, so you get the answers without verdicts.";
  const notes = [
    calls > 0 && "The models and the judge get each lesson with its examples, or prompts that you taught it on.",
    finished > 0 && `Already done, and kept: ${plural(finished, "replay")}.`,
    without_examples > 0 && `Left out, for want of an example: ${plural(without_examples, "lesson")}.`,
    kept_private > 0 &&
      `Private, and so kept from providers that your chats do not use: ${plural(kept_private, "lesson")}.`,
    more && "These are the most used lessons. Run it again for the rest.",
  ];
  const price = `This takes ${plural(calls, "model call")}, for ${plural(lessons, "lesson")}. ${judge && judging}`;
  const nothing = finished ? "There is nothing new to ask." : "None of your own or the shared lessons can be tried.";
  return [
    element("p", calls > 0 ? price : nothing),
    !judge && element("p.note.warn", unjudged),
    element("p.soft", notes.filter(Boolean).join(" ")),
  ];
}
