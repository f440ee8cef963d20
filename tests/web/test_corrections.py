"""Correcting `expected` wherever a case lives. One server has a suite for each example."""

import os
import random
from dataclasses import dataclass, field

import pytest
from openpyxl import Workbook
from support.project import Project
from support.review import Refusal, Reviewing

pytestmark = pytest.mark.xdist_group("corrections")
HEAD = "output: '{{ input }}'\nchecks: [{contains: x}]\n"


@dataclass
class Example:
    """In `text`, `«old¦new»` marks what changes when `typed` is saved for the last case."""

    file: str
    text: str
    typed: str = "new"
    refusal: str = ""
    cases: str = ""
    encoding: str = "utf-8"
    others: dict = field(default_factory=dict)

    def content(self, side):
        pieces = self.text.replace("»", "«").split("«")
        text = "".join(piece.split("¦")[side] if at % 2 else piece for at, piece in enumerate(pieces))
        return (HEAD * (self.file == "stillgood.yaml") + text).encode(self.encoding)


CASE = "- id: a\n  vars: {input: x}\n"
EXAMPLES = {
    "inline": Example("stillgood.yaml", f"cases:\n# Why\n{CASE}  expected: «old¦new»  # sure?\n# End\n"),
    "flow": Example(
        "c.yaml", "[{vars: {input: x}, expected: old}, {vars: {input: xy}, expected: «old¦new»}]"
    ),
    "quotes": Example("c.yaml", f"# é 😀\n{CASE}  expected: '«old¦it''s»'\n", "it's"),
    "symbols": Example("c.yaml", f'{CASE}  expected: «old¦"{{{{ input }}}}: #1"»\n', "{{ input }}: #1"),
    "text stays text": Example("c.yaml", f'{CASE}  expected: «old¦"true"»\n', "true"),
    "number": Example("c.yaml", f"{CASE}  expected: «1¦2.5»\n", "2.5"),
    "block": Example(
        "c.yaml", "- vars: {input: x}\r\n  expected: | # a\r\n     «old¦b\r\n     c»\r\n\r\n# d\r\n", "b\nc"
    ),
    "mapping": Example(
        "c.yaml", f"{CASE}  expected:\n    a: 1  # one\n    b: [«old¦new»]\n", '{"a": 1, "b": ["new"]}'
    ),
    "new shape": Example(
        "c.yaml", f'{CASE}  expected:«\n  - a¦ ["a", "b"]»\n  # Tags\n  tags: [t]\n', '["a", "b"]'
    ),
    "none yet": Example("c.yaml", '- vars:\n    input: x  # c«¦\n  expected: "new"»\n'),
    "empty": Example("c.yaml", f'{CASE}  expected:«¦ "new"»\n  tags: [t]\n'),
    "data set": Example("c.yaml", "cases:\n- inputs: x\n  expected_output: «old¦new»\n"),
    "extended": Example(
        "base.yaml",
        f"cases:\n{CASE}  expected: «old¦new»\n",
        others={"stillgood.yaml": f"{HEAD}extends: base.yaml"},
    ),
    "csv": Example(
        "c.csv", '\ufeffExpected,input,note\r\nold,"x\r\ny",\r\n«old¦"a, ""b"""»,x,old\r\n', 'a, "b"'
    ),
    "windows": Example(
        "c.csv", 'sep=;\r\ninput;expected\r\n"x, déjà vu à côté";"«old¦café»"', "café", encoding="cp1252"
    ),
    "utf-16": Example("c.tsv", "\ufeffinput\texpected\nx\t«¦new»\n", encoding="utf-16-le"),
    "many alike": Example("c.csv", "expected,input,a,b,c,d,e,f\n1,x,0,0,0,0,0,0\n«0¦1»,x,0,0,0,0,0,0\n", "1"),
    "block at the end": Example("c.yaml", '- «¦expected: "new"\n  »vars:\n    input: |\n      x'),
    "short row": Example("c.csv", "id,input,expected\n1,x,a\n2,x«¦,new»\n"),
    "column": Example("c.csv", "input,gold\nx,«old¦new»\n", cases="{from: c.csv, expected: gold}"),
    "jsonl": Example(
        "c.jsonl", '{"input":"x","expected":"old"}\n\n{"expected":«"old"¦"é"» ,"input":"xy"}\n', "é"
    ),
    "json": Example(
        "c.json", '{"data": [\n\t{\n\t\t"input": "x"«¦,\n\t\t"expected": {"a": 1}»\n\t}\n]}', '{"a": 1}'
    ),
    "path": Example(
        "c.json",
        '[{"input": "x", "out": {"a": «1¦2», "b": 1}}]',
        "2",
        cases="{from: c.json, expected: out.a}",
    ),
    "folder": Example("c/1_expected.txt", "«old¦new»\r\n", cases="c", others={"c/1_input.txt": "x"}),
    "folder of json": Example(
        "c/1_expected.json", '{\n "a": «1¦2»\n}', '{"a": 2}', cases="c", others={"c/1.txt": "x"}
    ),
    "in its own file": Example(
        "c/1.json", '{"input": "x", "want": "«old¦new»"}', cases="{from: c, expected: want}"
    ),
    "formula": Example("c.csv", "input,expected\nx,old\n", "=1+1", "formula"),
    "reference": Example("c.yaml", f"{CASE}  expected: old\n", "file://c.yaml", "stand for a file"),
    "referenced": Example(
        "c.yaml", f"{CASE}  expected: file://a.txt\n", refusal="Edit that", others={"a.txt": "old"}
    ),
    "alias": Example("c.yaml", "- {vars: {input: &a x}, expected: *a}\n", refusal="Edit the file"),
    "anchor": Example(
        "stillgood.yaml",
        f"cases:\n{CASE}  expected: &a [x]\n  checks: [{{contains_any: *a}}]\n",
        '["y"]',
        "Edit the file",
    ),
    "comments inside": Example("c.yaml", f"{CASE}  expected:\n  - a # b\n  - c\n", "[]", "Edit the file"),
    "no json": Example("c.yaml", f"{CASE}  expected: [a]\n", "[a", "expects JSON"),
    "no column": Example("c.csv", "input\nx\n", refusal="`expected` column"),
    "no such letter": Example(
        "c.csv", "input,expected\nx déjà vu à côté,a\n", "日", "UTF-8", encoding="cp1252"
    ),
    "no file": Example("c/1.txt", "x", refusal="1_expected.txt", cases="c"),
    "no label": Example(
        "c.csv",
        "input,expected\nbug,bug\n",
        refusal="would then be refused",
        others={"stillgood.yaml": "output: '{{ input }}'\ncases: c.csv\nchecks: [{label: [bug, bill]}]"},
    ),
}
TYPED = {name: EXAMPLES[name] for name in ("inline", "block", "csv", "jsonl")}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("corrections"))
    for name, example in (EXAMPLES | {f"any {name}": each for name, each in TYPED.items()}).items():
        project.write(f"{name}/stillgood.yaml", f"{HEAD}cases: {example.cases or example.file}")
        for file, content in (example.others | {example.file: example.content(0)}).items():
            project.write(f"{name}/{file}", content)
    project.write("meanwhile/stillgood.yaml", f"{HEAD}cases:\n{CASE}  expected: old\n").chmod(0o600)
    project.write("sheet/stillgood.yaml", f"{HEAD}cases: c.xlsx")
    book = Workbook()
    book.active.append(["input", "expected"])
    book.active.append(["x", "old"])
    book.save(project.path / "sheet/c.xlsx")
    result = project.run()
    assert result.code == 0, result.text
    web = Reviewing(project).load()
    names = [suite["name"] for suite in result.report["suites"] for _ in suite["cases"]]
    yield project, web, {name: place for place, name in enumerate(names)}
    assert not web.kill()


def correct(served, name, typed):
    _, web, places = served
    web.post(
        "correct", case=places[name], text=typed, version=web.post("expected", case=places[name])["version"]
    )


@pytest.mark.parametrize("name", EXAMPLES)
def test_nothing_but_the_value_changes(served, name):
    example = EXAMPLES[name]
    if example.refusal:
        with pytest.raises(Refusal, match=example.refusal):
            correct(served, name, example.typed)
    else:
        correct(served, name, example.typed)
    assert (served[0].path / name / example.file).read_bytes() == example.content(1)


@pytest.mark.parametrize("name", TYPED)
def test_any_text_comes_back_as_it_was_typed(served, name):
    _, web, places = served
    draw = random.Random(name)
    for _ in range(8):
        typed = (
            "a"
            + "".join(draw.choices([*"\"'\\,:#{}[]&*|> \n\té😀\u2028\x07", ": ", " #", "\n- "], k=6))
            + "z"
        )
        correct(served, f"any {name}", typed)
        assert web.post("expected", case=places[f"any {name}"])["text"].rstrip("\n") == typed


def test_a_file_that_changed_meanwhile_is_left_alone_and_another_keeps_its_mode(served):
    project, web, places = served
    opened = web.post("expected", case=places["meanwhile"])
    edited = project.read("meanwhile/stillgood.yaml") + "# By hand\n"
    path = project.write("meanwhile/stillgood.yaml", edited)
    with pytest.raises(Refusal, match="has changed since it was shown"):
        web.post("correct", case=places["meanwhile"], text="new", version=opened["version"])
    assert path.read_text() == edited
    mode = path.stat().st_mode
    correct(served, "meanwhile", "new")
    assert (path.read_text(), path.stat().st_mode) == (edited.replace("old", "new"), mode)


def test_a_correction_clears_what_a_killed_one_left(served):
    os.utime(left := served[0].write("meanwhile/.c.yaml.0a1b2c3d.stillgood-draft", "- id:"), (0, 0))
    correct(served, "meanwhile", "newer")
    assert not left.exists()


def test_a_spreadsheet_is_refused_before_anything_is_typed(served):
    with pytest.raises(Refusal, match=r"\.xlsx file cannot be edited"):
        served[1].post("expected", case=served[2]["sheet"])
