// The hook for `http.request` and `https.request`, which node-fetch, axios and the older SDKs use.
//
// Only its body tells a model call, and that is written later. So a request that may be one goes to a
// server in this process, which reads it and sends it on.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { syncBuiltinESMExports } from "node:module";
import { isIPv6 } from "node:net";
import { pipeline } from "node:stream";
import { buffer } from "node:stream/consumers";
import { urlToHttpOptions } from "node:url";

import { routeFor } from "../tap.mjs";

const plainRequest = http.request;
/** By its secret path on the server: the application's request, and what sends it on. */
const waiting = new Map();
const server = http.createServer({ requireHostHeader: false }, sendOn);
await once(server.listen(0, "127.0.0.1"), "listening");

for (const library of [http, https]) {
  const [direct, { protocol }] = [library.request, library.globalAgent];
  library.request = function request(...given) {
    const options = Object.assign({}, ...given.map(asOptions));
    const route = !options.socketPath && routeFor(options.method, addressOf(options, protocol));
    if (!route) return direct(...given);
    const onward = async (headers, body, original) =>
      (await route(headers, body, { original })) || direct({ ...options, headers });
    return toServer(options, given.find((each) => typeof each === "function"), onward);
  };
}
syncBuiltinESMExports();

function asOptions(given) {
  if (typeof given === "string" || given instanceof URL) return urlToHttpOptions(new URL(given));
  return typeof given === "object" ? given : {};
}

/** A request to a proxy has the whole address for its path. */
function addressOf({ hostname, host, port, path }, protocol) {
  const given = hostname || host || "localhost";
  const name = isIPv6(given) ? `[${given}]` : given;
  return path?.[0] === "/" ? `${protocol}//${name}${port ? `:${port}` : ""}${path}` : path;
}

function toServer({ method, headers, auth, signal, timeout }, onResponse, onward) {
  const [path, { address: host, port }] = [`/${randomUUID()}`, server.address()];
  const options = { host, port, path, method, headers, auth, signal, timeout, agent: false, setHost: false };
  const request = plainRequest(options, onResponse);
  waiting.set(path, { request, onward });
  return request.on("close", () => waiting.delete(path));
}

async function sendOn(incoming, outgoing) {
  const { request, onward } = waiting.get(incoming.url) ?? {};
  if (!request) return outgoing.destroy();
  try {
    const [body, { connection, expect, ...headers }] = [await buffer(incoming), incoming.headers];
    const sending = (await onward(headers, body, request)).on("error", (error) => request.destroy(error));
    outgoing.on("close", () => outgoing.writableFinished || sending.destroy());
    const [reply] = await once(sending.end(body), "response");
    pipeline(reply, outgoing.writeHead(reply.statusCode, reply.statusMessage, reply.rawHeaders), () => {});
  } catch (error) {
    request.destroy(error);
  }
}
