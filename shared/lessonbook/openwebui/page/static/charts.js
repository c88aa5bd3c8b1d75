// charts.js: Stacked bars over time, and estimates with their intervals.

/** @param {{ at: number, parts: number[] }[]} periods @param {[string, Tone][]} series from the bottom up */
function barChart(periods, series, unit = "day") {
  /** @param {number[]} parts */
  const sum = (parts) => parts.reduce((total, part) => total + part, 0);
  const most = Math.max(...periods.map(({ parts }) => sum(parts)));
  const bars = periods.map(({ at, parts }) => {
    const title = `${dayName(at)}: ${series.map(([name], place) => `${parts[place]} ${name}`).join(", ")}`;
    const pieces = parts.map(
      (count, place) =>
        count > 0 && element(`i.${series[place]?.[1]}`, { style: { height: `${(100 * count) / most}%` } }),
    );
    return element("div", { title, role: "img" }, pieces.reverse());
  });
  const keys = series.map(([name, tone]) => [element(`span.${tone}`, "■"), `\u00a0${name} `]);
  const legend = element("small", keys);
  const scale = element("small", `Busiest ${unit}: ${most}`);
  const [first, last] = [dayName(periods[0]?.at ?? 0), "Now"].map((label) => element("small", label));
  return element("div", scale, element("div.days", bars), element("div.row.spread", first, legend, last));
}

/** @param {number} at */
function dayName(at) {
  return new Date(at * 1000).toLocaleDateString([], { month: "short", day: "numeric", timeZone: "UTC" });
}

/** @param {Content} rows each of three cells, as `intervalRow` makes them */
function intervalChart(rows) {
  const ticks = ["0%", "50%", "100%"].map((label) => element("small", label));
  // The empty cell moves the axis to the grid's second column, under the intervals.
  return element("div.trust", rows, element("div"), element("div.row.spread", ticks));
}

/** @param {Content} label @param {Interval} interval @param {Tone} tone @param {string} figures */
function intervalRow(label, { estimate, low, high }, tone, figures) {
  const band = element("i", { style: { left: percent(low), width: percent(high - low) } });
  const dot = element("b", { style: { left: percent(estimate) } });
  const title = `${percent(low)} to ${percent(high)}`;
  return [label, element(`div.range.${tone}`, { role: "img", title }, band, dot), element("small", figures)];
}
