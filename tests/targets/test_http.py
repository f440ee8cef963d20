import json
import random
import time

from support.server import Reply, chat
from support.suites import calls, cases

from stillgood.core.errors import CallError
from stillgood.models.wire.event_stream import EventStream
from stillgood.targets.app.http_replies import reader_for

EVENTS = {"content-type": "text/event-stream; charset=utf-8"}
TEXT = {"content-type": "text/plain; charset=utf-8"}


def events(*items):
    lines = (f"data: {item if isinstance(item, str) else json.dumps(item)}\n\n".encode() for item in items)
    return Reply(lines, headers=EVENTS)


def delta(text):
    return {"type": "text-delta", "id": "1", "delta": text}


def chunk(text, finish=None):
    return {"choices": [{"delta": {"content": text}, "finish_reason": finish}]}


def run(project, server, replies, *checks, **endpoint):
    server.script = lambda request: replies[request.body["q"]]
    http = {"url": server.url, "body": {"q": "{{ input }}"}, **endpoint}
    project.suite(http=http, cases=cases(*replies), checks=[{"equals": "Hé there"}, *checks])
    return project.run("--retries", "0")


def test_each_kind_of_reply_gives_the_answer(project, server):
    ui = [
        {"type": "start"},
        {"type": "reasoning-delta", "id": "0", "delta": "Hmm"},
        delta("Hé"),
        delta(" there"),
    ]
    replies = {
        "plain": Reply("Hé there", headers=TEXT),
        "latin": Reply(
            "Hé there".encode("latin-1"), headers={"content-type": "text/plain; charset=ISO-8859-1"}
        ),
        "json": Reply('"Hé there"'),
        "text stream": Reply(iter([b"H\xc3", b"\xa9 there"]), headers=TEXT),
        "ui stream": events(*ui, {"type": "finish"}, "[DONE]"),
        "chat stream": events(chunk("Hé"), chunk(" there", "stop"), "[DONE]"),
        "bare events": events("Hé", " there"),
    }
    result = run(project, server, replies)
    assert result.statuses == dict.fromkeys(replies, "pass")
    assert result.cases["ui stream"]["samples"][0]["reasoning"] == "Hmm"


def test_at_finds_the_answer_in_json_and_in_each_event(project, server):
    replies = {
        "json": Reply({"data": {"text": "Hé there"}}),
        "events": events({"data": {"text": "Hé"}}, {"usage": 3}, {"data": {"text": " there"}}),
        "missing": Reply({"data": {}}),
    }
    assert run(project, server, replies, at="$.data.text").statuses == {
        "json": "pass",
        "events": "pass",
        "missing": "error",
    }


def test_a_broken_reply_never_passes(project, server):
    whole = delta("Hé there")
    cut = {
        "no finish": events(whole),
        "length": events(whole, {"type": "finish", "finishReason": "length"}),
        "blocked": Reply({"error": {"code": "content_filter"}}, 400),
        "aborted": events(whole, {"type": "abort"}, "[DONE]"),
        "chat length": events(chunk("Hé there", "length"), "[DONE]"),
        "mid event": Reply(iter([b"data: H\xc3\xa9 there\n\ndata: and"]), headers=EVENTS),
    }
    errors = {
        "500": Reply("Hé there", 500),
        "error part": events(whole, {"type": "error", "errorText": "boom"}, "[DONE]"),
        "error in a 200": Reply({"error": "boom"}),
        "empty": Reply(b"", headers=TEXT),
        "unknown events": events({"token": "Hé there"}),
    }
    result = run(project, server, cut | errors)
    assert result.statuses == dict.fromkeys(cut, "fail") | dict.fromkeys(errors, "error")


def test_a_models_own_ending_counts_when_it_is_passed_on(project, server):
    piece = {"type": "response.output_text.delta", "delta": "Hé there"}
    block = {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Hé there"}}
    capped = {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}}
    failed = {"type": "response.failed", "response": {"error": {"code": "server_error"}}}
    interrupted = {"type": "finish", "finishReason": "interrupted"}
    for at in ({}, {"at": "$.delta"}):
        replies = {
            "completed": events(piece, {"type": "response.completed", "response": {}}),
            "failed": events(piece, failed),
            "interrupted": events(delta("Hé there"), interrupted, "[DONE]"),
        }
        statuses = run(project, server, replies, **at).statuses
        assert statuses == {"completed": "pass", "failed": "error", "interrupted": "fail"}
    replies = {"pieces alone": events(block), "capped": events(block, capped, {"type": "message_stop"})}
    statuses = run(project, server, replies, at="$.delta.text").statuses
    assert statuses == {"pieces alone": "pass", "capped": "fail"}
    replies = {"whole": chat("Hé there"), "capped": chat("Hé there", "length")}
    statuses = run(project, server, replies, at="$.choices[0].message.content").statuses
    assert statuses == {"whole": "pass", "capped": "fail"}


def test_a_stream_shows_which_tools_were_called(project, server):
    step, said, end = {"type": "start-step"}, delta("Hé there"), {"type": "finish"}
    wipe = {"toolCallId": "1", "toolName": "wipe", "input": {}}
    in_chat = {"tool_calls": [{"index": 0, "id": "1", "function": {"name": "wipe", "arguments": "{}"}}]}
    undone = [step, delta("Oops"), {"type": "tool-input-available", **wipe}, {"type": "reset-step"}]
    replies = {
        "no call": events(said, end),
        "no call in chat": events(chunk("Hé there", "stop")),
        "reset": events(step, delta("Hé"), *undone, delta(" there"), end),
        "bad input": events(said, {"type": "tool-input-error", **wipe}, end),
        "call in chat": events({"choices": [{"delta": in_chat}]}, chunk("Hé there", "tool_calls")),
        "no way to tell": events("Hé there"),
    }
    statuses = run(project, server, replies, {"not_calls": "wipe"}).statuses
    assert list(statuses.values()) == ["pass", "pass", "pass", "fail", "fail", "error"]


def test_time_to_first_token_is_measured(project, server):
    def slow():
        yield f"data: {json.dumps(delta('Hé'))}\n\n".encode()
        time.sleep(1)
        yield from events(delta(" there"), "[DONE]").body

    sample = run(project, server, {"a": Reply(slow(), headers=EVENTS)}).cases["a"]["samples"][0]
    assert 0 < sample["first_token_seconds"] < sample["seconds"]


def test_case_data_stays_data_and_secrets_stay_out_of_every_file(project, server):
    server.script = lambda request: Reply(f"you sent {request.headers['authorization']}", headers=TEXT)
    http = {
        "url": server.url + "/ask?q={{ input }}",
        "headers": {"Authorization": "Bearer ${env:APP_TOKEN}"},
        "body": {"text": "Q: {{ input }}", "items": "{{ items }}"},
    }
    variables = {"input": 'a&b=c "${env:APP_TOKEN}"', "items": [1, 2]}
    project.suite(http=http, cache=True, cases=[{"vars": variables}], checks=[{"contains": "you sent"}])
    environment = {"APP_TOKEN": "tok-{{ 7 }}-abcdef"}
    result = project.run(env=environment)
    (request,) = server.requests
    assert request.path == "/ask?q=a%26b%3Dc%20%22%24%7Benv%3AAPP_TOKEN%7D%22"
    assert request.body == {"text": f"Q: {variables['input']}", "items": [1, 2]}
    assert request.headers["authorization"] == "Bearer tok-{{ 7 }}-abcdef"
    assert (result.code, calls(project.run())) == (0, (0, 1))
    assert project.cli("accept", env=environment).code == 0
    assert not [path for path in project.path.rglob("*") if path.is_file() and b"abcdef" in path.read_bytes()]


def test_a_line_break_cannot_enter_a_header(project, server):
    http = {"url": server.url, "headers": {"x-user": "{{ input }}"}}
    project.suite(http=http, cases=cases("a\r\nx-admin: 1"), checks=["json"])
    assert (project.run().code, server.requests) == (2, [])


def test_events_are_the_same_however_the_bytes_are_split():
    chance = random.Random(1)
    for _ in range(500):
        wanted = [
            "".join(chance.choices("aé你: \n", k=chance.randint(0, 8))) for _ in range(chance.randint(1, 4))
        ]
        end = chance.choice(["\n", "\r\n", "\r"])
        text = "".join(
            f": note{end}" + "".join(f"data: {line}{end}" for line in data.split("\n")) + end
            for data in wanted
        )
        data, stream, found = text.encode(), EventStream(), []
        while data:
            size = chance.randint(1, 9)
            found, data = found + stream.feed(data[:size]), data[size:]
        assert ([data for _, data in found], stream.mid_event) == (wanted, False)


def test_a_mangled_stream_is_never_a_finished_answer_without_its_end():
    chance = random.Random(2)
    whole = b"".join(events({"type": "start"}, delta("one"), delta(" two"), {"type": "finish"}).body)
    junk = [
        b"",
        b"\n",
        b"\xff",
        b"data: ",
        b"{",
        b"[]",
        b"null",
        b'"',
        b"event: x\n",
        b'{"choices": [1]}\n\n',
    ]
    outcomes, begun = set(), whole.index(b"\n\n") + 2
    for _ in range(3000):
        data = whole[: chance.randrange(begun, whole.index(b"finish"))]
        place = chance.randint(begun, len(data))
        reader = reader_for(None, EVENTS)
        try:
            reader.feed(data[:place] + chance.choice(junk) + data[place:])
            outcomes.add(reader.finish().end)
        except CallError:
            outcomes.add("error")
    assert outcomes == {"cut_off", "error"}
