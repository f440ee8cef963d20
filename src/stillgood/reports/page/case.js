// One case, opened: its input, samples, checks and conversation.

const muted = (text) => h("span.muted", null, text);
const textBlock = (content) => h("pre.text", null, content?.length ? content : muted("(empty)"));
const field = (label, ...content) => h("div.field", null, h("h4", null, label), content);
const folded = (label, ...content) => h("details.fold", null, h("summary", null, label), content);
const callBlocks = (calls) => calls?.map((call) => h("pre.text.call", null, call));

function messageBlock({ role, text, reasoning, calls, tool, failed, images, wrong }) {
  const notes = [tool, failed && "error", images && `${images} image${images > 1 ? "s" : ""}`];
  return h(
    `li.turn.${role}${wrong ? ".wrong" : ""}`,
    null,
    h("div.role", null, dotted([role, ...notes])),
    h(
      "div.said",
      null,
      wrong && h("span.pill.bad", null, "First wrong turn"),
      reasoning && folded("Reasoning", textBlock(reasoning)),
      (text || !calls) && textBlock(text),
      callBlocks(calls),
    ),
  );
}

/** A golden's reason marks its words as `[-removed-]` and `{+added+}`. */
function reasonText(reason) {
  if (!reason.startsWith("differs from ")) return reason;
  const tags = { "[": "del", "{": "ins" };
  return reason
    .split(/(\[-.{1,999}?-\]|\{\+.{1,999}?\+\})/s)
    .map((part, at) => (at % 2 ? h(tags[part[0]], null, part.slice(2, -2)) : part));
}

function checkRow(verdict) {
  const score = verdict.score != null && `score ${Number(verdict.score.toPrecision(3))}`;
  const notes = dotted([verdict.critical && "critical", score]);
  const reason = h(
    "span.why",
    null,
    reasonText(verdict.reason),
    notes && muted(verdict.reason ? ` · ${notes}` : notes),
  );
  return h("li", null, icon(verdict.outcome), h("span.check", null, verdict.name), reason);
}

function sideBySide(labels, before, now) {
  return h(
    "div.sides",
    null,
    wordDiff(before, now).map((side, at) => field(labels[at], textBlock(side))),
  );
}

function answerBlock(item, sample, verdicts) {
  const answer = sample.answer ?? "";
  if (sample.error) return field("No answer", h("pre.text.trouble", null, sample.error));
  const answered = sample.turns ? null : callBlocks(sample.calls);
  if (item.before != null) return [sideBySide(["Before", "Now"], item.before, answer), answered];
  const unequal = verdicts.some(({ name, outcome }) => name === "equals" && outcome === "fail");
  if (unequal && item.expected != null)
    return [sideBySide(["Expected", "Answer"], item.expected, answer), answered];
  return (answer || !sample.turns) && field("Answer", (answer || !answered) && textBlock(answer), answered);
}

function sampleBlock(item, sample) {
  const verdicts = (sample.checks ?? []).map((place) => data.verdicts[place]);
  return [
    answerBlock(item, sample, verdicts),
    sample.reasoning && folded("Reasoning", textBlock(sample.reasoning)),
    verdicts.length > 0 && field("Checks", h("ul.checks", null, verdicts.map(checkRow))),
    sample.turns && field("Transcript", h("ol.turns", null, sample.turns.map(messageBlock))),
    sample.facts && h("p.small", null, sample.facts),
  ];
}

function samplesBlock(item) {
  if (!item.samples) return h("p", null, "The run ended before this case.");
  const shown = h("div.stack");
  const show = (chosen) => {
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", at === chosen));
    replace(shown, sampleBlock(item, item.samples[chosen]));
  };
  const buttons = item.samples.map(({ outcome }, at) => {
    const attributes = {
      type: "button",
      "aria-label": `Sample ${at + 1}: ${OUTCOMES[outcome].word}`,
      click: () => show(at),
    };
    return h("button.chip", attributes, icon(outcome), String(at + 1));
  });
  show(item.telling ?? 0);
  return [buttons.length > 1 && field("Samples", h("div.chips", null, buttons)), shown];
}

function caseBody(item) {
  const inputs = (item.inputs ?? []).map(([name, text]) => field(["Input ", muted(name)], textBlock(text)));
  const prompt = item.prompt?.map((place) => messageBlock(data.messages[place]));
  const facts = [
    item.where,
    ...(item.tags ?? []).map((tag) => `#${tag}`),
    item.replayed && "replayed from the cache",
  ];
  return h(
    "div.body.stack",
    null,
    h("div.sides", null, inputs, item.expected != null && field("Expected", textBlock(item.expected))),
    samplesBlock(item),
    prompt && folded("Rendered prompt", h("ol.turns", null, prompt)),
    h(
      "p.small.closing",
      null,
      h("span", null, dotted(facts)),
      h("a", { href: linkTo(item) }, "Link to this case"),
    ),
  );
}

function caseRow(item, open) {
  const { word, tone } = STATUSES[item.status];
  const why = data.verdicts[item.why];
  const gist = why ? `${why.name}: ${why.reason}` : item.samples?.[item.telling ?? 0].answer;
  const facts = [
    run.suites.length > 1 && run.suites[item.suite].name,
    item.new && "new or edited",
    item.counts?.[0],
  ];
  const summary = h(
    "summary",
    null,
    icon(item.status),
    h("span.id", { title: item.id }, item.id),
    h("span.gist", null, gist?.slice(0, 300)),
    h("span.facts", null, dotted(facts)),
    item.status !== "pass" && h(`span.pill.${tone}`, null, word),
  );
  const build = () => row.open && row.children.length === 1 && row.append(caseBody(item));
  const row = h("details.case", { toggle: build, open: open ? "" : null }, summary);
  build();
  return row;
}
