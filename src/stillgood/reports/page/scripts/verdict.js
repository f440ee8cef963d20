// The first card: the answer to what the command was asked.

const MOST_LISTED = 8;

function countsBlock(counts) {
  const stats = counts.map(([status, count]) => {
    const { word, tone } = STATUSES[status];
    const plural = count > 1 && ["error", "suspect"].includes(status) ? "s" : "";
    return h(`div.stat.${tone}`, null, h("strong", null, number(count)), word.toLowerCase() + plural);
  });
  return h("div.stats", null, stats);
}

function meter(counts) {
  const segment = ([status, count]) => h(`span.${STATUSES[status].tone}`, { style: { "flex-grow": count } });
  return h("div.meter", { "aria-hidden": true }, counts.map(segment));
}

/** The first few of `items`, and the rest a click away. */
function shortList(items) {
  const list = (some) => h("ul.listed", null, some);
  const rest = items.slice(MOST_LISTED);
  return [
    list(items.slice(0, MOST_LISTED)),
    rest.length > 0 && folded(`${number(rest.length)} more`, list(rest)),
  ];
}

function blameBlock({ blame }) {
  if (!blame) return null;
  const lines = blame.edits.flatMap(([place, removed, added]) => [
    ["@", place],
    ["-", removed],
    ["+", added],
  ]);
  return [
    lines.length > 0 && lineDiff(lines.filter(([, text]) => text)),
    h("p.reason", null, withQuotations(blame.summary)),
    lines.length > 0 && small(blame.evidence),
  ];
}

function unprotectedBlock({ coverage = [] }) {
  const bare = coverage.filter(({ state }) => state === "unprotected");
  const item = ({ text }) => h("li", { dir: directionOf(text) }, h("mark.bad", null, text.trim()));
  return bare.length > 0 && field("No test notices when these are removed", shortList(bare.map(item)));
}

/** A link, where the report has that case. */
function caseName(suite, id, text = id) {
  const entry = findEntry(suite, id);
  return h(entry ? "a" : "span", { href: entry && linkTo(entry) }, isolated(text));
}

function acceptedBlock({ name, accepted = [] }) {
  const item = ([id, counts]) => h("li", null, caseName(name, id), " ", muted(counts));
  return accepted.length > 0 && field("Accepted in this change", shortList(accepted.map(item)));
}

function draftBlock({ kept, failing }) {
  const item = ({ title, id, input, facts }) =>
    h("li", null, caseName(null, id, input || id), small(isolated(title), " · ", withQuotations(facts)));
  const list = (label, items) =>
    items.length > 0 && h("div.finding", null, field(label, shortList(items.map(item))));
  return [
    list("Kept", kept),
    list("Failing today, and not added: the prompt may have a bug, or else the check", failing),
  ];
}

function suiteFindings(suite) {
  const found = present([blameBlock(suite), unprotectedBlock(suite), acceptedBlock(suite)]);
  return (
    found.length > 0 && h("div.finding", null, run.suites.length > 1 && h("h3", null, suite.name), found)
  );
}

function verdictCard() {
  // A sum over variants says nothing of any of them, nor a count of cases of coverage or of a draft.
  const counts = run.subject ? [] : statusCounts(cases);
  const named = (suite) => (text) => (run.suites.length > 1 ? `${suite.name}: ${text}` : text);
  const reasons = run.suites.flatMap((suite) => suite.reasons.map(named(suite)));
  const sentences = (texts) => texts.map((text) => h("p.reason", null, withQuotations(text)));
  const title = h("h1", null, icon(run.outcome), h("span", null, run.headline));
  return h(
    `div.card.verdict.${OUTCOMES[run.outcome].tone}`,
    null,
    h("div.headline", null, title, counts.length > 0 && countsBlock(counts)),
    sentences(run.opening),
    run.draft && draftBlock(run.draft),
    run.suites.map(suiteFindings),
    sentences([...reasons, ...run.notes]),
    counts.length > 0 && meter(counts),
    h("p.small.spent", null, dotted([when(run.started), run.commit, ...run.facts])),
  );
}
