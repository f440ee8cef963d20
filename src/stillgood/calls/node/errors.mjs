// What went wrong, and at which of the user's own lines.

import { isAbsolute } from "node:path";
import { fileURLToPath } from "node:url";
import { inspect } from "node:util";

const PACKAGE = fileURLToPath(new URL("../..", import.meta.url));
const MOST_CHARACTERS = 1000;
const PLACES = [
  /^(.+?):(\d+):\d+: ERROR: /gm, // tsx's syntax errors
  /^(\S.*):(\d+)\n(?:.*\n){1,3}?[ \t]*\^*\n/gm, // Node's, above an excerpt
  /^ +at (?:async )?(?:.*? \()?(.+?):(\d+):\d+\)?$/gm,
];

/** Something that we refuse, as opposed to an error that the user's code threw. */
export class Mistake extends Error {}

/** The fields of a failed call's reply. */
export function describe(error, verb = "threw") {
  if (error instanceof Mistake) return { failure: error.message, ...error.place };
  if (typeof error?.stack !== "string") {
    return { failure: `${verb} ${brief(inspect(error))}`, kinds: [typeof error] };
  }
  const kinds = [String(error.name)];
  for (let kind = error; (kind = Object.getPrototypeOf(kind)); ) kinds.push(String(kind.constructor?.name));
  if (typeof error.code === "string") kinds.push(error.code);
  const name = kinds.includes(error.name, 1) ? kinds[1] : error.name; // A subclass inherits its name.
  const [own, cause] = [String(error.message), error.cause?.message ?? ""];
  const message = own.includes(cause) ? own : `${own}: ${cause}`;
  return { failure: brief(`${verb} ${name}: ${message}`), kinds, ...placeIn(error.stack) };
}

/** The innermost `{file, line}` of a stack that is neither a library's nor ours. */
export function placeIn(stack) {
  for (const [, where, line] of PLACES.flatMap((pattern) => [...stack.matchAll(pattern)])) {
    const file = where.startsWith("file:///") ? fileURLToPath(where) : where;
    const isOthers = file.startsWith(PACKAGE) || /[\\/]node_modules[\\/]/.test(file);
    if (isAbsolute(file) && !isOthers) return { file, line: Number(line) };
  }
}

export function brief(text) {
  return text.replace(/\s+/g, " ").trim().slice(0, MOST_CHARACTERS);
}
