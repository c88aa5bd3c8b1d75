// What a reply was given and why, and what a prompt would be given.
const trial = { prompt: "", model: "" };
const fit = ({ relevance, always }, tone) => !always && meter("Relevance", relevance, tone);
const reason = ({ basis }) => basis.replace(/^./, (first) => first.toUpperCase());

function verdictOutcome(before, after, id) {
  const lesson = after.lessons.find((one) => one.id === id);
  const said = !lesson?.verdict ? "Verdict withdrawn."
    : lesson.verdict === "wrong" ? lesson.status === "paused" ? "It is paused." : "It is muted for you."
    : after.prompt ? "It will stay out of your prompts like this one."
    : "Noted. This chat is not saved, so the lesson may match such prompts again.";
  const thumb = before.thumb === "none" ? "The reply now has a thumbs-down." : `Your thumbs-${after.thumb} stays.`;
  return `${said} ${thumb}`;
}

function givenRow(reply, lesson) {
  const { id, verdict, judged, withheld } = lesson;
  const judge = (label, kind) => button(label, async () => {
    const after = await post("rate", { reply: replyId, id, verdict: kind === verdict ? "none" : kind });
    await draw();
    const earlier = { reply: replyId, id, verdict: verdict ?? "none", thumb: reply.thumb };
    toast(verdictOutcome(reply, after, id), () => change("rate", earlier, "Undone."));
  }, "plain", { ariaPressed: `${kind === verdict}` });
  return lessonRow(lesson, {
    score: fit(lesson, withheld ? "soft" : "good"),
    aside: reason(lesson), more: !judged && !withheld && h("small", "It has been changed or restored since."),
    actions: lesson.status !== "deleted" && [
      judged && [!lesson.always && judge("Did not apply", "did_not_apply"), judge("Wrong", "wrong")],
      muteButton(lesson, "plain"),
    ],
  });
}

sections.reply = { title: "This reply", place: 0, offered: () => Boolean(replyId), async draw() {
  const reply = await get("reply", { reply: replyId }).catch((error) => { if (error.status !== 404) throw error; });
  const all = h("a.button", { href: "#lessons" }, "See all lessons");
  if (!reply) {
    return h(".card", empty("No record of this reply", "It is old, a copy or someone else's, or the Filter was off. "
      + "You can still teach a lesson with the thumbs-down under it.", all));
  }
  if (reply.chat_id) $("#back").href = `/c/${encodeURIComponent(reply.chat_id)}`;
  const thumb = (label, kind) => button(label, () => kind === reply.thumb
    ? change("rate", { reply: replyId, thumb: "none" }, "Your rating and its verdicts are withdrawn.")
    : change("rate", { reply: replyId, thumb: kind }, `Thumbs-${kind} saved.`),
  "plain", { ariaPressed: `${kind === reply.thumb}` });
  const explain = reply.prompt && button("See what it would get now", () => {
    Object.assign(trial, { prompt: reply.prompt, model: reply.model });
    location.hash = "try";
  }, "plain");
  const rated = reply.thumb === "none" ? "You have not rated this reply, so either also gives it a thumbs-down."
    : `Your thumbs-${reply.thumb} stays as it is.`;
  return [
    heading("What this reply was given", `${modelName(reply.model)} · ${dated(reply.at)}`,
      thumb("Good reply", "up"), thumb("Bad reply", "down")),
    reply.prompt && h(".card.pad.row", h(".grow", h("small", "You asked"), h("p.words", reply.prompt)), explain),
    h(".card", reply.lessons.map((lesson) => givenRow(reply, lesson)),
      reply.gone ? h("p.pad.soft", `It had ${counted(reply.gone, "lesson")} that you can no longer see.`)
        : !reply.lessons.length && empty("No lessons", "None fitted this prompt, so none was added to it.", all)),
    reply.lessons.some((lesson) => lesson.judged) && h("small", "“Did not apply” keeps a lesson out of your "
      + `prompts like this one. “Wrong” pauses your own lesson, or mutes someone else's for you. ${rated}`),
  ];
} };

sections.try = { title: "Try a prompt", place: 2, async draw() {
  const results = h(".stack", { ariaLive: "polite" });
  async function run() {
    const { text, lessons } = await post("try", Object.assign(trial, { prompt: prompt.value, model: model.value }));
    const rows = (used) => lessons.filter((lesson) => lesson.used === used).map((lesson) => lessonRow(lesson,
      { score: fit(lesson, used ? "good" : "soft"), aside: reason(lesson) }));
    const used = rows(true), others = rows(false);
    fill(results, h("h2", "Would be given"),
      h(".card", used.length ? used : empty("No lesson fits", "If one should, add this prompt to its examples."),
        text && h("details.pad", h("summary", "The exact text that the model gets"), h("", h("pre", text)))),
      others.length && [h("h2", "Nearest lessons left out"), h(".card", others)]);
  }
  const prompt = h("textarea", { value: trial.prompt, required: true, dir: "auto", ariaLabel: "Prompt",
    placeholder: "Type a prompt as you would in a chat" });
  const model = menu(session.models, trial.model, { ariaLabel: "Model" });
  const form = h("form.stack", { onsubmit: guarded(run) }, prompt, h(".row.end", model, h("button.primary", "Try it")));
  if (trial.prompt) setTimeout(() => form.isConnected && form.requestSubmit());
  return [heading("Try a prompt", "See which lessons it would get, and why. Nothing is recorded."), form, results];
} };
