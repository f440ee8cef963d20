"""A case's `steps`, played with an application."""

import json
import sys
import uuid
from collections import defaultdict

import pytest
from support.applications import edit
from support.node import needs_node
from support.server import DROP, Reply, chat
from support.tapped import samples_of, spent

from stillgood import Case, Suite

APP = """
import json, os, sys, urllib.request

SYSTEM = "Be kind."

def ask(messages, **more):
    body = json.dumps({"model": "gpt-4o", "messages": messages, **more}).encode()
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)
    request.add_header("content-type", "application/json")
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"] or ""

def answer(messages, conversation_id):
    return ask([{"role": "system", "content": SYSTEM}, *messages], user=conversation_id)

if __name__ == "__main__":
    given = json.load(sys.stdin)
    print(answer(given["messages"], given["conversation_id"]))
"""
SCRIPT = """
export async function answer({ messages, conversation_id }) {
  const sent = [{ role: "system", content: "Be kind." }, ...messages];
  const body = JSON.stringify({ model: "gpt-4o", messages: sent, user: conversation_id });
  const request = { method: "POST", headers: { "content-type": "application/json" }, body };
  const reply = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, request);
  return (await reply.json()).choices[0].message.content;
}
"""
STEPS = [
    {"checks": [{"equals": "a"}], "user": "b"},
    {"checks": [{"equals": "a b"}], "user": "c"},
    {"checks": [{"equals": "a b c"}]},
]
CASE = {"id": "abc", "vars": {"input": "a"}, "steps": STEPS}
TARGETS = {"python": "app.py:answer", "command": [sys.executable, "app.py"], "javascript": "app.mjs:answer"}
TAPPED = ["python", "command", pytest.param("javascript", marks=needs_node)]


def recite(request):
    return " ".join(one["content"] for one in request.body["messages"] if one["role"] == "user")


def application(project, server, kind="python", case=CASE, code="", **keys):
    server.script = recite
    project.write(".env", f"OPENAI_BASE_URL={server.url}/v1")
    project.write(".gitignore", "__pycache__\n.env\n")
    project.write("app.py", APP + code)
    project.write("app.mjs", SCRIPT)
    endpoint = {"url": server.url, "body": {"messages": "{{ messages }}"}}
    project.suite(**{kind: (TARGETS | {"http": endpoint})[kind], "cases": [case], **keys})


def problems(result):
    return [(one["name"], one["outcome"]) for one in result.verdicts if one["outcome"] in ("fail", "error")]


class Stateful:
    """An endpoint that is sent only the latest message. `mishaps` replace its replies, by request."""

    def __init__(self, project, server, **keys):
        self.heard, self.mishaps, self.server = defaultdict(list), {}, server
        server.script = self.reply
        body = {"session": "{{ conversation_id }}", "text": "{{ input }}"}
        project.suite(**{"http": {"url": server.url, "body": body}, "cases": [CASE], **keys})

    def reply(self, request):
        heard = self.heard[request.body["session"]]
        heard.append(request.body["text"])
        return self.mishaps.get(len(self.server.requests)) or " ".join(heard)


@pytest.mark.parametrize("kind", [*TAPPED, "http"])
def test_each_turn_gets_the_conversation_so_far_and_a_regression_names_its_turn(project, server, kind):
    application(project, server, kind)
    assert project.run().code == 0
    sent = [(one["role"], one["content"]) for one in server.requests[-1].body["messages"][-5:]]
    assert sent == [("user", "a"), ("assistant", "a"), ("user", "b"), ("assistant", "a b"), ("user", "c")]
    assert project.cli("accept", "--samples", "3").code == 0
    server.script = lambda request: "oops" if request.prompt == "b" else recite(request)
    result = project.run("--fresh")
    assert result.statuses == {"abc": "regressed"}, result.text
    assert [change["check"] for change in result.cases["abc"]["changes"]] == ["step 2 equals"]
    assert "✗ model │ oops" in result.text


@pytest.mark.parametrize("kind", TAPPED)
def test_the_tap_sees_every_turn_and_an_id_in_a_request_does_not_defeat_it(project, server, kind):
    application(project, server, kind)
    first, second = project.run(), project.run("--offline")
    assert (spent(first), spent(second), second.code) == ((3, 0), (0, 3), 0), second.text
    (sample,) = samples_of(first)
    assert len(sample["model_calls"]) == 3 and sample["usage"] == {"input": 30, "output": 15}
    assert sample["usd"] == pytest.approx(first.report["usd"]) and sample["usd"] > 0
    assert first.report["suites"][0]["version"] == second.report["suites"][0]["version"]


@pytest.mark.parametrize("kind", TAPPED)
def test_against_a_ref_and_blame_find_the_edit_that_spoils_a_later_turn(project, server, kind):
    application(project, server, kind)
    project.commit()
    file, latest = ("app.mjs", "messages.slice(-3)") if kind == "javascript" else ("app.py", "messages[-3:]")
    edit(project, file, ("messages]", f"{latest}]"), ("Be kind.", "Be nice."))
    result = project.run("--against", "main")
    assert [change["check"] for change in result.cases["abc"]["changes"]] == ["step 3 equals"], result.text
    sides = defaultdict(set)
    for body in (request.body for request in server.requests):
        sides[body["user"]].add(body["messages"][0]["content"])
    assert {len(systems) for systems in sides.values()} == {1}
    project.cli("blame", "--against", "main", "--report", "blame.json")
    blame = json.dumps(json.loads(project.read("blame.json"))["suites"][0]["blame"])
    assert latest in blame


def test_compare_and_coverage_play_the_conversation(project, server):
    application(project, server)
    server.script = lambda request: recite(request) if request.body["model"] == "gpt-4o" else request.prompt
    result = project.cli("compare", "--model", "openai:gpt-4o-mini", "--samples", "1")
    assert result.code == 0 and "100%" in result.text and " 0%" in result.text, result.text
    edit(project, "stillgood.yaml", ("user: c", "user: Say it all."), ("a b c", "a b Say it all."))
    result = project.cli("coverage", "--report", "coverage.json")
    found = json.dumps(json.loads(project.read("coverage.json"))["suites"][0]["coverage"])
    assert "Be kind." in found and "Say it all" not in found, result.text


def test_an_endpoint_with_its_own_state_gets_a_new_id_for_each_sample(project, server):
    endpoint = Stateful(project, server)
    assert project.run("--samples", "2").code == project.run("--samples", "2").code == 0
    assert list(endpoint.heard.values()) == [["a", "b", "c"]] * 4
    assert {uuid.UUID(each).version for each in endpoint.heard} == {4}


@pytest.mark.parametrize("mishap", [DROP, Reply("busy", 503, {"retry-after-ms": "1"})])
def test_a_retry_begins_the_conversation_again(project, server, mishap):
    endpoint = Stateful(project, server)
    endpoint.mishaps[2] = mishap
    assert project.run().code == 0
    assert list(endpoint.heard.values()) == [["a", "b"], ["a", "b", "c"]]


@needs_node
def test_a_turn_under_which_node_ends_is_not_repeated(project):
    code = """
        import { appendFileSync } from "node:fs";
        let waiting = 0;
        export async function answer({ conversation_id, input }) {
          appendFileSync("heard.txt", `${conversation_id}\\n`);
          if (++waiting == 2) setTimeout(() => process.kill(process.pid, "SIGKILL"), 200);
          await new Promise((done) => setTimeout(done, 2000));
          return input;
        }
    """
    project.write("app.mjs", code)
    project.suite(javascript="app.mjs:answer", cases=[CASE])
    result = project.run("--samples", "2")
    assert result.code == 3 and len(project.read("heard.txt").split()) == 2, result.text


def test_a_conversation_that_the_endpoint_keeps_is_cached_whole_or_not_at_all(project, server):
    endpoint = Stateful(project, server, cache=True)
    endpoint.mishaps[3] = Reply("no", 400)
    result = project.run()
    assert result.code == 3 and "HTTP 400" in result.text
    assert project.run().code == 0
    assert list(endpoint.heard.values()) == [["a", "b", "c"]] * 2
    result = project.run("--offline")
    assert (result.code, spent(result)) == (0, (0, 3))


def test_with_no_state_an_edited_turn_repeats_no_earlier_one(project, server):
    application(project, server, "http", cache=True)
    project.run()
    edit(project, "stillgood.yaml", ("user: c", "user: d"), ("a b c", "a b d"))
    result = project.run()
    assert (result.code, spent(result)) == (0, (1, 2))


@pytest.mark.parametrize(
    "opening",
    [
        {"vars": {"question": "a"}, "steps": STEPS},
        {"vars": {"messages": [{"role": "user", "content": "a"}]}, "steps": STEPS},
        {"steps": [{"user": "a"}, *STEPS]},
        {"vars": {"question": "a"}, "steps": [{"user": "{{ question }}"}, *STEPS]},
    ],
)
def test_the_ways_to_begin(project, server, opening):
    application(project, server, case=opening)
    assert (project.run().code, len(server.requests)) == (0, 3)


@pytest.mark.parametrize("table", ["cases.jsonl", "cases.csv"])
def test_a_program_takes_its_steps_from_a_table(project, server, table):
    application(project, server, "command", cases=table)
    project.write("cases.jsonl", json.dumps({"input": "a", "steps": STEPS}))
    project.write("cases.csv", 'input,steps\na,"[{user: b}, {user: c}, {checks: [{equals: a b c}]}]"\n')
    result = project.run()
    assert (result.code, len(server.requests)) == (0, 3), result.text


def test_another_first_message_makes_another_case(project, server):
    application(project, server)
    project.cli("accept", "--samples", "1")
    edit(project, "stillgood.yaml", ("input: a", "input: z"))
    assert project.run().cases["abc"]["new"]


@pytest.mark.parametrize(
    ("code", "case", "said"),
    [
        ("def answer(input): ...", {}, "would not see the conversation"),
        ("def answer(**given): return given['input']", {}, "would not see the conversation"),
        ("def answer(conversation_id): ...", {}, "would not see what the user says"),
        ("def answer(messages, city): ...", {}, "needs the variable `city`"),
        ("def answer(messages): ...", {"vars": {"ticket": "a"}}, "has no first message"),
        ("def answer(messages): ...", {"vars": {"input": "a", "conversation_id": "7"}}, "gets a new"),
        ("def answer(messages): ...", {"steps": [{"observe": "x"}]}, "takes no `observe`"),
        ("def answer(messages): ...", {"steps": STEPS[::-1]}, "Add `user`"),
        ("def answer(messages): ...", {"mocks": {"tool": "x"}}, "`mocks` cannot apply"),
        (
            "def answer(conversation_id, input): ...",
            {"vars": {"input": [{"role": role, "content": "x"} for role in ("user", "assistant", "user")]}},
            "earlier turns",
        ),
    ],
)
def test_what_cannot_be_played_is_refused(project, code, case, said):
    project.write("app.py", code)
    project.suite(python="app.py:answer", cases=[CASE | case])
    result = project.run()
    assert result.code == 2 and said in result.text, result.text


def test_an_application_that_takes_the_conversation_and_ignores_it_is_not_green(project, server):
    code = "def answer(messages): return ask(messages[:1])"
    application(project, server, case=CASE | {"steps": [{"user": "b"}]}, code=code, checks=[{"equals": "a"}])
    result = project.run()
    assert result.code == 3 and "did the same in every turn" in result.text


@pytest.mark.parametrize(
    ("second", "keys", "found"),
    [
        ("''", {}, [("step 2 answer", "fail"), ("step 2 equals", "fail"), ("finished", "fail")]),
        (
            "1 / 0",
            {"fails_on": "ZeroDivisionError"},
            [("step 2 answer", "fail"), ("step 2 equals", "fail"), ("fails_on", "fail")],
        ),
        ("'x'", {}, [("step 2 equals", "fail"), ("conversation", "error")]),
    ],
)
def test_a_bad_turn_fails_whatever_follows_it(project, second, keys, found):
    project.write(
        "app.py", f"def answer(messages): return {{1: lambda: 'a', 3: lambda: {second}}}[len(messages)]()"
    )
    project.suite(python="app.py:answer", cases=[CASE], **keys)
    result = project.run()
    assert (result.code, problems(result)) == (1, found)


def test_calls_are_checked_in_their_own_turn_and_never_taken_for_none(project, server):
    steps = [{"checks": [{"calls": "find"}], "user": "b"}, {"checks": [{"not_calls": "find"}]}]
    code = "def answer(messages): return ask(messages) or 'Found.'"
    application(project, server, case=CASE | {"steps": steps}, code=code, checks=[{"calls": "find"}])
    call = {"id": "1", "type": "function", "function": {"name": "find", "arguments": "{}"}}
    server.script = lambda request: (
        chat(None, "tool_calls", tool_calls=[call]) if request.prompt == "a" else "Hi"
    )
    assert project.run().code == 0
    project.write("app.py", "def answer(messages): return str(len(messages))")
    assert problems(project.run()) == [
        (name, "error") for name in ("step 1 calls", "step 2 not_calls", "calls")
    ]


def test_from_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def answer(messages):
        return " ".join(one["content"] for one in messages[::2])

    run = Suite(target=answer, cases=[Case(vars={"input": "a"}, steps=STEPS)]).run()
    assert run and run.suites[0].cases[0].samples[0].output == "a b c"


@pytest.mark.parametrize("kind", ["python", "command"])
def test_a_conversation_that_the_models_service_keeps_is_not_pieced_together_from_the_cache(
    project, server, kind
):
    heard = defaultdict(list)

    def remember(request):
        heard[request.body["user"]].append(request.prompt)
        return "+".join(heard[request.body["user"]])

    for conversations in (["ay", "by"], ["an"]):
        cases = [
            {"vars": {"input": first}, "steps": [{"user": then}], "checks": [{"equals": f"{first}+{then}"}]}
            for first, then in conversations
        ]
        application(project, server, kind, cases=cases)
        edit(project, "app.py", ('[{"role": "system", "content": SYSTEM}, *messages]', "messages[-1:]"))
        server.script = remember
        result = project.run("--concurrency", "1")
        assert result.code == 0, result.text
    assert "not replayed" in result.text
