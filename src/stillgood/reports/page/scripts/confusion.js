// The confusion matrix, and each label's scores.

const MOST_MATRIX_LABELS = 14;
const MOST_MISTAKES = 15;

function confusionCard(suite, confusion) {
  const { rows, columns, counts, check, unclear } = confusion;
  const [largest, place] = [counts[0][2], run.suites.indexOf(suite)];
  const cell = (expected, given, count) => {
    if (!count) return h("td.none", null, "·");
    const label = `expected ${expected}, given ${given}`;
    const attributes = {
      type: "button",
      title: `Show the cases: ${label}`,
      "aria-label": `${count}: ${label}`,
      style: { "--heat": `${Math.round(14 + (30 * count) / largest)}%` },
      click: () =>
        showConfused({ suite: place, check, expected, given: given === unclear ? "" : given, label }),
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
    body =
      lines.length > 0 && table("matrix.mistakes", ["Most confused: expected", "Given", "Samples"], lines);
  }
  const title = h(
    "h3",
    null,
    dotted([run.suites.length > 1 && suite.name, check]),
    h("span.aside", null, confusion.accuracy),
  );
  const [names, ...scores] = confusion.scores;
  const scored = scores.map(([label, ...figures]) => [
    heading(label),
    figures.map((text) => h("td", null, text)),
  ]);
  return h(
    "div.card.padded",
    null,
    title,
    small("The figures count samples, so a case that was drawn several times counts as often."),
    body && scroller("Confusion matrix", body),
    h("p.aside", null, confusion.macro_f1),
    scroller("Scores by label", table("scores", names, scored)),
  );
}
