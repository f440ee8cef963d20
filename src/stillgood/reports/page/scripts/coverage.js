// A prompt, with each instruction marked by whether a test protects it.

const MOST_NOTICED = 5;
const PASSAGES = {
  protected: { word: "Protected", tone: "good" },
  unprotected: { word: "Unprotected", tone: "bad" },
  unsure: { word: "Unsure", tone: "warn" },
};

function coverageCard(suite) {
  if (!suite.coverage) return null;
  const count = (state) => number(suite.instructions[state] ?? 0);
  const detail = h(
    "p.small",
    { "aria-live": "polite" },
    "Point at a passage, or tab to it, to see what protects it.",
  );
  const explain = ({ target }) => target.title && replace(detail, target.title);
  const passage = ({ text, state, tokens, by }) => {
    if (!PASSAGES[state]) return text;
    const noticed = by
      .slice(0, MOST_NOTICED)
      .map(([id, check]) => `${id} (${check})`)
      .join(", ");
    const rest = by.length > MOST_NOTICED ? ` and ${number(by.length - MOST_NOTICED)} more` : "";
    const why =
      state === "unprotected" ? ": no test notices when it is removed" : noticed && ` by ${noticed}${rest}`;
    const title = dotted([PASSAGES[state].word + why, tokens && `${number(tokens)} tokens`]);
    return h(`mark.${PASSAGES[state].tone}`, { tabindex: 0, title }, text);
  };
  const parts = [...new Set(suite.coverage.map(({ part }) => part))].map((name) => [
    h("h4.file", null, name),
    textBlock(suite.coverage.filter(({ part }) => part === name).map(passage), ".passages"),
  ]);
  const legend = Object.entries(PASSAGES).map(([state, { word, tone }]) =>
    h(`mark.${tone}`, null, `${word}: ${count(state)}`),
  );
  return h(
    "div.card.padded",
    { focusin: explain, pointerover: explain },
    run.suites.length > 1 && h("h3", null, suite.name),
    h("p.legend", null, legend),
    parts,
    detail,
  );
}
