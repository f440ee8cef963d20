"""The page as a whole, its list of cases, and the command that opens it."""

import sys

import pytest
from playwright.sync_api import expect
from selenium.webdriver import Keys
from support import sample_runs
from support.awkward_text import ACTIVE, regress
from support.project import REPOSITORY

from stillgood.reports import page as html
from stillgood.reports.files import write_report
from stillgood.reports.page import room

RELEASED = REPOSITORY / "tests/released/format-1/reports"
pytestmark = pytest.mark.xdist_group("browser")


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


def test_a_link_keeps_the_filters_and_back_restores_those_that_one_cleared(visit):
    page = visit(sample_runs.triage())
    page.get_by_role("searchbox").fill("ticket-1")
    page.get_by_label("Filter by tag").select_option("priority")
    found = ids(page)
    page.locator(".case > summary").last.click()
    page.get_by_role("link", name="Link to this case").click()
    expect(page.locator(".case[open] > summary")).to_be_focused()
    assert ids(page) == found and page.url.endswith("case=ticket-115")
    page.evaluate("location.hash = 'suite=triage&case=ticket-77'")
    expect(page.locator(".case[open] .id")).to_have_text("ticket-77")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("ticket-1")
    page.reload()
    expect(page.get_by_label("Filter by tag")).to_have_value("priority")
    assert ids(page) == found


def test_the_link_of_an_unknown_case_says_so(visit):
    alert = visit(sample_runs.triage(), link="#suite=triage&case=gone").get_by_role("alert")
    expect(alert).to_have_text("This report has no case “gone” in the suite “triage”.")
    expect(alert).to_be_in_viewport()


def test_j_and_k_turn_the_page(visit):
    page = visit(sample_runs.triage(), link="#suite=triage&case=ticket-49")
    for key, name in (("j", "ticket-50"), ("k", "ticket-49")):
        page.keyboard.press(key)
        expect(page.locator("summary:focus .id")).to_have_text(name)


def test_on_a_phone_each_link_reaches_its_section_and_the_theme_is_remembered(visit):
    page = visit(sample_runs.triage(), viewport={"width": 390, "height": 700})
    for name in ("Accuracy", "History", "Cases"):
        page.get_by_role("link", name=name).click()
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        expect(page.get_by_role("heading", name=name)).to_be_in_viewport()
    expect(page.locator("#accuracy")).to_contain_text("The figures count samples")
    page.get_by_label("Switch between light and dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")


def test_texts_are_cut_only_past_the_limit_and_search_then_says_so(visit, monkeypatch):
    suite = sample_runs.triage(40)
    for case in suite.cases[10:]:
        case.samples[0].answer = "word " * (2_000 if case.id == "ticket-11" else 400) + f"end-of-{case.id}."
    for limit, found, notice in ((90_000, ["ticket-11"], ""), (74_000, [], "long texts in 1 case")):
        monkeypatch.setattr(room, "PAGE_CHARS", limit)
        page = visit(suite)
        page.get_by_role("searchbox").fill("end-of-ticket-11.")
        assert ids(page) == found
        said = page.locator(".notice").text_content()
        assert notice in said and bool(said) == bool(notice)
        page.get_by_role("searchbox").fill("end-of-ticket-39.")
        assert ids(page) == ["ticket-39"]


def test_a_server_can_add_a_view_with_its_own_keys(visit, tmp_path):
    script = """views.push({id: "mine", title: "Mine", draw: () => h("h1", null, data.extension),
        keys: {j: () => (document.title = "pressed")}});
        caseActions.push((item) => h("button", null, `Act on ${item.index}`));"""
    extension = html.Extension([script], ["h1 { color: rgb(1, 2, 3) }"], "</script>")
    (tmp_path / "r.html").write_bytes(
        b"".join(html.render(sample_runs.run_of(sample_runs.agent()), extension))
    )
    page = visit(link="#mine")
    expect(page.get_by_role("heading", name="</script>")).to_have_css("color", "rgb(1, 2, 3)")
    page.keyboard.press("j")
    expect(page).to_have_title("pressed")
    page.get_by_role("link", name="Report").click()
    expect(page.get_by_role("button", name="Act on 0")).to_be_visible()


def test_a_report_of_format_1_opens(project, visit):
    for name in ("run", "compare", "blame", "coverage"):
        assert project.cli("view", RELEASED / f"{name}.json", "--no-open", "-o", "r.html").code == 0
        page = visit()
        page.evaluate("document.querySelectorAll('.case').forEach(row => row.open = true)")
        expect(page.get_by_role("link", name="Link to this case")).to_have_count(len(ids(page)))


def test_in_firefox_a_regression_and_a_comparison_can_be_read(firefox, tmp_path):
    def texts(selector):
        return [found.text for found in firefox.find_elements("css selector", selector)]

    def show(name, *suites):
        write_report(sample_runs.run_of(*suites), tmp_path / name)
        firefox.get((tmp_path / name).as_uri())

    show("run.html", sample_runs.triage(), sample_runs.agent())
    assert (texts("h1"), texts(".case[open] del"), len(texts(".chart"))) == (["Failed"], ["billing"], 3)
    firefox.find_element("tag name", "body").send_keys("/")
    firefox.switch_to.active_element.send_keys("coat rome" + Keys.ENTER)
    firefox.switch_to.active_element.send_keys(Keys.ENTER)
    assert texts(".turn.wrong .call") == ['get_weather({"city": "Paris"})']
    firefox.execute_script("location.hash = 'case=ticket-77'")
    assert texts(".case[open]:has([title=ticket-77]) .id") == ["ticket-77"]
    firefox.back()
    assert texts(".case:only-child .id") == ["weather"]

    show("compare.html", *sample_runs.compared())
    assert texts("h1") == ["B (long.md on openai:large) wins"]
    first, second = (column.rect for column in firefox.find_elements("css selector", ".column")[:2])
    assert first["y"] == second["y"] and first["x"] + first["width"] <= second["x"]
