// The hook for the global `fetch`.

import { routeFor } from "../tap.mjs";

const direct = globalThis.fetch;

globalThis.fetch = async function fetch(input, init) {
  const route = routeFor(init?.method ?? input?.method, input?.url ?? input);
  if (!route) return direct(input, init);
  const request = new Request(input, init);
  const body = Buffer.from(await request.arrayBuffer());
  const relayed = await route(Object.fromEntries(request.headers), body, { signal: request.signal });
  if (relayed) return replyTo(request, relayed.end(body));
  return direct(request, { body: new Blob([body]), dispatcher: init?.dispatcher });
};

async function replyTo({ url, signal }, relayed) {
  const reply = await new Promise((resolve, reject) => {
    relayed.on("response", resolve).on("error", (error) => reject(signal.reason ?? error));
  });
  signal.addEventListener("abort", () => reply.destroy(signal.reason));
  const response = new Response(reply, { status: reply.statusCode, headers: reply.headers });
  return Object.defineProperty(response, "url", { value: url });
}
