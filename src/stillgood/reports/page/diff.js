// Word diffs, of answers and of prompts.

const MOST_DIFF_CELLS = 4_000_000;
// Scripts without spaces are compared character by character.
const WORD = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|[\p{L}\p{N}\p{M}_]+|\s+|[^]/gu;

/** For each word of `a` and of `b`, whether it is in a longest common subsequence. */
function commonWords(a, b) {
  const inA = new Uint8Array(a.length);
  const inB = new Uint8Array(b.length);
  let [start, endA, endB] = [0, a.length, b.length];
  for (; start < endA && start < endB && a[start] === b[start]; start++) inA[start] = inB[start] = 1;
  while (endA > start && endB > start && a[endA - 1] === b[endB - 1]) inA[--endA] = inB[--endB] = 1;
  const [height, width] = [endA - start + 1, endB - start + 1];
  if (height * width > MOST_DIFF_CELLS) return [inA, inB];

  const longest = new Uint16Array(height * width);
  const at = (i, j) => longest[i * width + j];
  for (let i = height - 2; i >= 0; i--) {
    for (let j = width - 2; j >= 0; j--) {
      const same = a[start + i] === b[start + j];
      // A shared word counts for more than a shared space.
      const kept = same ? at(i + 1, j + 1) + (a[start + i] === " " ? 1 : 4) : 0;
      longest[i * width + j] = Math.max(kept, at(i + 1, j), at(i, j + 1));
    }
  }
  for (let i = 0, j = 0; i < height - 1 && j < width - 1;) {
    if (at(i, j) === at(i + 1, j)) i++;
    else if (at(i, j) === at(i, j + 1)) j++;
    else inA[start + i++] = inB[start + j++] = 1;
  }
  return [inA, inB];
}

function marked(words, common, tag) {
  const stretches = [];
  words.forEach((word, at) => {
    const kept = Boolean(common[at]) && !(word === " " && common[at - 1] === 0 && common[at + 1] === 0);
    if (stretches.at(-1)?.kept === kept) stretches.at(-1).text += word;
    else stretches.push({ kept, text: word });
  });
  return stretches.map(({ kept, text }) => (kept ? text : h(tag, null, text)));
}

/** Both texts, with what only one of them has marked. */
function wordDiff(before, now) {
  const [a, b] = [before.match(WORD) ?? [], now.match(WORD) ?? []];
  const [inA, inB] = commonWords(a, b);
  return [marked(a, inA, "del"), marked(b, inB, "ins")];
}

/** Lines as `[mark, text]`, where the mark is `@`, `-`, `+` or a space. */
function lineDiff(lines) {
  const rows = [];
  const row = (kind, mark, content) =>
    h(`div.line.${kind}`, null, h("span.mark", null, mark), h("span", null, content));
  let [removed, added] = [[], []];
  for (const [mark, text] of [...lines, []]) {
    if (mark === "-") removed.push(text);
    else if (mark === "+") added.push(text);
    else {
      const texts = [removed.join("\n"), added.join("\n")];
      const [before, now] = removed.length && added.length ? wordDiff(...texts) : texts;
      if (removed.length) rows.push(row("removed", "−", before));
      if (added.length) rows.push(row("added", "+", now));
      if (mark) rows.push(row(mark === "@" ? "place" : "kept", "", text));
      [removed, added] = [[], []];
    }
  }
  return h("div.diff", null, rows);
}
