import json


def test_goldens_are_accepted_rejected_or_skipped_without_a_call(project, server):
    cases = [{"id": name, "vars": {"q": name}} for name in "abcd"]
    project.suite(
        messages=[{"role": "user", "content": "{{ q }}"}],
        model=server.model,
        cases=cases,
        checks=[{"golden": "expected"}],
    )
    assert project.cli("review").code == 2
    for name in "abc":
        project.write(f"expected/{name}.md", "within 30 days\n")
    server.script = "within 14 days"
    project.run()
    assert project.cli("review").code == 0 and project.read("expected/a.md") == "within 30 days\n"
    result = project.cli("review", stdin="a\nwhat\nr\ns\naccept\n")
    assert "within [-30-]{+14+} days" in result.text and "2 accepted, 1 rejected, 1 left" in result.text
    assert [project.read(f"expected/{name}.md")[7:9] for name in "abcd"] == ["14", "30", "30", "14"]
    assert "1/1" in project.cli("review").text and "1/2" in project.cli("review", "--rejected").text
    assert len(server.requests) == 4


def test_what_is_unfit_or_out_of_date_is_not_written(project, recorded):
    answers = {"leak": "Write to anna@corp-mail.com", "edited": "new", "asked": "new"}
    recorded(answers, {"golden": "expected"}, "no_pii")
    project.run()
    project.write("expected/edited.md", "by hand\n")
    recorded(answers | {"asked": "newer"}, {"golden": "expected"}, "no_pii")
    result = project.cli("review", stdin="a\na\na\n")
    assert "cannot be accepted" in result.text
    assert [path.read_text() for path in (project.path / "expected").iterdir()] == ["by hand\n"]


def test_a_regression_is_accepted_into_the_baseline(project, server):
    def write(prompt):
        cases = [{"id": name, "vars": {"q": name}} for name in "abc"]
        checks = [{"contains": "good"}, {"chars": {"max": 50}}]
        project.suite(
            messages=[{"role": "user", "content": prompt}], model=server.model, cases=cases, checks=checks
        )

    server.script = lambda request: "bad" if request.prompt in ("a!", "b!") else "good"
    write("{{ q }}")
    project.cli("accept")
    write("{{ q }}!")
    assert project.run().statuses == {"a": "regressed", "b": "regressed", "c": "pass"}
    calls = len(server.requests)
    assert "contains 30/30 → 0/" in project.cli("review", stdin="a\ns\n").text
    assert len(server.requests) == calls and "1/1" in project.cli("review").text
    counts = json.loads(project.read("stillgood.baseline.json"))["cases"]["a"]["checks"]
    assert [tally.partition("/")[0] for tally in counts.values()] == ["0"]
    assert project.run().statuses == {"a": "known_failing", "b": "regressed", "c": "pass"}
    server.script = "far too long " * 9
    assert project.run("--fresh", "-k", "a").code == 1
