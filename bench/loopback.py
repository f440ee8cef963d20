"""A Chat Completions server that is too quick to be what a bench measures.

Every tenth ticket gets an answer that breaks one check. `GET /count` counts the answers since
it was last asked.
"""

import argparse
import asyncio
import json
import re

LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
EVERY_TENTH = re.compile(rb"Ticket \d*9:")


def reply(status, body, headers=""):
    data = json.dumps(body).encode()
    head = (
        f"HTTP/1.1 {status}\r\ncontent-type: application/json\r\n{headers}content-length: {len(data)}\r\n\r\n"
    )
    return head.encode() + data


def answer(summary, padding):
    text = json.dumps({"category": "billing", "summary": summary + "x" * padding, "priority": 2})
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 40, "completion_tokens": 25, "total_tokens": 65}
    body = {"id": "1", "object": "chat.completion", "created": 1, "model": "bench"}
    return reply("200 OK", body | {"choices": [choice], "usage": usage})


class Connection(asyncio.Protocol):
    active = served = 0

    def connection_made(self, transport):
        self.transport, self.buffer = transport, b""

    def data_received(self, data):
        self.buffer += data
        while (end := self.buffer.find(b"\r\n\r\n")) >= 0:
            length = LENGTH.search(self.buffer, 0, end)
            size = end + 4 + (int(length[1]) if length else 0)
            if len(self.buffer) < size:
                return
            request, self.buffer = self.buffer[:size], self.buffer[size:]
            self.respond(request)

    def respond(self, request):
        if request.startswith(b"GET"):
            self.transport.write(reply("200 OK", Connection.served))
            Connection.served = 0
        elif Connection.active >= settings.most:
            self.transport.write(REFUSAL)
        else:
            Connection.active += 1
            data = BAD if EVERY_TENTH.search(request) else GOOD
            if settings.latency:
                asyncio.get_running_loop().call_later(settings.latency, self.send, data)
            else:
                self.send(data)

    def send(self, data):
        Connection.active -= 1
        Connection.served += 1
        self.transport.write(data)


async def serve():
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency", type=float, default=0)
    parser.add_argument("--most", type=int, default=100_000, help="requests at once; others get 429")
    parser.add_argument("--padding", type=int, default=0, help="characters to add to each answer")
    settings = parser.parse_args()
    GOOD = answer("The customer wants a refund for a double charge.", settings.padding)
    BAD = answer("Sorry, the customer wants a refund for a double charge.", settings.padding)
    REFUSAL = reply("429 Too Many Requests", {"error": {"message": "rate limit"}}, "retry-after: 1\r\n")
    asyncio.run(serve())
