// Which requests are model calls, and their way to their sample's relay. The hooks leave others as they are.

import http from "node:http";
import { setTimeout } from "node:timers/promises";

import { current, mixUp, openCalls } from "./call.mjs";

const LOOK_MS = 20;
// The way to the relay must avoid any proxy or mock that the application gives to `fetch` or `http`.
const [post, agent] = [http.request, new http.Agent({ keepAlive: true })];

/**
 * Undefined where its method and address show that a request is no model call.
 * Otherwise a function that opens it at the relay, unless its body shows that.
 */
export function routeFor(method, address) {
  const own = current.getStore();
  const relay = (ownerOf(own) ?? own)?.relay;
  if (!relay || !/^post$/i.test(method) || !URL.canParse(address)) return undefined;
  const { href, pathname } = new URL(address);
  const marks = relay.calls.find(([end]) => new RegExp(end, "i").test(pathname))?.[1];
  return marks && (async (headers, body, signal) => hasAny(body, marks) && open(own, href, headers, signal));
}

/** Work may outlive the call that started it, as an index that is built on import does. */
function ownerOf(own) {
  return own?.isAtWork ? own : [...openCalls].findLast((other) => other.relay && other.isAtWork);
}

async function open(own, address, given, signal) {
  // Between calls there is no relay, and so no budget and no --offline.
  while (![...openCalls].some((call) => call.isAtWork && call.hasArguments) && !ownerOf(own)) {
    await setTimeout(LOOK_MS);
  }
  const call = ownerOf(own);
  if (!call?.relay) return undefined;
  const headers = { ...given, "x-stillgood-address": address };
  delete headers["proxy-authorization"];
  if (call !== own) headers["x-stillgood-stray"] = "true";
  if (call !== own && own?.hasArguments && !own.hasFailed) mixUp();
  const request = post(call.relay.url, { method: "POST", agent, headers, signal });
  const answered = () => call.unanswered.delete(request);
  call.unanswered.add(request);
  return request.on("response", answered).on("error", answered);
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
