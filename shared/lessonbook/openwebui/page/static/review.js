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
  const reviewers = session.actions.includes("name_reviewers") && (await reviewersPanel());
  const queue = element("div.card.list", cards, paging);
  return [heading("Review", REVIEW_INTROS[session.sharing]), unfinished, queue, reviewers];
}

/** @param {Lesson} proposal @param {Names} names */
function proposalCard(proposal, names) {
  const { examples, near_misses, triggers, warnings } = proposal;
  const prompts = factList([
    ["Applies to", examples.join("\n")],
    ["Not to", near_misses.join("\n")],
    ["Taught on", triggers.join("\n")],
  ]);
  return lessonCard(proposal, {
    inReview: true,
    tick: lessonTick(proposal),
    details: [
      proposedChanges(proposal),
      olderInReview(proposal),
      warnings.map((warning) => element("p.note.warn.lines", withQuotations(warning))),
      prompts.hasChildNodes() && element("details", element("summary", "Examples"), prompts),
    ],
    remarks: [byline(proposal, names), !proposal.compared && "Not compared with other lessons"],
    buttons: [actionButtons(proposal, ["edit", "decline"]), approvalButtons(proposal)],
  });
}

/** What a shared lesson has now, of each field that the proposal would change. @param {Lesson} proposal */
function proposedChanges(proposal) {
  const { source } = proposal;
  if (!source) return null;
  /** @param {ProposedOver} lesson @returns {Names} */
  const shown = (lesson) => ({
    Words: lesson.text,
    When: lesson.when || "Not said",
    Readers: audienceName(lesson.audience),
    Applies: lesson.always ? "Always" : "To similar requests",
    Models: lesson.models.map(modelName).join(", ") || "All",
    Until: lesson.until === null ? "No end" : endOfLesson(lesson),
    Folder: lesson.project ? projectLabel(lesson.project) : "Any",
  });
  const wanted = shown(proposal);
  const changed = Object.entries(shown(source)).filter(([name, value]) => value !== wanted[name]);
  return factList(changed.map(([name, value]) => [`${name}, until now`, value]));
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
