// progress.js: Following work that goes on in the background.

const PROGRESS_POLL_MS = 1500;

/**
 * It follows the work for as long as it is on the page, and draws the page again once the work has ended.
 * @param {RunProgress} first @param {string} noun
 * @param {() => Promise<RunProgress>} follow @param {() => string} ended
 */
function followedProgress(first, noun, follow, ended) {
  const shown = element("div.stack", { role: "status" }, progressState(first, noun));
  const poll = async () => {
    if (!shown.isConnected) return;
    const latest = await follow().catch(() => null);
    if (latest && !latest.total) {
      await drawPage();
      return showToast(ended());
    }
    if (latest) fill(shown, progressState(latest, noun));
    setTimeout(poll, PROGRESS_POLL_MS);
  };
  setTimeout(poll, PROGRESS_POLL_MS);
  return shown;
}

/** @param {RunProgress} progress @param {string} noun */
function progressState({ done, total, problem }, noun) {
  return [
    element("p", `${done} of ${plural(total, noun)} done`),
    element("div.meter.good", element("i", { style: { width: percent(done / total) } })),
    problem && element("p.note.warn.lines", problem),
  ];
}
