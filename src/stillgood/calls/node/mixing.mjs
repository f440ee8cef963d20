// Notices when one case's model calls may have been taken for another's, so that both are run again alone.
//
// A queue of callbacks starts each job in the wake of the last, whoever's that was. The signs are a model call
// that outlives its case, and a case that asked no model but went on when another's answered.

import { setImmediate, setTimeout } from "node:timers/promises";

import { openCalls } from "./call.mjs";

const LOOK_MS = 2;
/** By call, the requests that it made itself. */
const requests = new WeakMap();
const [answered, woken] = [new WeakSet(), new WeakSet()];

const cases = () => [...openCalls].filter((call) => call.relay && call.hasArguments);
const isWokenInVain = (call) => woken.has(call) && !requests.has(call);
const awaitsModel = (call) => requests.get(call)?.some((each) => !answered.has(each) && !each.destroyed);

/** A request to a model, which was made in the wake of the call `own`, if any. */
export function watch(request, own) {
  if (own?.isAtWork) {
    requests.set(own, [...(requests.get(own) ?? []), request]);
    request.on("response", (reply) => answered.add(request) && reply.on("end", seeWhoWakes));
  } else if (own?.hasArguments && !own.hasFailed) {
    mixUp();
  }
}

/** Waits until it is known whether a call that has returned is mixed. */
export async function settle(call) {
  if (!call.hasArguments) {
    while (call.isOpen && awaitsModel(call)) await setTimeout(LOOK_MS); // Cases may await what an import began.
  } else if (isWokenInVain(call) || (awaitsModel(call) && cases().length > 1)) {
    mixUp();
  } else if (requests.has(call)) {
    while (!call.isMixed && cases().some(isWokenInVain)) await setTimeout(LOOK_MS);
  }
}

async function seeWhoWakes() {
  const idle = cases().filter((call) => call.isAtWork && !requests.has(call));
  const steps = idle.map((call) => call.clock.steps);
  await setImmediate();
  for (const [at, call] of idle.entries()) if (call.clock.steps > steps[at]) woken.add(call);
}

function mixUp() {
  for (const call of cases()) call.isMixed = true;
}
