// Calls an application, and turns what it returns into data: an SDK's result, a stream, a Response.

import { isGeneratorObject } from "node:util/types";

import { Mistake, placeIn } from "../../calls/node/errors.mjs";

export default function adapt(answer) {
  if (typeof answer !== "function") return answer;
  return async (variables) => {
    Object.defineProperty(variables, Symbol.toPrimitive, { value: refuseAsText });
    return read(await answer(variables));
  };
}

/** Or else the model would be asked about "[object Object]". */
function refuseAsText() {
  const names = Object.keys(this).join(", ");
  const mistake = new Mistake(`used the object of variables as text. Write its parameter as { ${names} }`);
  throw Object.assign(mistake, { place: placeIn(mistake.stack) });
}

/** What has a key that begins with `$` is read further in javascript.py. */
async function read(result) {
  if (typeof result === "function") throw new Mistake("returned a function in place of an answer");
  if (Number.isNaN(result)) throw new Mistake("returned NaN in place of an answer");
  if (result === null || typeof result !== "object") return result;
  if (result instanceof Error) throw new Mistake(`returned ${result} in place of an answer`);
  if (result instanceof Response) return readResponse(result);
  if (ArrayBuffer.isView(result) && result.BYTES_PER_ELEMENT === 1) return new TextDecoder().decode(result);
  if (result instanceof Blob || result instanceof ArrayBuffer) return new Response(result).text();
  if (Array.isArray(result)) return result.map(asMessage);
  if (Object.getPrototypeOf(result) === Object.prototype && !(Symbol.asyncIterator in result)) {
    return Array.isArray(result.messages) ? { ...result, messages: result.messages.map(asMessage) } : result;
  }
  // The stream helpers of openai and of Anthropic's SDK.
  const final = result.finalChatCompletion ?? result.finalResponse ?? result.finalMessage;
  if (final) return final.call(result);
  if ("finishReason" in result && "warnings" in result) return readVercel(result);
  if ("finalOutput" in result) {
    await result.completed; // The Agents SDK's run, which may be streamed.
    return read(result.finalOutput);
  }
  if (Symbol.asyncIterator in result || isGeneratorObject(result)) return readStream(result);
  if (!hidesItsData(result)) return asMessage(result);
  throw new Mistake(`returned a ${result.constructor.name} with no fields. Return text or data`);
}

/** An instance with only getters or private fields would be judged as `{}`. */
function hidesItsData(result) {
  return result.constructor && !Object.keys(result).length && !result.toJSON && !(Symbol.iterator in result);
}

/** The result of generateText, streamText, generateObject, streamObject or an agent. */
async function readVercel(result) {
  // A stream's promises wait until it is read, and it reports an error as a part.
  for await (const part of result.fullStream ?? []) if (part.type === "error") throw part.error;
  if ("object" in result) return result.object;
  const [text, { messages }] = await Promise.all([result.text, result.response]);
  return { $answer: text, $conversation: messages };
}

async function readResponse(response) {
  const body = await response.text();
  if (!response.ok) throw new Mistake(`returned HTTP ${response.status}: ${body.slice(0, 200)}`);
  return { $body: body, $type: response.headers.get("content-type")?.split(";")[0] ?? "text/plain" };
}

/** Text, bytes, or the events of a model's reply. */
async function readStream(stream) {
  const decoder = new TextDecoder();
  let [text, events] = ["", ""];
  for await (const chunk of stream) {
    const piece = isOfLangChain(chunk) ? chunk.text : chunk;
    if (typeof piece === "string") text += piece;
    else if (ArrayBuffer.isView(piece)) text += decoder.decode(piece, { stream: true });
    else events += `data: ${JSON.stringify(piece)}\n\n`;
  }
  if (text && events) throw new Mistake("returned a stream of both text and objects. Return one or the other");
  return events ? { $body: events, $type: "text/event-stream" } : text;
}

function isOfLangChain(message) {
  return message?.lc_namespace?.[1] === "messages";
}

/** LangChain's own JSON says how to construct a message. This is the form that it has in Python. */
function asMessage(message) {
  if (!isOfLangChain(message)) return message;
  const { content, additional_kwargs, response_metadata, tool_calls, invalid_tool_calls, tool_call_id } = message;
  const type = message.getType();
  return { type, content, additional_kwargs, response_metadata, tool_calls, invalid_tool_calls, tool_call_id };
}
