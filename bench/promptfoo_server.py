"""A loopback server in every format that the promptfoo configs use. It says what follows `SAY:`."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")


def texts_in(value):
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)
    elif isinstance(value, str):
        yield value


def ruling(model, body):
    """One reply that both tools' judges can read."""
    good = any("SPLENDID" in text for text in texts_in(body))
    score = (0.9 if good else 0.1) * (10 if model == "judge-ten" else 1)
    reply = {"steps": ["Read it"], "best": 1, "pass": good, "score": score, "category": "A" if good else "D"}
    if model == "judge-context":  # promptfoo looks for these words, and we for the keys.
        words = "SPLENDID verdict: yes [Attributed]" if good else "Insufficient Information verdict: no"
        return json.dumps({"claims": [{"supported": good}], "needed": [1] * good, "questions": [words]})
    text = json.dumps(({} if model == "judge-mute" else reply) | {"reason": "by a word"})
    return text + ("\nY" if good else "\nN") * (model == "judge-yes")


def reply_to(path, body):
    model = body.get("model", "")
    said = next((text.partition("SAY:")[2] for text in texts_in(body) if "SAY:" in text), "")
    text = ruling(model, body) if model.startswith(("judge", "own-prompt")) else said
    if "embeddings" in path:
        inputs = body["input"] if isinstance(body["input"], list) else [body["input"]]
        vectors = ([1, 0] if "SPLENDID" in one else [0, 1] for one in inputs)
        return {"data": [{"index": index, "embedding": one} for index, one in enumerate(vectors)]}
    if path.startswith("/app"):
        return {"replies": [{"text": text}]}
    if path.startswith("/api/"):
        return {
            "message": {"role": "assistant", "content": text},
            "response": text,
            "done": True,
            "done_reason": "stop",
        }
    if "generateContent" in path:
        return {
            "candidates": [{"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}]
        }
    if "inputs" in body:
        return [{"generated_text": text}]
    if path.endswith("/converse"):
        return {
            "output": {"message": {"role": "assistant", "content": [{"text": text}]}},
            "stopReason": "end_turn",
        }
    usage = {"input_tokens": 10, "output_tokens": 5}
    if path.endswith(("messages", "invoke")):
        return {
            "type": "message",
            "content": [{"type": "text", "text": text}],
            "stop_reason": "end_turn",
            "usage": usage,
        }
    if "responses" in path:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        return {"status": "completed", "output": [item], "usage": usage}
    message, end = {"role": "assistant", "content": text}, "length" if text == "CUT" else "stop"
    if text.startswith("CALL"):
        function = {"name": "find", "arguments": json.dumps({text.split()[1]: "Oslo"})}
        message |= {"content": None, "tool_calls": [{"id": "1", "type": "function", "function": function}]}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    return {"model": model, "choices": [{"message": message, "finish_reason": end}], "usage": usage}


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        keys = {name: self.headers[name] for name in KEY_HEADERS if name in self.headers}
        self.server.requests.append({"method": self.command, "path": self.path, "keys": keys, "body": body})
        data = json.dumps(reply_to(self.path, body)).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = respond

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests, self.url = [], f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()
