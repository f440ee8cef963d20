// The verdict, and what belongs to a whole suite.

const MOST_DIFFERING = 100;
const MOST_NOTICED = 5;
const PASSAGES = {
  protected: { word: "Protected", tone: "good" },
  unprotected: { word: "Unprotected", tone: "bad" },
  unsure: { word: "Unsure", tone: "warn" },
};

function statusCounts(items) {
  const counts = Object.fromEntries(Object.keys(STATUSES).map((status) => [status, 0]));
  for (const item of items) counts[item.status]++;
  return Object.entries(counts).filter(([, count]) => count);
}

function verdictCard() {
  const counts = statusCounts(cases);
  const several = run.suites.length > 1;
  const reasons = run.suites.flatMap((suite) =>
    suite.reasons.map((text) => (several ? `${suite.name}: ${text}` : text)),
  );
  const plural = (status, count) => (count > 1 && ["error", "suspect"].includes(status) ? "s" : "");
  const stats = counts.map(([status, count]) => {
    const { word, tone } = STATUSES[status];
    return h(
      `div.stat.${tone}`,
      null,
      h("strong", null, number(count)),
      word.toLowerCase() + plural(status, count),
    );
  });
  const segments = counts.map(([status, count]) =>
    h(`span.${STATUSES[status].tone}`, { style: { "flex-grow": count } }),
  );
  return h(
    `div.card.verdict.${OUTCOMES[run.verdict].tone}`,
    null,
    h("div.headline", null, h("h1", null, icon(run.verdict), run.headline), h("div.stats", null, stats)),
    [...run.opening, ...reasons, ...run.notes].map((text) => h("p.reason", null, text)),
    h("div.meter", { "aria-hidden": true }, segments),
    h("p.small", null, dotted([when(run.started), run.commit?.slice(0, 7), ...run.facts])),
  );
}

function comparisonCards() {
  const suites = run.suites.filter((suite) => suite.comparison);
  if (!suites.length) return null;
  const [prompts, models] = ["prompt", "model"].map((key) => [
    ...new Set(suites.map((suite) => suite.comparison[key])),
  ]);
  const cell = (prompt, model) => {
    const suite = suites.find(({ comparison }) => comparison.prompt === prompt && comparison.model === model);
    if (!suite) return h("td.none", null, "·");
    const { finding, text, cost, time } = suite.comparison;
    const [word, detail] = text.split(": ");
    return h(
      `td.${{ better: "good", worse: "bad" }[finding] ?? "plain"}`,
      null,
      h("div.rate", null, h("strong", null, suite.rateText), h("span.pill", null, word)),
      h("div.gauge", null, h("span", { style: { width: `${100 * suite.rate}%` } })),
      h("p.small", null, `${cost} · ${time} a sample`),
      [detail, ...suite.notes].map((note) => note && h("p.small", null, note)),
    );
  };
  const rows = prompts.map((prompt) => [
    h("th", { scope: "row" }, prompt),
    models.map((model) => cell(prompt, model)),
  ]);
  const matrix = h(
    "div.card",
    null,
    scroller("Prompts by models", table("grid", ["Prompt", ...models], rows)),
  );
  return [matrix, differingCard(suites)];
}

function differingCard(suites) {
  const ids = [...new Set(cases.filter((item) => item.differs).map((item) => item.id))];
  if (!ids.length) return null;
  const rows = ids.slice(0, MOST_DIFFERING).map((id) => [
    h("th", { scope: "row" }, id),
    suites.map((suite) => {
      const item = findCase(suite.name, id);
      const answer = item?.samples?.[item.telling ?? 0].answer?.slice(0, 120) ?? "(no answer)";
      return h(
        "td",
        null,
        item && h("a.brief", { href: linkTo(item) }, icon(item.status), h("span", null, answer)),
      );
    }),
  ]);
  const count = ids.length > MOST_DIFFERING ? `${MOST_DIFFERING} of ${number(ids.length)}` : ids.length;
  const headings = [`Cases that differ (${count})`, ...suites.map((suite) => suite.name)];
  return h("div.card", null, scroller("Cases that differ", table("grid.differing", headings, rows)));
}

function blameBlock({ summary, edits, evidence }) {
  const lines = edits.flatMap(([place, removed, added]) => [
    ["@", place],
    ["-", removed],
    ["+", added],
  ]);
  return [
    h("h4", null, "Blame"),
    h("p", null, summary),
    lines.length > 0 && lineDiff(lines.filter(([, text]) => text)),
    Boolean(evidence) && h("p", null, evidence),
  ];
}

function suiteCard(suite) {
  const edited = suite.diff?.length > 0 || suite.changelog?.length > 0;
  return h(
    "div.card.padded",
    null,
    h("h3", null, icon(suite.verdict), suite.name, h("span.aside", null, suite.tested)),
    h("p.small", null, dotted([...suite.facts, suite.against && `against ${suite.against}`])),
    edited && [
      h("h4", null, "What changed"),
      suite.changelog.map((entry) => h("p", null, h("span.small", null, "Changelog: "), entry)),
      suite.diff.length > 0 && lineDiff(suite.diff),
    ],
    suite.blame && blameBlock(suite.blame),
    suite.notes.length > 0 &&
      h(
        "div.notes",
        null,
        suite.notes.map((note) => h("p.small", null, note)),
      ),
  );
}

function coverageCard(suite) {
  if (!suite.coverage) return null;
  const count = (state) => number(suite.instructions[state] ?? 0);
  const detail = h(
    "p.small",
    { "aria-live": "polite" },
    "Point at a passage, or tab to it, to see what protects it.",
  );
  const passage = ({ text, state, tokens, by }) => {
    if (!PASSAGES[state]) return text;
    const noticed = by
      .slice(0, MOST_NOTICED)
      .map(([id, check]) => `${id} (${check})`)
      .join(", ");
    const rest = by.length > MOST_NOTICED ? ` and ${number(by.length - MOST_NOTICED)} more` : "";
    const why =
      state === "unprotected" ? ": no test notices when it is removed" : noticed && ` by ${noticed}${rest}`;
    const title = dotted([PASSAGES[state].word + why, tokens && `${number(tokens)} tokens`]);
    const explain = () => replace(detail, title);
    return h(
      `mark.${PASSAGES[state].tone}`,
      { tabindex: 0, title, focus: explain, pointerenter: explain },
      text,
    );
  };
  const parts = [...new Set(suite.coverage.map(({ part }) => part))].map((name) => [
    h("h4.file", null, name),
    h("pre.text.passages", null, suite.coverage.filter(({ part }) => part === name).map(passage)),
  ]);
  const legend = Object.entries(PASSAGES).map(([state, { word, tone }]) =>
    h(`mark.${tone}`, null, `${word}: ${count(state)}`),
  );
  return h(
    "div.card.padded",
    null,
    run.suites.length > 1 && h("h3", null, suite.name),
    h("p.legend", null, legend),
    parts,
    detail,
  );
}
