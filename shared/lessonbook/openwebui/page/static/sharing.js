// sharing.js: Choosing who gets a lesson, and what became of a proposal.

/** @param {string[]} audiences @param {string} chosen */
function audienceDropdown(audiences, chosen) {
  const labels = Object.fromEntries(audiences.map((audience) => [audience, audienceName(audience)]));
  return dropdown(labels, chosen, { name: "audience" });
}

/** @param {HTMLSelectElement} audience */
function audienceField(audience) {
  return field("Who gets it", audience, needsReview() && "Others get it once an admin approves.");
}

/** @param {Lesson} lesson */
function openSharing(lesson) {
  const about =
    "Others see its words and when it applies. The prompts that you taught it on stay private, " +
    "and its examples are written anew without them.";
  const audience = audienceDropdown(shareAudiences(lesson), lesson.audience);
  const body = [element("p.words", lesson.text), audienceField(audience), element("p.soft", about)];
  const save = () => changeLesson("share", { id: lesson.id, audience: audience.value });
  openDialog("Share this lesson", body, { label: "Save", save });
}

/** @param {Lesson} lesson */
function proposalNote(lesson) {
  const { proposal } = lesson;
  if (!proposal) return null;
  const waiting = proposal.status === "proposed";
  const state = waiting
    ? `Proposed for “${audienceName(proposal.audience)}”. An admin will review it.`
    : `An admin declined it. ${proposal.note}`;
  const withdraw = button(waiting ? "Withdraw" : "Dismiss", () => withdrawProposal(lesson));
  return element(
    `div.row.note.${waiting ? "info" : "warn"}`,
    element("p.grow.words", state, proposal.text !== lesson.text && `\nProposed words: ${proposal.text}`),
    lessonActions(lesson).includes("withdraw") && withdraw,
  );
}
