// The Changes view: each changed case and golden, to be accepted or rejected.

{
  const CHOICES = {
    accept: { word: "Accepted", tone: "good", outcome: "pass" },
    reject: { word: "Rejected", tone: "bad", outcome: "fail" },
    correct: { word: "Corrected", tone: "note", outcome: "fixed" },
  };
  const LISTED = 100;
  const { changes } = reviewData;
  const frame = reviewFrame();
  const isOpen = (change) => !change.choice && !change.objection;
  let place = Math.max(0, changes.findIndex(isOpen));
  let isDeciding = false;

  const allows = (change, choice) =>
    isOpen(change) || (!change.objection && change.choice === "reject" && choice === "accept");

  function goOn(message, warning) {
    const later = changes.findIndex((each, at) => at > place && isOpen(each));
    const next = later < 0 ? changes.findIndex(isOpen) : later;
    const end = next < 0 ? " That was the last. Commit what was written." : "";
    show(next < 0 ? place : next);
    drawNavigation(currentView());
    const warned = Boolean(warning) && reviewNotice("warn", warning);
    replace(frame.notice, reviewNotice("good", message + end), warned);
  }

  // What a run found of a case no longer holds once the case is edited.
  addEventListener("corrected", ({ detail: { index, message } }) => {
    for (const change of changes)
      if (change.case === index && change.choice !== "accept") change.choice = "correct";
    if (frame.root.isConnected) goOn(message);
    else drawNavigation(currentView());
  });

  async function decide(choice) {
    const change = changes[place];
    if (!change || !allows(change, choice) || isDeciding) return;
    isDeciding = true;
    replace(frame.notice, reviewNotice("plain", "Saving…"));
    try {
      const { id, replaces } = change;
      const { done, warning } = await reviewPost("decide", { run: reviewData.run, id, replaces, choice });
      change.choice = choice;
      goOn(`${CHOICES[choice].word} ${cases[change.case].id}. ${done}`, warning);
    } catch (error) {
      replace(frame.notice, reviewNotice("bad", error.message));
    }
    isDeciding = false;
  }

  const correct = () => frame.subject.querySelector(".correction .opens")?.click();

  function goldenBody(change, item) {
    const compared =
      change.golden === null
        ? field("Answer", readable(change.answer))
        : beforeAndNow(change.golden, change.answer, ["Golden", "Now"]);
    const checks = change.otherChecks.map((at) => item.samples[change.sample].checks[at]);
    return [
      inputsBlock(item),
      compared,
      checks.length > 0 && checksBlock({ checks }),
      reviewCorrection(item.index),
    ];
  }

  function row(change, at) {
    const attributes = { type: "button", click: () => show(at), "aria-current": at === place };
    return h(
      "button.row",
      attributes,
      change.choice ? icon(CHOICES[change.choice].outcome) : h("span.undecided"),
      h("span.name", null, cases[change.case].id),
      h("span.gist", null, change.choice ? CHOICES[change.choice].word : change.what),
    );
  }

  function show(at) {
    const change = changes[at];
    if (!change) return;
    place = at;
    const item = cases[change.case];
    const decided = CHOICES[change.choice];
    const facts = dotted([run.suites.length > 1 && run.suites[item.suite].name, change.what]);
    const pill = decided && h(`span.pill.${decided.tone}`, null, decided.word);
    const meaning = change.isGolden
      ? "Accepting makes this answer the golden."
      : "Accepting puts these counts in the baseline.";
    const button = (tone, title, key, choice) =>
      reviewButton(tone, title, key, () => decide(choice), { enabled: allows(change, choice) });
    const first = Math.max(0, at - LISTED / 2);
    const rows = changes.slice(first, first + LISTED).map((each, offset) => row(each, first + offset));

    replace(frame.choices, h("span.small", null, meaning));
    replace(
      frame.progress,
      reviewProgress(changes.filter((each) => each.choice).length, changes.length, "decided"),
    );
    replace(
      frame.subject,
      h("h3", null, h("span.name", null, item.id), pill, h("span.aside", null, facts)),
      change.isGolden ? goldenBody(change, item) : caseBody({ ...item, telling: change.sample }),
    );
    replace(
      frame.notice,
      Boolean(change.objection) && reviewNotice("warn", `It cannot be accepted, as ${change.objection}.`),
    );
    replace(
      frame.actions,
      h("div.buttons", null, button("good", "Accept", "a", "accept"), button("bad", "Reject", "r", "reject")),
      h(
        "div.buttons.far",
        null,
        reviewButton("plain", "Correct expected", "e", correct),
        reviewButton("plain", "Previous", "k", () => show(at - 1), { enabled: at > 0 }),
        reviewButton("plain", "Next", "j", () => show(at + 1), { enabled: at + 1 < changes.length }),
      ),
    );
    const list = h("div.listed.long", null, rows);
    replace(frame.side, reviewCard("Changes", list));
    list.scrollTop = rows[at - first].offsetTop - list.clientHeight / 2;
    scrollTo(0, 0);
  }

  function draw() {
    const nothing =
      "No golden or baseline case is left to review. `stillgood accept --changed` records new, edited and removed cases.";
    show(place);
    return changes.length ? frame.root : h("p.card.empty", null, reviewWords(nothing));
  }

  const keys = {
    a: () => decide("accept"),
    r: () => decide("reject"),
    j: () => show(place + 1),
    k: () => show(place - 1),
    e: correct,
  };
  views.push({
    id: "changes",
    get title() {
      const waiting = changes.filter(isOpen).length;
      return waiting ? `Changes (${number(waiting)})` : "Changes";
    },
    draw,
    keys,
  });
}
