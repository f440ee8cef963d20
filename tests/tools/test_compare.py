import json

import pytest
from support.server import Reply


def compare(project, *args):
    result = project.cli("compare", *args, "--report", "compare.json")
    result.suites = json.loads(project.read("compare.json"))["suites"]
    result.found = [suite["comparison"] for suite in result.suites]
    return result


def answer(request):
    """A prompt reads `SKILL NUMBER`, and the model gets the numbers below its skill right."""
    skill, number = map(int, request.prompt.split())
    return "ok" if number < skill + (request.body["model"] == "large") else "bad"


@pytest.fixture
def keys(project, server):
    server.script = answer
    for skill in (2, 10, 12, 16, 20):
        project.write(f"{skill}.md", f"{skill} {{{{ n }}}}")
    cases = [{"id": f"c{n}", "vars": {"n": n}} for n in range(20)]
    model = server.model | {"price": {"input": 100, "output": 200}}
    keys = {"prompt": "10.md", "model": model, "cases": cases, "checks": [{"equals": "ok"}]}
    project.suite(**keys)
    return keys


def prompts(*skills):
    return [word for skill in skills for word in ("--prompt", f"{skill}.md")]


def test_better_worse_and_cannot_tell(project, server, keys):
    plan = project.cli("compare", *prompts(10, 20, 2, 12), "--dry-run")
    assert (plan.code, server.requests) == (0, []) and "80 calls" in plan.text

    result = compare(project, *prompts(10, 20, 2, 12), "--report", "compare.md")
    assert (result.code, len(server.requests)) == (0, 80)
    assert [suite["pass_rate"] for suite in result.suites] == [0.5, 1.0, 0.1, 0.6]
    assert [each["finding"] for each in result.found] == [None, "better", "worse", "cannot tell"]
    assert result.found[3]["differing"] == ["c10", "c11"]
    assert result.found[0]["usd"] == pytest.approx(0.002)
    assert "at least 7 cases that differ" in result.text and "c10" in result.text
    assert "better: +50 points" in project.read("compare.md")


def test_more_comparisons_need_more_evidence_and_more_samples_are_not_more_cases(project, keys):
    assert [each["finding"] for each in compare(project, *prompts(16)).found] == [None, "better"]
    assert compare(project, *prompts(10, 16, 12)).found[1]["finding"] == "cannot tell"
    assert compare(project, *prompts(12), "--samples", 10).found[1]["finding"] == "cannot tell"


def test_prompts_by_models(project, keys):
    result = compare(
        project,
        *prompts(2, 10),
        "--model",
        "openai-compatible:scripted",
        "--model",
        "openai-compatible:large",
    )
    assert [suite["pass_rate"] for suite in result.suites] == [0.1, 0.15, 0.5, 0.55]
    assert result.found[1]["usd"] is None, "one model's price is not another's"


def test_system_files(project, server, keys):
    server.script = lambda request: request.body["messages"][0]["content"]
    project.write("old.md", "bad")
    project.write("new.md", "ok")
    project.suite(**keys, system="old.md")
    found = compare(project, "--system", "new.md").found[1]
    assert (found["prompt"], found["finding"]) == ("new.md + 10.md", "better")


def test_errors_count_for_neither_side(project, server, keys):
    server.script = lambda request: Reply({}, 400) if request.prompt.startswith("2 ") else answer(request)
    result = compare(project, *prompts(2))
    assert (result.code, result.found[1]["finding"], result.found[1]["differing"]) == (3, "cannot tell", [])


def test_all_variants_share_one_budget_evenly(project, server, keys):
    project.suite(**keys, budget={"calls": 10})
    result = compare(project, *prompts(2))
    assert result.code == 3
    assert sorted(each.prompt.split()[0] for each in server.requests) == ["10"] * 5 + ["2"] * 5


def test_mistakes_are_refused_before_any_call(project, server, keys):
    project.write("typo.md", "{{ m }}")
    for args, cause in [
        ([], "nothing to compare"),
        (prompts("typo"), "no variable `m`"),
        (prompts(7), "no file"),
    ]:
        result = project.cli("compare", *args)
        assert result.code == 2 and cause in result.text
    assert not server.requests


@pytest.mark.parametrize("skill", [3, 4, 5, 16, 17])
def test_the_word_and_the_interval_agree(project, keys, skill):
    project.write("other.md", f"{skill} {{{{ n }}}}")
    found = compare(project, "--prompt", "10.md", "--prompt", "other.md").found[1]
    low, high = found["interval"]
    assert found["finding"] == ("better" if low > 0 else "worse" if high < 0 else "cannot tell")


def test_each_prompt_goes_with_its_own_files_settings(project, server, keys):
    project.write("10.md", "---\ntemperature: 0.1\ntop_p: 0.5\n---\n10 {{ n }}")
    project.write("12.md", "---\ntemperature: 0.9\n---\n12 {{ n }}")
    assert compare(project, *prompts(12)).code == 0
    sent = {(one.prompt[:2], one.body["temperature"], one.body.get("top_p")) for one in server.requests}
    assert sent == {("10", 0.1, 0.5), ("12", 0.9, None)}
