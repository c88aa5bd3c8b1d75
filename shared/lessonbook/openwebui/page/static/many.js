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

/** @param {PostFields["many"]} change */
async function changeMany(change) {
  const { changed, proposed, refused, undo } = await post("many", change);
  const parts = [
    changed === 0 && "Nothing was changed.",
    changed > proposed && `${MANY_ACTIONS[change.action][1]} ${plural(changed - proposed, "lesson")}.`,
    proposed > 0 && `An admin will review the change to ${plural(proposed, "lesson")}.`,
    ...Object.entries(refused)
      .slice(0, 3)
      .map(([cause, ids]) => `Not changed, and still selected: ${plural(ids.length, "lesson")}. ${cause}`),
  ];
  const takeBack = async () => showChange((await post("undo-many", { id: undo })).summary);
  clearSelection();
  for (const id of Object.values(refused).flat()) selection.ids.add(id);
  await showChange(parts.filter(Boolean).join(" "), undo ? takeBack : undefined);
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
    project: field("Folder", controls.project, "Blank means in every folder."),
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
