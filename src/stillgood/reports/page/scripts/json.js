// JSON, laid out. It is never encoded anew, which would round its numbers and drop a repeated key.

const JSON_TOKEN = /"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s{}[\],:]+/g;
const PATH_STEP = /\.([^.[*]+)|\[(-?\d+)\]|\[(['"])(.*?)\3\]/gy;
const MOST_INDENTS = 30;

/** The object or array that `text` is, perhaps in a code fence. */
function jsonIn(text) {
  const source = text.trim().replace(/^```(?:json)?\n([^]*)\n```$/i, "$1");
  try {
    return /^\s*[{[]/.test(source) ? { source, value: JSON.parse(source) } : null;
  } catch {
    return null;
  }
}

/** The keys along a path such as `$.items[0].name`, as far as `value` has them. */
function stepsAlong(path, value) {
  const steps = [];
  for (const [, name, index, , quoted] of path.slice(1).matchAll(PATH_STEP)) {
    const step = name ?? quoted ?? Number(index) + (index < 0 ? value?.length : 0);
    if (typeof value !== "object" || !Object.hasOwn(value ?? {}, step)) break;
    steps.push(step);
    value = value[step];
  }
  return steps;
}

/** Each line's text, and the keys that lead to its value. */
function jsonLines(source) {
  const lines = [{ text: "", steps: [] }];
  const steps = [];
  const newLine = () => lines.push({ text: "  ".repeat(Math.min(steps.length, MOST_INDENTS)) });
  const tokens = source.match(JSON_TOKEN);
  tokens.forEach((token, at) => {
    if (token === "}" || token === "]") {
      steps.pop();
      newLine();
    } else if (tokens[at + 1] === ":") steps[steps.length - 1] = JSON.parse(token);
    const line = lines.at(-1);
    line.steps ??= steps.slice(0, MOST_INDENTS);
    line.text += token === ":" ? ": " : token.replace(/^([{[])\s+/, "$1");
    if (token === "{" || token === "[") steps.push(0);
    else if (token !== ",") return;
    else if (typeof steps.at(-1) === "number") steps[steps.length - 1]++;
    newLine();
  });
  return lines;
}

/** `text` with a line for each value, where it is JSON. */
function laidOut(text) {
  const json = jsonIn(text);
  const lines = json ? jsonLines(json.source).map((line) => line.text) : [text];
  return lines.join("\n");
}

/** A line's pieces, with a value that runs from right to left set apart from its key and its comma. */
function withValueIsolated(pieces) {
  if (!RIGHT_TO_LEFT.test(textOf(pieces))) return pieces;
  if (pieces.length === 1 && !pieces[0].nodeType) return withQuotations(pieces[0]);
  const value = [...pieces];
  const take = (at, pattern) => {
    const taken = value[at].nodeType ? "" : value[at].match(pattern)[0];
    if (taken) value[at] = value[at].replace(pattern, "");
    return taken;
  };
  const [key, comma] = [take(0, /^ *(?:"(?:[^"\\]|\\.)*": )?/), take(value.length - 1, /,?\n?$/)];
  return [withQuotations(key), h("bdi", { dir: directionOf(textOf(value)) }, value), comma];
}

/**
 * The values at `paths` are marked. Where a path is missing, so is the value that lacks it.
 * `pieces` is the text laid out, which may have marks of its own.
 */
function jsonBlock({ source, value }, paths = [], pieces = [laidOut(source)]) {
  const failing = paths.map((path) => stepsAlong(path, value)).filter((steps) => steps.length);
  const contents = linesOf(pieces);
  const lines = jsonLines(source).map(({ steps }, at) => {
    const fails = failing.some((path) => path.every((step, depth) => step === steps[depth]));
    const content = withValueIsolated(contents[at]);
    return fails ? h("mark.bad", { title: "A check failed here" }, content) : content;
  });
  return h("pre.text.json", null, lines);
}
