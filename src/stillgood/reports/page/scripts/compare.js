// A comparison: its variants in order of merit, and their answers to one case side by side.

const FINDINGS = { better: "good", worse: "bad" };

const letterOf = (suite) => h("span.letter", null, suite.comparison.letter);

function variantRow(suite) {
  const { label, finding, difference, unjudged, cost, time } = suite.comparison;
  return h(
    `li.variant.${FINDINGS[finding] ?? "plain"}`,
    null,
    h("h3", null, letterOf(suite), h("span", null, label)),
    h(
      "div",
      null,
      h("div.rate", null, h("strong", null, suite.rateText), h("span.pill", null, finding ?? "reference")),
      h("div.gauge", null, h("span", { style: { width: `${100 * suite.rate}%` } })),
    ),
    h(
      "div",
      null,
      [difference, unjudged, `${cost} · ${time} a sample`, ...suite.notes]
        .filter(Boolean)
        .map((text) => small(text)),
    ),
  );
}

function rankingCard(ranking) {
  const rows = ranking.map((place) => variantRow(run.suites[place]));
  return h("ol.card.ranking", null, rows);
}

/** One entry of the list for each case of a comparison, with that case in every variant. */
function comparedEntries(ranking) {
  const [byId, places] = [new Map(), new Set(ranking)];
  for (const item of cases) {
    if (places.has(item.suite)) byId.set(item.id, [...(byId.get(item.id) ?? []), item]);
  }
  return [...byId.values()].map((variants) => {
    const passing = variants.filter(({ status }) => status === "pass").length;
    const differ = variants.some(({ differs }) => differs) || (passing > 0 && passing < variants.length);
    return { ...variants[0], variants, status: differ ? "differ" : passing ? "all_pass" : "none_pass" };
  });
}

function comparedSummary({ inputs, variants }) {
  const input = inputs?.[0][1].slice(0, 300) ?? "";
  const results = variants.map((item) =>
    h("span", null, run.suites[item.suite].comparison.letter, icon(item.status)),
  );
  return [h("span.gist", { dir: directionOf(input) }, input), h("span.results", null, results)];
}

/** Marks on what differs from the first variant's answer, unless most of it does. */
function comparedAnswer(first) {
  const reference = first.samples?.[first.telling ?? 0].answer;
  return (item, sample) => {
    if (sample.error) return answerBlock(item, sample);
    const calls = looseCalls(sample);
    const marked = item !== first && reference && sample.answer && diffBlocks(reference, sample.answer)[1];
    const isAlike = marked && 2 * textOf([...marked.querySelectorAll("ins")]).length < sample.answer.length;
    return h("div", null, isAlike ? marked : (sample.answer || !calls) && readable(sample.answer), calls);
  };
}

function comparedBody(entry) {
  const answer = comparedAnswer(entry.variants[0]);
  const columns = entry.variants.map((item) => {
    const suite = run.suites[item.suite];
    const title = h("h3", null, letterOf(suite), h("span", null, suite.comparison.short), pill(item.status));
    const actions = caseActions.map((action) => action(item));
    return h(
      "div.column",
      null,
      title,
      h("div.stack", null, samplesBlock(item, { answer }), promptBlock(item), actions),
    );
  });
  const sideBySide = h(
    "div.columns",
    { style: { "--columns": columns.length === 4 ? 2 : Math.min(columns.length, 3) } },
    columns,
  );
  return h("div.body.stack", null, inputsBlock(entry), sideBySide, closingLine(entry));
}
