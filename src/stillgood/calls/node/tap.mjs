// Hands the model calls that go through `fetch` to their sample's relay. Other requests are left as they are.

import http from "node:http";

import { current, openCalls } from "./call.mjs";

const direct = globalThis.fetch;
// The way to the relay must avoid any proxy or mock that the application gives to `fetch` or `http`.
const [post, agent] = [http.request, new http.Agent({ keepAlive: true })];

globalThis.fetch = async function fetch(input, init) {
  const own = current.getStore();
  // A queue may run one call's work in the wake of another that has returned.
  const call = own?.isAtWork ? own : [...openCalls].findLast((other) => other.relay && other.isAtWork);
  const marks = call?.relay && marksOfModelCall(input, init, call.relay.calls);
  if (!marks) return direct(input, init);
  const request = new Request(input, init);
  const body = Buffer.from(await request.arrayBuffer());
  if (hasAny(body, marks)) return throughRelay(request, body, call.relay.url, call !== own);
  return direct(request, { body: new Blob([body]), dispatcher: init?.dispatcher });
};

/** The fields that would make this request a model call. Undefined where its address rules that out. */
function marksOfModelCall(input, init, calls) {
  const [method, address] = [init?.method ?? input?.method, input?.url ?? input];
  if (!/^post$/i.test(method) || !URL.canParse(address)) return undefined;
  const { pathname } = new URL(address);
  return calls.find(([end]) => new RegExp(end, "i").test(pathname))?.[1];
}

function hasAny(body, marks) {
  if (!marks.length) return true;
  try {
    const fields = JSON.parse(body);
    return marks.some((mark) => mark in fields);
  } catch {
    return false;
  }
}

async function throughRelay({ url, headers: own, signal }, body, relay, isStray) {
  const headers = { ...Object.fromEntries(own), "x-stillgood-address": url };
  if (isStray) headers["x-stillgood-stray"] = "true";
  const reply = await new Promise((resolve, reject) => {
    const sending = post(relay, { method: "POST", agent, headers, signal }, resolve);
    sending.on("error", (error) => reject(signal.reason ?? error)).end(body);
  });
  signal.addEventListener("abort", () => reply.destroy(signal.reason));
  const response = new Response(reply, { status: reply.statusCode, headers: reply.headers });
  return Object.defineProperty(response, "url", { value: url });
}
