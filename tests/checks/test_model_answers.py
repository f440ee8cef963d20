"""Checks on what a model returns: how it ended, what it cost, and what it was told."""

from support.server import chat


def ask(project, server, checks, *questions, prompt="{{ question }}", **model):
    cases = [{"id": question, "vars": {"question": question}} for question in questions]
    messages = [{"role": "user", "content": prompt}]
    project.suite(messages=messages, model=server.model | model, cases=cases, checks=checks)
    return project.run()


def test_an_unfinished_or_empty_answer_fails(project, server):
    replies = {
        "null": chat(None, "length"),
        "cut": chat("Par", "length"),
        "filtered": chat("", "content_filter"),
        "blank": chat(" \n"),
        "thought": chat("<think>Lyon?</think>"),
        "fine": chat("<think>Lyon?</think>Paris"),
    }
    server.script = lambda request: replies[request.prompt]
    result = ask(project, server, [{"not_contains": "Lyon"}], *replies, max_tokens=8)
    assert result.code == 1
    assert result.statuses == dict.fromkeys(replies, "fail") | {"fine": "pass"}
    assert [verdict["name"] for verdict in result.verdicts] == ["not_contains", "finished"] * len(replies)
    assert "max_tokens: 8" in result.verdicts[1]["reason"]


def test_a_cached_answer_keeps_its_cost(project, server):
    server.script = chat("Hi", usage=(1000, 500))
    checks = [
        {"usd": 0.005},
        {"usd": 0.006},
        {"tokens": 500},
        {"tokens": 500, "of": "total"},
        {"seconds": 600},
    ]
    for _ in range(2):
        result = ask(project, server, checks, "a", price={"input": 2, "output": 8})
        assert [verdict["outcome"] for verdict in result.verdicts[:5]] == [
            "fail",
            "pass",
            "pass",
            "fail",
            "pass",
        ]
        assert "cost $0.006, over the limit of 0.005" in result.verdicts[0]["reason"]
    assert len(server.requests) == 1


def test_an_edited_check_judges_the_cached_answer(project, server):
    for verdict, code in (("True ", 0), ("False", 1)):
        project.write("rules.py", f"def ok(output): return {verdict}")
        assert ask(project, server, [{"python": "rules.py:ok"}], "a").code == code
    assert len(server.requests) == 1


def test_grounded_reads_what_was_sent(project, server):
    server.script = "Seat 12 costs $40."
    result = ask(
        project, server, ["grounded"], "Seat 12?", "Seat 13?", prompt="Seats are $40. {{ question }}"
    )
    assert result.statuses == {"Seat 12?": "pass", "Seat 13?": "fail"}


def test_the_contract_states_the_checks_and_gives_away_no_answer(project, server):
    project.write("reply.json", {"type": "object"})
    project.suite(
        messages=[{"role": "user", "content": "{{ contract }}\n{{ question }}"}],
        model=server.model,
        cases=[{"vars": {"question": "Why?"}, "expected": "zebra", "checks": [{"contains": "okapi"}]}],
        checks=[
            {"schema": "reply.json"},
            {"words": {"min": 5, "max": 80}, "at": "$.summary"},
            {"not_contains": ["great job", "well done"]},
            "equals",
            {"contains": "{{ expected }}"},
            {"expr": "output == expected"},
            {"seconds": 5},
        ],
    )
    project.run()
    assert server.requests[0].prompt.splitlines() == [
        '- The answer must be JSON that fits this JSON Schema: {"type": "object"}',
        "- The value at $.summary must have between 5 and 80 words.",
        '- The answer must not contain "great job" or "well done".',
        "Why?",
    ]
