// Beside the answer being labelled: the verdicts that a label reveals, and each judge's figures.

const LABEL_KINDS = {
  pass: { word: "Pass", tone: "good", outcome: "pass" },
  fail: { word: "Fail", tone: "bad", outcome: "fail" },
  skip: { word: "Skipped", tone: "plain", outcome: "skipped" },
};
const labelPill = (label) => h(`span.pill.${LABEL_KINDS[label].tone}`, null, LABEL_KINDS[label].word);

function labelVerdicts({ verdicts, label }) {
  const row = ({ name, outcome, reason, score, isJudge }) => {
    const agrees = outcome === label.label;
    const pill = h(`span.pill.${agrees ? "plain" : "warn"}`, null, agrees ? "agrees" : "disagrees");
    const head = h("p.row", null, icon(outcome), h("span.check", null, name), isJudge && pill);
    const why = reason ? reasonText(reason) : score != null && `score ${Number(score.toPrecision(3))}`;
    return h("li", null, head, why && h("p.small", null, why));
  };
  return verdicts?.length > 0 && h("ul.listed.verdicts", null, verdicts.map(row));
}

/** Labelled answers, each of which opens with a click. */
function labelList(rows, open) {
  const row = ({ id, case: name, label, random, gist }) =>
    h(
      "button.row",
      { type: "button", click: () => open(id), title: random ? null : "Not in the random sample" },
      icon(LABEL_KINDS[label].outcome),
      h("span.name", null, name),
      h("span.gist", { dir: directionOf(gist) }, gist),
      !random && h("span.pill.plain", null, "not counted"),
    );
  return h("div.listed", null, rows.map(row));
}

function labelJudgeCard({ name, figures, disagreeing, disagreements }, open) {
  const row = ([title, value, interval, note]) =>
    h(
      "tr",
      { title: note },
      h("th", { scope: "row" }, title),
      h("td", null, h("strong", null, value)),
      h("td.small", null, interval),
    );
  const more = disagreeing - disagreements.length;
  return reviewCard(
    [name, figures.length > 0 && h("span.aside", null, `agrees on ${figures[0][3]}`)],
    figures.length
      ? h(
          "table.figures",
          null,
          h("caption.small", null, "Random sample, with 95% intervals"),
          figures.map(row),
        )
      : h("p.small", null, "Its figures come from the random sample, which has no label yet."),
    disagreeing > 0 &&
      field(
        counted(disagreeing, "disagreement"),
        labelList(disagreements, open),
        more > 0 && h("p.small", null, `and ${number(more)} earlier ones`),
      ),
  );
}

function labelAgreement({ counts, judges, notes, latest }, file, open) {
  const tally = dotted([
    counts.pass && `${number(counts.pass)} pass`,
    counts.fail && `${number(counts.fail)} fail`,
    counts.skip && `${number(counts.skip)} skipped`,
  ]);
  const remarks = [
    ...notes,
    judges.length === 0 &&
      "No judge reads the whole answer yet. Once one does, `stillgood calibrate` measures it on these.",
    `Each is saved at once in \`${file}\`. Commit it.`,
  ];
  return [
    judges.map((judge) => labelJudgeCard(judge, open)),
    reviewCard(
      ["Your labels", h("span.aside", null, tally)],
      latest.length > 0 && labelList(latest, open),
      remarks.map((text) => text && h("p.small", null, reviewWords(text))),
    ),
  ];
}
