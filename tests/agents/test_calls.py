import itertools
import json
import random

import pytest

ROME = {"name": "a", "args": {"city": "Rome"}}


def conversation(*calls):
    """In OpenAI's Chat form. A call is a name, or a name and its arguments."""
    messages = [{"role": "user", "content": "Hi"}]
    for call in calls:
        name, args = (call, {}) if isinstance(call, str) else call
        function = {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)}
        messages.append({"role": "assistant", "tool_calls": [{"id": "1", "function": function}]})
        messages.append({"role": "tool", "tool_call_id": "1", "content": "ok"})
    return [*messages, {"role": "assistant", "content": "Done"}]


def run_rows(project, rows):
    """Rows of (check, recorded answer[, case keys])."""
    cases = [
        {"id": str(n), "vars": {"it": answer, "city": "{{ 7*7 }}"}, "checks": [check], **dict(*more)}
        for n, (check, answer, *more) in enumerate(rows)
    ]
    project.write("stillgood.yaml", json.dumps({"output": "{{ it }}", "cases": cases}))
    return project.run()


def test_what_calls_accepts(project, judged):
    rome, paris = ("a", {"city": "Rome", "unit": "C"}), ("a", {"city": "Paris"})
    starts = {"name": "a", "checks": [{"starts_with": "R", "at": "$.city"}]}
    literal = {"name": "a", "checks": [{"equals": "{{ city }}", "at": "$.city"}]}
    rows = [
        ({"calls": [ROME]}, [rome], None),
        ({"calls": [ROME]}, [paris], 'calls: `city` is "Paris", not "Rome"'),
        ({"calls": [ROME | {"exact_args": True}]}, [rome], "calls: it also has `unit`"),
        ({"calls": [{"name": "a", "args": {"n": 1}}]}, [("a", {"n": True})], "calls: is true"),
        ({"calls": [{"name": "a", "args": {"n": 1}}]}, [("a", {"n": "1"})], 'calls: is "1"'),
        (
            {"calls": [{"name": "a", "args": {"n": {"x": [1]}}}]},
            [("a", {"n": {"x": [2]}})],
            "calls: `n.x[0]`",
        ),
        ({"calls": [ROME]}, [("a", "{broken")], "calls: no JSON object"),
        ({"calls": ["a", "b"], "order": "any"}, ["b", "a"], None),
        ({"calls": ["a", "b"]}, ["b", "a"], "calls: b() must come after a"),
        ({"calls": ["a", "b"]}, ["a", "c", "b"], None),
        ({"calls": ["a", "b"], "order": "exact"}, ["a", "c", "b"], "calls: call 2 is c(), not b"),
        ({"calls": ["a"], "order": "exact"}, ["a", "a"], "calls: one too many"),
        ({"calls": ["a", "a"], "order": "any"}, ["a"], "calls: no call is left"),
        ({"calls": ["a", ROME], "order": "any"}, [rome, paris], None),
        ({"calls": [{"name": "a", "times": 1}]}, ["a", "b", "a"], "calls: 2 times, not 1"),
        ({"calls": [{"name": "a", "times": {"max": 2}}]}, [], None),
        ({"calls": [{"name": "a", "times": 0}]}, ["a"], "calls: 1 time, not 0"),
        ({"calls": [{"name": "a", "times": {"min": 1}}, ROME], "order": "exact"}, ["a", rome, rome], None),
        ({"calls": [starts]}, [paris, rome], None),
        ({"calls": [starts]}, [paris], "calls: starts_with"),
        ({"calls": [literal]}, [("a", {"city": "{{ 7*7 }}"})], None),
        ({"not_calls": ["b", "c"]}, ["a", "c"], "not_calls: call 2 is c()"),
        ({"not_calls": [ROME]}, [paris], None),
        ({"not_calls": [ROME]}, [("a", "{broken")], "! not_calls: cannot be read"),
        ({"not_calls": [{"name": "a", "checks": [{"expr": "nonsense"}]}]}, ["a"], "! not_calls: nonsense"),
    ]
    every = [(check, conversation(*calls)) for check, calls, _ in rows]
    wanted = [row[2] for row in rows]
    for expected, verdict in [("a", None), (json.dumps([ROME]), "calls: it has no `city`"), ([], None)]:
        every.append(("calls", conversation("a"), {"expected": expected}))
        wanted.append(verdict)
    every.append(({"calls": "a", "at": "$.log"}, {"log": conversation("a"), "cost": 1}))
    judged(run_rows(project, every), {str(n): verdict for n, verdict in enumerate([*wanted, None])})


def test_with_no_record_of_calls_there_is_no_verdict(project, judged):
    answers = [
        "I did nothing.",
        [],
        {"answer": "Done"},
        [{"role": "user", "content": "Hi"}],
        [{"role": "assistant", "content": [{"toolUse": {"name": "wipe"}}]}],
        [{"role": "assistant", "content": [{"type": "tool-call", "toolName": "wipe"}]}],
        [{"role": "assistant", "content": "", "toolCalls": [{"name": "wipe"}]}],
        [{"role": "assistant", "content": "", "tool_calls": [{"name": "wipe"}]}],
        [{"role": "assistant", "content": "Hi"}, {"role": "model", "parts": [{"functionCall": {}}]}],
    ]
    result = run_rows(project, [({"not_calls": "wipe"}, answer) for answer in answers])
    assert result.code == 3
    judged(result, {str(n): "! not_calls: no record of tool calls" for n in range(len(answers))})


def test_every_order_agrees_with_trying_all_arrangements(project):
    chance, rows, wanted = random.Random(1), [], []

    def some_call():
        return chance.choice("ab"), {key: chance.randrange(2) for key in "xy" if chance.random() < 0.5}

    for _ in range(400):
        wishes = [some_call() for _ in range(chance.randint(1, 3))]
        made = [(name, {"x": chance.randrange(2), "y": 0} | args) for name, args in wishes]
        made += [some_call() for _ in range(chance.randrange(3))]
        made = chance.sample(made, len(made) - chance.randrange(2))
        for order, arrangements in {
            "any": itertools.permutations(made, len(wishes)),
            "listed": itertools.combinations(made, len(wishes)),
            "exact": [made] * (len(made) == len(wishes)),
        }.items():
            holds = any(
                all(a[0] == b[0] and a[1].items() <= b[1].items() for a, b in zip(wishes, each, strict=True))
                for each in arrangements
            )
            check = {"calls": [{"name": name, "args": args} for name, args in wishes], "order": order}
            rows.append((check, conversation(*made)))
            wanted.append("pass" if holds else "fail")
    assert list(run_rows(project, rows).statuses.values()) == wanted
    assert 300 < wanted.count("pass") < 900


def test_any_frameworks_messages_become_a_transcript(project, judged):
    project.write(
        "app.py",
        """
        from anthropic.types import Message, TextBlock, ToolUseBlock, Usage
        from openai.types.chat import ChatCompletion, ChatCompletionMessage
        from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText

        TURN = {"id": "m", "type": "message", "role": "assistant"}
        ASKED = {"role": "user", "content": "Hi"}
        CALL = {"id": "1", "type": "function", "function": {"name": "a", "arguments": '{"city": "Rome"}'}}
        USE = ToolUseBlock(type="tool_use", id="1", name="a", input={"city": "Rome"})
        RESULT = {"type": "tool_result", "tool_use_id": "1", "content": "9"}
        COMPLETION = {"id": "c", "object": "chat.completion", "created": 1, "model": "m"}
        DONE = TextBlock(type="text", text="Done")
        SAID = ResponseOutputText(type="output_text", text="Done", annotations=[])

        def reply(stop):
            usage = Usage(input_tokens=1, output_tokens=1)
            return Message(**TURN, model="m", content=[DONE, USE], stop_reason=stop, usage=usage)

        def agent(form):
            choice = {"index": 0, "finish_reason": "tool_calls"}
            choice["message"] = {"role": "assistant", "content": "Done", "tool_calls": [CALL]}
            return {
                "chat": [
                    ASKED,
                    ChatCompletionMessage(role="assistant", tool_calls=[CALL]),
                    {"role": "tool", "tool_call_id": "1", "content": "9"},
                    ChatCompletionMessage(role="assistant", content="Done"),
                ],
                "responses": [
                    ASKED,
                    {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hmm"}]},
                    ResponseFunctionToolCall(type="function_call", call_id="1", **CALL["function"]),
                    {"type": "function_call_output", "call_id": "1", "output": "9"},
                    ResponseOutputMessage(**TURN, status="completed", content=[SAID]),
                ],
                "anthropic": {"messages": [
                    ASKED,
                    {"role": "assistant", "content": [USE]},
                    {"role": "user", "content": [RESULT]},
                    {"role": "assistant", "content": [DONE]},
                ]},
                "completion": ChatCompletion(**COMPLETION, choices=[choice]),
                "message": reply("tool_use"),
                "cut": reply("max_tokens"),
            }[form]
        """,
    )
    forms = ["chat", "responses", "anthropic", "completion", "message", "cut"]
    project.suite(
        python="app.py:agent",
        cases=[{"id": form, "vars": {"form": form}} for form in forms],
        checks=[{"calls": [ROME], "order": "exact"}, {"equals": "Done"}],
    )
    result = project.run()
    judged(result, dict.fromkeys(forms) | {"cut": "finished: max_tokens"})
    for form in forms[:3]:
        transcript = result.cases[form]["samples"][0]["transcript"]
        assert [one["role"] for one in transcript] == ["user", "assistant", "tool", "assistant"]
        assert (transcript[2]["content"], transcript[2]["answers"]["name"]) == ("9", "a")


def test_a_check_on_an_argument_is_known_by_what_it_says_not_where(project):
    def key(inner, lead=""):
        suite = f"{lead}output: '{{{{ it }}}}'\ncases: [{{vars: {{it: x}}}}]\nchecks:\n"
        project.write("stillgood.yaml", suite + f"  - calls: [{{name: a, checks: [{inner}: x]}}]")
        return project.run().verdicts[0]["key"]

    assert key("contains") == key("contains", "\n\n") != key("starts_with")


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ({"calls": []}, "with `order: exact`"),
        ({"calls": [{"name": "a", "arg": {}}]}, "Did you mean `args`?"),
        ({"calls": [{"name": "a", "times": {"min": 2, "max": 1}}]}, "no count fits"),
        ({"calls": [{"name": "a", "times": {"min": 0}}]}, "every count fits"),
        ({"calls": ["{{ it }}"]}, "not the name of a tool"),
        ({"not_calls": ["a"], "order": "exact"}, "takes no `order`"),
        ({"calls": [{"name": "a", "checks": [{"matches": "("}]}]}, "matches"),
    ],
)
def test_a_faulty_check_is_refused(project, check, said):
    result = run_rows(project, [(check, conversation("a"))])
    assert result.code == 2 and said in " ".join(result.text.split())


def test_a_long_conversation_is_shown_around_the_call_at_fault(project):
    text = run_rows(project, [({"not_calls": "wipe"}, conversation(*"abcdefgh", "wipe", *"abcdefgh"))]).text
    assert "✗ model │ → wipe({})" in text and "9 earlier messages" in text and "14 later messages" in text
