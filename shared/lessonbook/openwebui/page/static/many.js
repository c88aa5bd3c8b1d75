// many.js: One change to all the selected lessons, and its undoing.

/** @type {Record<ManyAction, [label: string, done: string]>} */
const MANY_ACTIONS = {
  share: ["Share", "Changed who gets"],
  scope: ["Scope", "Changed the scope of"],
  pause: ["Pause", "Paused"],
  restore: ["Restore", "Restored"],
  delete: ["Delete", "Deleted"],
  decline: ["Decline", "Declined"],
  approve: ["Approve", "Approved"],
};
/** @type {Partial<Record<LessonQuery["view"], ManyAction[]>>} */
const MANY_ACTIONS_BY_VIEW = {
  review: ["scope", "decline", "approve"],
  deleted: ["restore"],
  drafts: ["restore", "delete"],
  paused: ["scope", "restore", "delete"],
};

/** @param {LessonQuery["view"]} view @param {number} count @param {() => ChosenLessons} chosen */
function manyButtons(view, count, chosen) {
  /** @type {ManyAction[]} */
  const actions = MANY_ACTIONS_BY_VIEW[view] ?? ["share", "scope", "pause", "restore", "delete"];
  /** @type {Partial<Record<ManyAction, Work>>} */
  const dialogs = { share: () => openSharingMany(count, chosen()), scope: () => openScopeOfMany(count, chosen()) };
  return actions.map((action) => {
    const work = dialogs[action] ?? (() => changeMany({ ...chosen(), action }));
    return button(MANY_ACTIONS[action][0], work, { look: "plain" });
  });
}

/** @param {ManyOutcome} outcome */
function howFar({ action, changed, done, total }) {
  const reached = `${done.toLocaleString()} of ${total.toLocaleString()}`;
  return `The change has got to ${reached}. ${MANY_ACTIONS[action][1]} ${plural(changed, "lesson")} so far.`;
}

/** @param {string} id */
async function undoMany(id) {
  await showChange((await post("undo-many", { id })).summary);
}

/** For a change that was cut off, or that runs in another tab. */
async function unfinishedChangeNote() {
  const { change } = await get("unfinished");
  if (!change) return null;
  const undo = button("Undo", () => undoMany(change.undo), { look: "plain" });
  return element("div.row.note.warn", element("p.grow", `${howFar(change)} It has not finished.`), undo);
}

/** Shows its progress meanwhile. @param {PostFields["many"]} change */
async function postMany(change) {
  let running = true;
  const timer = setInterval(async () => {
    const latest = await get("unfinished").catch(() => null);
    if (running && latest?.change) showToast(howFar(latest.change));
  }, PROGRESS_POLL_MS);
  closeDialog();
  try {
    return await post("many", change);
  } catch (error) {
    await drawPage();
    showToast(errorMessage(error));
    throw error;
  } finally {
    running = false;
    clearInterval(timer);
  }
}

/** @param {PostFields["many"]} change */
async function changeMany(change) {
  const { changed, proposed, refused, undo, done, total, problem } = await postMany(change);
  const parts = [
    problem && `It stopped after ${done.toLocaleString()} of ${total.toLocaleString()}. ${problem}`,
    changed === 0 && "Nothing was changed.",
    changed > proposed && `${MANY_ACTIONS[change.action][1]} ${plural(changed - proposed, "lesson")}.`,
    proposed > 0 && `The change to ${plural(proposed, "lesson")} waits for review.`,
    ...Object.entries(refused)
      .slice(0, 3)
      .map(([cause, ids]) => `Not changed, and still selected: ${plural(ids.length, "lesson")}. ${cause}`),
  ];
  clearSelection();
  for (const id of Object.values(refused).flat()) selection.ids.add(id);
  await showChange(parts.filter(Boolean).join(" "), changed ? () => undoMany(undo) : undefined);
}

/** @param {number} count @param {ChosenLessons} chosen */
function openSharingMany(count, chosen) {
  const audiences = session.new_lesson_audiences;
  const audience = audienceDropdown(audiences, audiences[1] ?? "private");
  const about = "Others see the lessons' words. Their examples and the prompts that you taught them on stay private.";
  const save = () => changeMany({ ...chosen, action: "share", audience: audience.value });
  const body = [audienceField(audience), element("small", about)];
  openDialog(`Share ${plural(count, "lesson")}`, body, { label: "Save", save });
}

/** @param {number} count @param {ChosenLessons} chosen */
function openScopeOfMany(count, chosen) {
  const controls = lessonControls(BLANK_LESSON);
  const fields = {
    always: checkboxField("Use them in every chat, whatever the subject", controls.always),
    until: field("Last day", controls.until, "Blank means no end."),
    project: field("Folder", controls.project),
    models: element("div.columns.tight", modelFields(controls), element("small", "None means all models.")),
  };
  const labels = { always: "Whether they always apply", until: "Last day", project: "Folder", models: "Models" };
  const which = dropdown(labels, "always", { name: "part" });
  const part = () => /** @type {keyof typeof fields} */ (which.value);
  const shown = element("div", fields.always);
  which.onchange = () => fill(shown, fields[part()]);
  const scope = () => ({ [part()]: typedLesson(BLANK_LESSON, controls)[part()] });
  const save = () => changeMany({ ...chosen, action: "scope", scope: scope() });
  openDialog(`Scope of ${plural(count, "lesson")}`, [field("Change", which), shown], { label: "Save", save });
}
