// insights.js: How the models and the lessons are doing.

async function insightsSection() {
  const { counts, days, trust, issues, lift } = await get("insights");
  const ratedUp = counts.ratings ? percent(counts.ups / counts.ratings) : "–";
  return [
    heading("Insights", "Counts across all users. Nobody's private words appear here."),
    element(
      "div.tiles",
      tile("Lessons", counts.lessons.toLocaleString(), `${counts.shared} shared, ${counts.paused} paused`),
      tile("Rated up", ratedUp, plural(counts.ratings, "rating")),
      tile("Known issues", `${issues.length}`, "that models are warned of"),
      liftTile(lift),
    ),
    panel("Ratings", `The last ${days.length} days, in UTC.`, ratingsChart(days)),
    panel("Trust", "The chance that a reply is rated up, by model and domain, with a 95% interval.", trustChart(trust)),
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
  const most = Math.max(...days.map(({ ups, downs }) => ups + downs));
  if (!most) return element("p.soft", "No ratings in these days. Thumbs under replies appear here.");
  const bars = days.map((day) => dayBar(day, most));
  const [up, down] = [element("span.good", "■"), element("span.bad", "■")];
  const legend = element("small", up, " up ", down, ` down · ${most} on the busiest day`);
  const [first, last] = [days[0], days.at(-1)].map((day) => day && element("small", dayName(day)));
  return element("div", element("div.days", bars), element("div.row.spread", first, legend, last));
}

/** @param {RatingDay} day @param {number} most */
function dayBar(day, most) {
  /** @param {number} count @param {Tone} tone */
  const part = (count, tone) => count > 0 && element(`i.${tone}`, { style: { height: `${(100 * count) / most}%` } });
  const title = `${dayName(day)}: ${day.ups} up, ${day.downs} down`;
  return element("div", { title, role: "img" }, part(day.downs, "bad"), part(day.ups, "good"));
}

/** @param {RatingDay} day */
function dayName({ at }) {
  return new Date(at * 1000).toLocaleDateString([], { month: "short", day: "numeric", timeZone: "UTC" });
}

/** @param {Trust[]} rows */
function trustChart(rows) {
  if (rows.length === 0) return element("p.soft", "No model has been rated yet.");
  const ticks = ["0%", "50%", "100%"].map((label) => element("small", label));
  // The empty cell moves the axis to the grid's second column, under the intervals.
  return element("div.trust", rows.map(trustRow), element("div"), element("div.row.spread", ticks));
}

/** @param {Trust} trust */
function trustRow({ model, domain, estimate, low, high, count }) {
  const interval = element("i", { style: { left: percent(low), width: percent(high - low) } });
  const dot = element("b", { style: { left: percent(estimate) } });
  const title = `${percent(low)} to ${percent(high)}`;
  return [
    domain ? element("span.soft", domain) : element("b", modelName(model)),
    element(`div.range.${domain ? "soft" : "info"}`, { role: "img", title }, interval, dot),
    element("small", `${percent(estimate)} · ${plural(count, "rating")}`),
  ];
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
