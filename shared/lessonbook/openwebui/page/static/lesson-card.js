// lesson-card.js: One lesson, as every section shows it.

/** @type {Partial<Record<LessonStatus, string>>} */
const STATUS_LABELS = { paused: "Paused", draft: "Draft", proposed: "Waiting for review", declined: "Declined" };

/** @param {Lesson} lesson @param {CardParts} parts */
function lessonCard(lesson, { score, details, remarks = [], buttons, tick, inReview = false, underHeading = false }) {
  const { id, text, when, always, imported_from, status, muted, note } = lesson;
  const words = inReview
    ? element("p.words.whole", text)
    : element("a.words", { href: "#lessons", onclick: guarded(() => openLesson(id)) }, text);
  const saysWhen = when && !underHeading && (!always || imported_from);
  const top = element("div.top", words, saysWhen && whenLine(when));
  const footer = element(
    "div.row",
    lessonChips(lesson, inReview),
    [note, ...remarks].map((remark) => remark && element("small", withQuotations(remark))),
    element("div.row.actions", buttons),
  );
  const notes = [details, folderQuestion(lesson)];
  const idle = !inReview && (status !== "active" || muted || lesson.expired);
  return element(idle ? "article.idle" : "article", { id: `lesson-${id}` }, tick, top, score, notes, footer);
}

/** @param {string} when */
function whenLine(when) {
  return element("p.soft.lines", "When: ", verbatim(when));
}

/** @param {Lesson} lesson @param {boolean} inReview */
function lessonChips(lesson, inReview) {
  const { audience, status, muted, models } = lesson;
  const statusLabel = !inReview && STATUS_LABELS[status];
  return [
    chip(audienceName(audience), audience === "private" ? "soft" : "info"),
    scopeChips(lesson, lesson.expired),
    statusLabel && chip(statusLabel, "warn"),
    muted && chip("Muted for you", "warn"),
    models.length > 0 && chip(models.map(modelName).join(", ")),
  ];
}

/** @param {LessonScope} scope */
function scopeChips(scope, expired = false) {
  const { always, until, project } = scope;
  return [
    always && chip("Always", "good"),
    until !== null && chip(`${expired ? "Expired after" : "Until"} ${endOfLesson(scope)}`, expired ? "warn" : "soft"),
    project && chip(projectLabel(project), Object.hasOwn(session.folders, project) ? "soft" : "warn"),
  ];
}

/** @param {Lesson} lesson */
function folderQuestion({ id, project, status, actions }) {
  if (!project || Object.hasOwn(session.folders, project) || status !== "active") return null;
  const cause = project.startsWith("folder:") ? "Its folder is gone" : `“${project}” is a name, and not one folder`;
  return element(
    "div.row.note.warn",
    element("p.grow.lines", `${cause}, so no chat gets this lesson.`),
    actions.includes("edit") && button("Choose a folder", () => openLesson(id)),
  );
}

/** @param {Lesson} lesson */
function ratingsOfReplies({ ups, downs }) {
  return (
    ups + downs > 0 &&
    element("small.score", { title: "How the replies that had it were rated" }, `${ups} up, ${downs} down`)
  );
}

/** @param {MatchedLesson} lesson @param {boolean} used */
function relevanceMeter({ relevance, always }, used) {
  return !always && meter("Relevance", relevance, used ? "good" : "soft");
}

/** @param {MatchedLesson} lesson */
function matchReason({ basis }) {
  return basis.charAt(0).toUpperCase() + basis.slice(1);
}

/** @param {Lesson} lesson @param {Names} names */
function byline({ user }, names) {
  const author = user && names[user];
  return author ? `by ${author}` : "";
}

/** @param {Lesson} lesson */
function isProposal({ status }) {
  return status === "proposed" || status === "declined";
}
