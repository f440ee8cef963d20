"""What an application gives back is judged the same, whichever way it came."""

import json
import sys

import pytest
from support.server import Reply, chat
from support.services import anthropic_reply, gemini_reply, ollama_reply, responses_reply

WIPE = {"id": "1", "function": {"name": "wipe", "arguments": "{}"}}
ASKED, DONE = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Done"}
RESPONSE = {"object": "response", "incomplete_details": None}
ANSWERS = {
    "completion": (chat("Done").body, "pass"),
    "cut completion": (chat("Done", "length").body, "fail"),
    "abandoned completion": (chat("Done", "error").body, "error"),
    "response": (responses_reply("Done", **RESPONSE).body, "pass"),
    "cut response": (responses_reply("Done", **RESPONSE, status="incomplete").body, "fail"),
    "cut message": (anthropic_reply("Done", role="assistant", stop_reason="max_tokens").body, "fail"),
    "candidate": (gemini_reply("Done").body, "pass"),
    "cut candidate": (gemini_reply("Done", finishReason="MAX_TOKENS").body, "fail"),
    "cut ollama": (ollama_reply("Done", "length").body, "fail"),
    "messages": ([ASKED, DONE], "pass"),
    "messages with a call": ([ASKED, {"role": "assistant", "tool_calls": [WIPE]}, DONE], "fail"),
}


@pytest.mark.parametrize("way", ["python", "command", "http", "output"])
def test_a_completion_or_a_message_list_has_one_verdict(project, server, way):
    project.write("app.py", "def give(it): return it")
    project.write("program.py", "import json, sys; print(json.dumps(json.load(sys.stdin)['it']))")
    server.script = lambda request: Reply(json.dumps(request.body["it"]))
    target = {
        "python": "app.py:give",
        "command": [sys.executable, "program.py"],
        "http": {"url": server.url, "body": {"it": "{{ it }}"}},
        "output": "{{ it }}",
    }[way]
    cases = [{"id": name, "vars": {"it": answer}} for name, (answer, _) in ANSWERS.items()]
    project.suite(**{way: target}, cases=cases, checks=[{"equals": "Done"}, {"not_calls": "wipe"}])
    assert project.run().statuses == {name: status for name, (_, status) in ANSWERS.items()}
