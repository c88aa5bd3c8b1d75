// lesson-actions.js: The buttons on a lesson, and what each does.

/** @type {Record<LessonAction, ActionButton>} */
const ACTION_BUTTONS = {
  edit: { label: "Edit", run: ({ id }) => openLesson(id) },
  share: { label: "Share", run: openSharing },
  pause: { label: "Pause", run: ({ id }) => changeLesson("pause", { id }, "Paused. It is in nobody's chats.") },
  restore: { label: "Restore", run: ({ id }) => changeLesson("restore", { id }) },
  delete: { label: "Delete", run: deleteLesson },
  mute: {
    label: "Mute for me",
    run: ({ id }) => changeLesson("mute", { id }, "Muted. It stays out of your chats only."),
  },
  unmute: { label: "Unmute", run: ({ id }) => changeLesson("unmute", { id }, "It is back in your chats.") },
  approve: { label: "Approve", run: approveProposal },
  decline: { label: "Decline", run: openDeclining },
  withdraw: { label: "Withdraw", run: withdrawProposal },
};

/** These take each other's place, and so the focus. @type {Partial<Record<LessonAction, LessonAction>>} */
const TOGGLED_ACTIONS = { restore: "pause", unmute: "mute" };

/** @param {Lesson} lesson @param {LessonAction} action @param {ButtonOptions} [options] */
function actionButton(lesson, action, options) {
  const { label, run } = ACTION_BUTTONS[action];
  const acceptsDraft = action === "restore" && lesson.status === "draft";
  const name = TOGGLED_ACTIONS[action] ?? action;
  return button(acceptsDraft ? "Use as it is" : label, () => run(lesson), { name, ...options });
}

/**
 * Buttons for those of the `wanted` actions that the user has.
 * @param {Lesson} lesson @param {LessonAction[]} wanted @param {ButtonOptions} [options]
 */
function actionButtons(lesson, wanted, options) {
  return wanted
    .filter((action) => lesson.actions.includes(action))
    .map((action) => actionButton(lesson, action, options));
}

/**
 * Without a message, the toast says whom the lesson now reaches.
 * @template {keyof LessonChanges} Route
 * @param {Route} route @param {PostFields[Route]} fields @param {string} [message] @param {Work} [undo]
 */
async function changeLesson(route, fields, message, undo) {
  const changed = await post(route, fields);
  await showChange(message ?? savedMessage(changed), undo);
}

/** @param {Lesson} lesson */
function savedMessage(lesson) {
  const { status, expired, until, project, barred } = lesson;
  if (status === "proposed") return "Saved. It reaches others once it is approved.";
  if (status === "paused") return "Saved. It stays paused until you restore it.";
  if (status !== "active") return "Saved. It is not in use.";
  if (expired) return "Saved. Its last day has passed, so it is not in use.";
  if (barred) return "Saved, but not in use: others can read its folder, and it is not shared with all of them.";
  const folder = project && session.folders[project];
  if (project && !folder) return "Saved. No chat gets it until you choose its folder.";
  const place = folder ? `, in the folder “${folder.name}”` : "";
  return `Saved. It reaches ${readersOf(lesson)}${place}${until === null ? "" : `, until ${endOfLesson(lesson)}`}.`;
}

/** @param {Lesson} lesson */
function readersOf({ audience, mine }) {
  if (audience === "private") return `only ${mine ? "you" : "its author"}`;
  return audience === "everyone" ? "everyone" : `the group ${audienceName(audience)}`;
}

/** @param {Lesson} lesson */
function deleteLesson(lesson) {
  const message = lesson.proposal ? "Deleted. Its proposal is withdrawn, and kept in its history." : "Deleted.";
  return changeLesson("delete", { id: lesson.id }, message, () => undoDelete(lesson));
}

/** @param {Lesson} deleted */
async function undoDelete({ id }) {
  const restored = await post("restore", { id, undo: true });
  const done = restored.status === "paused" ? "Restored, and paused." : "Restored.";
  await showChange(isProposal(restored) ? savedMessage(restored) : done);
}

/** @param {Lesson} lesson a proposal, or the lesson that has one */
function withdrawProposal(lesson) {
  return changeLesson("delete", { id: (lesson.proposal ?? lesson).id }, "Withdrawn.");
}
