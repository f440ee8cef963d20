"""How the page shows answers, and the differences between them."""

import json
import random

import pytest
from playwright.sync_api import expect
from support import sample_runs
from support.awkward_text import ACTIVE, EMAIL
from support.suites import cases, chat_suite

from stillgood.reports.page.markdown import markdown_tree

pytestmark = pytest.mark.xdist_group("browser")

ARABIC = "iPhone هو هاتف ذكي، وسعره مرتفع"
LEFT_EDGES = """(element, words) => words.map(word => {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), range = new Range();
    while (walker.nextNode() && !walker.currentNode.data.includes(word));
    const start = walker.currentNode.data.indexOf(word);
    range.setStart(walker.currentNode, start);
    range.setEnd(walker.currentNode, start + word.length);
    return range.getBoundingClientRect().left;
})"""


def recorded(project, answer, *checks, **case):
    project.suite(output="{{ a }}", cases=[{"id": "a", "vars": {"a": answer}, **case}], checks=list(checks))


def runs_rightwards(locator, *words):
    edges = locator.evaluate(LEFT_EDGES, words)
    return edges == sorted(edges)


def test_arabic_runs_from_right_to_left_whatever_its_first_word(project, reported):
    recorded(project, f"{ARABIC}\nIn English, هاتف is a phone", {"contains": "نعم"}, {"equals": "لا شيء"})
    page = reported("run")
    answer, reason = page.locator(".field", has_text="English").locator(".text"), page.locator(".why").last
    assert runs_rightwards(answer, "مرتفع", "ذكي", "iPhone")
    assert runs_rightwards(answer, "In English", "is a phone")
    assert runs_rightwards(reason, "the answer", "مرتفع", "iPhone", "not", "شيء", "لا")


def test_before_and_now_marks_only_real_changes(project, server, reported):
    words = random.Random(1).choices(["the", "order", "was", "sent", "to", "you", "today."], k=4_500)
    answers = {"email": f"ok: write to {EMAIL} soon", "long": "ok: " + " ".join(words)}
    server.script = lambda request: answers[request.prompt.split()[-1]]
    chat_suite(project, server, cases(*answers), [{"starts_with": "ok"}])
    assert project.cli("accept").code == 0
    words[3_500] = "CHANGED"
    answers = {"email": f"no: write to {EMAIL} soon", "long": "no: " + " ".join(words)}
    page = reported("run", "--fresh")
    page.locator(".case > summary").last.click()
    expect(page.locator(".sides ins")).to_have_text(["no", "no", "CHANGED"])
    expect(page.locator(".sides del").first).to_have_text("ok")
    expect(page.locator(".case").first).to_contain_text("[email]")


def test_an_answer_that_echoes_its_input_leaves_the_input_shown(project, server, reported):
    chat_suite(project, server, [{"id": "a", "vars": {"input": "Translate me"}}], [{"contains": "Traduis"}])
    page = reported("run")
    expect(page.locator(".field", has_text="Input input")).to_contain_text("Translate me")
    assert all("input │ Translate me" in text for text in page.said)
    recorded(project, "Milan", {"contains": "Rome"})
    expect(reported("run").locator(".body h4")).to_have_text(["Answer", "Checks"])


def test_json_is_laid_out_as_written_with_its_failing_paths_marked(project, reported):
    answer = '{"id":12345678901234567890,"price":1.10,"items":[{"n":1},{"n":"two"}],"to":{"a b":0},"ok":[]}'
    numbers = {"items": {"properties": {"n": {"type": "integer"}}}}
    schema = {"properties": {"items": numbers, "to": {"properties": {"a b": {"type": "string"}}}}}
    recorded(project, answer, {"schema": schema}, {"contains": "x", "at": "$.price"})
    page = reported("run")
    expect(page.locator(".json mark")).to_have_text(['"price": 1.10,', '"n": "two"', '"a b": 0'])
    assert page.locator(".json").text_content() == json.dumps(json.loads(answer), indent=2).replace(
        "1.1", "1.10"
    )
    page.get_by_role("button", name="Source").click()
    expect(page.locator(".readable .text")).to_have_text(answer)


def test_laying_json_out_changes_nothing_but_its_white_space(visit):
    choose = random.Random(2)

    def value(depth):
        items = [value(depth - 1) for _ in range(choose.randint(0, 3) if depth else 0)]
        text = "".join(choose.choices(['"', "\\", "{ }", ":", ",", " ", "\n", "a", "نعم"], k=4))
        return choose.choice([items, {f"{text}{n}": item for n, item in enumerate(items)}, text, 1.5, None])

    values = [[value(3), value(3)] for _ in range(200)]
    texts = [json.dumps(each, ensure_ascii=False).replace("[]", "[\n]") for each in values]
    script = """texts => texts.map((text, at) => [readable(text).querySelector(".json") ?? readable(text),
        diffBlocks(texts.at(at - 1), text)[1]].map(block => block.textContent))"""
    page = visit(sample_runs.agent())
    assert page.evaluate(script, texts) == [
        [json.dumps(each, indent=2, ensure_ascii=False)] * 2 for each in values
    ]
    pair = [
        json.dumps({"reply": ARABIC.replace("ذكي", word)}, ensure_ascii=False) for word in ("ذكي", "جديد")
    ]
    page.evaluate("pair => replace(document.querySelector('main'), beforeAndNow(...pair))", pair)
    assert runs_rightwards(page.locator(".json").last, "reply", "مرتفع", "جديد", "iPhone")


def test_a_regression_in_json_marks_the_changes_and_the_failing_path(project, server, reported):
    server.script = '{"tone":"kind","amount":25}'
    chat_suite(project, server, cases("a"), [{"equals": 25, "at": "$.amount"}])
    assert project.cli("accept").code == 0
    server.script = '{"tone":"curt","amount":250}'
    now = reported("run", "--fresh").locator(".field", has_text="Now")
    expect(now.locator("ins")).to_have_text(["curt", "250"])
    expect(now.locator("mark")).to_have_text('"amount": 250')


@pytest.mark.parametrize("before", ['{"a":[1]}', f"{ARABIC}\n2. Tracking", "one\ntwo"])
def test_beside_a_regression_what_was_expected_is_shown_as_answers_are(project, server, reported, before):
    server.script = before
    chat_suite(project, server, [{"vars": {"input": "a"}, "expected": before}], ["equals"])
    project.cli("accept")
    server.script = "one two"
    page = reported("run", "--fresh")
    shown = page.locator(".text.expected")
    if before.startswith("{"):
        assert shown.text_content() == json.dumps(json.loads(before), indent=2)
    elif before.startswith("one"):
        expect(page.locator(".why").first).to_contain_text("only in its spaces or line breaks")
    else:
        assert runs_rightwards(shown, "مرتفع", "iPhone") and runs_rightwards(shown, "2.", "Tracking")


def test_a_failed_equals_shows_what_it_compared_once(project, reported):
    recorded(project, "Milan", "equals", expected="Rome")
    expect(reported("run").locator(".body h4")).to_have_text(["Expected", "Answer", "Checks"])
    recorded(project, '{"city": "Milan", "land": "Italy"}', {"equals": None, "at": "$.city"}, expected="Rome")
    page = reported("run")
    expect(page.locator(".body h4")).to_have_text(
        ["Answer", "Expected at $.city", "Found at $.city", "Checks"]
    )
    expect(page.locator(".body").locator("del, ins")).to_have_text(["Rome", "Milan"])


def test_markdown_is_formatted_and_inert(visit):
    page = visit(sample_runs.agent())
    table = "| a | b |\n|---|---|\n| `1` | **2** |"
    links = "[run](javascript:alert(1)) [site](https://example.com) <b>raw</b>\n\n[ref]: kept"
    text = "\n\n".join(["# Title", "3. one\n4. two", table, f"> {ARABIC}", links, *ACTIVE])
    draw = "([text, markdown]) => replace(document.querySelector('main'), readable(text, {markdown}))"
    page.evaluate(draw, [text, markdown_tree(text)])
    prose = page.locator(".prose")
    expect(prose.locator(".heading, ol[start='3'] li, td code, td strong")).to_have_text(
        ["Title", "one", "two", "1", "2"]
    )
    assert runs_rightwards(prose.locator("blockquote"), "مرتفع", "iPhone")
    for kept in ("javascript:alert(1)", "site (https://example.com)", "<b>raw</b>", "[ref]: kept", ACTIVE[0]):
        expect(prose).to_contain_text(kept)
    assert prose.locator("a, img, b, script, [href], [src]").count() == 0
    assert [markdown_tree(each) for each in ("Plain.\n\nText.", ">" * 50 + " deep")] == [None, None]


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


def test_a_golden_shows_its_word_diff(project, visit):
    project.write("golden/a.txt", "Return it within 30 days.")
    cases = [{"id": "a", "vars": {"a": "Return it within 14 days."}}]
    project.suite(output="{{ a }}", cases=cases, checks=[{"golden": "golden", "name": "wording"}])
    assert project.cli("run", "--report", "r.html").code == 1
    expect(visit().locator(".why").locator("del, ins")).to_have_text(["30", "14"])
