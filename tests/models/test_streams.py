"""Each format's stream, and the calls that an application makes by itself."""

import json
import random
import subprocess
import sys

import pytest

from stillgood.calls.tap.messages import ModelRequest, Reply
from stillgood.calls.tap.reading import Unended, answer_in, messages_of
from stillgood.core.chat import ToolCall, Usage
from stillgood.core.errors import CallError
from stillgood.models.wire.streams import ReplyStream

ROME = {"city": "Rome"}
HALVES = '{"city": ', '"Rome"}'
CALL = ToolCall("look", ROME, "c1")
ITEM = {"type": "function_call", "name": "look", "call_id": "c1", "arguments": ""}
OUTPUT = [
    {"type": "message", "content": [{"type": "output_text", "text": "Hé there"}]},
    ITEM | {"arguments": "".join(HALVES)},
]


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def block_delta(index, **delta):
    return {"type": "content_block_delta", "index": index, "delta": delta}


def candidate(*parts, **fields):
    return {"candidates": [{"content": {"parts": list(parts)}, **fields}]}


def line(text, **message):
    return {"model": "m", "done": False, "message": {"content": text, **message}}


# Each says "Hé there" in 10 tokens and 5, and makes CALL. Only the last event says that it is over.
STREAMS = {
    "chat": [
        chunk(content="Hé"),
        {"choices": [{"index": 1, "delta": {"content": "another choice"}}]},
        chunk(content=" there"),
        chunk(tool_calls=[{"index": 0, "id": "c1", "function": {"name": "look"}}]),
        *(chunk(tool_calls=[{"index": 0, "function": {"arguments": half}}]) for half in HALVES),
        chunk("tool_calls") | {"usage": {"prompt_tokens": 10, "completion_tokens": 5}},
    ],
    "responses": [
        {"type": "response.created", "response": {"status": "in_progress"}},
        *({"type": "response.output_text.delta", "delta": text} for text in ("Hé", " there")),
        {"type": "response.output_item.added", "output_index": 1, "item": ITEM},
        *({"type": "response.function_call_arguments.delta", "output_index": 1, "delta": h} for h in HALVES),
        {
            "type": "response.completed",
            "response": {"output": OUTPUT, "usage": {"input_tokens": 10, "output_tokens": 5}},
        },
    ],
    "anthropic": [
        {"type": "message_start", "message": {"usage": {"input_tokens": 10, "output_tokens": 1}}},
        *(block_delta(0, text=text) for text in ("Hé", " there")),
        {
            "type": "content_block_start",
            "index": 1,
            "content_block": {"type": "tool_use", "id": "c1", "name": "look", "input": {}},
        },
        *(block_delta(1, partial_json=half) for half in HALVES),
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use"},
            "usage": {"input_tokens": None, "output_tokens": 5},
        },
    ],
    "gemini": [
        candidate({"text": "Hé"}) | {"usageMetadata": {"promptTokenCount": 10}},
        candidate({"text": " there"}, {"functionCall": {"id": "c1", "name": "look", "args": ROME}}),
        candidate(finishReason="STOP")
        | {"usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5}},
    ],
    "ollama": [
        line("Hé"),
        line(" there", tool_calls=[{"id": "c1", "function": {"name": "look", "arguments": ROME}}]),
        line("") | {"done": True, "done_reason": "stop", "prompt_eval_count": 10, "eval_count": 5},
    ],
    "ui_stream": [
        *({"type": "text-delta", "delta": text} for text in ("Hé", " there")),
        {"type": "tool-input-start", "toolCallId": "c1", "toolName": "look"},
        *({"type": "tool-input-delta", "toolCallId": "c1", "inputTextDelta": half} for half in HALVES),
        {"type": "tool-input-available", "toolCallId": "c1", "toolName": "look", "input": ROME},
        {"type": "finish", "finishReason": "tool-calls"},
    ],
}
SERVICES = [name for name in STREAMS if name != "ui_stream"]


def sent(events, form="data: {}\n\n"):
    return "".join(form.format(json.dumps(event, ensure_ascii=False)) for event in events)


def read(events):
    stream = ReplyStream()
    stream.feed(sent(events).encode())
    return stream.close().output()


def request_in(codec, fields):
    return ModelRequest(codec, "http://127.0.0.1/", {}, b"", fields)


def answer(service, events):
    body = sent(events, "{}\n" if service == "ollama" else "data: {}\n\n").encode()
    return answer_in(request_in(service, {"model": "m"}), Reply(200, "text/event-stream", body))


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_is_read_as_it_arrives_however_it_is_split(name):
    chance = random.Random(1)
    for _ in range(20):
        data, stream, seen = sent(STREAMS[name]).encode(), ReplyStream(), set()
        while data:
            size = chance.randint(1, 20)
            stream.feed(data[:size])
            data = data[size:]
            seen.add(stream.turn and stream.turn.message().content)
        output = stream.close().output()
        assert "Hé" in seen
        assert (output.text, output.calls, output.end) == ("Hé there", (CALL,), "finished")


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_without_its_end_is_cut_off(name):
    events = STREAMS[name]
    assert {read(events[:count]).end for count in range(1, len(events))} == {"cut_off"}


@pytest.mark.parametrize("name", ["chat", "responses", "anthropic"])
def test_an_agents_stream_keeps_every_turns_calls_and_needs_the_last_ones_end(name):
    twice = STREAMS[name] + json.loads(json.dumps(STREAMS[name]).replace("c1", "c2"))
    assert ([call.id for call in read(twice).calls], read(twice).end) == (["c1", "c2"], "finished")
    assert read(twice[:-1]).end == "cut_off"


@pytest.mark.parametrize("service", SERVICES)
def test_an_applications_own_stream_has_its_calls_and_tokens(service):
    output = answer(service, STREAMS[service])
    assert (output.text, output.calls, output.end, output.usage) == (
        "Hé there",
        (CALL,),
        "finished",
        Usage(10, 5),
    )


@pytest.mark.parametrize(
    ("service", "end"),
    [
        ("chat", chunk("length")),
        ("responses", {"type": "response.incomplete", "response": {"incomplete_details": {"reason": None}}}),
        ("anthropic", {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}}),
    ],
)
def test_an_applications_call_that_is_cut_off_is_cut_off_with_the_call(service, end):
    output = answer(service, [*STREAMS[service][:-2], end])
    assert (output.end, output.calls) == ("cut_off", (ToolCall("look", HALVES[0], "c1"),))
    with pytest.raises(Unended):
        answer(service, STREAMS[service][:-2])


def test_an_applications_call_that_fails_is_no_answer():
    failed = {"type": "response.failed", "response": {"error": {"code": "server_error"}}}
    with pytest.raises(CallError, match="server_error"):
        answer("responses", [*STREAMS["responses"][:-1], failed])
    with pytest.raises(CallError, match="not in the format"):
        answer_in(request_in("chat", {}), Reply(200, "text/html", b"<html>"))


@pytest.mark.parametrize("name", STREAMS)
def test_a_mangled_event_gives_an_answer_or_a_call_error(name):
    chance, outcomes = random.Random(2), set()

    def mangled(data):
        if chance.random() < 0.05:
            return chance.choice([None, 0, -1.5, "", "x", [], {}, [None], {"x": []}, True])
        if isinstance(data, dict):
            return {key: mangled(value) for key, value in data.items() if chance.random() > 0.03}
        return list(map(mangled, data)) if isinstance(data, list) else data

    for _ in range(400):
        events = list(map(mangled, STREAMS[name]))
        try:
            outcomes.add(type(read(events).text))
            if name in SERVICES:
                outcomes.add(type(answer(name, events).text))
        except CallError:
            outcomes.add(CallError)
    assert outcomes == {str, CallError}


def test_a_request_reads_the_same_in_every_format():
    asked, use = {"role": "user", "content": "Hi"}, {"id": "c1", "name": "look"}
    function = {"id": "c1", "function": {"name": "look", "arguments": ROME}}
    requests = [
        {
            "messages": [
                {"role": "developer", "content": [{"type": "text", "text": "Be brief"}]},
                asked,
                {"role": "assistant", "content": None, "tool_calls": [function]},
                {"role": "tool", "tool_call_id": "c1", "content": "9"},
            ]
        },
        {
            "instructions": "Be brief",
            "input": [asked, OUTPUT[1], {"type": "function_call_output", "call_id": "c1", "output": "9"}],
        },
        {
            "system": [{"type": "text", "text": "Be brief"}],
            "messages": [
                asked,
                {"role": "assistant", "content": [{"type": "tool_use", "input": ROME, **use}]},
                {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "9"}]},
            ],
        },
        {
            "systemInstruction": {"parts": [{"text": "Be brief"}]},
            "contents": [
                {"role": "user", "parts": [{"text": "Hi"}]},
                {"role": "model", "parts": [{"functionCall": {"args": ROME, **use}}]},
                {"role": "user", "parts": [{"functionResponse": {"response": 9, **use}}]},
            ],
        },
    ]
    wanted = [("system", "Be brief", ()), ("user", "Hi", ()), ("assistant", "", (CALL,)), ("tool", "9", ())]
    for codec, fields in zip(("chat", "responses", "anthropic", "gemini"), requests, strict=True):
        assert [
            (one.role, one.content, one.calls) for one in messages_of(request_in(codec, fields))
        ] == wanted
    odd = messages_of(request_in("chat", {"messages": [asked, {"role": "critic", "says": "no"}, 7]}))
    assert [one.content for one in odd] == ["Hi", '{"role": "critic", "says": "no"}', "7"]


def test_a_model_loads_no_codec_but_its_own():
    program = (
        "import sys, stillgood.targets.app.http, stillgood.models.services.gemini\n"
        "print(*(name.rpartition('.')[2] for name in sys.modules if '.wire.' in name))"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert set(loaded.split()) & set(STREAMS) == {"gemini"}
