"""How the reports show agents, chains and applications."""

import json

import pytest
from playwright.sync_api import expect
from support.server import chat
from support.tapped import application

pytestmark = pytest.mark.xdist_group("browser")

LOOKUP, CANCEL = ("lookup", {"order": 7}), ("cancel", {"order": 7})
WANTED = {"name": "refund", "args": {"order": 7, "amount": 25}}
REFUND = 'refund({"order": 7, "amount": 25})'


def refund(amount=25, **others):
    return "refund", {"order": 7, "amount": amount} | others


def agent(project, server, plays, **keys):
    """In each case the model makes the calls given, one a turn, and then answers."""

    def play(request):
        messages = request.body["messages"]
        calls = plays[messages[0]["content"]][0][len(messages) // 2 :]
        if not calls:
            return "Sorry."
        function = {"name": calls[0][0], "arguments": json.dumps(calls[0][1])}
        return chat(None, "tool_calls", tool_calls=[{"id": "c", "type": "function", "function": function}])

    server.script = play
    names = ("lookup", "refund", "cancel")
    project.suite(
        messages=[{"role": "user", "content": "{{ input }}"}],
        model=server.model,
        tools=[{"name": name, "parameters": {"type": "object"}} for name in names],
        mocks=dict.fromkeys(names, "done"),
        cases=[{"id": name, "vars": {"input": name}, **own} for name, (_, own, *_) in plays.items()],
        **keys,
    )


def checks(*others, calls=("lookup", WANTED), **options):
    return {"checks": [{"calls": list(calls), **options}, *others]}


def test_the_first_wrong_turn_is_marked_with_the_whole_call_that_was_expected(project, server, reported):
    once, polite = WANTED | {"times": 1}, {"not_contains": "Sorry"}
    # The calls, the case, the place of the wrong turn among the model's, and what was expected there.
    plays = {
        "two wrong amounts": ([LOOKUP, refund(250), refund(2500)], checks(), 1, [REFUND]),
        "wrong tool and text": ([LOOKUP, CANCEL], checks(polite), 1, [REFUND]),
        "twice": ([LOOKUP, refund(), refund(), LOOKUP], checks(calls=[once]), 2, []),
        "too early": ([refund(), LOOKUP], checks(), 0, ["lookup()"]),
        "never": ([LOOKUP], checks(), 1, [REFUND]),
        "any order": ([refund(), CANCEL], checks(order="any"), 1, ["lookup()"]),
        "exact": ([LOOKUP], checks(order="exact"), 1, [REFUND]),
        "wrong, then endless": ([refund(1), *[LOOKUP] * 9], checks(calls=[WANTED]), 0, [REFUND]),
        "arguments": ([LOOKUP, ("refund", {"order": 8})], checks(), 1, [REFUND]),
        "step": ([refund(3)], {"steps": [{"call": WANTED}]}, 0, [REFUND]),
    }
    agent(project, server, plays, max_turns=5)
    page = reported("run", "-v")
    page.evaluate("document.querySelectorAll('.case').forEach(row => row.open = true)")
    expect(page.locator(".turn.wrong")).to_have_count(len(plays))
    marks = """rows => Object.fromEntries(rows.map(row => [row.querySelector(".id").textContent, [
        [...row.querySelectorAll(".turn.assistant")].findIndex(turn => turn.matches(".wrong")),
        [...row.querySelectorAll(".wrong .expected")].map(block => block.textContent)]]))"""
    assert page.locator(".case").evaluate_all(marks) == {name: list(row[2:]) for name, row in plays.items()}
    case = page.locator(".case", has=page.get_by_title("arguments", exact=True))
    expect(case.locator(".checks")).to_contain_text(
        "call 2 is refund, but `order` is 8, not 7; it has no `amount`"
    )
    expect(case.locator(".wrong .numbered")).to_have_text('refund({"order": 8})call 2')
    for text in page.said:
        words = " ".join(text.split())
        assert f'✗ model │ → refund({{"order": 7, "amount": 250}}) (call 2) expected │ {REFUND}' in words


def test_a_chain_names_its_steps(project, server, reported):
    project.write("extract.md", '{"name": "{{ text }}", "age": 3}')
    project.write("write.md", "Dear {{ extract.json.name }}")
    first = {"name": "extract", "prompt": "extract.md", "checks": [{"equals": "Bo", "at": "$.name"}]}
    chain = [first, {"name": "write", "prompt": "write.md"}]
    project.suite(
        chain=chain, model=server.model, cases=[{"vars": {"text": "Ada"}}], checks=[{"contains": "Dear"}]
    )
    page = reported("run")
    expect(page.locator(".step")).to_have_text(["Step extract", "Step write"])
    expect(page.locator(".wrong").locator("mark, .expected")).to_have_text(['"name": "Ada",', "Bo"])
    assert all("step │ extract" in text and "step │ write" in text for text in page.said)


def test_an_application_shows_its_model_calls_and_the_diff_of_what_it_sent(project, server, reported):
    code = "def answer(q): return ask(ask(q, temperature=0), system={!r})"
    server.script = lambda request: "bad" if "rude" in request.raw.decode() else "good"
    application(project, server, code.format("Rewrite it. Be kind."), cases=1)
    project.commit()
    application(project, server, code.format("Rewrite it. Be rude."), cases=1)
    page = reported("run", "--against", "main")
    calls = page.locator(".model-calls > li")
    expect(calls.locator(".step")).to_contain_text(["Model call 1 gpt-4o · 15 tokens", "Model call 2 gpt-4o"])
    expect(calls.last.locator(".turn .text")).to_have_text(["Rewrite it. Be rude.", "good", "bad"])
    calls.first.get_by_text("Settings").click()
    expect(calls.first.get_by_text('"temperature": 0')).to_be_visible()
    expect(page.locator(".body .diff").locator(".place, del, ins")).to_have_text(
        ["call 2, system, line 1", "kind", "rude"]
    )


def test_a_conversation_with_an_application_tells_a_simulated_user_apart(project, server, reported):
    server.script = lambda request: "I want it back." if "You play" in request.raw.decode() else "No."
    steps = [{"user": {"plays": "You want a refund.", "turns": 1}}, {"checks": [{"equals": "Yes."}]}]
    application(project, server, "def answer(messages): return ask(messages[-1]['content'])")
    case = {"id": "a", "vars": {"input": "Hello"}, "steps": steps}
    project.suite(python="app.py:answer", judge_model=server.model, cases=[case])
    page = reported("run")
    transcript = page.locator(".field", has_text="Transcript")
    expect(transcript.locator(".role")).to_have_text(["user", "assistant", "user · simulated", "assistant"])
    expect(transcript.locator(".wrong .text")).to_have_text(["No.", "Yes."])
    page.get_by_text("Model calls (2)").click()
    expect(page.locator(".model-calls .turn.user").last).to_contain_text("I want it back.")
