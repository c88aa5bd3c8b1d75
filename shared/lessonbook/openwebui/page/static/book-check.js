// book-check.js: The Conflicts section: checking the whole book, and settling what was found.

const BOOK_POLL_MS = 4000;

async function conflictsSection() {
  const book = await get("conflicts");
  const check = book.lessons > 0 && button("Check the book", () => openBookCheck(book), { look: "primary" });
  const state = element("p.note.info", { role: "status" }, bookSentence(book));
  if (book.waiting > 0) followBookCheck(state, book);
  const rest = book.conflicts + book.restatements - book.pairs.length;
  return [
    heading("Conflicts", "Lessons that contradict or repeat each other.", check),
    state,
    book.pairs.map(pairPanel),
    rest > 0 && element("p.soft", `And ${rest.toLocaleString()} more, once these are settled.`),
  ];
}

/** It says that nothing conflicts only if every lesson was compared. @param {BookState} book */
function bookSentence({ conflicts, restatements, lessons, compared, waiting, obstacle }) {
  const found = [
    conflicts > 0 && `${plural(conflicts, "conflict")} to settle.`,
    restatements > 0 && `${plural(restatements, "pair")} of lessons that say the same.`,
  ]
    .filter(Boolean)
    .join(" ");
  if (lessons === 0) return found || "You have no lessons of your own to compare.";
  if (compared === lessons)
    return found || "A model has compared each lesson with its neighbours, and no conflict is open.";
  const open = `Not compared yet: ${(lessons - compared).toLocaleString()} of ${plural(lessons, "lesson")}.`;
  return [found, open, obstacle || (waiting > 0 && `Waiting for the task model: ${waiting}.`)]
    .filter(Boolean)
    .join(" ");
}

/** Draws the section again as the check goes on. @param {HTMLElement} state @param {BookState} seen */
function followBookCheck(state, seen) {
  setTimeout(async () => {
    if (!state.isConnected) return;
    const book = await get("conflicts").catch(() => seen);
    const moved = JSON.stringify(book) !== JSON.stringify(seen);
    if (moved && state.isConnected && !find("dialog").open) await drawPage();
    else followBookCheck(state, seen);
  }, BOOK_POLL_MS);
}

/** @param {BookState} book */
function openBookCheck({ lessons, calls }) {
  const cost =
    `The task model compares ${plural(lessons, "lesson")} with their neighbours. That takes ` +
    `${plural(calls, "call")} if they are short, and at most one for each lesson. Nothing changes until you decide.`;
  const save = async () => {
    await post("check-book", {});
    await showChange("The lessons wait for the task model. You can leave this page.");
  };
  openDialog("Check the book", element("p", cost), { label: "Check", save });
}

/** @param {Lesson} kept @param {Lesson} other @param {PairDecision} decision @param {string} [text] */
function settlePair(kept, other, decision, text) {
  const done = { replace: "It replaces the other.", merge: "Merged.", both: "Both are kept." }[decision];
  const undo = () => changeLesson("restore", { id: other.id }, "Both are in use again, and the question is open.");
  const wasPaused = decision === "replace" && other.changeable && kept.audience === other.audience;
  return changeLesson(
    "settle-pair",
    { id: kept.id, other: other.id, decision, text },
    done,
    wasPaused ? undo : undefined,
  );
}

/** @param {Lesson} lesson @param {Lesson} other */
function pairSide(lesson, other) {
  const when = lesson.when && whenLine(lesson.when);
  const top = element("div.top", element("p.words.whole", lostWords(lesson.text, other.text)), when);
  const origin = element(
    "small",
    lesson.imported_from && lesson.origin === "import" ? "From a file" : "Taught",
    `, ${dateAndTime(lesson.taught_at)}`,
  );
  const replace = button("Replace the other", () => settlePair(lesson, other, "replace"), { look: "plain" });
  return element(
    "article",
    top,
    element("div.row", lessonChips(lesson, false), origin, element("div.row.actions", replace)),
  );
}

/** @param {OpenPair} pair */
function openMerging({ winner, loser }) {
  const [kept, other] = winner.changeable ? [winner, loser] : [loser, winner];
  const text = element("textarea", { name: "text", value: `${kept.text}\n${other.text}`, required: true, rows: 8 });
  const save = () => settlePair(kept, other, "merge", text.value);
  const hint = `It reaches ${readersOf(kept)}. Keep what is true of both.`;
  openDialog("Merge into one lesson", field("Lesson", text, hint), { label: "Merge", save });
}

/** @param {OpenPair} pair */
function pairPanel(pair) {
  const { finding, winner, loser } = pair;
  const meanwhile = finding === "same" ? "A prompt gets only one of them." : "Until you decide, the first wins.";
  const merge = button("Merge", () => openMerging(pair));
  const keep = button("Keep both", () => settlePair(winner, loser, "both"));
  return panel(
    finding === "same" ? "These say the same" : "These contradict each other",
    `${meanwhile} Marked words are lost if their lesson is replaced.`,
    element("div.card.list", pairSide(winner, loser), pairSide(loser, winner)),
    element("div.row.end", merge, keep),
  );
}
