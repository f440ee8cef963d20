"""1,000 three-turn cases against 3,000 single calls, through the command, on a server that answers at once.

python bench/agents_speed.py [ROUNDS]

Each figure is the least of ROUNDS runs with an empty cache. CPU is the command's own.
"""

import asyncio
import json
import resource
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [{"name": "get_weather", "description": "Today's weather.", "parameters": CITY}]
CALL = {"id": "1", "type": "function", "function": {"name": "get_weather", "arguments": '{"city": "Rome"}'}}
WANTED = {"name": "get_weather", "args": {"city": "Rome"}}
SAYS_NINE = {"contains": "9"}


def reply(finish, **message):
    choice = {"message": {"role": "assistant", **message}, "finish_reason": finish}
    body = json.dumps({"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 5}}).encode()
    return b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s" % (
        len(body),
        body,
    )


CALLING, ANSWERING = reply("tool_calls", tool_calls=[CALL]), reply("stop", content="It is 9 degrees.")


async def respond(reader, writer):
    try:
        while head := await reader.readuntil(b"\r\n\r\n"):
            body = await reader.readexactly(int(head.lower().split(b"content-length:")[1].split()[0]))
            writer.write(CALLING if b'"tools"' in body and body.count(b"tool_call_id") < 2 else ANSWERING)
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


def serve():
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(respond, "127.0.0.1", 0, backlog=512))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"


def cases(count, **keys):
    return [{"id": f"case-{n}", "vars": {"question": f"Weather, please ({n})"}, **keys} for n in range(count)]


def measure(suite):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "stillgood.yaml").write_text(json.dumps(suite, indent=1))
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        done = subprocess.run([sys.executable, "-m", "stillgood", "run"], cwd=folder, capture_output=True)
        wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    assert done.returncode == 0 and b"3,000 calls" in done.stdout, done
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(rounds):
    common = {
        "messages": [{"role": "user", "content": "{{ question }}"}],
        "model": {"id": "openai-compatible:instant", "base_url": serve()},
    }
    step = {"call": WANTED, "observe": {"celsius": 9}}
    suites = {
        "3,000 single calls": {"cases": cases(3000), "checks": [SAYS_NINE]},
        "1,000 free-running": {
            "tools": TOOLS,
            "mocks": {"get_weather": {"result": {"celsius": 9}}},
            "cases": cases(1000),
            "checks": [SAYS_NINE, {"calls": [WANTED, WANTED], "order": "exact"}],
        },
        "1,000 scripted": {"tools": TOOLS, "cases": cases(1000, steps=[step, step, {"checks": [SAYS_NINE]}])},
    }
    runs = [[measure(common | suite) for suite in suites.values()] for _ in range(rounds)]
    best = [tuple(map(min, zip(*each, strict=True))) for each in zip(*runs, strict=True)]
    for name, (wall, cpu) in zip(suites, best, strict=True):
        print(
            f"{name}  {wall:5.2f} s ({wall / best[0][0]:.2f}x)   CPU {cpu:5.2f} s ({cpu / best[0][1]:.2f}x)"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5)
