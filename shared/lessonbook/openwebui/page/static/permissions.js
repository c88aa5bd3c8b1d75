// permissions.js: What the page offers to this user. The server checks each request for itself.

/** "withdraw" is for a proposal, and for the lesson that has one. @param {Lesson} lesson */
function lessonActions(lesson) {
  const { status, audience, changeable, mine, muted } = lesson;
  const sharingOn = session.sharing !== "off";
  const reviewable = session.admin && status === "proposed";
  /** @type {[LessonAction, boolean][]} */
  const rules = [
    ["edit", changeable && status !== "deleted" && status !== "declined"],
    ["share", changeable && status === "active" && (sharingOn || audience !== "private")],
    ["pause", changeable && status === "active"],
    ["restore", changeable && ["paused", "draft", "deleted"].includes(status)],
    ["delete", changeable && ["active", "paused", "draft"].includes(status)],
    ["mute", status !== "deleted" && !muted],
    ["unmute", status !== "deleted" && muted],
    ["approve", reviewable && sharingOn],
    ["decline", reviewable],
    ["withdraw", mine && (isProposal(lesson) || lesson.proposal !== null)],
  ];
  return rules.filter(([, allowed]) => allowed).map(([action]) => action);
}

/** @param {Lesson} lesson */
function shareAudiences(lesson) {
  const offered = newLessonAudiences();
  return Object.keys(session.audiences).filter((code) => offered.includes(code) || code === lesson.audience);
}

function newLessonAudiences() {
  return session.sharing === "off" ? ["private"] : Object.keys(session.audiences);
}

/** @returns {SessionAction[]} */
function sessionActions() {
  if (!session.admin) return [];
  if (session.sharing === "off") return ["review", "insights", "health"];
  return ["review", "insights", "health", "import_shared"];
}

function needsReview() {
  return session.sharing === "review" && !session.admin;
}
