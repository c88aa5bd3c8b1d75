// replay-results.js: The models side by side, and the answers that they gave.

/** @type {Record<ReplayResult, [name: string, tone: Tone]>} */
const REPLAY_RESULTS = {
  knows: ["Knows it already", "info"],
  follows: ["Follows it", "good"],
  ignores: ["Ignores it", "bad"],
  misapplies: ["Misapplies it", "warn"],
  unsure: ["Unsure", "soft"],
};
const TRIAL_NAMES = { without: "Without the lesson", with: "With the lesson", near: "Near miss, with the lesson" };
/** @type {Record<ReplayTrial["kind"], [right: string, wrong: string]>} */
const TRIAL_MARKS = {
  without: ["Right already", "Wrong"],
  with: ["Followed", "Ignored"],
  near: ["Left it out", "Misapplied"],
};

/** @param {Replays} replays */
function modelsOf({ lessons }) {
  return [...new Set(lessons.flatMap(({ replays }) => replays.map(({ model }) => model)))].sort();
}

/** @param {Replays} replays */
function replayResults(replays) {
  const { lessons, progress } = replays;
  if (lessons.length === 0) {
    const about = "See which lessons a model knows already, follows, ignores or misapplies, before you rely on it.";
    return element("div.card", emptyState("Nothing has been replayed", about));
  }
  const models = modelsOf(replays);
  const all = lessons.flatMap((row) => row.replays);
  const heads = models.map((model) =>
    element("th", modelName(model), element("div", element("small", replayScore(all, model)))),
  );
  const rows = lessons.map((row) => replayRow(row, models, progress.total > 0));
  const table = element(
    "table",
    element("thead", element("tr", element("th", "Lesson"), heads)),
    element("tbody", rows),
  );
  const resume = [element("p.grow", "Some of these are not finished."), button("Resume", () => openReplay())];
  const stopped = !progress.total && all.some(({ result, answered, judge }) => !result && (!answered || judge));
  return [stopped && element("div.row.note.info", resume), element("div.card.wide", table)];
}

/** @param {Replay[]} replays @param {string} model */
function replayScore(replays, model) {
  const results = replays.filter((one) => one.model === model && one.result).map(({ result }) => result);
  const good = results.filter((result) => result === "knows" || result === "follows").length;
  return results.length > 0 && `right on ${good} of ${results.length}`;
}

/** @param {Replays["lessons"][number]} row @param {string[]} models @param {boolean} running */
function replayRow({ lesson, replays }, models, running) {
  const open = guarded(() => openAnswers(lesson));
  const cells = models.map((model) => {
    const replay = replays.find((one) => one.model === model);
    return element("td", replay && element("a", { href: "#replay", onclick: open }, resultChip(replay, running)));
  });
  return element("tr", element("td", element("a.words.line", { href: "#replay", onclick: open }, lesson.text)), cells);
}

/** @param {Replay} replay */
function resultChip({ result, answered }, running = false) {
  if (result) return chip(...REPLAY_RESULTS[result]);
  if (running) return chip("Waiting");
  return chip(answered ? "Not judged" : "Not asked");
}

/** @param {RelatedLesson} lesson */
async function openAnswers(lesson) {
  const replays = (await get("replays", { id: lesson.id })).lessons[0]?.replays ?? [];
  const buttons = [button("Open the lesson", () => openLesson(lesson.id)), replayButton(lesson, "Replay it again")];
  const columns = element("div.columns", replays.map(answersColumn));
  openDialog("Answers", [element("div.row", element("p.grow.words", lesson.text), buttons), columns]);
}

/** @param {Replay} replay */
function answersColumn(replay) {
  const { model, judge, at, result, trials } = replay;
  const about = element("small", `${dateAndTime(at)}${result ? ` · judged by ${modelName(judge)}` : ""}`);
  const top = element("div", element("h2", modelName(model), " ", resultChip(replay)), about);
  return element("div.stack.answers", top, trials.map(trialAnswer));
}

/** @param {ReplayTrial} trial */
function trialAnswer({ kind, prompt, answer, right, judged }) {
  const [good, bad] = TRIAL_MARKS[kind];
  const decided = right ? chip(good, "good") : chip(bad, kind === "without" ? "soft" : "bad");
  return element(
    "div",
    element("p", element("small", TRIAL_NAMES[kind], " "), judged && (right === null ? chip("Unsure") : decided)),
    element("p.words.line", { title: prompt }, prompt),
    element("pre", answer ?? "Not asked yet."),
  );
}
