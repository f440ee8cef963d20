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
    line.text += token === ":" ? ": " : token;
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
  return json ? jsonLines(json.source).reduce((all, line) => `${all}${all && "\n"}${line.text}`, "") : text;
}

/** The values at `paths` are marked. Where a path is missing, so is the value that lacks it. */
function jsonBlock({ source, value }, paths) {
  const failing = paths.map((path) => stepsAlong(path, value)).filter((steps) => steps.length);
  const lines = jsonLines(source).map(({ text, steps }, at) => {
    const fails = failing.some((path) => path.every((step, depth) => step === steps[depth]));
    const [, indent, rest] = text.match(/^( *)([^]*)/);
    const content = withQuotations(rest);
    return [
      at > 0 && "\n",
      indent,
      fails ? h("mark.bad", { title: "A check failed here" }, content) : content,
    ];
  });
  return h("pre.text.json", null, lines);
}
