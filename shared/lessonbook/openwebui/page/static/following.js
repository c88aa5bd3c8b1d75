// following.js: Two of the questions of Insights: who follows which lesson, and which model is best?

/** @param {Content} label @param {FollowRate} rate */
function followRow(label, { followed, count, low, high }, note = "") {
  const estimate = followed / count;
  const good = low > 0.6 ? "good" : "soft";
  const tone = high < 0.8 ? "bad" : good;
  return intervalRow(label, { estimate, low, high }, tone, `${note}followed ${followed} of ${count}`);
}

/** @param {Proof} proof */
function noChecksNote({ check, following }) {
  const admin = session.actions.includes("health");
  const needs = `Replies that had a lesson are checked once a task model has passed its test${admin ? "" : "."}`;
  if (check === "off") return element("p.soft", "Replies are not checked, because the Filter's check valve is off.");
  if (following.unsure > 0) return element("p.soft", `${plural(following.unsure, "check")} so far, and all unsure.`);
  return element("p.soft", "No check has found anything yet. ", needs, admin && [": ", healthLink(), "."]);
}

function healthLink() {
  return element("a.info", { href: "#health" }, "see Health");
}

/** @param {Proof} proof */
function followingPanel(proof) {
  const { lessons, more, overruled, unsure } = proof.following;
  const title = "Which lessons does which model follow?";
  if (lessons.length === 0) return panel(title, "", noChecksNote(proof));
  const notes = [
    more > 0 && `${plural(more, "other lesson")} had no more breaks than these.`,
    overruled > 0 && `Overruled with “It was fine”, and counted as followed: ${plural(overruled, "verdict")}.`,
    unsure > 0 && `${plural(unsure, "check")} came out unsure.`,
  ];
  const about = "As a model's check of each reply found, with 95% intervals. The most broken come first.";
  return panel(
    title,
    about,
    intervalChart(lessons.map(followedRows)),
    element("small", notes.filter(Boolean).join(" ")),
  );
}

/** @param {Proof["following"]["lessons"][number]} row */
function followedRows({ lesson, rates, stressed_for }) {
  const top = lesson
    ? [lessonLink(lesson), replayButton(lesson, "Replay")]
    : element("p", "Other people's private lessons, together");
  const rows = Object.entries(rates).map(([model, rate]) =>
    followRow(element("span.soft", modelName(model)), rate, stressed_for.includes(model) ? "now stressed · " : ""),
  );
  return [element("div.row.across", top), rows];
}

/** @param {Proof["following"]} following */
function bestModelAnswer({ models, leader }) {
  const names = Object.keys(models);
  if (leader) return `${modelName(leader)} follows its lessons most often.`;
  if (names.length > 1) return "No model is clearly ahead in following its lessons yet.";
  return names[0] === undefined ? "Too few checks to say." : `Only ${modelName(names[0])} has been checked.`;
}

/**
 * `trust` is empty for anyone but an admin.
 * @param {Proof["following"]} following @param {Trust[]} trust @param {Replays} replays
 */
function bestModelPanel(following, trust, replays) {
  const rates = new Map(Object.entries(following.models).sort(([, one], [, other]) => other.low - one.low));
  const models = [...new Set([...rates.keys(), ...trust.map(({ model }) => model)])];
  const rows = models.map((model) => {
    const rate = rates.get(model);
    return [
      element("b.across", modelName(model)),
      rate && followRow(element("span", "Follows lessons"), rate),
      trust.filter((row) => row.model === model).map(trustRow),
    ];
  });
  const answer = element("p.grow", bestModelAnswer(following));
  const compare = button("Compare models on the same lessons", () => openReplay(), { look: "plain" });
  const about = "Estimates, with 95% intervals. In chats, models get different requests; a replay gives them the same.";
  const body = [
    element("div.row", answer, compare),
    replayedNote(replays),
    oneSidedNote(trust),
    rows.length > 0 && intervalChart(rows),
  ];
  return panel("Which model is best for our work?", about, body);
}

/** @param {Replays} replays */
function replayedNote(replays) {
  const all = replays.lessons.flatMap((row) => row.replays);
  const scores = modelsOf(replays)
    .filter((model) => replayScore(all, model))
    .map((model) => `${modelName(model)} was ${replayScore(all, model)}`);
  return scores.length > 0 && element("a.info", { href: "#replay" }, `In your replays, ${scores.join("; ")}.`);
}

/** @param {Trust[]} trust */
function oneSidedNote(trust) {
  const words =
    "The ratings are one-sided: people press nearly always the same thumb. " +
    "“Rated up” then says little about a model, so go by how often it follows its lessons.";
  return trust.some((row) => row.one_sided) && element("p.note.warn", words);
}

/** @param {Trust} trust */
function trustRow(trust) {
  const { domain, estimate, count, one_sided } = trust;
  const place = domain === "general" ? "in other tasks" : `in ${domain}`;
  const label = domain ? element("span.soft", place) : element("span", "Rated up");
  const figures = `${one_sided ? "one-sided" : `about ${percent(estimate)}`} · ${plural(count, "rating")}`;
  return !(one_sided && domain) && intervalRow(label, trust, domain || one_sided ? "soft" : "info", figures);
}
