import pytest
from support.server import chat

FACTS = {
    "good": '{"name": "Ada"}',
    "prose": "No idea.",
    "nameless": '{"age": 3}',
    "long": '{"name": "Ada Lovelace"}',
}


@pytest.fixture
def chain(project, server):
    def play(request):
        verb, _, rest = request.prompt.partition(" ")
        return FACTS[rest] if verb == "Extract" else "Go away" if verb == "Snub" else f"Dear {rest}"

    def write(cases=("good",), second="Greet {{ extract.json.name }}", first_keys=(), last_keys=(), **keys):
        project.write("extract.md", "Extract {{ text }}")
        project.write("write.md", second)
        short = [{"words": {"max": 2}}]
        greets = [{"starts_with": "Dear"}, {"contains": "{{ extract.json.name }}"}]
        steps = [
            {"name": "extract", "prompt": "extract.md", "checks": short} | dict(first_keys),
            {"name": "write", "prompt": "write.md", "checks": greets} | dict(last_keys),
        ]
        steps = [{key: value for key, value in step.items() if value} for step in steps]
        rows = [{"id": name, "vars": {"text": name}} for name in cases]
        project.suite(**{"chain": steps, "model": server.model, "cases": rows} | keys)
        server.requests.clear()

    server.script = play
    return write


def test_a_failure_names_its_step(chain, project, judged):
    chain(FACTS)
    result = project.run()
    assert result.code == 1
    judged(
        result,
        {
            "good": None,
            "prose": "extract.usable: step `write` cannot use its answer: it holds no JSON",
            "nameless": "extract.usable: step `write` cannot use",
            "long": "extract.words: 3",
        },
    )
    good, prose, long = (result.cases[name]["samples"][0] for name in ("good", "prose", "long"))
    assert (good["output"], good["usage"]) == ("Dear Ada", {"input": 20, "output": 10})
    assert [one["outcome"] for one in prose["checks"] if one["name"].startswith("write")] == ["skipped"]
    assert (long["output"], long["wrong_turn"]) == ("Dear Ada Lovelace", 1)
    assert "✗ model │ No idea." in result.text


def test_editing_the_last_prompt_repeats_no_earlier_call(chain, project, server):
    chain()
    assert "Planned: 2 calls" in project.run("--dry-run").text
    assert project.run().code == 0
    chain(second="Welcome {{ extract.json.name }}")
    assert project.run().code == 0
    assert [request.prompt for request in server.requests] == ["Welcome Ada"]


def test_model_replaces_only_the_default(chain, project, server):
    chain(last_keys={"model": server.model | {"id": "openai-compatible:own"}})
    assert project.run("--model", "openai-compatible:other").code == 0
    assert [request.body["model"] for request in server.requests] == ["other", "own"]
    chain(first_keys={"model": dict(server.model)}, last_keys={"model": dict(server.model)})
    assert project.run("--model", "openai-compatible:other").code == 2


def test_a_function_as_a_step_and_the_suites_checks_on_the_last_answer(chain, project, judged):
    project.write("app.py", "def shout(extract, text): return extract['json']['name'].upper()")
    step = {"prompt": None, "python": "app.py:shout", "checks": None}
    chain(["good", "long"], first_keys={"checks": None}, last_keys=step, checks=[{"equals": "ADA"}])
    judged(project.run(), {"good": None, "long": "equals: ADA LOVELACE"})


def test_a_step_that_is_cut_off_ends_the_chain(chain, project, server, judged):
    chain()
    server.script = chat('{"name": "Ada"}', "length")
    judged(project.run(), {"good": "extract.finished: cut off"})
    assert len(server.requests) == 1


@pytest.mark.parametrize("reference", ["baseline", "commit"])
def test_a_known_failure_in_one_step_hides_no_regression_in_the_next(chain, project, server, reference):
    chain(["good", "long"])
    project.cli("accept") if reference == "baseline" else project.commit()
    against = ["--against", "main"] * (reference == "commit")
    project.write("stillgood.yaml", project.read("stillgood.yaml") + "# Edited.\n")
    same = project.run(*against)
    assert (same.code, same.statuses) == (0, {"good": "pass", "long": "known_failing"}), same.text
    chain(["good", "long"], second="Snub {{ extract.json.name }}")
    worse = project.run(*against)
    assert worse.statuses == {"good": "regressed", "long": "regressed"}
    assert {one["check"] for one in worse.cases["long"]["changes"]} == {"write.starts_with", "write.contains"}


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"second": "{{ extrct.output }}"}, "Did you mean `extract`?"),
        ({"second": "{{ extract.json.name }} {{ txt }}"}, "Did you mean `text`?"),
        ({"second": "{{ extract.name }}"}, "`extract.json.name`"),
        ({"last_keys": {"checks": [{"contains": "{{ extract.output }} {{ txt }}"}]}}, "Did you mean `text`?"),
        ({"last_keys": {"name": "extract"}}, "two steps"),
        ({"last_keys": {"name": "last step"}}, "could not name"),
        ({"last_keys": {"name": "text"}}, "both a step and a variable"),
        ({"first_keys": {"checks": None}, "last_keys": {"checks": None}}, "no check applies"),
        ({"checks": [{"not_calls": "wipe"}]}, "belongs to one step"),
        ({"chain": []}, "the chain is empty"),
    ],
)
def test_a_faulty_chain_is_refused_before_any_call(chain, project, server, keys, said):
    chain(**keys)
    result = project.run()
    assert (result.code, server.requests) == (2, []) and said in " ".join(result.text.split())
