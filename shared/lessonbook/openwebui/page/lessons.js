// The list of lessons, a lesson's form, and the admins' review queue.
const audienceName = (audience) => session.audiences[audience] ?? "A group";
const isProposal = (lesson) => ["proposed", "declined"].includes(lesson.status);
const authorOf = ({ user }, names) => names[user] && `by ${names[user]}`;
const STATUS = { paused: "Paused", draft: "Draft", proposed: "Waiting for review", declined: "Declined" };

function outcome(lesson) {
  if (lesson.status === "proposed") return "Saved. It reaches others once an admin approves.";
  if (lesson.status !== "active") return "Saved. It is not in use.";
  const reach = { private: "only its author", everyone: "everyone" }[lesson.audience];
  return `Saved. It reaches ${lesson.mine && lesson.audience === "private" ? "only you"
    : reach ?? `the group ${audienceName(lesson.audience)}`}.`;
}

async function change(route, fields, message, undo) {
  const lesson = await post(route, fields);
  dialog.close();
  await draw();
  toast(message ?? outcome(lesson), undo);
}

const meter = (name, share, tone, title = "") => h(".score", { title },
  h("small", `${name} ${percent(share)}`), h(`.meter.${tone}`, h("i", { style: { width: percent(share) } })));

function confidence({ confidence: share, ups, downs }) {
  const tone = !(ups + downs) ? "soft" : share < 0.5 ? "bad" : "good";
  const title = `The chance that a reply with this lesson is rated up. So far: ${ups} up, ${downs} down.`;
  return meter("Confidence", share, tone, title);
}

function lessonRow(lesson, { score = confidence(lesson), actions, more, aside, whole } = {}) {
  const { text, when, status, audience, note, always, muted, models } = lesson;
  const open = { href: "#lessons", onclick: guarded(() => openLesson(lesson.id)) };
  return h(status === "active" && !muted || whole ? "article" : "article.idle",
    h(".top", whole ? h("p.words.whole", text) : h("a.words", open, text),
      when && !always && h("p.soft.words", `When: ${when}`)),
    score, more,
    h(".row", chip(audienceName(audience), audience === "private" ? "soft" : "info"), always && chip("Always", "good"),
      !whole && STATUS[status] && chip(STATUS[status], "warn"), muted && chip("Muted for you", "warn"),
      models.length && chip(models.map(modelName).join(", ")),
      [note, aside].flat().map((words) => words && h("small", words)),
      h(".row.actions", actions)));
}

const muteButton = ({ id, muted }, kind) => muted
  ? button("Unmute", () => change("unmute", { id }, "It is back in your chats."), kind)
  : button("Mute for me", () => change("mute", { id }, "Muted. It stays out of your chats only."), kind);

function lessonActions(lesson) {
  const { id, status, changeable, audience } = lesson, inUse = ["active", "paused"].includes(status);
  if (isProposal(lesson)) return button("Withdraw", () => change("delete", { id }, "Withdrawn."));
  const undo = async () => {
    const restored = await post("restore", { id });
    if (status !== "active" && restored.status === "active") return change("pause", { id }, "Restored, and paused.");
    await draw();
    toast(restored.status === "active" ? "Restored." : outcome(restored));
  };
  return [
    inUse && (lesson.muted || audience !== "private") && muteButton(lesson),
    changeable && [
      status !== "deleted" && button("Edit", () => openLesson(id)),
      status === "active" && (session.sharing !== "off" || audience !== "private")
        && button("Share", () => openSharing(lesson)),
      status === "active" ? button("Pause", () => change("pause", { id }, "Paused. It is in nobody's chats."))
        : button(status === "draft" ? "Use as it is" : "Restore", () => change("restore", { id })),
      status !== "deleted" && button("Delete", () => change("delete", { id },
        lesson.proposal ? "Deleted, and its proposal withdrawn." : "Deleted.", undo)),
    ],
  ];
}

function proposalNote({ text, mine, proposal }) {
  if (!proposal) return;
  const waiting = proposal.status === "proposed", audience = audienceName(proposal.audience);
  const said = waiting ? `Proposed for “${audience}”. An admin will review it.`
    : `An admin declined it. ${proposal.note}`;
  return h(`.row.note.${waiting ? "info" : "warn"}`,
    h("p.grow.words", said, proposal.text !== text && `\nProposed words: ${proposal.text}`),
    mine && button(waiting ? "Withdraw" : "Dismiss", () => change("delete", { id: proposal.id }, "Withdrawn.")));
}

function audienceField(chosen) {
  const offered = Object.entries(session.audiences)
    .filter(([audience]) => session.sharing !== "off" || ["private", chosen].includes(audience));
  const reviewed = session.sharing === "review" && !session.admin;
  return field("Who gets it", menu(Object.fromEntries(offered), chosen, { name: "audience" }),
    reviewed && "Others get it once an admin approves.");
}

function openSharing(lesson) {
  const about = "Others see its words and when it applies. The prompts that you taught it on stay private, "
    + "and its examples are written anew without them.";
  openForm("Share this lesson", [h("p.words", lesson.text), audienceField(lesson.audience), h("p.soft", about)],
    "Save", ({ audience }) => change("share", { id: lesson.id, audience: audience.value }));
}

async function openLesson(id) {
  const blank = { text: "", when: "", examples: [], near_misses: [], models: [], changeable: true };
  const lesson = id ? await get("lesson", { id }) : blank;
  const editable = lesson.changeable && !["deleted", "declined"].includes(lesson.status);
  const lines = (name) => h("textarea", { name, value: lesson[name].join("\n") });
  const models = [...new Set([...lesson.models, ...Object.keys(session.models)])]
    .map((value) => tick(modelName(value), { name: "models", value, checked: lesson.models.includes(value) }));
  const fields = h("fieldset.stack", { disabled: !editable },
    field("Lesson", h("textarea", { name: "text", value: lesson.text, required: true, dir: "auto",
      placeholder: "What should the model do next time?" })),
    field("When it applies", h("input", { name: "when", value: lesson.when, placeholder: "writing an invoice" }),
      "Left blank, a model fills in this and the examples."),
    tick("Always: use it in every chat, whatever the subject", { name: "always", checked: lesson.always }),
    !id && session.sharing !== "off" && audienceField("private"),
    h("details", { open: lesson.examples.length > 0 }, h("summary", "Examples"), h(".columns",
      field("Prompts that need it", lines("examples"), "One per line."),
      field("Near misses", lines("near_misses"), "Alike, but do not need it."))),
    h("details", { open: lesson.models.length > 0 }, h("summary", "Only for certain models"), h(".columns", models)));
  const record = id && [
    facts([["Confidence", `${percent(lesson.confidence)}, on ${lesson.ups} up and ${lesson.downs} down`],
      ["Used", counted(lesson.uses, "time")], ["Taught on", lesson.triggers.join("\n")]]),
    h("details", h("summary", "History"), h("", facts(lesson.history.map(({ at, event, text }, place, all) =>
      [dated(at), [h("b", event), text !== all[place - 1]?.text && `\n${text}`]]).reverse()))),
  ];
  openForm(!id ? "New lesson" : editable ? "Edit lesson" : "Lesson", [fields, record], editable && "Save", (form) => {
    // An example may hold line breaks of its own, so a list that was not touched goes back as it came.
    const list = (name) => form[name].value === lesson[name].join("\n") ? lesson[name] : form[name].value.split("\n");
    return change(id ? "edit" : "add", {
      id, text: form.text.value, when: form.when.value, always: form.always.checked, audience: form.audience?.value,
      examples: list("examples"), near_misses: list("near_misses"),
      models: [...fields.querySelectorAll("[name=models]:checked")].map((box) => box.value),
    });
  });
}

function pager({ lessons, start, total, page }, go) {
  const end = start + lessons.length, turn = (to) => async () => { await go(to); scrollTo(0, 0); };
  return total > lessons.length && h(".row", h("small.grow", `${start + 1}–${end} of ${total.toLocaleString()}`),
    button("Previous", turn(page - 1), "plain", { disabled: !page, repeats: true }),
    button("Next", turn(page + 1), "plain", { disabled: end >= total, repeats: true }));
}

const VIEWS = {
  all: ["All", "No lessons yet", "When a reply is wrong, press Lessonbook's thumbs-down under it and say what to do "
    + "next time. Later prompts on that subject will carry your correction."],
  mine: ["Mine", "You have taught nothing yet", "What you teach stays yours until you share it."],
  shared: ["Shared", "Nothing is shared yet", "Lessons shared with everyone or with your groups appear here."],
  paused: ["Paused", "Nothing is paused", "A lesson is paused by hand, or when ratings show that it does harm."],
  drafts: ["Drafts", "No drafts", "Comments that do not say what to do next time wait here for better words."],
  muted: ["Muted", "Nothing is muted", "Muting keeps a shared lesson out of your chats, and nobody else's."],
  deleted: ["Deleted", "Nothing was deleted", "A deleted lesson can be restored for 30 days."],
};
const listed = { view: "all", q: "", sort: "newest", page: 0 };

sections.lessons = { title: "Lessons", place: 1, async draw() {
  const list = h(".list"), views = h(".row.views");
  let latest = 0, typing;
  async function show(changes) {
    const turn = ++latest, found = await get("lessons", Object.assign(listed, { page: 0 }, changes));
    if (turn !== latest) return;
    keepingFocus(views, Object.entries(VIEWS).map(([view, [label]]) =>
      button(label, () => show({ view }), "quiet", { ariaPressed: `${view === listed.view}` })));
    const rows = found.lessons.map((lesson) => lessonRow(lesson, {
      actions: lessonActions(lesson), more: proposalNote(lesson),
      aside: [counted(lesson.uses, "use"), !lesson.mine && authorOf(lesson, found.names)],
    }));
    const nothing = listed.q ? empty("No lesson has those words", "To search by meaning, use Try a prompt.")
      : empty(...VIEWS[listed.view].slice(1));
    keepingFocus(list, [rows.length ? rows : nothing, pager(found, (page) => show({ page }))]);
  }
  await show({ page: listed.page });
  const soon = (name) => ({ target }) => {
    clearTimeout(typing);
    listed[name] = target.value;
    typing = setTimeout(() => show().catch((error) => toast(error.message)), 150);
  };
  const sorts = { newest: "Newest", oldest: "Oldest", uses: "Most used", downs: "Most rated down" };
  return [
    heading("Lessons", "Your corrections, and those shared with you.",
      button("New lesson", () => openLesson(), "primary")),
    h(".row", h("input.grow", { type: "search", value: listed.q, oninput: soon("q"), maxLength: 400,
      placeholder: "Search lessons", ariaLabel: "Search lessons" }),
    menu(sorts, listed.sort, { onchange: soon("sort"), ariaLabel: "Order" })),
    h(".card", views, list),
  ];
} };

function reviewRow(lesson, names) {
  const { id, source, examples, near_misses: misses, updated_at: seen } = lesson;
  const approve = () => change("approve", { id, seen_at: seen }).catch(async (error) => { await draw(); throw error; });
  const decline = () => openForm("Decline this lesson",
    [h("p.words", lesson.text), field("Reason", h("input", { name: "reason" }), "Its author will see this.")],
    "Decline", ({ reason }) => change("decline", { id, reason: reason.value }, "Declined."));
  return lessonRow(lesson, {
    whole: true, score: null, aside: authorOf(lesson, names),
    more: [
      facts([["Replaces", source?.text !== lesson.text && source?.text], ["Applies to", examples.join("\n")],
        ["Not to", misses.join("\n")], ["Taught on", lesson.triggers.join("\n")]]),
      lesson.expanding && h(".row.note.info", h("p.grow", "A model is still writing its examples. "
        + "Approved now, it goes without them."), button("Refresh", draw)),
    ],
    actions: [button("Edit", () => openLesson(id)), button("Decline", decline),
      button("Approve", approve, "primary", { disabled: session.sharing === "off" })],
  });
}

sections.review = { title: "Review", place: 3, page: 0, offered: () => session.admin, async draw() {
  const found = await get("lessons", { view: "review", sort: "oldest", page: this.page });
  const about = {
    review: "Nothing here reaches other people until you approve it.",
    everyone: "The sharing valve lets users share without review.",
    off: "The sharing valve is off, so nothing can be approved.",
  };
  return [heading("Review", about[session.sharing]), h(".card.list",
    found.total ? found.lessons.map((lesson) => reviewRow(lesson, found.names))
      : empty("Nothing to review", "When someone proposes a lesson for others, it waits here and you are told."),
    pager(found, (page) => { this.page = page; return draw(); }))];
} };
