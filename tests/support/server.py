"""A scripted loopback server that speaks Chat Completions unless told otherwise."""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Received:
    method: str
    path: str
    headers: dict
    """Names are in lower case."""
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def prompt(self):
        """The text of the last message."""
        return self.body["messages"][-1]["content"]


@dataclass
class Reply:
    body: object = None
    """Bytes, text, JSON data, or a generator of bytes to stream."""
    status: int = 200
    headers: dict = field(default_factory=dict)


DROP = object()
"""Close the connection without a reply."""


def chat(text, finish="stop", usage=(10, 5), model="scripted-1", **message):
    """A Chat Completions reply."""
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": text, **message},
        "finish_reason": finish,
    }
    tokens = {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    return Reply(
        {"id": "1", "object": "chat.completion", "model": model, "choices": [choice], "usage": tokens}
    )


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        received = Received(self.command, self.path, {k.lower(): v for k, v in self.headers.items()}, raw)
        self.server.requests.append(received)
        script = self.server.script
        reply = script(received) if callable(script) else script
        if reply is DROP:
            self.close_connection = True
            return
        with contextlib.suppress(ConnectionError):
            self.send(chat(reply) if isinstance(reply, str) else reply)

    do_GET = do_POST = do_PUT = do_PATCH = do_CONNECT = respond

    def send(self, reply):
        body = reply.body
        self.send_response(reply.status)
        for name, value in {"content-type": "application/json", **reply.headers}.items():
            self.send_header(name, value)
        if hasattr(body, "__next__"):
            self.send_header("transfer-encoding", "chunked")
            self.end_headers()
            for chunk in body:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            self.wfile.write(b"0\r\n\r\n")
            return
        data = (
            body
            if isinstance(body, bytes)
            else (body if isinstance(body, str) else json.dumps(body)).encode()
        )
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass


class ScriptedServer(ThreadingHTTPServer):
    """Set `script` to an answer, a `Reply`, `DROP`, or a function from the `Received` request to one."""

    daemon_threads = True
    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = []
        self.script = lambda request: request.prompt
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.model = {"id": "openai-compatible:scripted", "base_url": f"{self.url}/v1"}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Clients that hang up are part of many tests."""

    def stop(self):
        self.shutdown()
        self.server_close()
