"""The HTML report, in headless Chromium, and the command that opens it."""

import random
import sys

import pytest
from playwright.sync_api import expect
from support import sample_runs
from support.awkward_text import ACTIVE, regress

from stillgood.reports.files import write_report

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a file, or a report of some suites. No page may log an error or ask for anything."""
    trouble, pages = [], []

    def open_page(*suites, link="", **options):
        path = tmp_path / "r.html"
        if suites:
            write_report(sample_runs.run_of(*suites), path)
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: trouble.append(message.text))
        page.on(
            "request", lambda request: request.url.startswith(path.as_uri()) or trouble.append(request.url)
        )
        page.goto(path.as_uri() + link)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not trouble


def ids(page):
    return page.locator(".case .id").all_text_contents()


def test_the_verdict_the_edit_and_the_first_regression_need_no_click(visit):
    page = visit(sample_runs.triage())
    expect(page.locator("h1")).to_contain_text("Failed")
    expect(page.locator(".verdict")).to_contain_text("2 cases regressed.")
    expect(page.locator(".diff del")).to_have_text(", and keep to the facts")
    opened = page.locator(".case[open]")
    expect(opened.locator("del")).to_have_text(["billing"])
    expect(opened.locator("ins")).to_have_text(["bug", ", who will reply within a day"])
    expect(opened.locator(".checks")).to_contain_text('expected "billing", found "bug"')
    opened.get_by_role("button", name="Sample 2").click()
    expect(opened).to_contain_text("follow-up")
    opened.get_by_text("Rendered prompt").click()
    expect(opened.get_by_text("You sort support tickets.")).to_be_visible()
    assert [chart.get_attribute("aria-label") for chart in page.locator(".chart").all()] == [
        "Pass rate over 10 runs: from 95% to 87%",
        "Cost a sample over 10 runs: from $0.0004 to $0.00043",
        "Time a sample over 10 runs: from 500 ms to 540 ms",
    ]


def test_search_filters_pages_and_the_confusion_matrix_narrow_the_list(visit):
    page = visit(sample_runs.triage(), sample_runs.agent())
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_role("status")).to_have_text("51–100 of 121 cases")
    page.get_by_role("searchbox").fill("http 500")
    assert ids(page) == ["ticket-3"]
    page.get_by_role("searchbox").fill("nowhere")
    expect(page.get_by_text("No case matches.")).to_be_visible()
    page.get_by_role("searchbox").fill("")
    page.get_by_role("button", name="Failed 2").click()
    assert ids(page) == ["ticket-2", "weather"]
    page.get_by_label("Filter by suite").select_option("agent")
    assert ids(page) == ["weather"]
    page.get_by_role("button", name="3: expected bug, given feature").click()
    assert ids(page) == ["ticket-1", "ticket-4", "ticket-7"]
    page.get_by_role("button", name="expected bug, given feature ✕").click()
    page.get_by_label("Filter by tag").select_option("priority")
    assert len(ids(page)) == 24


def test_the_keyboard_reaches_a_case_whose_link_opens_it_again(visit):
    page = visit(sample_runs.triage())
    for key in ["/", *"ticket-11", "Enter", "j", "j", "k", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator(".case[open] .id")).to_have_text("ticket-110")
    link = page.get_by_role("link", name="Link to this case").get_attribute("href")
    opened = visit(link=link).locator(".case[open] > summary")
    expect(opened).to_contain_text("ticket-110")
    expect(opened).to_be_focused()
    expect(opened).to_be_in_viewport()


def test_transcripts_blame_and_coverage(visit):
    page = visit(
        sample_runs.with_findings(sample_runs.triage(9)),
        sample_runs.agent(),
        link="#suite=agent&case=weather",
    )
    expect(page.locator(".case[open] .turn")).to_have_count(4)
    expect(page.locator(".turn.wrong .call")).to_have_text('get_weather({"city": "Paris"})')
    expect(page.get_by_text("Reverting this edit")).to_be_visible()
    assert page.locator(".passages").text_content() == sample_runs.SYSTEM
    page.locator(".passages mark.good").focus()
    expect(page.locator("#coverage [aria-live]")).to_contain_text("Protected by ticket-9 (label)")


def test_a_comparison_is_a_ranking_that_leads_to_the_cases_that_differ(visit):
    page = visit(*sample_runs.compared())
    expect(page.locator("h1")).to_have_text("B (long.md on openai:large) wins")
    expect(page.locator(".rate")).to_have_text(["100%better", "90%cannot tell", "85%reference", "60%worse"])
    page.get_by_role("button", name="They differ 8").click()
    page.locator(".case > summary").last.click()
    expect(page.locator(".case[open] .id")).to_have_text("ticket-7")
    expect(page.locator(".column h3", has_text="Failed")).to_contain_text("short.md on openai:small")


def test_a_phone_needs_no_sideways_scroll_and_the_theme_follows_the_system(visit):
    suites = [sample_runs.with_findings(sample_runs.triage()), *sample_runs.compared()]
    suites[0].cases[0].id = suites[0].cases[0].vars["ticket"] = "unbroken" * 40
    page = visit(*suites, viewport={"width": 340, "height": 700}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")
    page.get_by_label("Switch between light and dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")


def test_a_word_diff_loses_nothing_and_keeps_the_same_words_on_both_sides(visit):
    choose = random.Random(1)
    words = ["a", "b", "cat", " ", " ", "\n", ",", "你", "🙂"]
    pairs = [["".join(choose.choices(words, k=choose.randint(0, 25))) for _ in "ab"] for _ in range(300)]
    pairs.append(["a b " * 5000, "b, a " * 5000])
    script = """pairs => pairs.map(pair => wordDiff(...pair).map(
        side => side.map(piece => [!piece.nodeType, piece.textContent ?? piece])))"""
    for pair, sides in zip(pairs, visit(sample_runs.agent()).evaluate(script, pairs), strict=True):
        assert ["".join(text for _, text in side) for side in sides] == pair
        before, now = ("".join(text for kept, text in side if kept).replace(" ", "") for side in sides)
        assert before == now


def test_answers_stay_text_in_the_page(project, server, visit):
    regress(project, server, ACTIVE)
    assert project.cli("run", "--against", "main").code == 1
    assert project.cli("view", "--no-open", "-o", "r.html").code == 0
    page = visit()
    for row in page.locator(".case > summary").all()[1:]:
        row.click()
    links = page.get_by_role("link", name="Link to this case")
    expect(links).to_have_count(len(ACTIVE))
    assert ACTIVE[0] in page.locator(".text").all_text_contents()
    assert (page.title(), page.locator("img").count(), page.locator("script").count()) == (
        "Failed · stillgood",
        0,
        2,
    )
    for link, name in zip([link.get_attribute("href") for link in links.all()], ids(page), strict=True):
        page.evaluate("link => location.hash = link", link)
        expect(page.locator(".case[open] .id")).to_have_text(name)


def test_view_hands_the_last_run_or_a_report_to_the_browser(project):
    assert "no run to show" in project.cli("view").text
    project.suite(output="{{ a }}", cases=[{"id": "only", "vars": {"a": "yes"}}], checks=[{"equals": "yes"}])
    project.cli("run", "--report", "r.json")
    project.write("browser.py", "import sys; open('opened', 'w').write(sys.argv[1])")
    assert project.cli("view", env={"BROWSER": f"'{sys.executable}' browser.py %s"}).code == 0
    assert project.read("opened") == (project.path / ".stillgood/report.html").as_uri()

    assert project.cli("view", "r.json", "--no-open", "-o", "r.html").code == 0
    assert '"id":"only"' in project.read("r.html")
    before = project.read("r.json")
    for arguments in (["stillgood.yaml"], ["missing.json"], ["r.json", "-o", "r.json"]):
        assert project.cli("view", "--no-open", *arguments).code == 2
    assert project.read("r.json") == before


def test_a_golden_shows_its_word_diff(project, visit):
    project.write("golden/a.txt", "Return it within 30 days.")
    cases = [{"id": "a", "vars": {"a": "Return it within 14 days."}}]
    project.suite(output="{{ a }}", cases=cases, checks=[{"golden": "golden", "name": "wording"}])
    assert project.cli("run", "--report", "r.html").code == 1
    expect(visit().locator(".why").locator("del, ins")).to_have_text(["30", "14"])
