// Which requests are model calls, and their way to their sample's relay. The hooks leave others as they are.

import http from "node:http";
import { setTimeout } from "node:timers/promises";

import { current, openCalls } from "./call.mjs";
import { watch } from "./mixing.mjs";

const LOOK_MS = 20;
// The way to the relay must avoid any proxy or mock that the application gives to `fetch` or `http`.
const [post, agent] = [http.request, new http.Agent({ keepAlive: true })];

/**
 * Undefined where its method and address show that a request is no model call.
 * Otherwise a function that opens it at the relay, unless its body shows that.
 * The application may give it up through its `signal`, or by destroying its own `original` request.
 */
export function routeFor(method, address) {
  const own = current.getStore();
  const relay = (ownerOf(own) ?? own)?.relay;
  if (!relay || !/^post$/i.test(method) || !URL.canParse(address)) return undefined;
  const { href, pathname } = new URL(address);
  const marks = relay.calls.find(([end]) => new RegExp(end, "i").test(pathname))?.[1];
  return marks && (async (headers, body, ways) => hasAny(body, marks) && open(own, href, headers, ways));
}

/** Work may outlive the call that started it, as an index that is built on import does. */
function ownerOf(own) {
  return own?.isAtWork ? own : [...openCalls].findLast((other) => other.relay && other.isAtWork);
}

async function open(own, address, given, { signal, original }) {
  // Between calls there is no relay, and so no budget and no --offline.
  const isCaseAtWork = (call) => call.isAtWork && call.hasArguments;
  while (!ownerOf(own) && ![...openCalls].some(isCaseAtWork)) await setTimeout(LOOK_MS);
  const call = ownerOf(own);
  if (!call?.relay) return undefined;
  const headers = { ...given, "x-stillgood-address": address };
  delete headers["proxy-authorization"];
  if (call !== own) headers["x-stillgood-stray"] = "true";
  const request = post(call.relay.url, { method: "POST", agent, headers, signal });
  watch(original ?? request, own, call);
  return request;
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
