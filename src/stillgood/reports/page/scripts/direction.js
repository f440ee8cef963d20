// Text that runs from right to left. A browser would go by its first letter, which may be a Latin name's.

const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;
const QUOTATION = /("(?:[^"\\\n]|\\.)*(?:"|$)|“[^“”\n]*”|`[^`\n]*`)/;

const textOf = (pieces) => pieces.map((piece) => piece.textContent ?? piece).join("");

/** That of most words. Such text borrows Latin words far more often than the reverse, so a third will do. */
function directionOf(text) {
  if (!RIGHT_TO_LEFT.test(text)) return "ltr";
  const words = text.split(/\s+/).filter((word) => /\p{L}/u.test(word));
  const leftward = words.filter((word) => RIGHT_TO_LEFT.test(word)).length;
  return leftward / words.length >= (RIGHT_TO_LEFT.test(words[0]) ? 1 / 3 : 1 / 2) ? "rtl" : "ltr";
}

const isolated = (text) => (RIGHT_TO_LEFT.test(text) ? h("bdi", { dir: directionOf(text) }, text) : text);

/** A reason, a call or code: each quotation keeps its own direction, and has no say in the whole's. */
function withQuotations(text) {
  if (!RIGHT_TO_LEFT.test(text)) return text;
  const parts = text.split(QUOTATION);
  const dir = directionOf(parts.filter((_, at) => at % 2 === 0).join(" "));
  const pieces = parts.map((part, at) => (at % 2 ? isolated(part) : part));
  return h("bdi", { dir }, pieces);
}

/** Texts, and elements that hold only text, in a list for each line. */
function linesOf(pieces) {
  const lines = [[]];
  for (const piece of pieces) {
    for (const part of textOf([piece]).split(/(?<=\n)/)) {
      lines.at(-1).push(piece.nodeType ? fill(piece.cloneNode(), [], null, [part]) : part);
      if (part.endsWith("\n")) lines.push([]);
    }
  }
  return lines;
}

/** Such pieces, with each line in its own direction. */
function directed(pieces) {
  if (!RIGHT_TO_LEFT.test(textOf(pieces))) return pieces;
  return linesOf(pieces).map((line) => h("span.directed", { dir: directionOf(textOf(line)) }, line));
}
