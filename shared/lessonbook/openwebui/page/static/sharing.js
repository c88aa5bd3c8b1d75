// sharing.js: Choosing who gets a lesson, and what became of a proposal.

/** @param {string[]} audiences @param {string} chosen */
function audienceDropdown(audiences, chosen) {
  const labels = Object.fromEntries(audiences.map((audience) => [audience, audienceName(audience)]));
  return dropdown(labels, chosen, { name: "audience" });
}

/** @param {HTMLSelectElement} audience */
function audienceField(audience) {
  return field(
    "Who gets it",
    audience,
    session.needs_review &&
      `Sharing needs approval${session.reviews.length > 0 ? ", unless you review for them" : ""}.`,
  );
}

/** @param {Lesson} lesson */
function openSharing(lesson) {
  const chosen = (lesson.proposal?.status === "proposed" ? lesson.proposal : lesson).audience;
  const audience = audienceDropdown(lesson.audiences, chosen);
  const subject = subjectInput();
  audience.oninput = () => {
    subject.required = lesson.lacks_subject && audience.value !== "private";
  };
  const fields = () => ({ id: lesson.id, audience: audience.value, when: subject.value });
  const save = () => (audience.value === chosen && !subject.value ? closeDialog() : changeLesson("share", fields()));
  const body = [sharedWords(lesson), lesson.lacks_subject && subjectField(subject), audienceField(audience)];
  openDialog("Share this lesson", body, { label: "Save", save });
}

function subjectInput() {
  return element("input", { name: "when", placeholder: "returns", pattern: ".*\\S.*" });
}

/** @param {HTMLInputElement} subject */
function subjectField(subject) {
  return field("What is it about?", subject, "Others will not see your chat.");
}

/** @param {Lesson} lesson */
function sharedWords({ audience, editable: { text, when, model_written } }) {
  const isPrivate = audience === "private";
  const about =
    "Others see the words above. The prompts that you taught it on stay private, and so do its examples " +
    "and all that a model wrote from those prompts. A model writes new ones without them.";
  return [
    element("p.words", text),
    when && !(isPrivate && model_written.includes("when")) && whenLine(when),
    isPrivate && element("small", about),
  ];
}

/** @param {Lesson} lesson */
function proposalNote(lesson) {
  const { proposal } = lesson;
  if (!proposal) return null;
  const waiting = proposal.status === "proposed";
  const state = waiting
    ? `Proposed for “${audienceName(proposal.audience)}”. It waits for review.`
    : `It was declined. ${proposal.note}`;
  const withdraw = button(waiting ? "Withdraw" : "Dismiss", () => withdrawProposal(lesson));
  return element(
    `div.row.note.${waiting ? "info" : "warn"}`,
    element("p.grow.lines", state, proposal.text !== lesson.text && ["\nProposed words: ", verbatim(proposal.text)]),
    lesson.actions.includes("withdraw") && withdraw,
  );
}
