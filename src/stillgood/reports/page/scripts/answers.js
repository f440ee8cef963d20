// Users' and models' texts, as they are meant to be read.

/** `content` is a text, or a list of texts and of elements that hold only text. */
function textBlock(content, classes = "") {
  const pieces = [content ?? ""].flat();
  return h(`pre.text${classes}`, null, textOf(pieces) ? directed(pieces) : muted("(empty)"));
}

const codeBlock = (text, classes = "") => h(`pre.text${classes}`, null, withQuotations(text));

/** JSON is laid out, with `paths` marked, and `markdown` is formatted. A switch shows the text as written. */
function readable(text = "", { markdown, paths = [] } = {}) {
  const json = jsonIn(text);
  const formatted = json ? jsonBlock(json, paths) : markdown && markdownBlock(markdown);
  if (!formatted) return textBlock(text);
  if (formatted.textContent === text) return formatted;
  const click = () => {
    const wasFormatted = block.contains(formatted);
    button.setAttribute("aria-pressed", wasFormatted);
    block.lastChild.replaceWith(wasFormatted ? textBlock(text) : formatted);
  };
  const button = h("button.source", { type: "button", "aria-pressed": false, click }, "Source");
  const block = h("div.readable", null, button, formatted);
  return block;
}

/** Blocks for two texts, with their differences marked. The options are those of `wordDiff`. */
function diffBlocks(before, now, options) {
  const areJson = jsonIn(before) && jsonIn(now) && laidOut(before) !== laidOut(now);
  if (!areJson) return wordDiff(before, now, options).map((side) => textBlock(side, ".whole"));
  return wordDiff(laidOut(before), laidOut(now), options).map((side) => {
    const pieces = side.map((piece) => (piece.nodeType ? h("bdi", null, piece) : withQuotations(piece)));
    return h("pre.text.json.whole", null, pieces);
  });
}

function beforeAndNow(before, now, labels = ["Before", "Now"], options = {}) {
  const sides = diffBlocks(before, now, options).map((block, side) => field(labels[side], block));
  return h("div.sides", null, sides);
}
