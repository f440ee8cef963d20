// The Label view: one answer at a time, with no verdict on it until it has a label.

{
  const ORDERS = { random: "Random sample", doubtful: "Doubtful first" };
  const frame = reviewFrame();
  const lastCard = h("div", { "aria-live": "polite" });
  const figures = h("div.stack");
  const note = h("input", {
    type: "text",
    maxlength: 2000,
    dir: "auto",
    placeholder: "Note",
    "aria-label": "Note",
    keydown: noteKey,
  });
  const buttons = h("div.buttons");
  const undoing = h("div.buttons");
  replace(frame.side, lastCard, figures);
  replace(frame.actions, buttons, h("label.noting", null, note, h("kbd", null, "n")), undoing);

  let suite, order;
  let current = null; // The answer on show.
  let ahead = []; // Those that come next.
  let last = null; // The one that was labelled before it.
  let isDone = false;
  const saving = new Map(); // By answer, the labels that are on their way to the server.

  const post = (action, request, options) =>
    reviewPost(action, { suite: suite.name, order, ...request }, options);
  const complain = (error) => replace(frame.notice, reviewNotice("bad", error.message));
  // What each label replaced. It is the tab's own, and outlasts a reload.
  const undoable = () => JSON.parse(sessionStorage.getItem(`undo ${suite.name}`) ?? "[]");
  const keepUndoable = (steps) =>
    sessionStorage.setItem(`undo ${suite.name}`, JSON.stringify(steps.slice(-200)));

  function show(answer, draft = answer?.label?.note) {
    current = answer ?? null;
    note.value = draft ?? "";
    replace(frame.subject, current ? answerParts(current) : isDone && endParts());
    drawActions();
    scrollTo(0, 0);
  }

  /** Show an answer out of turn. The one that it displaces comes next. */
  function bringUp(answer, draft) {
    ahead = [current, ...ahead].filter((each) => each && !each.verdicts && each.id !== answer?.id);
    show(answer ?? ahead.shift(), draft);
  }

  const open = (id) => post("answer", { id }).then(bringUp, complain);
  const goOn = () => current?.verdicts && show(ahead.shift());

  function takeQueue({ answers, done, total }) {
    ahead = answers.filter(({ id }) => id !== current?.id && !saving.has(id));
    isDone = answers.length === 0;
    replace(frame.progress, reviewProgress(done, total, "labelled"));
    if (!current) show(ahead.shift());
  }

  /** The next answer shows at once. If the label cannot be saved, its own answer comes back. */
  function give(grade) {
    if (!current) return;
    const answer = current;
    const before = answer.label;
    const opinion = {
      label: grade === "skip" && before ? before.label : grade,
      random: Boolean(before?.random || answer.isDrawn), // One that is opened out of turn was chosen.
      note: note.value,
    };
    replace(frame.notice);
    saving.set(answer.id, save(answer, opinion));
    show(ahead.shift());
  }

  async function save(answer, opinion) {
    const { id, label: before } = answer;
    const asked = location.hash;
    try {
      const saved = await post("label", { id, opinion, replacing: before?.at ?? null }, { keepalive: true });
      saving.delete(id);
      if (location.hash !== asked) return;
      keepUndoable([...undoable(), { id, before, at: saved.answer.label.at }]);
      takeQueue(saved.queue);
      showLast(saved.answer);
    } catch (error) {
      saving.delete(id);
      bringUp({ ...answer, ...(await post("answer", { id }).catch(() => null)) }, opinion.note);
      complain(new Error(`Not saved. ${error.message}`));
    }
  }

  async function undo() {
    await Promise.all(saving.values());
    const steps = undoable();
    const step = steps.pop();
    if (!step) return;
    keepUndoable(steps);
    replace(frame.notice);
    const draft = last?.id === step.id ? last.label.note : undefined;
    try {
      const { answer, queue } = await post("label", {
        id: step.id,
        opinion: step.before,
        replacing: step.at,
      });
      const earlier = steps.findLast(({ id }) => id === step.id);
      if (earlier) earlier.at = answer?.label?.at ?? null;
      if (earlier) keepUndoable(steps);
      bringUp(queue.answers.find(({ id }) => id === step.id) ?? answer, draft);
      takeQueue(queue);
      showLast(null);
    } catch (error) {
      complain(error);
    }
  }

  async function addReject(answer) {
    if (answer?.label?.label !== "fail" || answer.isReject) return;
    try {
      const file = await post("add_reject", { id: answer.id });
      answer.isReject = true;
      replace(
        frame.notice,
        reviewNotice("good", `Added to \`rejects\` in ${file}. A run fails if no check refuses it.`),
      );
      if (answer === current) show(answer, note.value);
      else showLast(last);
    } catch (error) {
      complain(error);
    }
  }

  function noteKey(event) {
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    note.blur();
    if (event.key === "Enter" && current?.verdicts) give(current.label.label);
  }

  let figuresDue;
  /** They wait for a pause, so that no label has to wait for them. */
  function updateFigures(pause) {
    const draw = (agreement) => replace(figures, labelAgreement(agreement, suite.file, open));
    clearTimeout(figuresDue);
    figuresDue = setTimeout(() => post("agreement").then(draw, complain), pause);
  }

  function showLast(answer) {
    last = answer;
    const title = answer && [
      labelPill(answer.label.label),
      h("span.name", null, answer.case),
      h("span.aside", null, "saved"),
    ];
    const reopen = reviewButton("plain", "Open", "o", () => open(answer.id));
    const choices = answer && h("div.chips", null, rejectButton(answer, !current?.verdicts), reopen);
    replace(lastCard, answer && reviewCard(title, labelVerdicts(answer), choices));
    drawActions();
    updateFigures(100);
  }

  function rejectButton(answer, hasKey) {
    if (answer.label.label !== "fail") return null;
    const title = answer.isReject ? "In rejects" : "Add to rejects";
    const key = hasKey && !answer.isReject ? "r" : null;
    return reviewButton("plain", title, key, () => addReject(answer), { enabled: !answer.isReject });
  }

  /** They are fetched only now, since they would weigh on every answer that is held ready. */
  function imagesOf({ id }) {
    const holder = h("div.pictures");
    const image = (src, at) => h("img", { src, alt: `Image ${at + 1} of the input` });
    post("images", { id }).then((images) => replace(holder, images.map(image)), complain);
    return holder;
  }

  function answerParts(answer) {
    const { label, verdicts, turns, prompt, modelCalls } = answer;
    const { text, markdown, calls } = answer.answer;
    const blind = (messages) => conversation(messages, { marks: false });
    const isInTurns = turns.at(-1)?.role === "assistant" && turns.at(-1).text === text;
    const hasInput = answer.inputs.length > 0 || turns.length > 0;
    const again = label && !verdicts && label.label !== "skip" && "Labelled before, and now drawn at random";
    const said = [(text || !calls) && readable(text, { markdown }), callBlocks(calls)];
    return [
      h(
        "h3",
        null,
        h("span.name", null, answer.case),
        label && labelPill(label.label),
        h("span.aside", null, again),
      ),
      inputsBlock(answer),
      answer.hasImages && imagesOf(answer),
      prompt.length > 0 && (hasInput ? folded : field)("Rendered prompt", blind(prompt)),
      modelCalls.length > 0 && folded("Model calls", blind(modelCalls)),
      turns.length > 0 && field("Conversation", blind(turns)),
      !isInTurns && h("div.answer", null, field("Answer", said)),
      verdicts?.length > 0 && field("Verdicts", labelVerdicts(answer)),
      verdicts &&
        h(
          "div.chips",
          null,
          rejectButton(answer, true),
          reviewButton("plain", "Back to labelling", "Esc", goOn),
        ),
    ];
  }

  const endParts = () =>
    h(
      "div.empty",
      null,
      h("h3", null, icon("pass"), "Every answer here has a label"),
      h(
        "p",
        null,
        reviewWords("`stillgood calibrate` measures the judges on them, also after you edit one."),
      ),
    );

  function drawActions() {
    const enabled = Boolean(current);
    const pressed = (grade) => (current?.verdicts ? current.label.label === grade : null);
    note.disabled = !enabled;
    replace(
      buttons,
      reviewButton("good", "Pass", "p", () => give("pass"), { enabled, pressed: pressed("pass") }),
      reviewButton("bad", "Fail", "f", () => give("fail"), { enabled, pressed: pressed("fail") }),
      reviewButton("plain", "Skip", "s", skip, { enabled }),
    );
    replace(undoing, reviewButton("plain", "Undo", "u", undo, { enabled: undoable().length > 0 }));
  }

  const skip = () => (current?.verdicts ? goOn() : give("skip"));

  function drawChoices() {
    const go = (changes) =>
      (location.hash = `label&${new URLSearchParams({ suite: suite.name, order, ...changes })}`);
    const options = reviewData.suites.map(({ name }) =>
      h("option", { selected: name === suite.name ? "" : null }, name),
    );
    const change = ({ target }) => go({ suite: reviewData.suites[target.selectedIndex].name });
    const chip = ([name, title]) =>
      h(
        "button.chip",
        { type: "button", "aria-pressed": name === order, click: () => go({ order: name }) },
        title,
      );
    const caveat = suite.isWhole
      ? order === "doubtful" && "These labels stay out of the error rates."
      : "Only some cases are selected, so these labels stay out of the error rates.";
    replace(
      frame.choices,
      options.length > 1 && h("select.chip", { "aria-label": "Suite", change }, options),
      Object.entries(ORDERS).map(chip),
      caveat && h("span.small", null, caveat),
    );
  }

  function draw(link) {
    suite = reviewData.suites.find(({ name }) => name === link.get("suite")) ?? reviewData.suites[0];
    if (!suite)
      return h(
        "p.card.empty",
        null,
        reviewWords("The last run was not of this suite. Do `stillgood run`, and reload."),
      );
    order = link.get("order") === "doubtful" ? "doubtful" : "random";
    [ahead, isDone] = [[], false];
    drawChoices();
    replace(frame.notice);
    show(null);
    showLast(null);
    updateFigures(0);
    post("queue").then(takeQueue, complain);
    return frame.root;
  }

  // Another tab may have labelled this answer meanwhile.
  document.addEventListener("visibilitychange", async () => {
    if (document.hidden || !frame.root.isConnected || current?.verdicts || note.value) return;
    const queue = await post("queue").catch(complain);
    if (!queue) return;
    if (!queue.answers.some(({ id }) => id === current?.id)) current = null;
    takeQueue(queue);
    updateFigures(0);
  });

  const keys = {
    p: () => give("pass"),
    f: () => give("fail"),
    s: skip,
    n: () => note.focus(),
    u: undo,
    o: () => last && open(last.id),
    r: () => Promise.all(saving.values()).then(() => addReject(current?.verdicts ? current : last)),
    Escape: goOn,
  };
  views.push({ id: "label", title: "Label", draw, keys });
}
