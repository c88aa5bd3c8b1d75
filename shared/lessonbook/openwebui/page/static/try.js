// try.js: What a prompt would be given.

let lastTrial = { prompt: "", model: "", project: "" };

/** @param {string} prompt @param {string} model */
function goToTrial(prompt, model) {
  lastTrial = { prompt, model, project: "" };
  location.hash = "try";
}

function trialFields() {
  const placeholder = "Type a prompt as you would in a chat";
  const prompt = element("textarea", { value: lastTrial.prompt, required: true, ariaLabel: "Prompt", placeholder });
  const model = dropdown(session.models, lastTrial.model, { ariaLabel: "Model" });
  const project = Object.assign(folderDropdown(lastTrial.project, "In no folder"), { ariaLabel: "Folder" });
  const read = () => {
    lastTrial = { prompt: prompt.value, model: model.value, project: project.value };
    return lastTrial;
  };
  return { prompt, place: [project, model], read };
}

function trySection() {
  const { prompt, place, read } = trialFields();
  const results = element("div.stack", { ariaLive: "polite" });
  const onsubmit = guarded(async () => fill(results, trialResults(await post("try", read()))));
  const footer = element("div.row.end", place, element("button.primary", "Try it"));
  const form = element("form.stack", { onsubmit }, prompt, footer);
  // A form can be submitted only once it is in the document.
  if (lastTrial.prompt) setTimeout(() => form.isConnected && form.requestSubmit());
  return [heading("Try a prompt", "See which lessons it would get, and why. Nothing is recorded."), form, results];
}

/** @param {Trial} trial */
function trialResults({ text, lessons, book, book_note, words_only, off, shared_place }) {
  const given = lessons.filter((lesson) => lesson.used).map(trialCard);
  const leftOut = lessons.filter((lesson) => !lesson.used).map(trialCard);
  const nothing = emptyState("No lesson fits", "If one should, find it below and ask why not.");
  const rest = book > 0 && element("p.pad.soft", `It would also get ${plural(book, "other lesson")} to read.`);
  const summary = element("summary", "The exact text that the model gets");
  const exactText = text && element("details.pad", summary, element("div", element("pre", text)));
  return [
    off && hindranceNote(off, "", drawPage),
    shared_place &&
      element("p.note.info", "Others can read this folder, so it gets only lessons that are shared with all of them."),
    words_only && element("p.note.warn", "The embedder failed, so this was matched on words only."),
    element("p.note.info", `${modelName(lastTrial.model) || "This model"} ${book_note}`),
    element("h2", "Would be given"),
    element("div.card", given.length > 0 ? given : nothing, rest, exactText),
    lessonFinder(),
    leftOut.length > 0 && [
      element("h2", book > 0 ? "Nearest lessons not pointed out" : "Nearest lessons left out"),
      element("div.card", leftOut),
    ],
  ];
}

/** @param {Trial["lessons"][number]} lesson */
function trialCard(lesson) {
  return lessonCard(lesson, {
    score: relevanceMeter(lesson, lesson.used),
    remarks: [matchReason(lesson), lesson.in_book && "Given with the whole book"],
    buttons: !lesson.used && whyNotButton(lesson),
  });
}
