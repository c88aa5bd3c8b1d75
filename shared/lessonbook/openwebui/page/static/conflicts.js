// conflicts.js: A lesson beside an older one that it may contradict.

/** @type {Record<Relation, string>} */
const RELATION_NOTES = {
  "": "",
  same_question: "Was taught on the same subject, and goes with",
  conflict: "May contradict",
  overrides: "For its author, replaces",
  replaces: "Where it applies, replaces",
};

/** @param {Lesson} lesson */
function olderNote({ id, older, relation, actions, status, mine }) {
  if (!older || status !== "active") return null;
  const choices = actions.includes("settle") && [
    button("Replace it", () => changeLesson("settle", { id, replacing: true }, "It replaces the older lesson.")),
    button("Keep both", () => changeLesson("settle", { id, replacing: false }, "Both are kept.")),
  ];
  const intro = mine && relation === "overrides" ? "For you, replaces" : RELATION_NOTES[relation];
  const words = element("p.grow.words", `${intro}: ${older.text}`);
  return element(
    `div.row.note.${relation === "conflict" ? "warn" : "info"}`,
    words,
    choices && element("div.row", choices),
  );
}

/** In Review. Unless the two may contradict each other, the plain Approve comes first. @param {Lesson} proposal */
function approvalButtons(proposal) {
  const disabled = !proposal.actions.includes("approve");
  const approve = actionButton(proposal, "approve", { look: "primary", disabled });
  if (!proposal.older) return approve;
  const mild = proposal.relation === "same_question";
  const replace = button("Approve and replace", () => approveProposal(proposal, true), {
    look: mild ? "quiet" : "primary",
    disabled,
  });
  const keep = button("Approve and keep both", () => approveProposal(proposal, false), { disabled });
  return mild ? [replace, approve] : [keep, replace];
}

/** @param {Lesson} proposal */
function olderInReview({ older, relation }) {
  const intro =
    relation === "overrides" || relation === "replaces" ? "Its author asks to replace" : RELATION_NOTES[relation];
  return older && element("p.note.warn.words", `${intro}: ${older.text}`);
}
