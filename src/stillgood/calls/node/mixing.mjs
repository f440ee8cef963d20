// Notices when one case's model calls may have been taken for another's, so that both are run again alone.
//
// A queue of callbacks starts each job in the wake of the last, whoever's that was. The signs are a model call
// that outlives its case, and a case that asked no model but went on when another's answered.

import { setImmediate, setTimeout } from "node:timers/promises";

import { openCalls } from "./call.mjs";

const LOOK_MS = 2;
/** By call, the requests that went to its relay: those made in its own wake, and the rest. */
const [requests, strays] = [new WeakMap(), new WeakMap()];
const [answered, woken] = [new WeakSet(), new WeakSet()];

const cases = () => [...openCalls].filter((call) => call.relay && call.hasArguments);
const isWokenInVain = (call) => woken.has(call) && !requests.has(call);
const anyUnanswered = (some) => some?.some((each) => !answered.has(each) && !each.destroyed);

/** A request to a model, which was made in the wake of the call `own`, if any, and sent to the relay of `call`. */
export function watch(request, own, call) {
  const lists = call === own ? requests : strays;
  lists.set(call, [...(lists.get(call) ?? []), request]);
  request.on("response", () => answered.add(request));
  if (call === own) request.on("response", (reply) => reply.on("end", seeWhoWakes));
  else if (own?.hasArguments && !own.hasFailed) mixUp();
}

/** Waits until it is known whether a call that has returned is mixed, and until nobody needs its relay. */
export async function settle(call) {
  if (!call.relay) return;
  const own = requests.get(call);
  if (call.hasArguments && (isWokenInVain(call) || (anyUnanswered(own) && cases().length > 1))) mixUp();
  const isInDoubt = () => own && !call.isMixed && cases().some(isWokenInVain);
  const mayBeForOthers = () => call.isMixed || !call.hasArguments; // Cases may await what an import began.
  const isNeeded = () => anyUnanswered(strays.get(call)) || (mayBeForOthers() && anyUnanswered(own));
  while (call.isOpen && (isInDoubt() || isNeeded())) await setTimeout(LOOK_MS);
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
