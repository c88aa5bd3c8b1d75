// past-chats.js: Having a model read the user's past chats for corrections.

async function planReading() {
  const { calls, chats, more, without_model } = await post("plan-reading", {});
  const skipped =
    `${plural(without_model, "message")} cannot be read now: ` +
    "no model that can notice corrections is available for them.";
  const cost = `This takes ${plural(calls, "model call")}, one for each follow-up message in ${plural(chats, "chat")}.`;
  const sent =
    "Each call sends that message and the exchange before it to the server's task model, without pasted text or " +
    "files. You choose what to keep.";
  const body = [
    calls > 0
      ? [element("p", cost), element("p.soft", sent)]
      : !without_model && element("p", "There is nothing new to read."),
    more && element("p.soft", "These are the latest. Run it again for older ones."),
    without_model && element("p.note.warn", skipped),
  ];
  const save = async () => {
    await post("start-reading", { calls });
    closeDialog();
    await drawPage();
  };
  openDialog("Learn from my past chats", body, calls > 0 ? { label: "Start", save } : undefined);
}

/** @param {RunProgress} reading */
function readingPanel(reading) {
  let found = 0;
  const follow = async () => {
    const latest = await get("offers");
    found = latest.offers.length;
    return latest.reading;
  };
  const stop = async () => {
    await post("stop-reading", {});
    await showChange("Stopped. What was found so far is listed.");
  };
  const state = followedProgress(
    reading,
    "message",
    follow,
    () => `Finished. ${plural(found, "suggestion")} to look at.`,
  );
  const about = "You can leave this page. What is found will be listed here.";
  return panel("Reading your past chats", about, state, element("div.row", button("Stop", stop, { look: "plain" })));
}
