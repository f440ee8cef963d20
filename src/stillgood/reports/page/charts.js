// The confusion matrix, and the charts of earlier runs.

const MOST_MATRIX_LABELS = 14;
const MOST_MISTAKES = 15;
const MEASURES = { pass_rate: "Pass rate", usd: "Cost a sample", seconds: "Time a sample" };

function confusionCard(suite, confusion) {
  const { rows, columns, counts, check, unclear } = confusion;
  const largest = counts[0][2];
  const cell = (expected, given, count) => {
    if (!count) return h("td.none", null, "·");
    const label = `expected ${expected}, given ${given}`;
    const attributes = {
      type: "button",
      title: `Show the cases: ${label}`,
      "aria-label": `${count}: ${label}`,
      style: { "--heat": `${Math.round(14 + (30 * count) / largest)}%` },
      click: () => showConfused({ suite, check, expected, given: given === unclear ? "" : given, label }),
    };
    return h("td", null, h(`button.heat.${expected === given ? "good" : "bad"}`, attributes, number(count)));
  };
  const heading = (text) => h("th", { scope: "row" }, text);
  let body;
  if (columns.length <= MOST_MATRIX_LABELS) {
    const countOf = (row, column) =>
      counts.find(([expected, given]) => expected === row && given === column)?.[2];
    const lines = rows.map((row) => [
      heading(row),
      columns.map((column) => cell(row, column, countOf(row, column))),
    ]);
    body = table("matrix", ["Expected ↓  Given →", ...columns], lines);
  } else {
    const mistakes = counts.filter(([expected, given]) => expected !== given).slice(0, MOST_MISTAKES);
    const lines = mistakes.map((each) => [heading(each[0]), heading(each[1]), cell(...each)]);
    body = lines.length > 0 && table("matrix.mistakes", ["Most confused: expected", "Given", "Times"], lines);
  }
  const title = h(
    "h3",
    null,
    dotted([run.suites.length > 1 && suite.name, check]),
    h("span.aside", null, confusion.accuracy),
  );
  const [names, ...scores] = confusion.scores;
  const scored = scores.map(([label, ...figures]) => [heading(label), figures.map((text) => h("td", null, text))]);
  return h(
    "div.card.padded",
    null,
    title,
    body && scroller("Confusion matrix", body),
    h("p.aside", null, confusion.macro_f1),
    scroller("Scores by label", table("scores", names, scored)),
  );
}

function chart(suite, measure) {
  const points = suite.trend.filter((point) => point[measure] != null && !point.partial);
  if (points.length < 2 || (measure !== "pass_rate" && points.every((point) => !point[measure]))) return null;
  const values = points.map((point) => point[measure]);
  const bar = measure === "pass_rate" ? suite.bar : null;
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const top = measure === "pass_rate" ? 1 : most;
  const bottom =
    measure === "pass_rate" ? Math.max(0, Math.ceil(Math.min(least, bar ?? 1) * 10 - 1.001) / 10) : 0;
  const x = (at) => 44 + (at * 266) / (points.length - 1);
  const y = (value) => 100 - ((value - bottom) / (top - bottom)) * 88;
  const rule = (kind, value, text) => [
    svg(`line.${kind}`, { x1: 44, x2: 310, y1: y(value), y2: y(value) }),
    text && svg("text", { x: 36, y: y(value) + 3, "text-anchor": "end" }, text),
  ];
  const whole = (rate) => `${Math.round(rate * 100)}%`;
  const dots = points.map((point, at) => {
    const earlier = points[at - 1] ?? point;
    const news = [
      earlier.prompt !== point.prompt && "new prompt",
      earlier.model !== point.model && point.model,
    ];
    const title = dotted([point.texts[measure], when(point.started), point.commit?.slice(0, 7), ...news]);
    const tone = measure === "pass_rate" ? OUTCOMES[point.verdict].tone : "note";
    return [
      news.some(Boolean) && svg("line.edit", { x1: x(at), x2: x(at), y1: 12, y2: 100 }),
      svg(
        `circle.${tone}`,
        { cx: x(at), cy: y(values[at]), r: points.length > 40 ? 2 : 3.5 },
        svg("title", null, title),
      ),
    ];
  });
  const [first, last] = [points[0], points.at(-1)];
  const oneDay = new Date(first.started).toDateString() === new Date(last.started).toDateString();
  const shape = oneDay ? { timeStyle: "short" } : { month: "short", day: "numeric" };
  const day = (point) => new Date(point.started).toLocaleString([], shape);
  const label = `${MEASURES[measure]} over ${points.length} runs: from ${first.texts[measure]} to ${last.texts[measure]}`;
  const picture = svg(
    "svg.chart",
    { viewBox: "-14 0 332 122", role: "img", "aria-label": label },
    rule("grid", top, measure === "pass_rate" ? "100%" : points[values.indexOf(most)].texts[measure]),
    rule("grid", bottom, measure === "pass_rate" ? whole(bottom) : "0"),
    bar != null && rule("bar", bar, y(bar) > 22 && y(bar) < 90 && `bar ${whole(bar)}`),
    svg("polyline", { points: values.map((value, at) => `${x(at)},${y(value)}`).join(" ") }),
    dots,
    svg("text", { x: 44, y: 118 }, day(first)),
    svg("text", { x: 312, y: 118, "text-anchor": "end" }, day(last)),
  );
  return h(
    "figure",
    null,
    h("figcaption", null, MEASURES[measure], h("strong", null, last.texts[measure])),
    picture,
  );
}

function trendCard(suite) {
  const charts = present(Object.keys(MEASURES).map((measure) => chart(suite, measure)));
  const caption = "One dot a run. An upright line marks a new prompt or model.";
  const title = run.suites.length > 1 && h("h3", null, suite.name);
  return (
    charts.length > 0 &&
    h("div.card.padded", null, title, h("div.charts", null, charts), h("p.small", null, caption))
  );
}
