// A suite's earlier runs: charts of the whole ones, and a list of all.

const MEASURES = { pass_rate: "Pass rate", usd: "Cost a sample", seconds: "Time a sample" };
const MOST_RUNS_LISTED = 6;
const PLOT = { left: 44, right: 310, top: 12, bottom: 100 };

/** What is new since the run before. */
function newsOf(point, earlier = point) {
  return dotted([
    earlier.prompt !== point.prompt && "new prompt",
    earlier.model !== point.model && point.model,
  ]);
}

function axisLabels(first, last) {
  const oneDay = new Date(first.started).toDateString() === new Date(last.started).toDateString();
  const shape = oneDay ? { timeStyle: "short" } : { month: "short", day: "numeric" };
  const day = (point) => new Date(point.started).toLocaleString([], shape);
  return [
    svg("text", { x: PLOT.left, y: 118 }, day(first)),
    svg("text", { x: PLOT.right, y: 118, "text-anchor": "end" }, day(last)),
  ];
}

function chart(suite, measure) {
  const points = suite.trend.filter((point) => point[measure] != null && !point.partial);
  const isRate = measure === "pass_rate";
  if (points.length < 2 || (!isRate && points.every((point) => !point[measure]))) return null;
  const values = points.map((point) => point[measure]);
  const bar = isRate ? suite.bar : null;
  const top = isRate ? 1 : Math.max(...values);
  const bottom = isRate ? Math.max(0, Math.ceil(Math.min(...values, bar ?? 1) * 10 - 1.001) / 10) : 0;
  const x = (at) => PLOT.left + (at * (PLOT.right - PLOT.left)) / (points.length - 1);
  const y = (value) => PLOT.bottom - ((value - bottom) / (top - bottom)) * (PLOT.bottom - PLOT.top);
  const rule = (kind, value, text) => [
    svg(`line.${kind}`, { x1: PLOT.left, x2: PLOT.right, y1: y(value), y2: y(value) }),
    text && svg("text", { x: PLOT.left - 8, y: y(value) + 3, "text-anchor": "end" }, text),
  ];
  const upright = (kind, at, y1, y2) => svg(`line.${kind}`, { x1: x(at), x2: x(at), y1, y2 });
  const dots = points.map((point, at) => {
    const title = svg("title", null, dotted([point.texts[measure], when(point.started), point.commit]));
    const tone = isRate ? OUTCOMES[point.verdict].tone : "note";
    return [
      newsOf(point, points[at - 1]) && upright("edit", at, PLOT.top, PLOT.bottom),
      isRate && point.most > point.pass_rate && upright("doubt", at, y(point.most), y(point.pass_rate)),
      svg(`circle.${tone}`, { cx: x(at), cy: y(values[at]), r: points.length > 40 ? 2 : 3.5 }, title),
    ];
  });
  const percent = (rate) => `${Math.round(rate * 100)}%`;
  const [first, last, now] = [points[0], points.at(-1), suite.trend.at(-1)];
  const label = `${MEASURES[measure]} over ${points.length} runs: from ${first.texts[measure]} to ${last.texts[measure]}`;
  const picture = svg(
    "svg.chart",
    { viewBox: "-14 0 332 122", role: "img", "aria-label": label },
    rule("grid", top, isRate ? "100%" : points[values.indexOf(top)].texts[measure]),
    rule("grid", bottom, isRate ? percent(bottom) : "0"),
    bar != null && rule("bar", bar, y(bar) > 22 && y(bar) < 90 && `bar ${percent(bar)}`),
    svg("polyline", { points: values.map((value, at) => `${x(at)},${y(value)}`).join(" ") }),
    dots,
    axisLabels(first, last),
  );
  const figure = h(
    "strong",
    null,
    now.texts[measure],
    now !== last && h("span.aside", null, " in this run, not charted"),
  );
  return h("figure", null, h("figcaption", null, MEASURES[measure], figure), picture);
}

function runList(trend) {
  const row = (point, at) =>
    h(
      "li",
      null,
      icon(point.verdict),
      h("span", null, when(point.started)),
      h("span.commit", null, point.commit),
      h("strong", null, point.texts.pass_rate),
      muted(dotted([point.partial && "partial", point.unjudged, newsOf(point, trend[at - 1])])),
    );
  const newest = trend.map(row).reverse();
  const older = newest.splice(MOST_RUNS_LISTED);
  const list = (items) => h("ol.runs", null, items);
  return [list(newest), older.length > 0 && folded(counted(older.length, "earlier run"), list(older))];
}

function trendCard(suite) {
  if (suite.trend.length < 2) return null;
  const charts = present(Object.keys(MEASURES).map((measure) => chart(suite, measure)));
  const doubt = suite.trend.some((point) => point.most > point.pass_rate);
  const caption = [
    "One dot for each whole run. An upright line marks a new prompt or model.",
    doubt && " A dotted one shows how far the cases that were not judged could raise the rate.",
  ];
  return h(
    "div.card.padded",
    null,
    run.suites.length > 1 && h("h3", null, suite.name),
    charts.length > 0 && [h("div.charts", null, charts), small(caption)],
    runList(suite.trend),
  );
}
