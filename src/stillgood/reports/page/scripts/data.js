// The run, and the words and signs for its results.

const data = JSON.parse(document.getElementById("data").textContent);
const { run, cases } = data;
cases.forEach((item, index) => (item.index = index));

const ICONS = {
  cross: "M6 6l6 6m0-6l-6 6",
  tick: "M5.5 9.3l2.4 2.4l4.6-5.2",
  alert: "M9 5v4.6m0 3.2v.1",
  question: "M6.8 7a2.2 2.2 0 1 1 3.2 2q-1 .5-1 1.3m0 2.8v.1",
  up: "M9 13V5.2M5.8 8.2L9 5l3.2 3.2",
  wave: "M4.8 9.6q2-3.4 4.2-.6t4.2-.6",
  dash: "M5.5 9h7",
  bars: "M5.8 12V9M9 12V5.5M12.2 12V7.5",
};
// In order of urgency.
const STATUSES = {
  regressed: { word: "Regressed", icon: "cross", tone: "bad" },
  fail: { word: "Failed", icon: "cross", tone: "bad" },
  error: { word: "Error", icon: "alert", tone: "warn" },
  suspect: { word: "Suspect", icon: "question", tone: "warn" },
  fixed: { word: "Fixed", icon: "up", tone: "note" },
  flaky: { word: "Flaky", icon: "wave", tone: "warn" },
  known_failing: { word: "Known failing", icon: "dash", tone: "plain" },
  pass: { word: "Passed", icon: "tick", tone: "good" },
};
// How the variants of a comparison did on one case.
const AGREEMENTS = {
  differ: { word: "They differ", icon: "bars", tone: "note" },
  none_pass: { word: "None passes", icon: "cross", tone: "bad" },
  all_pass: { word: "All pass", icon: "tick", tone: "good" },
};
const OUTCOMES = {
  ...STATUSES,
  ...AGREEMENTS,
  skipped: { word: "Skipped", icon: "dash", tone: "plain" },
  compared: { word: "Compared", icon: "bars", tone: "note" },
  undecided: { word: "Undecided", icon: "question", tone: "warn" },
};

const linkTo = (item) => "#" + new URLSearchParams({ suite: run.suites[item.suite].name, case: item.id });
const verdictsOf = (sample) => (sample.checks ?? []).map((place) => data.verdicts[place]);
const pill = (outcome) => h(`span.pill.${OUTCOMES[outcome].tone}`, null, OUTCOMES[outcome].word);

function icon(outcome) {
  const { word, icon, tone } = OUTCOMES[outcome];
  return svg(
    `svg.icon.${tone}`,
    { viewBox: "0 0 18 18", role: "img", "aria-label": word },
    svg("path", { d: ICONS[icon] }),
  );
}

/** `[status, count]` for each status that some of `items` have, the most urgent first. */
function statusCounts(items) {
  const counts = new Map(Object.keys(OUTCOMES).map((status) => [status, 0]));
  for (const { status } of items) counts.set(status, counts.get(status) + 1);
  return [...counts].filter(([, count]) => count);
}
