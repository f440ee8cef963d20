// Word diffs, of answers and of prompts.

const EDITS_AT_A_TIME = 1000;
// Scripts without spaces are compared character by character.
const UNSPACED = "[\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}]";
const WORD = `\\[[a-z]+\\]|(?:(?!${UNSPACED})[\\p{L}\\p{N}\\p{M}_])+|\\S`;

/** Each word's place, and the key by which it is compared: for a text among `masks`, its mask. */
function wordsIn(text, masks = []) {
  const keys = new Map(masks);
  const literals = [...keys.keys()].map((each) => each.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return Array.from(text.matchAll(new RegExp([...literals, WORD].join("|"), "gu")), (word) => ({
    key: keys.get(word[0]) ?? word[0],
    start: word.index,
    end: word.index + word[0].length,
  }));
}

/** Myers' search for the fewest edits. Past so many, it settles for the path that got furthest. */
function furthestPath(a, b, from) {
  const slide = (i, j, earlier) => {
    let shared = 0;
    while (i + shared < a.length && a[i + shared].key === b[j + shared]?.key) shared++;
    return { i: i + shared, j: j + shared, shared, earlier };
  };
  const ends = (path) => path?.i === a.length && path.j === b.length;
  let paths = [slide(from.i, from.j, from)];
  while (paths.length < EDITS_AT_A_TIME && !paths.some(ends)) {
    paths = [...paths, null].map((adding, at) => {
      const removing = paths[at - 1];
      const [canAdd, canRemove] = [adding?.j < b.length, removing?.i < a.length];
      if (canRemove && !(canAdd && adding.i > removing.i)) return slide(removing.i + 1, removing.j, removing);
      return canAdd ? slide(adding.i, adding.j + 1, adding) : null;
    });
  }
  return paths.filter(Boolean).reduce((best, path) => (path.i + path.j > best.i + best.j ? path : best));
}

/** The words of a longest common subsequence, in pairs. */
function commonWords(a, b) {
  let path = { i: 0, j: 0, shared: 0 };
  while (path.i < a.length || path.j < b.length) path = furthestPath(a, b, path);
  const pairs = [];
  for (; path; path = path.earlier) {
    for (let back = 1; back <= path.shared; back++) pairs.push([a[path.i - back], b[path.j - back]]);
  }
  return pairs.reverse();
}

/** Where two stretches between common words differ: the lengths of the white space that both start and end with. */
function sharedMargins(one, other) {
  const most = Math.min(one.length, other.length);
  const isShared = (at) => one.at(at) === other.at(at) && /\s/.test(one.at(at));
  let [lead, tail] = [0, 0];
  while (lead < most && isShared(lead)) lead++;
  while (lead + tail < most && isShared(-1 - tail)) tail++;
  return [lead, tail];
}

/**
 * Both texts, with what only one of them has marked. `masks` pairs each private text of `now` with what stands
 * for it in `before`. With `cut`, only the start of `before` is known, so nothing is marked after that.
 */
function wordDiff(before, now, { masks, cut } = {}) {
  const texts = [before, now];
  const pairs = commonWords(wordsIn(before), wordsIn(now, masks));
  if (!cut) pairs.push(texts.map(({ length }) => ({ start: length, end: length })));
  const [sides, drawn] = [
    [[], []],
    [0, 0],
  ];
  let ends = [0, 0];
  for (const pair of pairs) {
    const gaps = texts.map((text, side) => text.slice(ends[side], pair[side].start));
    const [lead, tail] = sharedMargins(...gaps);
    ["del", "ins"].forEach((tag, side) => {
      const [start, end] = [ends[side] + lead, pair[side].start - tail];
      if (start === end) return;
      sides[side].push(texts[side].slice(drawn[side], start), h(tag, null, texts[side].slice(start, end)));
      drawn[side] = end;
    });
    ends = pair.map((word) => word.end);
  }
  return sides.map((pieces, side) => [...pieces, texts[side].slice(drawn[side])].filter(Boolean));
}

/** Lines as `[mark, text]`, where the mark is `@`, `-`, `+` or a space. */
function lineDiff(lines) {
  const rows = [];
  const row = (kind, mark, pieces) =>
    h(`div.line.${kind}`, null, h("span.mark", null, mark), h("span", null, directed(pieces)));
  let [removed, added] = [[], []];
  for (const [mark, text] of [...lines, []]) {
    if (mark === "-") removed.push(text);
    else if (mark === "+") added.push(text);
    else {
      const texts = [removed.join("\n"), added.join("\n")];
      const [before, now] = removed.length && added.length ? wordDiff(...texts) : texts.map((each) => [each]);
      if (removed.length) rows.push(row("removed", "−", before));
      if (added.length) rows.push(row("added", "+", now));
      if (mark) rows.push(row(mark === "@" ? "place" : "kept", "", [text]));
      [removed, added] = [[], []];
    }
  }
  return h("div.diff", null, rows);
}
