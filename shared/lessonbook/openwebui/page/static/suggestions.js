// suggestions.js: Rules that were offered and not yet answered, as a list to tick.

async function suggestionsSection() {
  const { offers, reading } = await get("offers");
  const about = "Rules from your own corrections. None is used until you save it, and each waits for 7 days.";
  const learn =
    session.captures && !reading.total && button("Learn from my past chats", planReading, { look: "plain" });
  return [heading("Suggestions", about, learn), reading.total ? readingPanel(reading) : offerList(offers)];
}

/** @param {Offer[]} offers */
function offerList(offers) {
  if (offers.length === 0) {
    const hint = "Correct a reply in your next message. If you do not answer the offer there, it waits here.";
    return element("div.card", emptyState("No suggestions", hint));
  }
  const rows = offers.map(offerRow);
  const all = checkbox({
    onchange: () => {
      for (const { tick } of rows) tick.checked = all.checked;
    },
  });
  const buttons = element(
    "div.row.pad",
    element("div.grow", checkboxField("Tick all", all)),
    button("Dismiss ticked", () => answerTicked(rows, false), { look: "plain" }),
    button("Save ticked", () => answerTicked(rows, true), { look: "primary" }),
  );
  return element(
    "div.card.list",
    rows.map(({ card }) => card),
    buttons,
  );
}

/** @param {Offer} offer */
function offerRow(offer) {
  const { id, text, older } = offer;
  const tick = checkbox({ ariaLabel: `Tick: ${text}` });
  const oninput = () => {
    tick.checked = true;
    card.toggleAttribute("data-unsaved", true);
  };
  const words = element("textarea.grow", { value: text, rows: 2, ariaLabel: "The rule", oninput });
  const subject = Object.assign(subjectInput(), { oninput });
  const choice = dropdown({ replace: "Replace it", keep: "Keep both" }, "replace", { ariaLabel: "The older lesson" });
  const [audience, problem] = [offerAudience(offer), element("p.note.error", { role: "alert" })];
  const card = element(
    "div.pad.stack.offer",
    [element("div.row", tick, words), offerNotes(offer), offer.lacks_subject && subjectField(subject)],
    older && element("div.row.note.warn", element("p.grow.lines", "It contradicts: ", verbatim(older.text)), choice),
    [problem, offerFacts(offer, audience)],
  );
  const replacing = () => (older ? choice.value === "replace" : undefined);
  const typed = () => ({ text: words.value, when: subject.value, audience: audience?.value, replacing: replacing() });
  return { card, tick, problem, save: () => post("accept", { id, ...typed() }), dismiss: () => post("refuse", { id }) };
}

/** @param {Offer} offer */
function offerAudience({ teams, personal }) {
  if (!teams[0]) return undefined;
  return Object.assign(audienceDropdown([...teams, "private"], personal ? "private" : teams[0]), { ariaLabel: "For" });
}

/** @param {Offer} offer */
function offerNotes({ text, question, lesson, pasted }) {
  return [
    question && element("p.note.warn.lines", `${question} Add that to the words above.`),
    lesson && element("p.soft", "Your own words are in use for you already, and stay so if you dismiss this."),
    pasted && element("p.note.warn", "This comes from text that you pasted. Save it only if you trust that text."),
    lesson && lesson.text !== text && element("p.soft.lines", "In place of your words: ", verbatim(lesson.text)),
  ];
}

/** @param {Offer} offer @param {HTMLSelectElement} [audience] */
function offerFacts(offer, audience) {
  const { chat_id, said_at } = offer;
  return element(
    "div.row",
    audience && element("label.row", element("small", "For"), audience),
    scopeChips(offer),
    said_at && element("small", dateAndTime(said_at)),
    chat_id && element("small", element("a", { href: `/c/${encodeURIComponent(chat_id)}` }, "Open the chat")),
  );
}

/** Oldest first. One that fails stays, with the cause. @param {OfferRow[]} rows @param {boolean} saving */
async function answerTicked(rows, saving) {
  const ticked = rows.filter(({ tick, card }) => tick.checked && card.isConnected);
  if (ticked.length === 0) throw new Error("Tick at least one suggestion first.");
  let failed = 0;
  for (const row of ticked) {
    try {
      await (saving ? row.save() : row.dismiss());
      row.card.remove();
    } catch (error) {
      fill(row.problem, errorMessage(error));
      failed++;
    }
  }
  const done = saving ? `${plural(ticked.length - failed, "lesson")} saved.` : "Dismissed, and not offered again.";
  if (failed) showToast(`${failed} of ${ticked.length} could not be ${saving ? "saved" : "dismissed"}.`);
  else await showChange(done);
}
