// A conversation, and an application's calls to its models.

/** With no `numbers`, several calls are simply counted. */
function callBlocks(calls, numbers = calls?.length > 1 ? calls.map((_, at) => at + 1) : []) {
  return calls?.map((call, at) => {
    const block = codeBlock(call, ".call");
    return numbers[at] ? h("div.numbered", null, block, muted(`call ${numbers[at]}`)) : block;
  });
}

function expectedBlock({ expected, part, ofCalls }) {
  const json = jsonIn(expected);
  const block = ofCalls ? codeBlock(expected) : json ? jsonBlock(json, []) : textBlock(expected);
  block.classList.add("expected");
  return field(["Expected", part && muted(` at ${part}`)], block);
}

function turnBlock(turn, marks) {
  const {
    role,
    text,
    markdown,
    reasoning,
    calls,
    numbers = [],
    tool,
    failed,
    images,
    step,
    simulated,
  } = turn;
  const wrong = marks && turn.wrong;
  const verdicts = marks ? verdictsOf(turn) : [];
  const paths = verdicts.flatMap((verdict) => verdict.paths ?? []);
  const said = h(
    "div.said",
    null,
    wrong && h("span.pill.bad", null, "First wrong turn"),
    reasoning && folded("Reasoning", textBlock(reasoning)),
    (text || !calls) && readable(text, { markdown, paths }),
    callBlocks(calls, numbers),
    verdicts.map((verdict) => verdict.expected != null && expectedBlock(verdict)),
  );
  const notes = [simulated && "simulated", tool, failed && "error", images && counted(images, "image")];
  return [
    step && h("li.step", null, muted("Step "), step),
    h(`li.turn.${role}${wrong ? ".wrong" : ""}`, null, h("div.role", null, dotted([role, ...notes])), said),
  ];
}

/** Without `marks`, it gives away nothing that the checks found. */
function conversation(turns, { marks = true } = {}) {
  const blocks = turns.map((turn) => turnBlock(turn, marks));
  return h("ol.turns", null, blocks);
}

function modelCallBlock({ model, facts, settings, continues, turns, error }, at) {
  return h(
    "li.stack",
    null,
    h("p.step", null, muted(`Model call ${at + 1} `), model, facts && muted(` · ${facts}`)),
    settings != null && folded("Settings", readable(data.messages[settings].text)),
    continues && small(`Sent after the ${counted(continues, "message")} of the call before.`),
    conversation(turns),
    error && textBlock(error, ".trouble"),
  );
}

/** The diff is the case's own where the reference was run, and else that of the lines that the cases share. */
function modelCallsBlock(item, sample) {
  const suite = run.suites[item.suite];
  const own = sample.sentDiff;
  const diff = own ?? (item.before != null && suite.diff);
  const title = own ? "What was sent, before and now" : "What changed, in all the cases";
  const calls = h("ol.model-calls.stack", null, sample.modelCalls.map(modelCallBlock));
  return [
    diff?.length > 0 && field(title, lineDiff(diff)),
    own?.length === 0 && small(`It sent its models just what it did at ${suite.against}.`),
    (sample.turns ? folded : field)(`Model calls (${number(sample.modelCalls.length)})`, calls),
  ];
}
