// Takes orders from the parent, and runs each as a call of its own among the others.

import { once } from "node:events";
import { connect } from "node:net";
import { setImmediate } from "node:timers/promises";
import { Worker } from "node:worker_threads";

import { Call, current } from "./call.mjs";
import { activity } from "./clock.mjs";
import { describe, Mistake, placeIn } from "./errors.mjs";
import "./hooks/fetch.mjs";
import "./hooks/http.mjs";
import { load } from "./loading.mjs";
import { settle } from "./mixing.mjs";

const SECONDS_TO_LOAD = 30;

if (parseInt(process.versions.node) < 20) {
  console.error(`stillgood needs Node.js 20 or later, and this is ${process.versions.node}.`);
  process.exit(1);
}

const [port, token] = process.env.STILLGOOD_NODE.split(" ");
delete process.env.STILLGOOD_NODE;

const channel = connect({ port, host: "127.0.0.1", noDelay: true });
const send = (line) => channel.write(`${line}\n`);
channel.on("error", () => {}); // The parent is gone, which is the watchdog's business.
await once(channel, "connect");
send(token);
new Worker(new URL("watchdog.mjs", import.meta.url), { workerData: { port, token, activity }, execArgv: [] });

// Or else what a full pipe has not taken is lost when the process is ended.
for (const stream of [process.stdout, process.stderr]) stream._handle?.setBlocking(true);

Error.stackTraceLimit = 50; // The user's line may lie below a library's.

// Node would end on any of these, and take every other call along.
process.on("uncaughtException", (error) => blame(describe(error)));
process.on("unhandledRejection", (error) => blame(describe(error, "left a promise rejected with")));
process.exit = (code = 0) => {
  const exit = new Mistake(`called process.exit(${code})`);
  exit.place = placeIn(exit.stack);
  current.getStore()?.fail(describe(exit));
  throw exit;
};

function blame(failure) {
  const call = current.getStore();
  if (call?.isOpen) return call.fail(failure);
  const place = failure.file ? ` (${failure.file}:${failure.line})` : "";
  if (!call?.hasFailed) console.error(`stillgood: outside any case, JavaScript ${failure.failure}${place}`);
}

async function attend(call, key, args, timeout) {
  try {
    call.allow(Math.max(timeout, SECONDS_TO_LOAD));
    const { work, source } = await load(key);
    if (!call.isOpen) return;
    call.allow(timeout);
    const value = args ? await work(...args) : source;
    call.rest();
    await setImmediate(); // By then Node has told of any rejection that was left unhandled.
    await settle(call);
    call.succeed(value);
  } catch (error) {
    call.fail(describe(error));
  }
}

/** Node's own reader would also end a line at U+2028. */
async function* linesOf(stream) {
  let start = "";
  for await (const chunk of stream.setEncoding("utf8")) {
    const lines = chunk.split("\n");
    lines[0] = start + lines[0];
    start = lines.pop();
    yield* lines;
  }
}

for await (const line of linesOf(channel)) {
  const [id, key, args, timeout, relay] = JSON.parse(line);
  new Call(id, relay, args !== null, send).run((call) => attend(call, key, args, timeout));
  await setImmediate(); // Quick calls end one by one, so that a crash leaves few suspects.
}
