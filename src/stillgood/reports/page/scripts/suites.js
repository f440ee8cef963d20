// What belongs to a whole suite: its figures, and what changed in its prompt.

const MOST_DIFF_LINES = 24;

function editsBlock({ changelog = [], diff = [] }) {
  if (!changelog.length && !diff.length) return null;
  const changed = diff.filter(([mark]) => mark === "+" || mark === "-").length;
  // A long diff would push the cases out of sight.
  const isLong = diff.length > MOST_DIFF_LINES;
  return [
    h("h4", null, "What changed"),
    changelog.map((entry) => h("p", null, h("span.small", null, "Changelog: "), isolated(entry))),
    isLong
      ? folded(`${number(changed)} lines removed or added`, lineDiff(diff))
      : diff.length > 0 && lineDiff(diff),
  ];
}

function suiteCard(suite) {
  const notes = suite.notes.map((note) => small(withQuotations(note)));
  return h(
    "div.card.padded",
    null,
    h("h3", null, icon(suite.verdict), suite.name, h("span.aside", null, suite.tested)),
    small(dotted([...suite.facts, suite.against && `against ${suite.against}`])),
    editsBlock(suite),
    notes.length > 0 && h("div.notes", null, notes),
  );
}
