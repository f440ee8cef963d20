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

/** Blocks for two texts, with their differences marked, and `paths` in the second. See also `wordDiff`. */
function diffBlocks(before, now, { paths, ...options } = {}) {
  const [values, texts] = [[before, now].map(jsonIn), [before, now].map(laidOut)];
  // Where only the layout differs, that is the change to show.
  if (!values.every(Boolean) || (texts[0] === texts[1] && before !== now)) {
    return wordDiff(before, now, options).map((pieces) => textBlock(pieces));
  }
  return wordDiff(...texts, options).map((pieces, side) =>
    jsonBlock(values[side], side ? paths : [], pieces),
  );
}

function beforeAndNow(before, now, labels = ["Before", "Now"], options = {}) {
  const sides = diffBlocks(before, now, options).map((block, side) => field(labels[side], block));
  return h("div.sides.whole", null, sides);
}
