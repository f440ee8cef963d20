CASES = [{"vars": {"text": "hi"}, "expected": "SECRET"}]


def test_the_prompt_asks_for_what_the_checks_test_and_gives_no_answer_away(project, server):
    checks = [{"keys": ["summary"]}, {"words": {"max": 80}, "at": "$.summary"}, "no_pii", "contains"]
    checks += [{"contains": "{{ text }}"}, {"contains": "SECRET", "when": "vars.text == 'hi'"}]
    project.write("p.md", "{{ contract }}\n{{ text }}")
    project.suite(prompt="p.md", model=server.model, cases=CASES, checks=checks)
    project.run()
    *lines, text = server.requests[0].prompt.split("\n")
    assert text == "hi" and len(lines) == 3 and "SECRET" not in server.requests[0].prompt
    assert "summary" in lines[0] and "$.summary" in lines[1] and "80 words" in lines[1]


def test_an_edited_check_changes_the_request_and_can_be_blamed(project, server):
    server.script = lambda request: "ok" if "80" in request.prompt else "bad"
    project.write("p.md", "{{ contract }}\n{{ text }}")
    keys = {"prompt": "p.md", "model": server.model, "cases": [CASES[0] | {"expected": "ok"}]}
    project.suite(**keys, checks=["equals", {"words": {"max": 80}}])
    project.cli("accept")
    project.suite(**keys, checks=["equals", {"words": {"max": 5}}])
    assert project.run().code == 1
    assert "+ - The answer must have at most 5 words." in project.cli("blame").text


def test_an_empty_contract_is_refused(project, server):
    project.write("p.md", "{{ contract }}\n{{ text }}")
    project.suite(prompt="p.md", model=server.model, cases=CASES, checks=["equals"])
    result = project.run()
    assert result.code == 2 and "would be empty" in result.text and not server.requests
