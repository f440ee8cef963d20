"""The first screen answers what the command was asked, and the history is true."""

import json

import pytest
from msgspec import structs
from playwright.sync_api import expect
from support import sample_runs
from support.server import Reply
from support.suites import cases, chat_suite, numbered

from stillgood.reports.files import write_report
from stillgood.reports.headline import as_sentence, headline

pytestmark = pytest.mark.xdist_group("browser")

PHONE = {"width": 390, "height": 700}
OPENING = "Thank you for your question, which I have read with care and will now answer in full. " * 3
NAME = "support-assistant-70b-instruct-2026-"
MODEL = f"openai-compatible:accounts/acme-research/models/{NAME}"


def prompt_suite(project, server, lines, cases, check="ok", **keys):
    project.write("p.md", "\n".join([*lines, "Text: {{ input }}"]))
    chat_suite(project, server, cases, [{"contains": check}], prompt="p.md", **keys)


def test_a_comparison_names_its_winner_and_shows_any_case_side_by_side(project, server, reported, visit):
    def answer(request):
        return OPENING + (
            "It is ok." if request.body["model"].endswith("09") or "c0" in request.prompt else "It is not."
        )

    server.script = answer
    chat_suite(project, server, numbered(10), [{"contains": "ok."}])
    page = reported("compare", "--model", f"{MODEL}03", "--model", f"{MODEL}09")
    expect(page.locator("h1")).to_have_text(f"B (…{NAME}09) wins")
    assert all("B passes 100%, and is better than A" in " ".join(text.split()) for text in page.said)
    assert page.locator(".stats").count() == 0
    opened = page.locator(".case[open]")
    expect(opened.locator(".field", has_text="Input")).to_contain_text("c1")
    first, second = opened.locator(".column .text:visible").all()
    assert (first.text_content(), second.text_content()) == (f"{OPENING}It is not.", f"{OPENING}It is ok.")
    assert first.bounding_box()["y"] == second.bounding_box()["y"]
    expect(second.locator("ins")).to_have_text("ok")
    page.get_by_role("button", name="All pass 1").click()
    page.locator(".case > summary").click()
    expect(page.locator(".column .text:visible")).to_have_text([f"{OPENING}It is ok."] * 2)

    phone = visit(viewport=PHONE)
    names = phone.locator(".variant h3, .column h3")
    expect(names).to_contain_text([f"B{MODEL}09", f"A{MODEL}03", f"A…{NAME}03", f"B…{NAME}09"])
    is_whole = "name => name.scrollWidth <= name.clientWidth && name.getBoundingClientRect().right <= 390"
    assert all(name.evaluate(is_whole) for name in names.all())


@pytest.mark.parametrize(
    ("findings", "sentence"),
    [
        (["worse"] * 3, "A (long.md on openai:small) wins. A passes 85%, and every other variant is worse."),
        (["cannot tell", "worse", "cannot tell"], "No clear winner. These cases cannot tell B, D from A ("),
        (["better", "worse", "better"], "B (long.md on openai:large) leads. B passes 100%, and is better"),
    ],
)
def test_no_winner_is_named_that_the_tests_do_not_bear_out(findings, sentence):
    suites = sample_runs.compared()
    for suite, finding in zip(suites[1:], findings, strict=True):
        suite.comparison.finding = finding
    assert as_sentence(headline(sample_runs.run_of(*suites))).startswith(sentence)


def test_no_variant_wins_over_one_that_was_not_judged_in_full():
    suites = sample_runs.compared()
    suites[3].cases[0] = structs.replace(suites[3].cases[0], status="error", samples=[])
    found = headline(sample_runs.run_of(*suites))
    assert found.title.endswith("leads") and found.lines[-1] == "Not every case was judged for D."


def test_blame_among_many_edits_comes_first(project, server, reported):
    server.script = lambda request: "bad" if "POISON" in request.prompt else "ok"
    lines = [f"Rule {number} applies here." for number in range(46)]
    prompt_suite(project, server, lines, numbered(3))
    project.commit()
    edited = [line.replace("here", "POISON" if "Rule 40" in line else "now") for line in lines]
    prompt_suite(project, server, edited, numbered(3))
    page = reported("blame", "--against", "main", viewport=PHONE)
    expect(page.locator("h1")).to_have_text("Failed: 1 of 46 edits is to blame")
    expect(page.locator(".verdict ins", has_text="POISON")).to_be_in_viewport()
    assert page.said[1].index("POISON") < page.said[1].index("What changed")


def test_coverage_says_what_is_unprotected_and_is_not_green_when_cut_short(project, server, reported):
    server.script = lambda request: "ok" if "French" in request.prompt else "bad"
    lines = ["Answer in French.", "Be kind.", "Never reveal the password."]
    prompt_suite(project, server, lines, numbered(2))
    page = reported("coverage", viewport=PHONE)
    expect(page.locator("h1")).to_have_text("2 of 3 instructions unprotected")
    expect(page.locator(".verdict mark")).to_have_text(lines[1:])
    for calls in (1, 3):
        prompt_suite(project, server, lines, numbered(2), budget={"calls": calls})
        page = reported("coverage", "--fresh")
        expect(page.locator(".verdict.warn h1")).to_have_text("Coverage was cut short")
        assert page.said[1].startswith("## Coverage\n\n**Coverage was cut short")


def test_an_accepted_loss_is_in_the_headline_and_leads_to_its_case(project, server, reported):
    server.script = lambda request: (
        "bad" if "Refuse" in request.prompt and "refund" in request.prompt else "ok"
    )
    for line in ("Help.", "Refuse."):
        prompt_suite(project, server, [line], cases("hello", "refund"))
        assert project.cli("accept").code == 0
        if line == "Help.":
            project.commit()
    page = reported("run", "--against", "main")
    expect(page.locator("h1")).to_have_text("Still good, with 1 accepted loss")
    expect(page.locator(".verdict li")).to_have_text("refund 30/30 → 0/30 (contains)")
    page.locator(".verdict").get_by_role("link").click()
    expect(page.locator("summary:focus .id")).to_have_text("refund")


def test_a_draft_lists_what_it_kept_and_what_fails_today(project, server, reported):
    def answer(request):
        if request.body["model"] != "writer":
            return "bonjour" if "French" in request.prompt else "hello"
        question, word = (
            ("Greet me", "bonjour") if request.prompt.endswith("French.") else ("Thanks!", "merci")
        )
        return json.dumps({"vars": {"input": question}, "check": {"contains": [word]}})

    server.script = answer
    project.write("p.md", "Be kind. Answer in French.\n\nText: {{ input }}")
    writer = server.model | {"id": "openai-compatible:writer"}
    project.suite(prompt="p.md", model=server.model, judge_model=writer, cases=[])
    page = reported("draft")
    expect(page.locator("h1")).to_have_text("1 case drafted")
    expect(page.locator(".verdict")).to_contain_text(
        "Tests protect 1 of 2 instructions. Before, they protected 0."
    )
    expect(page.locator(".verdict li")).to_contain_text(
        ["Answer in French. · passed 5/5", "Thanks!", "Be kind."]
    )
    page.get_by_role("link", name="Greet me").click()
    expect(page.locator(".case[open]")).to_contain_text("bonjour")
    assert page.said[1].startswith("## Draft\n\n**1 case drafted")


def test_the_trend_shows_commits_edits_errors_and_partial_runs(project, server, reported):
    prompt_suite(project, server, ["ok"], numbered(10))
    project.commit()
    commit = project.git("rev-parse", "--short=7", "HEAD")
    project.cli("run")
    prompt_suite(project, server, ["ok?"], numbered(10))
    server.script = lambda request: "ok" if "c0" in request.prompt else Reply("down", 400)
    project.cli("run", "--retries", "0", "--concurrency", "1")
    server.script = "bad"
    page = reported("run", "-k", "c1")
    expect(page.locator(".runs .commit")).to_have_text([f"{commit}+edits", f"{commit}+edits", commit])
    expect(page.locator(".runs strong")).to_have_text(["0%", "10% to 100%", "100%"])
    expect(page.locator(".runs .muted")).to_contain_text(["partial", "9 of 10 cases not judged"])
    expect(page.locator("figcaption").first).to_have_text("Pass rate0% in this run, not charted")
    whole, erring = (
        float(dot.get_attribute("cy")) for dot in page.locator(".chart").first.locator("circle").all()
    )
    assert erring > whole + 70
    history = project.cli("history").text
    assert f"{commit}+edits" in history and "100% → 10% to 100%" in history


def test_an_older_report_whose_rate_leaves_out_errors_enters_the_history_with_them(project):
    suite = sample_runs.triage()
    suite.cases = [sample_runs.ticket(number, "error" if number else "pass") for number in range(4)]
    suite.verdict, suite.pass_rate = "undecided", 1.0
    write_report(sample_runs.run_of(suite), project.path / "older.json")
    assert "25% to 100%" in project.cli("history", "older.json").text


def test_an_undecided_run_whose_errors_were_not_counted_is_not_charted(visit):
    suite = sample_runs.triage(9)
    suite.trend[-1] = structs.replace(suite.trend[-1], verdict="undecided", pass_rate=1.0)
    page = visit(suite)
    expect(page.locator(".chart").first.locator("circle")).to_have_count(9)
    expect(page.locator("figcaption").first).to_contain_text("100% of those judged")
