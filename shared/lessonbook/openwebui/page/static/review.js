// review.js: The queue of proposals.

const REVIEW_INTROS = {
  review: "Nothing here reaches other people until you approve it.",
  everyone: "The sharing valve lets users share without review.",
  off: "The sharing valve is off, so nothing can be approved.",
};

async function reviewSection() {
  /** @type {Required<LessonQuery>} */
  const query = { view: "review", q: "", source: "", sort: "oldest", page: pageInAddress() };
  const found = await get("lessons", query);
  const cards = found.total
    ? [selectionBar(found, query), found.lessons.map((proposal) => proposalCard(proposal, found.names))]
    : emptyState("Nothing to review", "When someone proposes a lesson for others, it waits here and you are told.");
  const paging = pager(found, (page) => {
    keepInAddress("review", { page: page ? `${page + 1}` : "" });
    return drawPage();
  });
  const unfinished = await unfinishedChangeNote();
  return [heading("Review", REVIEW_INTROS[session.sharing]), unfinished, element("div.card.list", cards, paging)];
}

/** @param {Lesson} proposal @param {Names} names */
function proposalCard(proposal, names) {
  const { text, source, examples, near_misses, triggers, expanding, warnings } = proposal;
  const facts = factList([
    ["Replaces", source?.text !== text && source?.text],
    ["Applies to", examples.join("\n")],
    ["Not to", near_misses.join("\n")],
    ["Taught on", triggers.join("\n")],
  ]);
  return lessonCard(proposal, {
    inReview: true,
    tick: lessonTick(proposal),
    details: [
      facts,
      olderInReview(proposal),
      warnings.map((warning) => element("p.note.warn.words", warning)),
      expanding && expansionNote(),
    ],
    remarks: [byline(proposal, names), !proposal.compared && "Not compared with other lessons"],
    buttons: [actionButtons(proposal, ["edit", "decline"]), approvalButtons(proposal)],
  });
}

function expansionNote() {
  const text = "A model is still writing its examples. Approved now, it goes without them.";
  return element("div.row.note.info", element("p.grow", text), button("Refresh", drawPage));
}

/** @param {Lesson} proposal @param {boolean} [replacing] the older lesson that it is linked to */
async function approveProposal({ id, updated_at }, replacing) {
  try {
    await changeLesson("approve", { id, seen_at: updated_at, replacing });
  } catch (error) {
    // A proposal that changed since it was drawn is refused, and must be read again.
    await drawPage();
    throw error;
  }
}

/** @param {Lesson} proposal */
function openDeclining({ id, text }) {
  const reason = element("input", { name: "reason" });
  const body = [element("p.words", text), field("Reason", reason, "Its author will see this.")];
  const save = () => changeLesson("decline", { id, reason: reason.value }, "Declined.");
  openDialog("Decline this lesson", body, { label: "Decline", save });
}
