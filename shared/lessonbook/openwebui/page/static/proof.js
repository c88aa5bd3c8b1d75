// proof.js: Two of the questions of Insights: are mistakes repeated, and which lessons need care?

/** @param {Proof["repeats"]} repeats */
function repeatsPanel({ weeks, lessons, unlisted }) {
  /** @param {"new" | "missed" | "ignored"} kind */
  const total = (kind) => weeks.reduce((sum, week) => sum + week[kind], 0);
  const [taught, missed, ignored] = [total("new"), total("missed"), total("ignored")];
  const title = "Are mistakes being repeated?";
  if (taught + missed + ignored === 0) return panel(title, "", element("p.soft", "Nothing has been corrected yet."));
  const causes = [missed && `Lesson not found: ${missed}.`, ignored && `Lesson ignored by the model: ${ignored}.`];
  const why = causes.filter(Boolean).join(" ");
  const answer =
    missed + ignored === 0
      ? `Not that anyone has said. ${plural(taught, "correction")} became lessons, and none had to be made again.`
      : `Yes. Corrections that a lesson should have prevented: ${missed + ignored}. ${why}`;
  const periods = weeks.map((week) => ({ at: week.at, parts: [week.new, week.missed, week.ignored] }));
  /** @type {[string, Tone][]} */
  const series = [
    ["new", "info"],
    ["again, lesson not found", "warn"],
    ["again, lesson ignored", "bad"],
  ];
  const rest = unlisted > 0 && element("small", `${plural(unlisted, "repeat")} of private or other lessons.`);
  const about = `Corrections in the last ${weeks.length} weeks.`;
  return panel(title, about, element("p", answer), barChart(periods, series, "week"), lessons.map(repeatRow), rest);
}

/** @param {Proof["repeats"]["lessons"][number]} row */
function repeatRow({ lesson, missed, ignored }) {
  return element(
    "div.row",
    lessonLink(lesson),
    missed > 0 && [chip(`Not found ×${missed}`, "warn"), button("Add examples", () => openLesson(lesson.id))],
    ignored > 0 && [chip(`Ignored ×${ignored}`, "bad"), replayButton(lesson, "Try on other models")],
  );
}

/** @param {RelatedLesson} lesson */
function lessonLink({ id, text }) {
  return element("a.grow.words.line", { href: "#lessons", title: text, onclick: guarded(() => openLesson(id)) }, text);
}

/** @param {Proof} proof */
function neglectPanel({ neglected, unused_days, book }) {
  const groups = [
    neglectGroup("Expired", "Give them a new last day, or delete them.", neglected.expired),
    neglectGroup("Never used", `No prompt has matched them in ${unused_days} days. Add examples.`, neglected.unused),
  ].filter(Boolean);
  const fine = element("p.soft", "None is expired or unused.");
  const link = element("a.button", { href: "#conflicts" }, "Conflicts");
  const conflicts = element("div.row", element("p.grow", bookSentence(book)), link);
  return panel("Which lessons need care?", "", conflicts, groups.length > 0 ? groups : fine);
}

/** @param {string} name @param {string} remedy @param {Neglected} found */
function neglectGroup(name, remedy, { lessons, total, private: hidden }) {
  if (total + hidden === 0) return null;
  const cards = lessons.map((lesson) =>
    lessonCard(lesson, { details: olderNote(lesson), buttons: actionButtons(lesson, ["edit", "delete"]) }),
  );
  const notes = [
    total > 0 && remedy,
    total > lessons.length && `These are the oldest ${lessons.length}.`,
    hidden > 0 && `${hidden} private, which only their authors see.`,
  ];
  const top = element("p", `${name}: ${total + hidden} `, element("small", notes.filter(Boolean).join(" ")));
  return [top, cards.length > 0 && element("div.card", cards)];
}
