// One case, opened: its input, samples, checks and conversation.

/** Each takes a case, and gives what is drawn at its foot. */
const caseActions = [];

/** A golden's reason marks its words as `[-removed-]` and `{+added+}`. */
function reasonText(reason) {
  if (!reason.startsWith("differs from ")) return withQuotations(reason);
  const tags = { "[": "del", "{": "ins" };
  const parts = reason.split(/(\[-.{1,999}?-\]|\{\+.{1,999}?\+\})/s);
  return directed(parts.map((part, at) => (at % 2 ? h(tags[part[0]], null, part.slice(2, -2)) : part)));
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

function checksBlock(sample) {
  const order = ["fail", "error", "pass", "skipped"];
  const verdicts = verdictsOf(sample).sort((a, b) => order.indexOf(a.outcome) - order.indexOf(b.outcome));
  return sample.checks && field("Checks", h("ul.checks", null, verdicts.map(checkRow)));
}

/** The failures that are about the answer itself, not about one of the turns that led to it. */
function answerFailures(sample) {
  const turns = [sample, ...(sample.modelCalls ?? [])].flatMap((each) => each.turns ?? []);
  const ofTurns = new Set(turns.flatMap(verdictsOf));
  return verdictsOf(sample).filter((verdict) => verdict.outcome === "fail" && !ofTurns.has(verdict));
}

const mismatchesOf = (sample) => answerFailures(sample).filter((verdict) => verdict.expected != null);

function mismatchBlock(verdict) {
  const { expected, found, part } = verdict;
  if (found == null) return expectedBlock(verdict);
  const labels = ["Expected", "Found"].map((word) => [word, part && muted(` at ${part}`)]);
  return beforeAndNow(expected, found, labels);
}

/** The tool calls, unless a conversation shows them. */
const looseCalls = (sample) => !sample.turns && !sample.modelCalls && callBlocks(sample.calls);

function answerBlock(item, sample) {
  if (sample.error) return field("No answer", textBlock(sample.error, ".trouble"));
  const [answer, calls, mismatches] = [sample.answer ?? "", looseCalls(sample), mismatchesOf(sample)];
  const paths = answerFailures(sample).flatMap((verdict) => verdict.paths ?? []);
  if (item.before != null) {
    const options = { paths, masks: sample.masks, cut: item.beforeIsCut };
    return [beforeAndNow(item.before, answer, undefined, options), calls, mismatches.map(mismatchBlock)];
  }
  const text = (answer || !sample.calls) && readable(answer, { paths });
  const whole = mismatches.find(({ found, ofCalls }) => found == null && !ofCalls);
  return [
    whole
      ? [beforeAndNow(whole.expected, answer, ["Expected", "Answer"], { paths }), calls]
      : (text || calls) && field("Answer", text, calls),
    mismatches.filter((verdict) => verdict !== whole).map(mismatchBlock),
  ];
}

function sampleBlock(item, sample, answer) {
  return [
    answer(item, sample),
    sample.reasoning && folded("Reasoning", textBlock(sample.reasoning)),
    checksBlock(sample),
    sample.turns && field("Transcript", conversation(sample.turns)),
    sample.modelCalls && modelCallsBlock(item, sample),
    sample.facts && small(sample.facts),
  ];
}

/** One sample at a time. `answer` draws its answer, and `onShow` hears of it. */
function samplesBlock(item, { answer = answerBlock, onShow }) {
  if (!item.samples) return h("p", null, "The run ended before this case.");
  const shown = h("div.stack");
  const show = (chosen) => {
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", at === chosen));
    replace(shown, sampleBlock(item, item.samples[chosen], answer));
    onShow?.(item.samples[chosen]);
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

function inputsBlock({ inputs = [], expected }) {
  const given = inputs.map(([name, text]) => field(["Input ", muted(name)], readable(text)));
  return h("div.sides", null, given, expected != null && field("Expected", readable(expected)));
}

function promptBlock({ prompt }) {
  return prompt && folded("Rendered prompt", conversation(prompt.map((place) => data.messages[place])));
}

function closingLine(item) {
  const tags = (item.tags ?? []).map((tag) => `#${tag}`);
  const facts = dotted([item.where, ...tags, item.replayed && "replayed from the cache"]);
  const link = h("a", { href: linkTo(item) }, "Link to this case");
  return h("p.small.closing", null, h("span", null, facts), link);
}

function caseBody(item) {
  let inputs = inputsBlock(item);
  const onShow = (sample) => {
    const isBesideAnswer = mismatchesOf(sample).some(({ expected }) => expected === item.expected);
    inputs.replaceWith((inputs = inputsBlock(isBesideAnswer ? { inputs: item.inputs } : item)));
  };
  const samples = samplesBlock(item, { onShow });
  const actions = caseActions.map((action) => action(item));
  return h("div.body.stack", null, inputs, samples, promptBlock(item), actions, closingLine(item));
}

/** What a case's row says after its id. */
function caseSummary(item) {
  const why = data.verdicts[item.why];
  const answer = item.samples?.[item.telling ?? 0].answer;
  const gist = why ? [`${why.name}: `, withQuotations(why.reason.slice(0, 300))] : answer?.slice(0, 300);
  const suite = run.suites.length > 1 && run.suites[item.suite].name;
  return [
    h("span.gist", { dir: why ? null : directionOf(gist ?? "") }, gist),
    h("span.facts", null, dotted([suite, item.new && "new or edited", item.counts?.[0]])),
    item.status !== "pass" && pill(item.status),
  ];
}
