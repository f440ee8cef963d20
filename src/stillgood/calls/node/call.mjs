// One call of a user's function, from its order to its one reply.

import { AsyncLocalStorage } from "node:async_hooks";
import { clearTimeout, setTimeout } from "node:timers";

import { Clock, watchSteps } from "./clock.mjs";
import { Mistake } from "./errors.mjs";

const MOST_CHARACTERS = 16 * 1024 * 1024;
const MOST_NESTING = 100;
const HALF_A_CHARACTER = /\\\\|\\ud[89a-f][0-9a-f]{2}/g; // JSON escapes only a surrogate that is alone.
const LONGEST_TIMER = 2 ** 31 - 1;

/** The call that the running code is for. Promises, timers and sockets take it along. */
export const current = new AsyncLocalStorage();
export const openCalls = new Set();

watchSteps(() => current.getStore()?.clock);

export class Call {
  isAtWork = true;
  hasFailed = false;
  /** See mixing.mjs. */
  isMixed = false;
  #timer;
  #send;

  constructor(id, relay, hasArguments, send) {
    Object.assign(this, { id, relay, hasArguments, clock: new Clock(id) });
    this.#send = send;
  }

  get isOpen() {
    return openCalls.has(this);
  }

  run(work) {
    openCalls.add(this);
    this.#send(JSON.stringify({ id: this.id, began: true }));
    current.run(this, work, this);
  }

  /** From now, it fails after so many seconds. */
  allow(seconds) {
    clearTimeout(this.#timer);
    this.clock.start(seconds);
    this.#keepTime();
  }

  /** The function has returned, and any wait for others is no part of its time. */
  rest() {
    this.isAtWork = false;
    this.seconds = this.clock.seconds;
    this.clock.start(this.clock.limit);
  }

  succeed(value) {
    let line;
    try {
      line = encode({ id: this.id, mixed: this.isMixed, value, seconds: this.seconds });
    } catch (error) {
      throw new Mistake(`returned what is not data: ${error.message.split("\n")[0]}`);
    }
    if (line.length > MOST_CHARACTERS) throw new Mistake("returned more than 16 MB");
    this.#end(line);
  }

  fail(failure) {
    this.hasFailed ||= this.isOpen;
    this.#end(encode({ id: this.id, mixed: this.isMixed, ...failure }));
  }

  #end(line) {
    this.isAtWork = false;
    clearTimeout(this.#timer);
    if (openCalls.delete(this)) this.#send(line);
  }

  #keepTime() {
    const left = this.clock.limit - this.clock.seconds;
    if (left > 0) this.#timer = setTimeout(() => this.#keepTime(), Math.min(1000 * left, LONGEST_TIMER));
    else this.fail({ failure: `gave no result within ${this.clock.limit} s (--timeout)` });
  }
}

function encode(reply) {
  const depths = new Map();
  const json = JSON.stringify(reply, function (_key, given) {
    const [value, depth] = [asData(given), (depths.get(this) ?? 0) + 1];
    if (depth > MOST_NESTING) throw new Error(`it is nested more than ${MOST_NESTING} deep`);
    if (typeof value === "object") depths.set(value, depth);
    return value;
  });
  return json.replace(HALF_A_CHARACTER, (escape) => (escape === "\\\\" ? escape : "\ufffd"));
}

/** JSON.stringify would refuse or empty these. */
function asData(value) {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  if (value instanceof Promise) throw new Error("it holds a promise. Await that");
  if (value instanceof Response || value?.[Symbol.asyncIterator]) throw new Error("it holds a stream. Read that");
  return value;
}
