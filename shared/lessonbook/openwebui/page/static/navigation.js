// navigation.js: Which sections there are, and drawing the one that the address names.

/** The first that is offered is the default. @type {Section[]} */
const SECTIONS = [
  { name: "reply", title: "This reply", draw: replySection, offered: () => Boolean(replyId) },
  { name: "lessons", title: "Lessons", draw: lessonsSection },
  { name: "suggestions", title: "Suggestions", draw: suggestionsSection, badge: () => session.offers },
  { name: "conflicts", title: "Conflicts", draw: conflictsSection, badge: () => session.conflicts, tool: true },
  { name: "try", title: "Try a prompt", draw: trySection, tool: true },
  { name: "replay", title: "Replay", draw: replaySection, tool: true },
  {
    name: "review",
    title: "Review",
    draw: reviewSection,
    offered: () => session.actions.includes("review"),
    badge: () => session.waiting,
  },
  { name: "insights", title: "Insights", draw: insightsSection },
  { name: "health", title: "Health", draw: healthSection, offered: () => session.actions.includes("health") },
  { name: "files", title: "Import and export", draw: filesSection, tool: true },
];

/** Read anew before each drawing. @type {Session} */
let session;
// A slow drawing must not replace a later one.
let latestDrawing = 0;

async function drawPage() {
  const drawing = ++latestDrawing;
  try {
    session = await get("session");
    const offered = SECTIONS.filter((section) => section.offered?.() ?? true);
    const current = offered.find((section) => location.hash.split("?")[0] === `#${section.name}`) ?? offered[0];
    const content = await current?.draw();
    if (!current || drawing !== latestDrawing) return;
    drawNavigation(offered, current);
    refill(find("main"), content);
  } catch (error) {
    if (drawing === latestDrawing) refill(find("main"), failureNotice(error));
  }
}

/** @param {Section[]} offered @param {Section} current */
function drawNavigation(offered, current) {
  const listed = offered.filter((section) => !section.tool || section === current || section.badge?.());
  const links = listed.map((section) => {
    const count = section.badge?.();
    const properties = { href: `#${section.name}`, ariaCurrent: section === current ? "page" : null };
    return element("a", properties, section.title, count && chip(`${count}`, "info"));
  });
  refill(find("nav"), links);
  find("a", "[aria-current]").scrollIntoView({ block: "nearest", inline: "nearest" });
  document.title = `${current.title} · Lessonbook`;
}

function toolLinks() {
  const links = SECTIONS.filter(({ tool }) => tool).map(({ name, title }) =>
    element("a.button", { href: `#${name}` }, title),
  );
  return element("div.row", links);
}

/** What the address says after its section, such as a search. */
function addressQuery() {
  return new URLSearchParams(location.hash.split("?")[1]);
}

/** Without drawing the page again. Blank values are left out. @param {string} section @param {Names} values */
function keepInAddress(section, values) {
  const query = `${new URLSearchParams(Object.entries(values).filter(([, value]) => value))}`;
  history.replaceState(null, "", `#${section}${query && "?"}${query}`);
}

/** The address counts pages from 1. */
function pageInAddress() {
  return Math.max(Number.parseInt(addressQuery().get("page") ?? "", 10) || 1, 1) - 1;
}

/** @param {unknown} error */
function failureNotice(error) {
  if (isRefusal(error, 401)) {
    const signIn = element("a.button", { href: "/auth" }, "Sign in");
    return emptyState("Sign in to see your lessons", "This page uses your Open WebUI account.", signIn);
  }
  return emptyState("This page cannot be shown", errorMessage(error), button("Try again", drawPage, { look: "plain" }));
}

/** @param {string} message @param {Work} [undo] */
async function showChange(message, undo) {
  closeDialog();
  await drawPage();
  showToast(message, undo);
}
