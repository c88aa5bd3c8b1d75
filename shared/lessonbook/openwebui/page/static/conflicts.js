// conflicts.js: A lesson beside another that it may contradict.

/** @type {Record<Relation, string>} */
const RELATION_NOTES = {
  "": "",
  same_question: "Was taught on the same subject, and goes with",
  conflict: "May contradict",
  overrides: "For its author, replaces",
  replaces: "Where it applies, replaces",
};

/** @param {Lesson} lesson */
function olderNote({ id, text, older, relation, actions, status, mine }) {
  if (!older || status !== "active") return null;
  const choices = actions.includes("settle") && [
    button("Replace it", () => changeLesson("settle", { id, replacing: true }, "It replaces the older lesson.")),
    button("Keep both", () => changeLesson("settle", { id, replacing: false }, "Both are kept.")),
  ];
  const intro = mine && relation === "overrides" ? "For you, replaces" : RELATION_NOTES[relation];
  const words = element("p.grow.lines", `${intro}: `, lostWords(older.text, text));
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
function olderInReview({ text, older, relation }) {
  const intro =
    relation === "overrides" || relation === "replaces" ? "Its author asks to replace" : RELATION_NOTES[relation];
  return older && element("p.note.warn.lines", `${intro}: `, lostWords(older.text, text));
}

/** @param {Lesson} lesson */
function rivalNotes({ rivals, status }) {
  const settle = () => element("a.button", { href: "#conflicts" }, "See conflicts");
  const note = (/** @type {RelatedLesson} */ { text }) =>
    element("div.row.note.warn", element("p.grow.lines", "Contradicts: ", verbatim(text)), settle());
  return status === "active" && rivals.map(note);
}

/** The old words, with those marked that the new ones lack. @param {string} old @param {string} newer */
function lostWords(old, newer) {
  const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
  const kept = new Set([...segmenter.segment(newer.toLowerCase())].map(({ segment }) => segment));
  /** @type {{ lost: boolean, words: string }[]} */
  const runs = [];
  for (const { segment, isWordLike } of segmenter.segment(old)) {
    const last = runs.at(-1);
    const lost = isWordLike ? !kept.has(segment.toLowerCase()) : Boolean(last?.lost);
    if (last?.lost === lost) last.words += segment;
    else runs.push({ lost, words: segment });
  }
  return verbatim(
    runs.map(({ lost, words }) => (lost ? element("mark", { title: "Not in the other lesson" }, words) : words)),
  );
}
