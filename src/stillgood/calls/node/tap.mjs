// Hands the model calls that go through `fetch` to their sample's relay. Other requests are left as they are.

import { current, openCalls } from "./call.mjs";

const direct = globalThis.fetch;

globalThis.fetch = function fetch(input, init) {
  const own = current.getStore();
  // A queue may run one call's work in the wake of another that has returned.
  const call = own?.isAtWork ? own : [...openCalls].findLast((other) => other.relay && other.isAtWork);
  if (!call?.relay || !mayBeModelCall(input, init, call.relay.paths)) return direct(input, init);
  return throughRelay(new Request(input, init), call.relay, call !== own);
};

function mayBeModelCall(input, init, paths) {
  const [method, address] = [init?.method ?? input?.method, input?.url ?? input];
  return /^post$/i.test(method) && URL.canParse(address) && new RegExp(paths, "i").test(new URL(address).pathname);
}

async function throughRelay(request, relay, isStray) {
  const headers = new Headers(request.headers);
  headers.set("x-stillgood-address", request.url);
  if (isStray) headers.set("x-stillgood-stray", "true");
  return direct(relay.url, { method: "POST", headers, body: await request.arrayBuffer(), signal: request.signal });
}
