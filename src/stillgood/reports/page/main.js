// Puts the page together, and listens for links and keys.

const rank = (suite) => ["fail", "undecided", "pass"].indexOf(suite.verdict);
const judged = run.suites.filter((suite) => !suite.comparison).sort((a, b) => rank(a) - rank(b));
const sections = present([
  section("comparison", "Comparison", comparisonCards()),
  section("suites", run.suites.length > 1 ? "Suites" : "Suite", judged.map(suiteCard)),
  section("coverage", "Coverage", run.suites.map(coverageCard)),
  section("cases", "Cases", caseList),
  section(
    "accuracy",
    "Accuracy",
    run.suites.map((suite) => suite.confusions.map((each) => confusionCard(suite, each))),
  ),
  section("history", "History", run.suites.map(trendCard)),
]);
const key = (name) => h("kbd", null, name);

document.title = `${run.headline} · stillgood`;
replace(document.querySelector("main"), verdictCard(), sections);
replace(
  document.querySelector("nav"),
  sections.map((each) => h("a", { href: `#${each.id}` }, each.firstChild.textContent)),
);
replace(
  document.querySelector("footer"),
  h(
    "span.keys",
    null,
    key("/"),
    " search  ",
    key("j"),
    " ",
    key("k"),
    " next and previous case  ",
    key("Enter"),
    " open",
  ),
  h(
    "span",
    null,
    run.masked
      ? "Personal data and secrets are masked."
      : "Nothing is masked. Take care where you share this file.",
  ),
);
drawList(0, ordered[0]?.status !== "pass" && ordered[0]);

function followLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  const item = findCase(link.get("suite"), link.get("case"));
  if (item) showCase(item);
}
followLink();
addEventListener("hashchange", followLink);
// A link to where the address already points changes nothing, so no event would come.
addEventListener("click", ({ target }) => target.closest("a")?.hash === location.hash && followLink());

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const typing = event.target.matches("input, select");
  const keys = typing ? {} : { "/": () => search.focus(), j: () => step(1), k: () => step(-1) };
  const action = event.target === search && event.key === "Enter" ? () => step(1) : keys[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});

document.getElementById("theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const dark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
});
