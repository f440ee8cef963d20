// Puts the page together.

const rank = (suite) => ["fail", "undecided", "pass"].indexOf(suite.verdict);
const judged = run.suites.filter((suite) => !suite.comparison).sort((a, b) => rank(a) - rank(b));
const confusionCards = (suite) => suite.confusions.map((each) => confusionCard(suite, each));
const keyHint = (name, does) => [h("kbd", null, name), ` ${does}`];

replace(
  report,
  verdictCard(),
  section("comparison", "Variants", run.rankings.map(rankingCard)),
  section("coverage", "Coverage", run.suites.map(coverageCard)),
  section("suites", judged.length > 1 ? "Suites" : "Suite", judged.map(suiteCard)),
  section("cases", "Cases", caseList),
  section("accuracy", "Accuracy", run.suites.map(confusionCards)),
  section("history", "History", run.suites.map(trendCard)),
);
replace(
  document.querySelector("footer"),
  h(
    "span.keys",
    null,
    keyHint("/", "search  "),
    keyHint("j", ""),
    keyHint("k", "next and previous case  "),
    keyHint("Enter", "open"),
  ),
  run.masked
    ? "Personal data and secrets are masked."
    : "Nothing is masked. Take care where you share this file.",
);
drawList(!["pass", "all_pass"].includes(entries[0]?.status) && entries[0]);
followLink();
