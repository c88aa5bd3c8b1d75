// lesson-list.js: The Lessons section.

const SEARCH_DELAY_MS = 150;
const SORT_LABELS = { newest: "Newest", oldest: "Oldest", uses: "Most used", downs: "Most rated down" };
/** @type {{ view: LessonView, label: string, empty: string, hint: string }[]} */
const LIST_VIEWS = [
  {
    view: "all",
    label: "All",
    empty: "No lessons yet",
    hint:
      "When a reply is wrong, correct it in the chat, or press Lessonbook's thumbs-down under it. " +
      "Later prompts on that subject will carry your correction.",
  },
  {
    view: "mine",
    label: "Mine",
    empty: "You have taught nothing yet",
    hint: "What you teach stays yours until you share it.",
  },
  {
    view: "shared",
    label: "Shared",
    empty: "Nothing is shared yet",
    hint: "Lessons shared with everyone or with your groups appear here.",
  },
  {
    view: "paused",
    label: "Paused",
    empty: "Nothing is paused",
    hint: "A lesson is paused by hand, or when ratings show that it does harm.",
  },
  {
    view: "drafts",
    label: "Drafts",
    empty: "No drafts",
    hint: "Comments that do not say what to do next time wait here for better words.",
  },
  {
    view: "muted",
    label: "Muted",
    empty: "Nothing is muted",
    hint: "Muting keeps a shared lesson out of your chats, and nobody else's.",
  },
  {
    view: "deleted",
    label: "Deleted",
    empty: "Nothing was deleted",
    hint: "A deleted lesson can be restored for 30 days.",
  },
];

/** What the list shows, as the address has it. @type {Required<LessonQuery>} */
const listQuery = { view: "all", q: "", sort: "newest", page: 0, source: "" };

function queryInAddress() {
  const [view, q, sort, source] = ["view", "q", "sort", "source"].map((name) => addressQuery().get(name) ?? "");
  return {
    view: LIST_VIEWS.find((known) => known.view === view)?.view ?? "all",
    q: q?.slice(0, 400),
    sort: sort && Object.hasOwn(SORT_LABELS, sort) ? sort : "newest",
    page: pageInAddress(),
    source,
  };
}

/** @param {number} page */
function keepListInAddress(page) {
  const { view, q, sort, source } = listQuery;
  const values = { view: view === "all" ? "" : view, q, sort: sort === "newest" ? "" : sort, source };
  keepInAddress("lessons", { ...values, page: page ? `${page + 1}` : "" });
}

async function lessonsSection() {
  const views = element("div.row.views");
  const list = element("div.list");
  let latestLoad = 0;
  /** @type {LoadList} */
  const load = async (changes) => {
    const thisLoad = ++latestLoad;
    const found = await get("lessons", Object.assign(listQuery, { page: 0 }, changes));
    if (thisLoad !== latestLoad) return;
    if (list.isConnected) keepListInAddress(found.page);
    refill(views, viewButtons(load));
    const bar = selectionBar(found, listQuery);
    const cards = listedCards(found);
    refill(list, [cards.length > 0 ? [bar, cards] : emptyList(), pager(found, (page) => load({ page }))]);
  };
  const [{ sources }] = await Promise.all([get("sources"), load(queryInAddress())]);
  const add = button("New lesson", openNewLesson, { look: "primary" });
  return [
    heading("Lessons", "Your corrections, and those shared with you.", add),
    toolLinks(),
    await unfinishedChangeNote(),
    searchBar(load, sources),
    element("div.card", views, list),
  ];
}

/** A source's lessons stand under their headings. @param {LessonPage} found */
function listedCards({ lessons, names }) {
  const byHeading = listQuery.source !== "" && listQuery.sort === "oldest";
  return lessons.map((lesson, at) => [
    byHeading && lesson.when !== lessons[at - 1]?.when && element("h2.pad.words", lesson.when || "No heading"),
    listedCard(lesson, names, byHeading),
  ]);
}

/** @param {LoadList} load */
function viewButtons(load) {
  return LIST_VIEWS.map(({ view, label }) => button(label, () => load({ view }), { pressed: view === listQuery.view }));
}

/** @param {LoadList} load @param {LessonSource[]} sources */
function searchBar(load, sources) {
  const label = "Search lessons";
  const search = element("input.grow", {
    type: "search",
    value: listQuery.q,
    maxLength: 400,
    placeholder: label,
    ariaLabel: label,
  });
  const sort = dropdown(SORT_LABELS, listQuery.sort, { ariaLabel: "Order" });
  const names = Object.fromEntries(sources.map(({ id, name }) => [id, name]));
  const source = dropdown({ "": "From anywhere", ...names }, listQuery.source, { ariaLabel: "Source" });
  let timer = 0;
  const loadSoon = () => {
    listQuery.q = search.value;
    listQuery.sort = sort.value;
    listQuery.source = source.value;
    clearTimeout(timer);
    timer = setTimeout(() => load({}).catch((error) => showToast(errorMessage(error))), SEARCH_DELAY_MS);
  };
  search.oninput = loadSoon;
  sort.onchange = loadSoon;
  source.onchange = () => {
    sort.value = source.value ? "oldest" : "newest"; // The order of the file.
    loadSoon();
  };
  return element("div.row", search, sources.length > 0 && source, sort);
}

function emptyList() {
  if (listQuery.q) return emptyState("No lesson has those words", "To search by meaning, use Try a prompt.");
  const current = LIST_VIEWS.find(({ view }) => view === listQuery.view);
  const firstSteps = element(
    "div.row.end",
    button("Write a first lesson", openNewLesson, { look: "plain" }),
    element("a.button", { href: "#files" }, "Import the rules that you have"),
  );
  return current && emptyState(current.empty, current.hint, ["all", "mine"].includes(current.view) && firstSteps);
}

/** @param {Lesson} lesson @param {Names} names @param {boolean} underHeading */
function listedCard(lesson, names, underHeading) {
  return lessonCard(lesson, {
    underHeading,
    tick: lessonTick(lesson),
    score: ratingsOfReplies(lesson),
    details: [proposalNote(lesson), olderNote(lesson), rivalNotes(lesson)],
    remarks: [plural(lesson.uses, "use"), !lesson.mine && byline(lesson, names)],
    buttons: actionButtons(lesson, actionsInList(lesson)),
  });
}

/** The buttons that are of use in the list, in order. @param {Lesson} lesson @returns {LessonAction[]} */
function actionsInList(lesson) {
  if (isProposal(lesson)) return ["withdraw"];
  /** @type {LessonAction[]} */
  const changes = ["edit", "share", "pause", "restore", "delete"];
  if (lesson.status === "draft") return changes;
  // For a private lesson, Mute would do the same as Pause.
  return lesson.audience === "private" ? ["unmute", ...changes] : ["mute", "unmute", ...changes];
}
