// insights.js: How the models and the lessons are doing.

async function insightsSection() {
  const [proof, replays, team] = await Promise.all([
    get("proof"),
    get("replays"),
    session.actions.includes("insights") ? get("insights") : null,
  ]);
  const own =
    session.reviews.length > 0 ? "Of the lessons that you review, and your own." : "Of your own chats and lessons.";
  const copy = async () => {
    await navigator.clipboard.writeText(proof.summary);
    showToast("Copied.");
  };
  // Browsers give a page the clipboard only over HTTPS and on localhost.
  const month = [
    element("p.lines", proof.summary),
    navigator.clipboard && element("div", button("Copy", copy, { look: "plain" })),
  ];
  const details = [bestModelPanel(proof.following, team?.trust ?? [], replays), team && teamFigures(team)];
  return [
    heading("Insights", team ? "Of all users. Private lessons are only counted." : own),
    panel("The last month", "", month),
    neglectPanel(proof),
    repeatsPanel(proof.repeats),
    followingPanel(proof),
    element("details", element("summary", "Details: models, trust and lift"), element("div.stack", details)),
  ];
}

/** @param {Insights} insights */
function teamFigures({ counts, days, trust, issues, lift }) {
  const ratedUp = counts.ratings ? percent(counts.ups / counts.ratings) : "–";
  const remark = trust.some((row) => row.one_sided) ? ", one-sided" : "";
  return [
    element(
      "div.tiles",
      tile("Lessons", counts.lessons.toLocaleString(), `${counts.shared} shared, ${counts.paused} paused`),
      tile("Rated up", ratedUp, plural(counts.ratings, "rating") + remark),
      tile("Known issues", `${issues.length}`, "that models are warned of"),
      liftTile(lift),
    ),
    panel("Ratings", `The last ${days.length} days, in UTC.`, ratingsChart(days)),
    panel("Known issues", "A model is warned of these until it stops repeating them.", knownIssueList(issues)),
  ];
}

/** @param {string} name @param {string} value @param {string} about */
function tile(name, value, about) {
  return element("div.card.pad", element("small", name), element("b", value), element("small", about));
}

/** @param {Lift} lift */
function liftTile(lift) {
  const name = "Lift of shared lessons";
  if (lift.effect !== null) {
    const interval = `95% interval ${signedPoints(lift.low)} to ${signedPoints(lift.high)}`;
    return tile(name, `${signedPoints(lift.effect)} points`, interval);
  }
  if (lift.holdout) return tile(name, "–", `Needs ${lift.chats_needed} rated chats with them and without`);
  return tile(name, "–", "Set the Filter's holdout valve to measure it");
}

/** @param {number} share */
function signedPoints(share) {
  return `${share < 0 ? "−" : "+"}${Math.abs(Math.round(share * 100))}`;
}

/** @param {RatingDay[]} days */
function ratingsChart(days) {
  if (days.every(({ ups, downs }) => ups + downs === 0)) {
    return element("p.soft", "No ratings in these days. Thumbs under replies appear here.");
  }
  const periods = days.map(({ at, ups, downs }) => ({ at, parts: [ups, downs] }));
  return barChart(periods, [
    ["up", "good"],
    ["down", "bad"],
  ]);
}

/** @param {KnownIssue[]} issues */
function knownIssueList(issues) {
  if (issues.length === 0) return element("p.soft", "No model keeps failing in the same way.");
  return factList(
    issues.map(({ model, domain, kind, count, advice }) => [
      `${modelName(model)} · ${domain}`,
      `${kind} (×${count})${advice && `: ${advice}`}`,
    ]),
  );
}
