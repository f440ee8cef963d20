// The list of cases: search, filters and pages. Only one page is ever in the document.

const PAGE_SIZE = 50;
const NO_FILTER = { search: "", status: "", suite: "", tag: "", confused: null, start: 0 };
const urgency = Object.keys(OUTCOMES);
const entries = cases
  .filter((item) => !run.suites[item.suite].comparison)
  .concat(run.rankings.flatMap(comparedEntries))
  .sort((a, b) => urgency.indexOf(a.status) - urgency.indexOf(b.status));
const casesOf = (entry) => entry.variants ?? [entry];
let filter = NO_FILTER;
let listed = [];

function findEntry(suite, id) {
  const inSuite = (item) => suite === null || run.suites[item.suite].name === suite;
  return entries.find((entry) => entry.id === id && casesOf(entry).some(inSuite));
}

function searchedText(item) {
  const texts = [item.id, item.tags, item.expected, item.before];
  const addTurns = ({ turns }) => turns?.forEach((turn) => texts.push(turn.text, turn.calls));
  for (const [, text] of item.inputs ?? []) texts.push(text);
  for (const sample of item.samples ?? []) {
    texts.push(sample.answer, sample.error, sample.calls);
    addTurns(sample);
    sample.modelCalls?.forEach(addTurns);
    for (const { name, outcome, reason } of verdictsOf(sample)) {
      if (outcome !== "pass") texts.push(`${name}: ${reason}`);
    }
  }
  return texts.join("\n").toLowerCase();
}

const searched = (entry) => (entry.searched ??= casesOf(entry).map(searchedText).join("\n"));

function isConfused(item, { suite, check, expected, given }) {
  const same = (a, b) => a?.trim().toLowerCase() === b.toLowerCase();
  const gave = ({ name, label }) => name === check && same(label, given);
  return (
    item.suite === suite &&
    same(item.expected, expected) &&
    item.samples?.some((sample) => !sample.followUp && verdictsOf(sample).some(gave))
  );
}

/** By everything but the status, so that the chips can count the others. */
function matching() {
  const words = filter.search.toLowerCase().split(/\s+/).filter(Boolean);
  return entries.filter(
    (entry) =>
      (!filter.suite || run.suites[entry.suite].name === filter.suite) &&
      (!filter.tag || entry.tags?.includes(filter.tag)) &&
      (!filter.confused || casesOf(entry).some((item) => isConfused(item, filter.confused))) &&
      words.every((word) => searched(entry).includes(word)),
  );
}

function chooser(name, everything, values) {
  const change = ({ target }) => narrow({ [name]: target.value });
  const options = values.map((value) => h("option", { value }, value));
  const attributes = { name, "aria-label": `Filter by ${name}`, change };
  return h("select", attributes, h("option", { value: "" }, everything), options);
}

const search = h("input", {
  type: "search",
  name: "search",
  dir: "auto",
  placeholder: "Search ids, inputs, answers and reasons",
  "aria-label": "Search the cases",
  focus: () => setTimeout(() => entries.forEach(searched)),
  input: () => narrow({ search: search.value }),
});
const tags = [...new Set(cases.flatMap((item) => item.tags ?? []))].sort();
const listedSuites = run.suites.filter(({ comparison }) => !comparison?.finding).map((suite) => suite.name);
const controls = present([
  search,
  listedSuites.length > 1 && chooser("suite", "All suites", listedSuites),
  tags.length > 0 && chooser("tag", "All tags", tags),
]);
const chips = h("div.chips", { role: "group", "aria-label": "Filter by status" });
const notice = h("p.notice.warn", { role: "alert" });
const rows = h("div.card.rows");
const position = h("span.small", { role: "status" });
const pager = h("div.chips");
const caseList = [
  h("div.controls", null, controls),
  chips,
  notice,
  rows,
  h("div.pager", null, position, pager),
];

/** The browser's history keeps the filter, so that Back and a reload bring it back. */
function setFilter(next, opened) {
  filter = next;
  history.replaceState(filter, "");
  for (const control of controls) control.value = filter[control.name];
  drawList(opened);
}

const narrow = (change) => setFilter({ ...filter, start: 0, ...change });

function drawChips(found) {
  const chip = (status, word, count) => {
    const click = () => {
      narrow({ status });
      chips.querySelector("[aria-pressed=true]").focus();
    };
    const attributes = { type: "button", "aria-pressed": filter.status === status, click };
    return h("button.chip", attributes, status && icon(status), word, muted(number(count)));
  };
  const counts = new Map(statusCounts(found));
  const statuses = urgency.filter((status) => counts.has(status) || status === filter.status);
  const remove = { type: "button", "aria-pressed": true, click: () => narrow({ confused: null }) };
  replace(
    chips,
    chip("", "All", found.length),
    statuses.map((status) => chip(status, OUTCOMES[status].word, counts.get(status) ?? 0)),
    filter.confused && h("button.chip", remove, filter.confused.label, muted("✕")),
  );
}

function caseRow(entry, open) {
  const [summary, body] = entry.variants ? [comparedSummary, comparedBody] : [caseSummary, caseBody];
  const id = h("span.id", { title: entry.id, dir: directionOf(entry.id) }, entry.id);
  const build = () => row.open && row.children.length === 1 && row.append(body(entry));
  const attributes = { toggle: build, open: open ? "" : null };
  const row = h("details.case", attributes, h("summary", null, icon(entry.status), id, summary(entry)));
  build();
  return row;
}

function drawPager() {
  const { start } = filter;
  const end = Math.min(start + PAGE_SIZE, listed.length);
  const range = listed.length > PAGE_SIZE ? `${number(start + 1)}–${number(end)} of ` : "";
  const turn = (word, to) => {
    const click = () => goTo(rowAt(to));
    return h("button.chip", { type: "button", disabled: listed[to] ? null : "", click }, word);
  };
  replace(position, range + counted(listed.length, "case"));
  replace(pager, range && [turn("Previous", start - PAGE_SIZE), turn("Next", start + PAGE_SIZE)]);
}

function drawList(opened) {
  const found = matching();
  listed = found.filter((entry) => !filter.status || entry.status === filter.status);
  const page = listed
    .slice(filter.start, filter.start + PAGE_SIZE)
    .map((entry) => caseRow(entry, entry === opened));
  const cut = filter.search ? entries.filter((entry) => casesOf(entry).some((item) => item.isCut)).length : 0;
  drawChips(found);
  replace(
    notice,
    cut > 0 &&
      `Search cannot see the ends of the long texts in ${counted(cut, "case")}. A JSON report has them whole.`,
  );
  replace(rows, page.length ? page : h("p.empty", null, "No case matches."));
  drawPager();
}

/** The row for this place in the list, after turning to its page. */
function rowAt(place) {
  const start = place - (place % PAGE_SIZE);
  if (start !== filter.start) setFilter({ ...filter, start });
  return rows.children[place - start];
}

function goTo(row) {
  row.firstChild.focus({ preventScroll: true });
  row.scrollIntoView();
}

/** The filter stays, unless it hides the case. */
function showCase(suite, id) {
  const entry = findEntry(suite, id);
  if (!entry) {
    replace(notice, `This report has no case “${id}”${suite === null ? "" : ` in the suite “${suite}”`}.`);
    return notice.parentNode.scrollIntoView();
  }
  const kept = listed.includes(entry);
  const place = (kept ? listed : entries).indexOf(entry);
  setFilter({ ...(kept ? filter : NO_FILTER), start: place - (place % PAGE_SIZE) }, entry);
  goTo(rowAt(place));
}

function showConfused(confused) {
  setFilter({ ...NO_FILTER, confused });
  chips.lastChild.focus({ preventScroll: true });
  notice.parentNode.scrollIntoView();
}

function step(by) {
  const current = [...rows.children].indexOf(document.activeElement.closest(".case"));
  const place = filter.start + (current < 0 ? 0 : current + by);
  if (listed[place]) rowAt(place).firstChild.focus();
}
