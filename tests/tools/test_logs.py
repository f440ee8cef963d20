"""Logs as programs and tracing tools write them."""

import json

import pytest
import yaml

from stillgood import load
from stillgood.tools.cases.harvest import harvest

SAID = [("user", "Can I park there?"), ("assistant", "Yes."), ("user", "For how long?")]
TURNS = [{"role": role, "content": text} for role, text in SAID]
KINDS = {"user": "human", "assistant": "ai"}
OTEL = json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]} for role, text in SAID])
SPAN = {"attributes": [{"key": "gen_ai.input.messages", "value": {"stringValue": OTEL}}]}
SERIALISED = [
    {
        "lc": 1,
        "type": "constructor",
        "id": ["x", f"{KINDS[role].title()}Message"],
        "kwargs": {"content": text},
    }
    for role, text in SAID
]
CHATS = {
    "chat": {"messages": [{"role": "system", "content": "Be brief."}, *TURNS, TURNS[1]]},
    "span": {"name": "chat", "attributes": {"gen_ai.input.messages": OTEL}},
    "otlp": {
        "resourceSpans": [
            {
                "scopeSpans": [
                    {
                        "spans": [
                            {"name": "db", "attributes": [{"key": "db.name", "value": {"stringValue": "x"}}]},
                            SPAN,
                        ]
                    }
                ]
            }
        ]
    },
    "numbered": {
        "attributes": {f"gen_ai.prompt.{n}.{key}": turn[key] for n, turn in enumerate(TURNS) for key in turn}
    },
    "langsmith": [
        {"run_type": "llm", "inputs": {"messages": [SERIALISED]}},
        {"run_type": "tool", "inputs": {"input": "x"}},
    ],
    "langgraph": {"values": {"messages": [{"type": KINDS[role], "content": text} for role, text in SAID]}},
    "gemini": {
        "contents": [
            {"role": role.replace("assistant", "model"), "parts": [{"text": text}]} for role, text in SAID
        ]
    },
    "langfuse": {"data": [{"id": "t", "input": json.dumps({"messages": TURNS})}], "meta": {"page": 1}},
    "download": {"trace": {"projectId": "p", "input": json.dumps(json.dumps(TURNS))}, "observations": []},
    "observed": {"id": "t", "input": {"args": [], "kwargs": {"messages": TURNS}}},
}


def picked(log, suite=None, **fields):
    return [
        entry["vars"] for entry in harvest(log, 9, fields=fields, suite=suite and load(suite).data).entries
    ]


@pytest.mark.parametrize("name", CHATS)
def test_a_chat_keeps_its_earlier_turns(project, name):
    assert picked(project.write("log.jsonl", json.dumps(CHATS[name]))) == [{"input": TURNS}]
    assert picked(project.write("log.json", json.dumps(CHATS[name], indent=1))) == [{"input": TURNS}]


@pytest.mark.parametrize(
    "record",
    [
        {"id": "t", "input": {"args": ["Where?", 3], "kwargs": {}}},
        {"id": "t", "input": json.dumps({"args": [], "kwargs": {"question": "Where?", "user": "u"}})},
        {"id": "t", "inputs": {"ticket": "Where?"}, "outputs": {"text": "Here."}},
        {"name": "x", "attributes": {"input.value": "Where?"}},
        {"text": "Where?", "items": ["a"], "ms": float("inf")},
    ],
)
def test_a_lone_question_is_found_in_a_trace(project, record):
    assert picked(project.write("log.jsonl", json.dumps(record))) == [{"input": "Where?"}]


def test_a_log_that_is_cut_anywhere_gives_its_whole_lines(project):
    whole, last = '{"text": "Café NaN", "ms": NaN}\n'.encode(), '{"text": "crème"}'.encode()
    for cut in range(len(last)):
        assert picked(project.write("log.jsonl", whole + last[:cut])) == [{"input": "Café NaN"}]
    project.write("log.jsonl", last[:-1])
    assert "log.jsonl:1: broken JSON" in project.cli("harvest", "log.jsonl").text


def test_a_total_or_a_file_reference_is_no_case(project):
    log = project.write("log.csv", "text,ms\nIt crashes,1\nfile://notes.txt,2\nTotal,3\n")
    assert picked(log) == [{"input": "It crashes"}]


def test_a_parameter_with_a_default_is_optional(project):
    project.write("app.py", "def answer(question, history=(), tone='dry'): return question")
    suite = project.suite(python="app.py:answer", cases=[{"vars": {"question": "x"}}], checks=["json"])
    log = project.write("log.json", [{"messages": TURNS}, {"question": "Is it open?", "tone": "warm"}])
    assert sorted(picked(log, suite), key=str) == [
        {"question": "For how long?", "history": TURNS[:2]},
        {"question": "Is it open?", "tone": "warm"},
    ]


def test_a_prompt_with_no_place_for_a_chat_gets_it_as_steps(project, server):
    last = {"role": "user", "content": "For {{ how }} long? Mail ann.lee@corp.io"}
    project.write("log.json", [{"messages": [*TURNS[:2], last]}])
    keys = {
        "messages": [{"role": "user", "content": "Q: {{ q }}"}],
        "model": server.model,
        "checks": ["no_secrets"],
    }
    project.suite(**keys, cases=[{"vars": {"q": "x"}}])
    project.cli("harvest", "log.json")
    assert "nothing new" in project.cli("harvest", "log.json").text
    assert len(yaml.safe_load(project.read("harvested.yaml"))) == 1
    project.suite(**keys, cases="harvested.yaml")
    assert project.run().code == 0
    first, _, second = (message["content"] for message in json.loads(server.requests[-1].raw)["messages"])
    assert (first, second) == ("Q: Can I park there?", "For {{ how }} long? Mail alex.morgan@example.com")


def test_a_rendered_prompt_is_cut_off_whatever_its_placeholders(project):
    messages = [{"role": "user", "content": "Sort {q} now."}]
    suite = project.suite(messages=messages, model="ollama:m", cases=[{"vars": {"q": "x"}}], checks=["json"])
    log = project.write("log.json", [{"messages": [{"role": "user", "content": "Sort my order now."}]}])
    assert picked(log, suite) == [{"q": "my order"}]
