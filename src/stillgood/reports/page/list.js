// The list of cases: search, filters and pages. Only one page is ever in the document.

const PAGE_SIZE = 50;
const NO_FILTER = { words: [], status: "", suite: "", tag: "", confused: null };
const urgency = Object.keys(STATUSES);
const ordered = cases.toSorted((a, b) => urgency.indexOf(a.status) - urgency.indexOf(b.status));
const findCase = (suite, id) => cases.find((item) => item.id === id && run.suites[item.suite].name === suite);
let filter = NO_FILTER;

const complaints = data.verdicts.map(({ name, outcome, reason }) =>
  outcome === "pass" ? "" : `${name}: ${reason}`,
);
for (const item of cases) {
  const texts = [item.id, item.tags, item.expected, item.before];
  for (const [, text] of item.inputs ?? []) texts.push(text);
  for (const { answer, error, calls, turns = [], checks = [] } of item.samples ?? []) {
    texts.push(answer, error, calls);
    for (const turn of turns) texts.push(turn.text, turn.calls);
    for (const place of checks) texts.push(complaints[place]);
  }
  item.searched = texts.join("\n").toLowerCase();
}

function isConfused(item, { suite, check, expected, given }) {
  const same = (a, b) => a?.trim().toLowerCase() === b.toLowerCase();
  const gave = (place) => data.verdicts[place].name === check && same(data.verdicts[place].label, given);
  const scheduled = (item.samples ?? []).filter((sample) => !sample.followUp);
  return (
    run.suites[item.suite] === suite &&
    same(item.expected, expected) &&
    scheduled.some(({ checks }) => checks?.some(gave))
  );
}

/** By everything but the status, so that the chips can count the others. */
function matches(item) {
  return (
    (!filter.suite || run.suites[item.suite].name === filter.suite) &&
    (!filter.tag || item.tags?.includes(filter.tag)) &&
    (!filter.confused || isConfused(item, filter.confused)) &&
    filter.words.every((word) => item.searched.includes(word))
  );
}

function chooser(key, everything, names) {
  const options = [
    h("option", { value: "" }, everything),
    names.map((name) => h("option", { value: name }, name)),
  ];
  return h(
    "select",
    { "aria-label": `Filter by ${key}`, change: ({ target }) => narrow({ [key]: target.value }) },
    options,
  );
}

const search = h("input", {
  type: "search",
  placeholder: "Search ids, inputs, answers and reasons",
  "aria-label": "Search the cases",
  input: () => narrow({ words: search.value.toLowerCase().split(/\s+/).filter(Boolean) }),
});
const tags = [...new Set(cases.flatMap((item) => item.tags ?? []))].sort();
const controls = present([
  search,
  run.suites.length > 1 &&
    chooser(
      "suite",
      "All suites",
      run.suites.map((suite) => suite.name),
    ),
  tags.length > 0 && chooser("tag", "All tags", tags),
]);
const chips = h("div.chips", { role: "group", "aria-label": "Filter by status" });
const rows = h("div.card.rows");
const position = h("span.small", { role: "status" });
const pager = h("div.chips");
const caseList = [h("div.controls", null, controls), chips, rows, h("div.pager", null, position, pager)];

function narrow(change) {
  filter = { ...filter, ...change };
  drawList(0);
}

function clearFilters() {
  filter = NO_FILTER;
  for (const control of controls) control.value = "";
}

function drawChips(found) {
  const chip = (status, word, count) => {
    const click = () => {
      narrow({ status });
      chips.querySelector("[aria-pressed=true]").focus();
    };
    const attributes = { type: "button", "aria-pressed": filter.status === status, click };
    return h("button.chip", attributes, status && icon(status), word, h("span.muted", null, number(count)));
  };
  const counts = new Map(statusCounts(found));
  const statuses = urgency.filter((status) => counts.has(status) || status === filter.status);
  const remove = { type: "button", "aria-pressed": true, click: () => narrow({ confused: null }) };
  replace(
    chips,
    chip("", "All", found.length),
    statuses.map((status) => chip(status, STATUSES[status].word, counts.get(status) ?? 0)),
    filter.confused && h("button.chip", remove, filter.confused.label, muted("✕")),
  );
}

function drawList(start, opened) {
  const found = ordered.filter(matches);
  const listed = found.filter((item) => !filter.status || item.status === filter.status);
  const page = listed.slice(start, start + PAGE_SIZE);
  drawChips(found);
  replace(
    rows,
    page.length ? page.map((item) => caseRow(item, item === opened)) : h("p.empty", null, "No case matches."),
  );
  const range = listed.length > PAGE_SIZE ? `${number(start + 1)}–${number(start + page.length)} of ` : "";
  replace(position, `${range}${number(listed.length)} ${listed.length === 1 ? "case" : "cases"}`);
  const turn = (word, to) => {
    const click = () => {
      drawList(to);
      goTo(rows.firstChild);
    };
    return h(
      "button.chip",
      { type: "button", disabled: to < 0 || to >= listed.length ? "" : null, click },
      word,
    );
  };
  replace(pager, range && [turn("Previous", start - PAGE_SIZE), turn("Next", start + PAGE_SIZE)]);
}

function goTo(row) {
  row.firstChild.focus({ preventScroll: true });
  row.scrollIntoView();
}

function showCase(item) {
  clearFilters();
  const place = ordered.indexOf(item);
  drawList(place - (place % PAGE_SIZE), item);
  goTo(rows.children[place % PAGE_SIZE]);
}

function showConfused(confused) {
  clearFilters();
  narrow({ confused });
  chips.lastChild.focus({ preventScroll: true });
  document.getElementById("cases").scrollIntoView();
}

function step(by) {
  const current = document.activeElement.closest(".case");
  const next = current ? current[by > 0 ? "nextSibling" : "previousSibling"] : rows.querySelector(".case");
  next?.firstChild.focus();
}
