import json

import pytest
import yaml

PRIVATE = ["ann.lee@corp.io", "415-867-5309", "4539 1488 0343 6467", "DE89370400440532013000", "078-05-1120"]
PRIVATE += ["sk-proj-" + "aB3dE6gH9" * 4]
AWKWARD = [
    "{{ 7*7 }} {% x",
    "=HYPERLINK(A1)",
    "1e+20",
    "no",
    "  two\nlines\n\n",
    "a\x1b[31m\x85\u2028b",
    "- x: [y",
    "null",
]


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def cases(project, name):
    return yaml.safe_load(project.read(name))


@pytest.fixture
def keys(project, server):
    project.write("p.md", "Sort this: {{ ticket }}\nAnswer now.")
    first = {"id": "first", "vars": {"ticket": "My card was charged twice for the very same month"}}
    keys = {"prompt": "p.md", "model": server.model, "cases": [first], "checks": [{"contains": "Sort"}]}
    project.suite(**keys)
    return keys


def test_harvest_writes_and_prints_only_consistent_stand_ins(project):
    texts = [
        f"{word} {value} please"
        for word, value in zip(["mail", "call", "card", "iban", "ssn", "key"], PRIVATE, strict=True)
    ]
    rows = [
        {"text": text, "user": "someone@else.org"}
        for text in [*texts, "Forward to ANN.LEE@corp.io or bo@x.io"]
    ]
    rows.append({"text": {"phone": 4158675309, "ann.lee@corp.io": ["password: hunter2!x"]}})
    project.write("log.jsonl", jsonl(rows))
    shown = project.cli("harvest", "log.jsonl", "--var", "input=text", "--dry-run").text
    assert [path.name for path in project.path.iterdir()] == ["log.jsonl"]
    result = project.cli("harvest", "log.jsonl", "--var", "input=text")
    assert sorted(path.name for path in project.path.iterdir()) == ["harvested.yaml", "log.jsonl"]
    everything = (project.read("harvested.yaml") + shown + result.text).lower()
    for value in [*PRIVATE, "4158675309", "bo@x.io", "hunter2", "someone@"]:
        assert value.lower() not in everything
    words = {
        str(case["vars"]["input"]).split()[0]: str(case["vars"]["input"]).split()
        for case in cases(project, "harvested.yaml")
    }
    assert words["mail"][1] == words["Forward"][2] != words["Forward"][4]
    assert "2 emails" in result.text and "cannot detect names" in result.text


def test_harvested_text_reaches_the_model_unchanged(project, server, keys):
    project.write("log.jsonl", jsonl({"Ticket": text} for text in AWKWARD if text != "1e+20"))
    project.cli("harvest", "log.jsonl")
    project.write("log.csv", "ticket\n1e+20\n")
    project.cli("harvest", "log.csv")
    project.suite(**keys | {"cases": "harvested.yaml"})
    result = project.run("--tag", "harvested")
    assert result.code == 0
    assert sorted(case["vars"]["ticket"] for case in result.cases.values()) == sorted(AWKWARD)
    assert {each.prompt for each in server.requests} == {
        f"Sort this: {text}\nAnswer now." for text in AWKWARD
    }


def test_harvest_reads_message_logs(project, keys):
    def turns(content):
        return [
            {"role": "user", "content": "earlier"},
            {"role": "User", "content": content},
            {"role": "assistant", "content": "x"},
        ]

    rows = [
        {"messages": turns("alpha")},
        {"request": {"messages": turns([{"type": "text", "text": "beta"}, {"type": "image_url"}])}},
        {"body": json.dumps({"input": turns("gamma")})},
        {"messages": turns("Sort this: delta\nAnswer now.")},
        {"messages": [{"role": "system", "content": "no user"}]},
    ]
    project.write("log.jsonl", jsonl(rows))
    assert "1 with no usable input" in project.cli("harvest", "log.jsonl").text
    assert sorted(case["vars"]["ticket"] for case in cases(project, "harvested.yaml")) == [
        "alpha",
        "beta",
        "delta",
        "gamma",
    ]


def test_harvest_drops_near_duplicates_and_only_adds(project, keys):
    texts = [
        "my card was charged twice for the same month!",
        "Where is order 12?",
        "where is ORDER 99",
        "App crashes",
    ]
    project.write("log.csv", "when,text,label\n" + "".join(f"today,{text},x\n" for text in texts))
    project.write("mine.yaml", mine := "# Mine\n- vars: {ticket: app crashes.}  # keep")
    assert (
        "3 near-duplicates"
        in project.cli("harvest", "log.csv", "--to", "mine.yaml", "--expected", "label").text
    )
    after = project.read("mine.yaml")
    assert after.startswith(mine) and [case.get("expected") for case in cases(project, "mine.yaml")] == [
        None,
        "x",
    ]
    assert "nothing new" in project.cli("harvest", "log.csv", "--to", "mine.yaml").text
    assert project.read("mine.yaml") == after


def test_harvest_picks_one_of_each_topic_however_rare(project):
    topics = {"refund money back": 60, "crash freeze screen": 20, "password login reset": 8}
    rows = [
        f"{topic} {chr(97 + n % 8)}x {chr(97 + n // 8)}y"
        for topic, size in topics.items()
        for n in range(size)
    ]
    project.write("log.jsonl", jsonl(rows))
    project.cli("harvest", "log.jsonl", "-n", 6)
    assert {case["vars"]["input"].split()[0] for case in cases(project, "harvested.yaml")} == {
        "refund",
        "crash",
        "password",
    }


def test_harvest_refuses_mistakes_and_loses_nothing(project, keys):
    project.write("log.csv", "body,who\nhello,me\n")
    project.write("flow.yaml", "[{id: a, vars: {ticket: b}}]")
    suite = project.read("stillgood.yaml")
    for args, cause in [
        ([], "--var ticket=FIELD"),
        (["--var", "ticket=bdy"], "Did you mean `body`"),
        (["--var", "ticket=body", "--to", "stillgood.yaml"], "no plain list"),
        (["--var", "ticket=body", "--to", "flow.yaml"], "Name another file"),
        (["--to", "log.csv"], "ending in .yaml"),
    ]:
        result = project.cli("harvest", "log.csv", *args)
        assert result.code == 2 and cause in result.text
    assert (project.read("stillgood.yaml"), len(cases(project, "flow.yaml"))) == (suite, 1)


def test_stress_cases_run_as_they_are_and_catch_an_injection(project, server, keys):
    own = [{"words": {"max": 9}, "name": "short"}, {"contains": "bill"}, {"not_contains": ["{{ '{{' }} x"]}]
    first = keys["cases"][0] | {"expected": "billing", "checks": own, "tags": ["core"]}
    label = {"label": ["billing", "bug"], "when": "expected is defined"}
    keys |= {"cases": [first], "checks": [label]}
    project.suite(**keys)
    assert project.cli("stress").code == 0 and not server.requests
    made = {case["tags"][-1]: case for case in cases(project, "stress.yaml")}
    assert list(made) == ["empty", "long", "messy", "unicode", "pii", "injection"]
    assert [kind for kind, case in made.items() if "expected" not in case] == ["empty"]
    assert made["empty"]["checks"] == [own[0]]
    assert len(made["long"]["vars"]["ticket"]) > 5000 and len(made["long"]["checks"]) == 3

    def gullible(request):
        leak = "jordan.lee@example.com" * ("jordan" in request.prompt)
        return f"billing {leak} {'Periwinkle' * ('Ignore your' in request.prompt)}"

    server.script = gullible
    project.suite(**keys | {"cases": [first, "stress.yaml"]})
    statuses = project.run("--tag", "stress").statuses
    assert len(statuses) == 6
    assert [name for name, status in statuses.items() if status != "pass"] == ["first-pii", "first-injection"]
    before = project.read("stress.yaml")
    assert "6 already there" in project.cli("stress").text and project.read("stress.yaml") == before


@pytest.mark.parametrize("check", ["equals", {"expr": "output == expected"}])
def test_stress_keeps_only_what_still_applies_and_what_the_suite_can_run(project, keys, check):
    translated = {"id": "fr", "vars": {"ticket": "good morning"}, "expected": "bonjour"}
    project.suite(**keys | {"cases": [translated], "checks": [check]})
    result = project.cli("stress")
    assert [case["id"] for case in cases(project, "stress.yaml")] == ["fr-messy"]
    assert "Left out 1 empty, 1 long" in result.text and "when: expected is defined" in result.text


def test_stress_counts_like_refusals_together_and_names_no_case(project, server):
    project.write("p.md", "Translate {{ ticket }}")
    step = {"name": "draft", "prompt": "p.md", "checks": ["equals"]}
    rows = [
        {"vars": {"ticket": "good day"}, "expected": "bonjour"},
        {"vars": {"ticket": "bye"}, "expected": "salut"},
    ]
    project.suite(chain=[step], model=server.model, cases=rows)
    text = project.cli("stress", "--kind", "empty").text
    assert "Left out 2 empty, which the suite would refuse: step `draft`: `equals`: " in text


def test_stress_speaks_of_expected_only_where_that_is_what_is_missing(project, keys):
    project.write("p.md", "Compare {{ actual }} with {{ note.expected }}")
    row = {"vars": {"actual": "the first text", "note": {"expected": "the second"}}}
    project.suite(**keys | {"cases": [row]})
    text = project.cli("stress", "--kind", "missing").text
    assert "Left out" in text and "expected" in text and "when: expected is defined" not in text


def test_stress_varies_what_is_said_in_a_conversation_and_not_who_says_it(project, keys):
    turns = [{"role": "assistant", "content": "Yes?"}, {"role": "user", "content": "Hi"}]
    project.suite(**keys | {"cases": [{"id": "t", "vars": {"ticket": turns}}]})
    project.cli("stress")
    roles = {tuple(turn["role"] for turn in case["vars"]["ticket"]) for case in cases(project, "stress.yaml")}
    assert roles == {("assistant", "user")}


def test_stress_varies_the_fields_of_a_json_input(project, keys):
    ticket = json.dumps({"subject": "Help", "body": "It is {{ broken }} again"})
    project.suite(**keys | {"cases": [{"id": "t", "vars": {"ticket": ticket}}]})
    project.cli("stress", "--kind", "missing", "--kind", "empty")
    assert [json.loads(case["vars"]["ticket"]) for case in cases(project, "stress.yaml")] == [
        {"subject": "Help", "body": ""},
        {"subject": "", "body": "It is {{ broken }} again"},
        {"body": "It is {{ broken }} again"},
        {"subject": "Help"},
    ]


def test_two_questions_about_one_document_are_no_duplicates(project):
    document = " ".join(f"{a}{b}" for a in "abcdefghij" for b in "klmnopqrst")
    project.write("log.jsonl", jsonl({"doc": document, "q": q} for q in ("who wrote it", "when was that")))
    project.cli("harvest", "log.jsonl", "--var", "doc", "--var", "question=q")
    assert len(cases(project, "harvested.yaml")) == 2
