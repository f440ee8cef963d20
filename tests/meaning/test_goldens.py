import json
import random
import re

import pytest
from support.server import Reply, chat

from stillgood.checks.builtin.meaning.word_diff import text_changes

GOLDEN = {"golden": "expected"}
KEY = "AKIA" + "IOSFODNN7QX4ZP2M"


def files(project, folder="expected"):
    root = project.path / folder
    return {
        path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()
    }


def asking(project, server, questions, *checks, **keys):
    cases = [{"id": question, "vars": {"q": question}} for question in questions]
    messages = [{"role": "user", "content": "{{ q }}"}]
    project.suite(messages=messages, model=server.model, cases=cases, checks=list(checks or [GOLDEN]), **keys)


def test_a_missing_golden_fails_until_it_is_written(project, recorded, found):
    recorded({"text": "Hello 你好", "data": '{"b":1.10,"a":[1]}'}, GOLDEN)
    result = project.run(env={"CI": "true"})
    assert result.code == 1 and "--update" in found(result)["text"][1]
    assert not (project.path / "expected").exists()
    result = project.run("--update")
    assert result.code == 0 and "Wrote 2 goldens" in result.text
    assert files(project) == {
        "text.md": "Hello 你好\n".encode(),
        "data.json": b'{\n  "b": 1.10,\n  "a": [\n    1\n  ]\n}\n',
    }
    assert project.run().code == 0


def test_files_as_people_save_them_match_and_are_left_alone(project, recorded):
    saved = {
        "no-newline": b"Caf\xc3\xa9\nopen",
        "newlines": "Café\nopen\n\n".encode(),
        "crlf": "Café\r\nopen\r\n".encode(),
        "bom": "\ufeffCafé  \nopen\n".encode(),
        "utf16": "Café\nopen\n".encode("utf-16"),
        "decomposed": "Cafe\u0301\nopen\n".encode(),
        "Why v1.2?": "Café\nopen\n".encode(),
    }
    for name, content in saved.items():
        project.write(f"expected/{name}.txt", content)
    recorded(dict.fromkeys([*saved, "new"], "Café\nopen\n"), GOLDEN)
    before = files(project)
    assert project.run("--update").code == 0
    assert files(project) == before | {"new.txt": "Café\nopen\n".encode()}


def test_a_mismatch_shows_the_words_in_every_report(project, recorded, found):
    project.write("expected/a.md", "You may return it within 30 days. Call +1 415 555 2671.\n")
    recorded({"a": "You may return it within 14 days. Call +1 415 555 2672."}, GOLDEN)
    result = project.run("--report", "r.md", "--report", "r.xml")
    assert found(result)["a"][1].startswith(
        "differs from expected/a.md: You may return it within [-30-]{+14+} days"
    )
    for text in (result.text, project.read("r.xml"), project.read("r.md").replace("\\", "")):
        assert "[-30-]{+14+}" in text
    assert "2671" not in project.read("r.md") + project.read("r.xml")


def test_json_sections_and_fields(project, recorded, found):
    data = '{"id": 1, "items": [{"at": 1, "n": 2}], "ok": true}'
    page = "# Summary\nAll good.\n# Log\n10:00"
    ignoring = {"ignore": ["$.id", "$.items[*].at"]}
    rows = {
        "order": (data, '{"ok":true,"items":[{"n":2.0,"at":1}],"id":1}', {}, "pass"),
        "typed": (data, data.replace("true", "1"), {}, "$.ok: [-true-]{+1+}"),
        "added": ("{}", '{"a": null}', {}, "$.a: {+null+}"),
        "fenced": (data, f"```json\n{data}\n```", {}, "```"),
        "found": (data, f"```json\n{data}\n```", {"by": "json"}, "pass"),
        "ignored": (data, '{"items": [{"at": 9, "n": 2}], "ok": true}', ignoring, "pass"),
        "not-ignored": (data, data.replace("2", "3"), ignoring, "$.items[0].n: [-2-]{+3+}"),
        "field": (data, '{"ok": true}', {"at": "$.ok"}, "pass"),
        "no-field": (data, "{}", {"at": "$.ok"}, "is missing"),
        "emptied": (data, '{"items": []}', {"at": "$.items[*].n"}, "[-2-]"),
        "section": (page, page.replace("10", "11"), {"section": "Summary"}, "pass"),
        "other-section": (page, page.replace("good", "bad"), {"section": "Summary"}, "[-good-]{+bad+}"),
        "capitals": ("Yes", "YES", {"ignore_case": True}, "pass"),
        "indent": ("a\n  b", "a\nb", {}, "[-  b-]{+b+}"),
    }
    for name, (golden, *_) in rows.items():
        project.write(f"expected/{name}.md", golden.encode())
    recorded(
        {name: {"vars": {"response": row[1]}, "checks": [GOLDEN | row[2]]} for name, row in rows.items()}
    )
    for name, (outcome, reason) in found(project.run()).items():
        assert (
            outcome == "pass" if rows[name][3] == "pass" else outcome == "fail" and rows[name][3] in reason
        ), name
    assert project.run("--update", "-k", "ignored", "-k", "section").code == 0


def test_names_are_portable_and_stay_inside_the_folder(project, recorded):
    ids = [
        "../out",
        "/root",
        "a\\b",
        "C:x",
        "CON",
        "nul.x",
        "Case",
        "case",
        "CASE",
        "dot.",
        ".git",
        "x" * 300,
    ]
    ids += ["a?", "a*", "é", "e\u0301", "en/one", "README", "INC-7"]
    recorded({name: f"answer {number}" for number, name in enumerate(ids)}, GOLDEN)
    assert project.run("--update").code == 0
    names = files(project)
    assert len({name.lower() for name in names}) == len(ids) and {"case.md", "en/one.md", "INC-7.md"} < set(
        names
    )
    assert all(re.fullmatch(r"(?!con\.|nul\.)\w[\w/-]{0,99}\.md", name, re.I) for name in names), list(names)
    assert {path.name for path in project.path.iterdir()} == {".stillgood", "expected", "stillgood.yaml"}
    result = project.run()
    assert result.code == 0 and "stale" not in result.text


def test_unfit_answers_never_become_goldens(project, server):
    server.script = lambda request: {
        "cut": chat("", "length"),
        "half": chat("Half an", "length"),
        "down": Reply({"error": "down"}, 500),
        "leak": "Write to anna@corp-mail.com",
        "key": f"Use {KEY}",
        "unjudged": "odd",
    }.get(request.prompt, "fine")
    names = ["cut", "half", "down", "leak", "key", "unjudged", "good"]
    asking(project, server, names, GOLDEN, "no_pii", {"expr": "output != 'odd' or nothing"})
    project.write("expected/down.md", "kept\n")
    result = project.run("--update", "--retries", "0")
    assert files(project) == {"down.md": b"kept\n", "good.md": b"fine\n"}
    assert result.code == 1 and "critical check `no_pii`" in result.text


def test_update_takes_the_commonest_answer_and_says_that_it_varies(project, server):
    server.script = lambda request: "rare" if request.body["seed"] == 0 else "usual"
    asking(project, server, ["a"])
    project.write(
        "stillgood.yaml", project.read("stillgood.yaml").replace("  base_url", "  seed: 0\n  base_url")
    )
    result = project.run("--update", "--samples", "3")
    assert files(project) == {"a.md": b"usual\n"}
    assert result.code == 1 and "answers vary" in result.text


def test_update_calls_a_function_once_and_only_for_selected_cases(project):
    project.write(
        "app.py", "import itertools\ncount = itertools.count()\ndef answer(q): return f'{q} {next(count)}'"
    )
    project.suite(python="app.py:answer", cases=[{"id": q, "vars": {"q": q}} for q in "ab"], checks=[GOLDEN])
    assert project.run("--update", "-k", "b").code == 0
    assert files(project) == {"b.md": b"b 0\n"}


@pytest.mark.parametrize("reference", [(), ("--against", "HEAD")])
def test_update_beside_a_reference_confirms_nothing(project, server, reference):
    asking(project, server, ["a", "b"])
    project.run("--update")
    project.commit() if reference else project.cli("accept")
    project.write("stillgood.yaml", project.read("stillgood.yaml").replace("{{ q }}", "{{ q }}!"))
    result = project.run("--update", *reference)
    assert result.code == 0 and [len(case["samples"]) for case in result.cases.values()] == [1, 1]
    project.write("expected/a.md", "edited")
    assert project.run(*reference).statuses == {"a": "fail", "b": "pass"}


def test_stale_files_are_listed_and_removed_only_on_request_after_a_full_run(project, recorded):
    for name in ("a.md", "b.md", "gone.md", "README.md", "notes.txt", "other/x.md"):
        project.write(f"expected/{name}", "Hi")
    recorded({"a": "Hi", "b": "Hi"}, GOLDEN)
    before = files(project)
    assert "1 stale golden with no case: expected/gone.md" in project.run("--update").text
    assert "stale golden" not in project.run("-k", "a").text
    assert project.run("--prune", "-k", "a").code == project.run("--prune", "--shard", "1/2").code == 2
    project.write(
        "more.stillgood.yaml",
        {"output": "{{ r }}", "cases": [{"id": "gone", "vars": {"r": "Hi"}}], "checks": [GOLDEN]},
    )
    assert project.run("stillgood.yaml", "--prune").code == 2
    assert project.run("--prune").code == 0 and files(project) == before
    (project.path / "more.stillgood.yaml").unlink()
    assert project.run("--prune").code == 0
    assert before.keys() - files(project).keys() == {"gone.md"}


def test_two_suites_do_not_write_one_golden(project, recorded):
    recorded({"a": "Hi"}, GOLDEN)
    project.write("more.stillgood.yaml", project.read("stillgood.yaml").replace("Hi", "Ho"))
    assert project.run("--update").code == 2 and not files(project)


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ({"golden": ""}, "needs a folder"),
        ({"golden": "stillgood.yaml"}, "Name a folder"),
        ({"golden": "twice"}, "Keep one"),
        ({"not_golden": "expected"}, "tests nothing"),
        (GOLDEN | {"ignore": "$"}, "nothing to compare"),
        (GOLDEN | {"min": 0.9}, "need `by"),
    ],
)
def test_a_faulty_golden_check_is_refused(project, recorded, check, message):
    project.write("twice/a.md", "Hi")
    project.write("twice/a.txt", "Ho")
    recorded({"a": "Hi"}, check)
    result = project.run()
    assert result.code == 2 and message in result.text


def test_init_makes_a_golden_suite_of_prompts_fixtures_and_expected(project, server):
    project.write("prompts/summarize.md", "Summarize: {{TICKET_JSON}}\n")
    for number in (1, 2):
        project.write(f"fixtures/ticket_{number}.json", {"number": number})
        project.write(f"expected/ticket_{number}.md", f"Ticket {number}\n")
    server.script = lambda request: f"Ticket {json.loads(request.prompt.partition(': ')[2])['number']}"
    assert project.cli("init", "--model", "openai:scripted").code == 0
    suite = re.sub(
        "model: .*", f"model: {json.dumps(server.model)}", project.read("summarize.stillgood.yaml")
    )
    project.write("summarize.stillgood.yaml", suite)
    assert project.run().statuses == {"ticket_1": "pass", "ticket_2": "pass"}
    server.script = "Other"
    assert project.run("--fresh").code == 1


def test_init_gives_prompts_that_share_fixtures_a_folder_each(project):
    project.write("fixtures/one.json", {"a": 1})
    for name in ("long", "short"):
        project.write(f"prompts/{name}.md", "{{ TICKET }}")
    project.cli("init")
    assert "golden: expected/long" in project.read("long.stillgood.yaml")


def test_the_diff_rebuilds_both_texts():
    chance = random.Random(4)
    for _ in range(300):
        old = chance.choices(["a", "b", "cat", ".", "\n", "你"], k=chance.choice([3, 20, 500]))
        new = list(old)
        for _ in range(chance.randrange(1, 4)):
            start = chance.randrange(len(new) + 1)
            new[start : start + chance.randrange(4)] = chance.choices(["x", "a"], k=chance.randrange(4))
        texts = ["Go " + " ".join(words) + " end" for words in (old, new)]
        groups = list(text_changes(*texts, context=10_000, width=10_000))
        assert bool(groups) == (old != new)
        if len(groups) == 1:
            sides = [
                "".join(text for kind, text in groups[0] if kind != other) for other in ("added", "removed")
            ]
            assert [side.split() for side in sides] == [text.split() for text in texts]


def test_a_megabyte_gives_a_short_reason(project, recorded, found):
    project.write("expected/a.md", "the same line\n" * 75_000)
    project.write("cases/a.txt", "the same line\n" * 40_000 + "the other word\n" * 35_000)
    project.suite(output="{{ input }}", cases="cases", checks=[GOLDEN])
    outcome, reason = found(project.run())["a"]
    assert outcome == "fail" and "other" in reason and len(reason) < 2_000


def test_a_megabyte_of_spaces_is_one_word():
    assert len(list(text_changes("a" + " " * 1_000_000, "b", context=5, width=50))) == 1
