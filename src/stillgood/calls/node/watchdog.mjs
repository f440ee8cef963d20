// A thread for what a blocked main thread cannot do: say where it is stuck, and end when the parent does.

import { Session } from "node:inspector/promises";
import { connect } from "node:net";
import { setTimeout } from "node:timers/promises";
import { workerData } from "node:worker_threads";

import { placeIn } from "./errors.mjs";

const LOOK_MS = 100;
const { port, token, activity } = workerData;

const channel = connect({ port, host: "127.0.0.1" }).resume();
channel.on("error", () => {});
channel.on("close", () => process.kill(0, "SIGKILL")); // The group is this process and what it started.
channel.write(`${token}\n`);

async function untilStuck() {
  let step, since;
  for (;;) {
    await setTimeout(LOOK_MS);
    if (activity[0] !== step || step % 2 === 0) [step, since] = [activity[0], performance.now()];
    if (performance.now() - since > 1000 * activity[2]) return;
  }
}

/** The inspector can interrupt a loop, though not a wait in native code. */
async function mainStack() {
  const session = new Session();
  session.connectToMainThread();
  const { result } = await session.post("Runtime.evaluate", { expression: "new Error().stack" });
  return result.value;
}

await untilStuck();
const [, id, seconds] = activity;
const stack = await Promise.race([mainStack().catch(() => ""), setTimeout(1000, "")]);
const failure = `blocked Node for more than ${seconds} s (--timeout)`;
channel.write(`${JSON.stringify({ id, stuck: true, failure, ...placeIn(stack) })}\n`);
