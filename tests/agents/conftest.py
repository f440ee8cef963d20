import json

import pytest
from support.server import chat
from support.services import CITY

DAYS = {"type": "object", "properties": {"city": {"type": "string"}, "days": {"type": "integer"}}}
TOOLS = [
    {"name": "get_weather", "description": "Today's weather.", "parameters": CITY},
    {"name": "get_forecast", "parameters": DAYS},
    {"name": "wipe"},
]


def turn(written):
    """Text is an answer. In a list, text is a thought, and a pair is a call. A mapping is `chat`'s keys."""
    if isinstance(written, str | dict):
        return chat(written) if isinstance(written, str) else chat(**written)
    thought = "".join(part for part in written if isinstance(part, str))
    pairs = [part for part in written if not isinstance(part, str)]
    calls = [
        {
            "id": f"call_{number}",
            "type": "function",
            "function": {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)},
        }
        for number, (name, args) in enumerate(pairs)
    ]
    return chat(thought or None, "tool_calls", tool_calls=calls)


class Agents:
    """A suite whose model plays the turns given for each case. The last turn repeats for ever."""

    def __init__(self, project, server):
        self.project, self.server = project, server
        self.tools = json.loads(json.dumps(TOOLS))
        self.cases, self.plays = {}, {}
        server.script = self.play

    def play(self, request):
        messages = request.body["messages"]
        turns = self.plays[next(one["content"] for one in messages if one["role"] == "user")]
        return turn(turns[min(sum(one["role"] == "assistant" for one in messages), len(turns) - 1)])

    def case(self, name, *turns, **keys):
        self.plays[name] = turns
        self.cases[name] = {"id": name, **keys, "vars": {"input": name, **keys.get("vars", {})}}

    def write(self, system="Help.", **keys):
        suite = {"messages": [{"role": "system", "content": system}], "model": self.server.model}
        suite |= {"tools": self.tools, **keys, "cases": list(self.cases.values())}
        self.project.write("stillgood.yaml", json.dumps({k: v for k, v in suite.items() if v}, indent=1))

    def run(self, *args, **keys):
        self.write(**keys)
        self.server.requests.clear()
        return self.project.run(*args)

    def sent(self, name):
        """The messages of the case's last request, after the opening two."""
        every = [request.body["messages"] for request in self.server.requests]
        return [messages for messages in every if messages[1]["content"] == name][-1][2:]


@pytest.fixture
def agents(project, server):
    return Agents(project, server)


@pytest.fixture
def judged():
    """Asserts each case's first problem as `name: part of the reason`; None means that it passes."""

    def check(result, wanted):
        assert result.report, result.text
        found = {}
        for name, expected in wanted.items():
            sample = result.cases[name]["samples"][0]
            bad = [one for one in sample["checks"] if one["outcome"] in ("fail", "error")]
            said = [f"{'! ' * (one['outcome'] == 'error')}{one['name']}: {one['reason']}" for one in bad]
            first = f"! {sample['error']}" if sample.get("error") else next(iter(said), None)
            start, _, part = (expected or "").partition(": ")
            found[name] = (
                expected if expected and first and first.startswith(start) and part in first else first
            )
        assert found == wanted

    return check
