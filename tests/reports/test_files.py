"""Markdown, JUnit and CSV, and what GitHub Actions is told."""

import csv
import io
import random
import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from msgspec import structs
from support import sample_runs
from support.awkward_text import ACTIVE, EMAIL, KEY, PASSWORD, PRIVATE, leaks, regress
from support.server import Reply

from stillgood.core.findings import Coverage, Passage
from stillgood.core.run import Deferred
from stillgood.reports import junit, markdown, markup
from stillgood.reports.excerpts import excerpt
from stillgood.reports.files import write_report

FILES = ("r.md", "r.xml", "r.csv", "r.html")
REPORTS = [f"--report={name}" for name in FILES]
ACTIONS = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": "summary.md"}
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def recorded(project, answers, **keys):
    rows = "".join(f"case-{number},{answer}\n" for number, answer in enumerate(answers))
    project.write("cases.csv", "id,answer\n" + rows)
    project.suite(output="{{ answer }}", cases="cases.csv", checks=[{"equals": "yes"}], **keys)


def marks(xml):
    tests = ElementTree.fromstring(xml).iter("testcase")
    return {test.get("name"): next((child.tag for child in test), None) for test in tests}


def rows_of(project):
    return list(
        csv.DictReader(io.StringIO((project.path / "r.csv").read_bytes().decode("utf-8-sig"), newline=""))
    )


def commands(log):
    return [line for line in re.split(r"[\r\n]", log) if line.lstrip().startswith("::") or "##[" in line]


def assert_inert(text):
    for token in MARKDOWN.parse(text):
        if token.type == "html_block":
            assert re.fullmatch(r"(<details><summary>[\w :,()]+</summary>|</details>)\n?", token.content)
        for child in token.children or []:
            assert child.type in ("text", "code_inline", "strong_open", "strong_close"), (
                child,
                token.content,
            )
            assert child.type != "text" or not re.search(r"@|#|www\.|://|\*|`", child.content), token.content


def test_a_regression_reads_the_same_in_each_format(project, server):
    server.script = lambda request: (
        "It is Lyon." if "France, briefly" in request.prompt else "It is Paris, Rome."
    )
    project.write("evals/prompt.md", "Capital of {{ country }}?")
    project.write("evals/cases.csv", "id,country,expected\nitaly,Italy,Rome\nfrance,France,Paris\n")
    model = server.model | {"price": {"input": 2, "output": 8}}
    suite = {"name": "capitals", "prompt": "prompt.md", "model": model, "cases": "cases.csv"}
    project.write("evals/stillgood.yaml", suite | {"checks": ["contains"]})
    project.commit()
    project.write(
        "evals/prompt.md", "---\nchangelog: [Ask for less]\n---\nCapital of {{ country }}, briefly?"
    )
    project.write("evals/summary.md", "An earlier command's summary.\n")
    project.path /= "evals"

    result = project.cli("run", "--against", "main", *REPORTS, env=ACTIONS)

    assert result.code == 1
    text = project.read("r.md")
    parts = ["## ❌ Failed", "Changelog: Ask for less", "- Capital of {{ country }}?", "+ Capital of"]
    parts += [
        "Regressed (1)",
        "`france`",
        "before │ It is Paris",
        "now │ It is Lyon.",
        "cost $0.00006 → $0.00006",
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert project.read("summary.md") == "An earlier command's summary.\n\n" + text
    assert marks(project.read("r.xml")) == {"[gate]": "failure", "italy": None, "france": "failure"}
    assert [(row["id"], row["status"], row["answer"], row["line"]) for row in rows_of(project)] == [
        ("italy", "pass", "It is Paris, Rome.", "2"),
        ("france", "regressed", "It is Lyon.", "3"),
    ]
    gate, case = commands(result.text)
    assert gate == "::error title=stillgood%3A Failed::capitals: 1 case regressed."
    assert case.startswith("::error file=evals/cases.csv,line=3,title=capitals%3A france (regressed)::")


@pytest.mark.parametrize("name", [*FILES, "r.json"])
def test_no_format_changes_the_exit_code(project, name):
    recorded(project, ["yes", "no"])
    assert project.cli("run", "--report", name).code == 1
    assert "case-1" in project.read(name)


def test_failures_that_the_gate_allows_are_shown_but_fail_nothing(project):
    recorded(project, ["yes", "yes", "yes", "no"], gate={"pass_rate": "75%"})
    result = project.cli("run", *REPORTS, env=ACTIONS)
    assert result.code == 0
    assert {name: mark for name, mark in marks(project.read("r.xml")).items() if mark} == {
        "case-3": "skipped"
    }
    assert "The gate allows for the 1 case that did not pass." in project.read("r.md")
    assert [line.split(",title")[0] for line in commands(result.text)] == ["::warning file=cases.csv,line=5"]


def test_an_outage_is_an_error_and_no_failure(project, server):
    server.script = lambda request: Reply({}, 500) if request.prompt == "down" else "yes"
    cases = [{"id": text, "vars": {"text": text}} for text in ("up", "down")]
    messages = [{"role": "user", "content": "{{ text }}"}]
    project.suite(messages=messages, model=server.model, cases=cases, checks=[{"equals": "yes"}])
    assert project.cli("run", "--retries", "0", *REPORTS).code == 3
    assert marks(project.read("r.xml")) == {"[gate]": "error", "up": None, "down": "error"}
    totals = ElementTree.fromstring(project.read("r.xml")).attrib
    assert (totals["tests"], totals["failures"], totals["errors"]) == ("3", "0", "2")


def test_a_run_that_stopped_early_is_not_green_in_junit():
    suite = structs.replace(sample_runs.triage(), verdict="pass", cases=[sample_runs.ticket(0)])
    xml = junit.render(sample_runs.run_of(suite, verdict="undecided", stopped="interrupted"))
    assert ElementTree.fromstring(xml).find(".//error").get("message") == "Stopped early: interrupted"


def test_two_thousand_failures_fit_a_comment_and_the_rest_are_counted(project):
    recorded(project, ["答" * 500] * 2000)
    result = project.cli("run", *REPORTS, env=ACTIONS)
    text = project.read("r.md")
    assert len(text.encode()) <= markdown.COMMENT_BYTES
    (rest,) = re.findall(r"… and ([\d,]+) more\.", text)
    assert int(rest.replace(",", "")) + text.count("**`case-") == 2000
    assert len(commands(result.text)) == 10
    assert len(marks(project.read("r.xml"))) == 2001


@pytest.mark.parametrize("count", [12, 100, 1000])
def test_many_suites_fit_a_comment_with_the_failed_one_first(count):
    good = structs.replace(sample_runs.triage(9), verdict="pass", name="good")
    text = markdown.render(sample_runs.run_of(*[good] * count, sample_runs.triage(9)))
    assert len(text.encode()) <= markdown.COMMENT_BYTES
    assert text.index("### ❌") < text.index("### ✅")
    left_out = re.search(r"and (\d+) more suites", text)
    assert text.count("### ✅") + int(left_out[1] if left_out else 0) == count


def test_a_nearly_full_step_summary_is_not_lost(project):
    recorded(project, ["no"] * 100)
    project.write("summary.md", "x" * (2**20 - 600))
    assert project.cli("run", env=ACTIONS).code == 1
    assert "100 of 100 cases failed" in project.read("summary.md")
    assert (project.path / "summary.md").stat().st_size <= 2**20


def test_markdown_shows_blame_coverage_and_comparisons():
    text = markdown.render(sample_runs.run_of(sample_runs.with_findings(sample_runs.triage())))
    assert "Reverting this edit makes the suite good again.\n\n```diff\n@@ triage.md, line 4 @@" in text
    assert "Tests protect 1 of 3 instructions.\n\n- unprotected: `Never promise a refund.`" in text
    text = markdown.render(sample_runs.run_of(*sample_runs.compared()))
    assert text.startswith("## Comparison")
    assert "| `short.md` | `openai:small` | 60% | worse: -25 points (95% interval -35 to -15) |" in text


def test_answers_stay_text_everywhere(project, server):
    regress(project, server, ACTIVE)
    result = project.cli("run", "--against", "main", *REPORTS, env=ACTIONS)
    assert result.code == 1
    for text in (result.text, *map(project.read, FILES)):
        assert not re.search("[\x00\x07\x1b\u202e\uffff]", text)
        assert "forged" in text
    confirmed, suspects = ["::error file"] * 3, ["::warning fi"] * (len(ACTIVE) - 3)
    assert [line[:12] for line in commands(result.text)] == ["::error titl", *confirmed, *suspects]
    assert "##[" not in result.text
    assert not any(commands(project.read(name)) for name in FILES)
    assert_inert(project.read("r.md"))
    assert list(marks(project.read("r.xml")).values()) == ["failure"] * 4 + ["skipped"] * len(suspects)
    cells = [cell for row in rows_of(project) for cell in row.values()]
    assert "'=SUM(1,2)" in cells
    assert not [cell for cell in cells if re.search(r"(^\s*|;)[=+\-@]", cell)]


def test_any_mix_of_markup_stays_text():
    pieces = [
        "`",
        "``",
        "\\",
        " ",
        " ",
        "\n",
        "@a",
        "#1",
        "*",
        "_",
        "|",
        "<b>",
        "[a](b)",
        "a",
        "-",
        ".",
        "&lt;",
    ]
    choose = random.Random(1)
    for _ in range(1500):
        text = "".join(choose.choices(pieces, k=choose.randint(1, 9)))
        name, sentence = markup.code(text), markup.prose(text)
        assert_inert(f"**{name}** · {sentence} · {name}\n\n{markup.fenced(text)}")
        cells = MARKDOWN.parse(markup.table([["a", "b"], [name, "end"]]))
        assert [token.content for token in cells if token.type == "inline"][-1] == "end"


def test_what_is_posted_is_masked_and_names_stay_apart(project, server):
    regress(project, server, [PRIVATE, EMAIL, "x" + EMAIL], password=PASSWORD)
    result = project.cli("run", "--against", "main", *REPORTS, env=ACTIONS)
    assert result.code == 1
    for text in (result.text, project.read("summary.md"), *map(project.read, FILES)):
        assert not leaks(text)
        assert "Write to [email] about [card] with [secret]" in text
    assert {"[email]", "[email] (2)"} < marks(project.read("r.xml")).keys()

    project.cli("run", "--against", "main", *REPORTS)
    assert [name for name in FILES if leaks(project.read(name))] == ["r.html"]


def test_no_cut_leaves_half_a_secret():
    for lead in range(700):
        assert not leaks(excerpt(" " * lead + PRIVATE + " and more" * 100, 100))
    assert not leaks(excerpt(f"{KEY} " * 100, 100))


def test_a_key_that_spans_passages_is_masked(tmp_path, monkeypatch):
    monkeypatch.setenv("CI", "true")
    lines = [
        "Sign with:\n",
        "-----BEGIN PRIVATE KEY-----\n",
        "MIIEvQIBADANBgkqhkiG9w0B\n",
        "-----END PRIVATE KEY-----",
    ]
    coverage = Coverage([Passage("prompt.md", line, "unprotected") for line in lines])
    for name in ("r.md", "r.html"):
        write_report(
            sample_runs.run_of(structs.replace(sample_runs.agent(), coverage=coverage)), tmp_path / name
        )
        text = (tmp_path / name).read_text(encoding="utf-8")
        assert "Sign with:" in text
        assert "MIIEvQ" not in text


@pytest.mark.parametrize("name", FILES)
def test_a_long_answer_on_disk_is_cut_and_says_so(tmp_path, name):
    suite = sample_runs.triage(1)
    suite.cases[0].samples[0].answer = Deferred(lambda: "word " * 200_000)
    write_report(sample_runs.run_of(suite), tmp_path / name)
    assert "… (1,000,000 characters in all)" in (tmp_path / name).read_text(encoding="utf-8")
    assert (tmp_path / name).stat().st_size < 150_000


def test_a_shard_does_not_pass_for_the_whole(project):
    recorded(project, ["yes"] * 8)
    assert project.cli("run", "--shard", "1/2", "--report", "r.md").code == 0
    assert "Shard 1 of 2" in project.read("r.md")
