// For admins: how the models and the lessons are doing, and whether Lessonbook itself is well.
const points = (share) => `${share < 0 ? "−" : "+"}${Math.abs(Math.round(share * 100))}`;
const tile = (name, value, about) => h(".card.pad", h("small", name), h("b", value), h("small", about));

function ratingsChart(days) {
  const most = Math.max(...days.map(({ ups, downs }) => ups + downs));
  if (!most) return h("p.soft", "No ratings in these days. Thumbs under replies appear here.");
  const date = ({ at }) =>
    new Date(at * 1000).toLocaleDateString([], { month: "short", day: "numeric", timeZone: "UTC" });
  const bar = (count, tone) => count && h(`i.${tone}`, { style: { height: `${100 * count / most}%` } });
  return h("", h(".days", days.map((day) => {
    const title = `${date(day)}: ${day.ups} up, ${day.downs} down`;
    return h("", { title, role: "img" }, bar(day.downs, "bad"), bar(day.ups, "good"));
  })), h(".row.spread", h("small", date(days[0])),
    h("small", h("span.good", "■"), " up ", h("span.bad", "■"), ` down · ${most} on the busiest day`),
    h("small", date(days.at(-1)))));
}

function trustChart(rows) {
  if (!rows.length) return h("p.soft", "No model has been rated yet.");
  return h(".trust", rows.map(({ model, domain, estimate, low, high, count }) => [
    domain ? h("span.soft", domain) : h("b", modelName(model)),
    h(`.range.${domain ? "soft" : "info"}`, { role: "img", title: `${percent(low)} to ${percent(high)}` },
      h("i", { style: { left: percent(low), width: percent(high - low) } }),
      h("b", { style: { left: percent(estimate) } })),
    h("small", `${percent(estimate)} · ${counted(count, "rating")}`),
  ]), h(""), h(".row.spread", ["0%", "50%", "100%"].map((label) => h("small", label))));
}

sections.insights = { title: "Insights", place: 4, offered: () => session.admin, async draw() {
  const { counts, days, trust, issues, lift } = await get("insights"), measured = lift.effect !== null;
  return [
    heading("Insights", "Counts across all users. Nobody's private words appear here."),
    h(".tiles",
      tile("Lessons", counts.lessons.toLocaleString(), `${counts.shared} shared, ${counts.paused} paused`),
      tile("Rated up", counts.ratings ? percent(counts.ups / counts.ratings) : "–",
        counted(counts.ratings, "rating")),
      tile("Known issues", `${issues.length}`, "that models are warned of"),
      tile("Lift of shared lessons", measured ? `${points(lift.effect)} points` : "–",
        measured ? `95% interval ${points(lift.low)} to ${points(lift.high)}`
          : lift.holdout ? `Needs ${lift.chats_needed} rated chats with them and without`
          : "Set the Filter's holdout valve to measure it")),
    panel("Ratings", `The last ${days.length} days, in UTC.`, ratingsChart(days)),
    panel("Trust", "The chance that a reply is rated up, by model and domain, with a 95% interval.", trustChart(trust)),
    panel("Known issues", "A model is warned of these until it stops repeating them.", issues.length
      ? facts(issues.map(({ model, domain, kind, count, advice }) =>
        [`${modelName(model)} · ${domain}`, `${kind} (×${count})${advice && `: ${advice}`}`]))
      : h("p.soft", "No model keeps failing in the same way.")),
  ];
} };

sections.health = { title: "Health", place: 5, offered: () => session.admin, async draw() {
  const { store, embedder, expansions_waiting: waiting, last_error: error, versions, warnings } = await get("health");
  return [
    heading("Health", "What Lessonbook runs on, and what last went wrong."),
    warnings.length ? warnings.map((warning) => h("p.note.warn", warning)) : h("p.note.good", "No warnings."),
    h(".card.pad", facts([
      ["Store", `${store.kind === "sqlite" ? "SQLite" : "PostgreSQL"}, at ${store.location}`],
      ["Embedder", embedder?.name ?? "None"], ["Expansions waiting", `${waiting}`],
      ["Last error", error ? `${error.cause}\n${error.file}, ${dated(error.at)}` : "None"],
      ...Object.entries(versions).map(([file, version]) => [file, `Version ${version}`]),
    ])),
  ];
} };
