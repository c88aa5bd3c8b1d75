// reply.js: What a reply was given, and the user's rating of it.

const replyId = new URLSearchParams(location.search).get("reply") ?? "";
/** @type {Record<Finding, string>} */
const FINDING_NOTES = {
  followed: "Checked: the reply follows it.",
  broken: "Checked: the reply seems to break it. Regenerate the reply to have it stressed.",
  not_relevant: "Checked: it had no bearing on this reply.",
  unsure: "The check could not tell whether the reply follows it.",
};

async function replySection() {
  const reply = await get("reply", { reply: replyId }).catch((error) => {
    if (!isRefusal(error, 404)) throw error;
  });
  if (!reply) return unknownReply();
  if (reply.chat_id) find("a", "#back").href = `/c/${encodeURIComponent(reply.chat_id)}`;
  const thumbs = [thumbButton(reply, "up", "Good reply"), thumbButton(reply, "down", "Bad reply")];
  return [
    heading("What this reply was given", `${modelName(reply.model)} · ${dateAndTime(reply.at)}`, thumbs),
    reply.prompt && promptCard(reply),
    givenLessons(reply),
    leftOut(reply),
    restOfBook(reply),
    reply.lessons.some((lesson) => lesson.judged) && verdictHelp(reply),
  ];
}

function allLessonsLink() {
  return element("a.button", { href: "#lessons" }, "See all lessons");
}

function unknownReply() {
  const about =
    "It is old, a copy or someone else's, or the Filter was off. " +
    "You can still teach a lesson with the thumbs-down under it.";
  return element("div.card", emptyState("No record of this reply", about, allLessonsLink()));
}

/** @param {Reply} reply */
function promptCard({ prompt, model }) {
  const asked = element("div.grow", element("small", "You asked"), element("p.words", prompt));
  const tryAgain = button("See what it would get now", () => goToTrial(prompt, model), { look: "plain" });
  return element("div.card.pad.row", asked, tryAgain);
}

/** @param {Reply} reply */
function givenLessons(reply) {
  const cards = reply.lessons.filter(({ placement }) => placement !== "book").map((lesson) => givenCard(reply, lesson));
  if (reply.gone) {
    const note = element("p.pad.soft", `It had ${plural(reply.gone, "lesson")} that you can no longer see.`);
    return element("div.card", cards, note);
  }
  const nothing = emptyState("No lessons", "None fitted this prompt, so none was pointed out.", allLessonsLink());
  return element("div.card", cards.length > 0 ? cards : nothing);
}

/** @param {Reply} reply */
function leftOut({ left_out }) {
  const about =
    `${plural(left_out.length, "more lesson")} matched, but did not reach the model. ` +
    "One turn takes only the best few (the Filter's top_k), and no more than fit the model's context window.";
  const cards = left_out.map((lesson) => lessonCard(lesson, {}));
  return left_out.length > 0 && element("div.card", element("p.pad.soft", about), cards);
}

/** @param {Reply} reply */
function restOfBook(reply) {
  const book = reply.lessons.filter(({ placement }) => placement === "book");
  const summary = element("summary", `It could also read ${plural(book.length, "other lesson")}`);
  const cards = element(
    "div.card",
    book.map((lesson) => givenCard(reply, lesson)),
  );
  return book.length > 0 && element("details", { open: book.some(({ verdict }) => verdict) }, summary, cards);
}

/** @param {Reply} reply @param {GivenLesson} lesson */
function givenCard(reply, lesson) {
  const { judged, withheld, always, status } = lesson;
  const verdicts = judged &&
    status !== "deleted" && [
      !always && verdictButton(reply, lesson, "did_not_apply", "Did not apply"),
      verdictButton(reply, lesson, "wrong", "Wrong"),
    ];
  return lessonCard(lesson, {
    score: lesson.relevance > 0 && relevanceMeter(lesson, !withheld),
    details: [!judged && !withheld && element("small", "It has been changed or restored since."), findingNote(lesson)],
    remarks: [matchReason(lesson)],
    buttons: [verdicts, actionButtons(lesson, ["mute", "unmute"], { look: "plain" })],
  });
}

/** @param {GivenLesson} lesson */
function findingNote({ id, finding, overruled }) {
  if (!finding) return null;
  if (finding !== "broken") return element(`small.${finding === "followed" ? "good" : "soft"}`, FINDING_NOTES[finding]);
  const toggle = async () => {
    await post("fine", { reply: replyId, id, fine: !overruled });
    await showChange(overruled ? "It counts as broken again." : "It no longer counts against the model.");
  };
  const words = overruled ? "You said that the reply was fine, although a check flagged it." : FINDING_NOTES.broken;
  const choice = button(overruled ? "Undo" : "It was fine", toggle);
  return element(`div.row.note.${overruled ? "info" : "warn"}`, element("p.grow", words), choice);
}

/** @param {RatingChange} change @param {string} message */
async function rateReply(change, message) {
  await post("rate", { reply: replyId, ...change });
  await showChange(message);
}

/** @param {Reply} reply @param {Thumb} thumb @param {string} label */
function thumbButton(reply, thumb, label) {
  const pressed = thumb === reply.thumb;
  const give = () => rateReply({ thumb }, `Thumbs-${thumb} saved.`);
  const withdraw = () => rateReply({ thumb: "none" }, "Your rating and its verdicts are withdrawn.");
  return button(label, pressed ? withdraw : give, { look: "plain", pressed });
}

/** @param {Reply} reply @param {GivenLesson} lesson @param {Verdict} verdict @param {string} label */
function verdictButton(reply, { id, verdict: earlier }, verdict, label) {
  const pressed = verdict === earlier;
  const undo = () => rateReply({ id, verdict: earlier ?? "none", thumb: reply.thumb }, "Undone.");
  const toggle = async () => {
    const rated = await post("rate", { reply: replyId, id, verdict: pressed ? "none" : verdict });
    await drawPage();
    const thumb = reply.thumb === "none" ? "The reply now has a thumbs-down." : `Your thumbs-${rated.thumb} stays.`;
    showToast(`${verdictEffect(rated, id)} ${thumb}`, undo);
  };
  return button(label, toggle, { look: "plain", pressed });
}

/** @param {Reply} reply @param {string} lessonId */
function verdictEffect(reply, lessonId) {
  const lesson = reply.lessons.find(({ id }) => id === lessonId);
  if (!lesson?.verdict) return "Verdict withdrawn.";
  if (lesson.verdict === "wrong") return lesson.status === "paused" ? "It is paused." : "It is muted for you.";
  if (reply.prompt) return "It will stay out of your prompts like this one.";
  return "Noted. This chat is not saved, so the lesson may match such prompts again.";
}

/** @param {Reply} reply */
function verdictHelp({ thumb }) {
  const verdicts =
    "“Did not apply” keeps a lesson out of your prompts like this one. " +
    "“Wrong” pauses your own lesson, or mutes someone else's for you.";
  const rating =
    thumb === "none"
      ? "You have not rated this reply, so either also gives it a thumbs-down."
      : `Your thumbs-${thumb} stays as it is.`;
  return element("small", `${verdicts} ${rating}`);
}
