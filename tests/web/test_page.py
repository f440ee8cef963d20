"""The views of `review --web`, in a browser."""

import json

import pytest
from playwright.sync_api import expect
from support.review import judged_suite, saved_labels
from support.suites import chat_suite

pytestmark = pytest.mark.xdist_group("browser")
ANSWERS = {"a": "Gladly.", "b": "A rude reply.", "c": "Of course.", "d": "Another rude one."}


@pytest.fixture
def visit(browser):
    """Opens a tab. None may throw, break its security policy, or ask another server for anything."""
    trouble, context = [], browser.new_context()

    def open_tab(web):
        page, origin = context.new_page(), f"http://127.0.0.1:{web.port}/"
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: "Security Policy" in message.text and trouble.append(message.text))
        page.on("request", lambda request: request.url.startswith(origin) or trouble.append(request.url))
        page.goto(web.address)
        return page

    yield open_tab
    context.close()
    assert not trouble


def on_show(page):
    return page.locator(".subject h3 .name").inner_text()


def label(page, key):
    """Returns the case, once its label is saved."""
    name = on_show(page)
    page.keyboard.press(key)
    expect(page.locator("aside [aria-live] .name")).to_have_text(name)
    return name


def test_answers_are_labelled_blind_by_keyboard_and_calibrate_agrees(project, server, review, visit):
    judged_suite(project, server, ANSWERS)
    page = visit(review())
    for done in range(4):
        expect(page.locator(".progress")).to_have_text(f"{done} of 4 labelled")
        shown = page.locator(".subject").inner_html() + page.title()
        assert not any(word in shown for word in ("scolds", "courteous", "Failed", "Passed"))
        if on_show(page) == "c":
            page.keyboard.press("n")
            page.keyboard.type("far too pushy\n")
        name = label(page, "p" if on_show(page) == "a" else "f")
        expect(page.locator(".verdicts .pill")).to_have_text("disagrees" if name == "c" else "agrees")
    expect(page.get_by_text("Every answer here has a label")).to_be_visible()
    expect(page.get_by_role("row", name="agreement")).to_contain_text("75%")
    page.locator(".field", has_text="1 disagreement").get_by_role("button").click()
    expect(page.locator(".subject")).to_contain_text("It is courteous.")
    expect(page.get_by_label("Note")).to_have_value("far too pushy")
    assert "75%" in project.cli("calibrate").text

    page.keyboard.press("r")
    expect(page.get_by_role("button", name="In rejects").first).to_be_disabled()
    assert "# far too pushy" in project.read("stillgood.yaml")
    assert "was not refused" in project.run().text


def test_undo_outlasts_a_reload_and_a_held_key_labels_one_answer(project, server, review, visit):
    judged_suite(project, server, ANSWERS)
    page = visit(review())
    first = label(page, "p")
    page.keyboard.press("o")
    expect(page.locator(".subject h3 .name")).to_have_text(first)
    for _ in range(3):
        page.keyboard.down("f")
    page.keyboard.up("f")
    expect(page.locator("aside [aria-live] h3 .pill")).to_have_text("Fail")
    second = on_show(page)
    page.reload()
    assert on_show(page) == second
    assert list(saved_labels(project)) == [first]
    page.keyboard.press("u")
    expect(page.locator(".subject h3 .pill")).to_have_text("Pass")
    page.keyboard.press("u")
    expect(page.locator(".progress")).to_have_text("0 of 4 labelled")
    assert (on_show(page), saved_labels(project)) == (first, {})


def test_an_answer_that_is_brought_up_out_of_turn_is_not_of_the_random_sample(project, server, review, visit):
    judged_suite(project, server, {f"c{number}": "Gladly." for number in range(40)})
    web = review().load()
    drawn = {answer["case"] for answer in web.upcoming()}
    page = visit(web)
    page.get_by_role("button", name="Doubtful first").click()
    expect(page.get_by_text("stay out of the error rates")).to_be_visible()
    chosen = label(page, "p")
    assert chosen not in drawn
    page.get_by_role("button", name="Random sample").click()
    expect(page.get_by_text("stay out of the error rates")).to_be_hidden()
    page.keyboard.press("u")
    expect(page.locator(".subject h3 .name")).to_have_text(chosen)
    label(page, "f")
    first = label(page, "p")
    page.keyboard.press("u")
    expect(page.locator(".subject h3 .name")).to_have_text(first)
    page.dispatch_event("body", "keydown", {"key": "ب", "code": "KeyF"})  # An Arabic layout.
    expect(page.locator("aside [aria-live] .name")).to_have_text(first)
    assert {name: each["random"] for name, each in saved_labels(project).items()} == {
        chosen: False,
        first: True,
    }


def test_a_label_that_is_not_saved_brings_its_answer_back(project, server, review, visit):
    judged_suite(project, server, ANSWERS)
    web = review()
    page = visit(web)
    name = on_show(page)
    web.load().label(web.upcoming()[0], "pass")
    page.keyboard.press("f")
    expect(page.get_by_role("alert")).to_contain_text("labelled elsewhere")
    assert (on_show(page), saved_labels(project)[name]["label"]) == (name, "pass")
    page.keyboard.press("Escape")
    web.kill()
    name = on_show(page)
    page.get_by_label("Note").fill("Keep me")
    page.get_by_role("button", name="Fail", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("Not saved. The server has stopped.")
    expect(page.get_by_label("Note")).to_have_value("Keep me")
    assert on_show(page) == name


def test_markdown_and_json_are_formatted_and_inert(project, server, review, visit):
    active = '<img src="/x" onerror="alert(1)">'
    answers = {
        "md": f"# Steps\n\n- **Unplug** it\n\n![x](/y) [go](javascript:alert(1)) {active}",
        "json": json.dumps({"a": [active]}),
    }
    judged_suite(project, server, answers)
    page = visit(review())
    for _ in answers:
        answer = page.locator(".subject .answer")
        expect(answer).to_contain_text("onerror")
        if on_show(page) == "md":
            expect(answer.locator("li strong")).to_have_text("Unplug")
        else:
            assert '{\n  "a"' in answer.inner_text()
        assert page.locator("main img, main a[href^='javascript']").count() == 0
        label(page, "p")


def test_a_cases_image_and_conversation_are_shown_with_no_wrong_turn_marked(project, server, review, visit):
    pixel = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="
    steps = [{"user": "And now?"}, {"checks": [{"contains": "never said"}]}]
    chat_suite(project, server, [{"vars": {"input": "Look"}, "images": [pixel], "steps": steps}])
    server.script = "A dot."
    assert project.run().code == 1
    page = visit(review())
    expect(page.get_by_alt_text("Image 1")).to_have_js_property("naturalWidth", 1)
    expect(page.locator(".subject .field .turn.assistant")).to_have_count(2)
    assert page.locator(".wrong").count() == 0 and "never said" not in page.locator("main").inner_html()
    label(page, "f")
    expect(page.locator(".verdicts")).to_contain_text("never said")


@pytest.fixture
def red_run(project, server):
    """One case has regressed, and another differs from its golden."""
    project.write("cases.csv", "id,input,expected\r\ncard,Card,billing\r\ncrash,Crash,bug\r\n")
    checks = [{"label": ["billing", "bug"]}, {"golden": "expected", "when": "vars.input == 'Crash'"}]
    server.script = lambda request: "billing" if "Card" in request.prompt else "bug"
    chat_suite(project, server, "cases.csv", checks)
    project.run("--update")
    project.cli("accept")
    server.script = lambda request: "bug" if "Card" in request.prompt else "A bug."
    chat_suite(
        project, server, "cases.csv", checks, messages=[{"role": "user", "content": "Sort: {{ input }}"}]
    )
    assert project.run().code == 1


def test_changes_are_accepted_and_corrected_through_to_a_green_run(project, red_run, review, visit):
    page = visit(review())
    page.get_by_role("link", name="Changes (2)").click()
    expect(page.locator(".subject h3")).to_contain_text("regressed: label")
    page.keyboard.press("e")
    box = page.get_by_role("textbox", name="Expected")
    box.fill("other")
    box.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was written")
    box.fill("bug")
    box.press("Control+Enter")
    expect(page.get_by_text("Wrote cases.csv")).to_be_visible()
    expect(page.locator(".progress")).to_have_text("1 of 2 decided")
    expect(page.locator(".subject ins").first).to_contain_text("A")
    page.keyboard.press("a")
    expect(page.get_by_role("status")).to_contain_text("That was the last")
    assert (project.path / "cases.csv").read_bytes().endswith(b"card,Card,bug\r\ncrash,Crash,bug\r\n")
    assert project.run().code == 0


def press_in(firefox, key, then):
    """`then` is a text that the page must come to show."""
    from selenium.webdriver import ActionChains

    ActionChains(firefox).send_keys(key).perform()
    firefox.find_element("xpath", f"//main//*[contains(text(), '{then}')]")


def test_firefox_labels_through_to_calibrate(project, server, review, firefox):
    judged_suite(project, server, ANSWERS)
    firefox.get(review().address)
    firefox.find_element("css selector", ".subject h3")
    for key, done in zip("pfuppp", (1, 2, 1, 2, 3, 4), strict=True):
        press_in(firefox, key, f"{done} of 4 labelled")
    firefox.find_element("xpath", "//h4[text() = '2 disagreements']")
    assert "2 of 4" in project.cli("calibrate").text


def test_firefox_accepts_through_to_a_green_run(project, red_run, review, firefox):
    firefox.get(review().address.replace("#label", "#changes"))
    for done in (1, 2):
        press_in(firefox, "a", f"{done} of 2 decided")
    assert project.run().code == 0
