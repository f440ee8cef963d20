"""Cases from every source, as people really save them."""

import csv
import io
import json
import random

import openpyxl
import pytest

ROWS = [("007", "Café, s'il vous plaît", "no"), ("b", 'He said "1.10"\ntwice', "1.10")]
CLEAN = 'id,text,expected\n007,"Café, s\'il vous plaît",no\nb,"He said ""1.10""\ntwice",1.10\n'


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def load(project, source, output="{{ text }}"):
    project.suite(output=output, cases=source, checks=[{"chars": {"max": 1000}}])
    return project.run()


def rows_of(result):
    assert result.code == 0, result.text
    return [(name, case["samples"][0]["output"], case.get("expected")) for name, case in result.cases.items()]


HEADER = ("id", "text", "expected")
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
FORMS = {
    "clean.csv": CLEAN.encode(),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "windows.csv": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf16.csv": table([HEADER, *ROWS], delimiter="\t").encode("utf-16"),
    "semicolons.csv": table([HEADER, *ROWS], delimiter=";").encode(),
    "declared.csv": ("sep=|\n" + table([HEADER, *ROWS], delimiter="|")).encode(),
    "titled.csv": ("Support tickets, March\n\n" + CLEAN + ",,\n\n").encode(),
    "padded-title.csv": ("Tickets,,\n,,\n" + CLEAN).encode(),
    "CAPITALS.CSV": CLEAN.replace("id,text,expected", "ID, Text ,Expected").encode(),
    "indexed.csv": table([("", *HEADER), *((n, *row) for n, row in enumerate(ROWS))]).encode(),
    "pasted.csv": f"```csv\n{CLEAN}```\n".encode(),
    "really-an-array.jsonl": json.dumps(RECORDS, indent=1).encode(),
    "really-lines.json": "\n".join(map(json.dumps, RECORDS)).encode(),
    "tabs.tsv": table([HEADER, *ROWS], delimiter="\t").encode(),
    "book.xlsx": workbook([["Notes"]], [["Tickets"], [], HEADER, *ROWS]),
    "lines.jsonl": ("\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS))).encode(),
    "array.json": json.dumps(RECORDS).encode("utf-16"),
    "cases.yaml": (
        '\ufeff- {id: 007, vars: {text: "Café, s\'il vous plaît"}, expected: no}\n'
        '- {id: b, vars: {text: "He said \\"1.10\\"\\ntwice"}, expected: 1.10}\n'
    ).encode(),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_cases(project, name):
    project.write(name, FORMS[name])
    assert rows_of(load(project, name)) == ROWS


def test_random_tables_survive_any_separator(project):
    chance = random.Random(7)
    wanted, sources = [], []
    for number in range(60):
        cell = lambda: "x" + "".join(chance.choices('ab ,;|\t"\né1', k=chance.randint(0, 12)))  # noqa: E731
        rows = [(f"{number}-{row}", cell(), cell()) for row in range(chance.randint(1, 5))]
        sources.append(f"{number}.csv")
        project.write(sources[-1], table([HEADER, *rows], delimiter=chance.choice(",;\t|")).encode())
        wanted += rows
    assert rows_of(load(project, sources)) == wanted


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.csv", "id,text\na,fine\nb,one,too many\n", "c.csv:3: row 3 has 3 cells"),
        ("c.csv", "text\nHello, world\n", "c.csv:2: row 2 has 2 cells"),
        ("c.csv", "id,text\na,b\nExported on Monday\n", "c.csv:3: row 3 has one cell"),
        ("c.csv", "id,text\n", "no cases ran"),
        ("c.csv", 'id,text\na,"never closed\nb,lost\n', "c.csv:2: a quoted cell is not closed"),
        ("c.csv", "text,Text\na,b\n", "two columns are named"),
        ("c.csv", "text,check\na,json\n", "Did you mean `checks`?"),
        ("c.csv", "text,checks\na,json\nb,contians: x\n", "c.csv:3: unknown check `contians`"),
        ("c.jsonl", '{"text": "a"}\n{"text": "b",}\n', "c.jsonl:2: broken JSON"),
        ("c.json", '{"text": "a"}', "must hold an array"),
        ("c.xlsx", "not a spreadsheet", "no readable spreadsheet"),
        ("c.xlsx", workbook([["text"], ["a"]], [["text"], ["b"]]), "could each hold the cases"),
        ("c.docx", "text", "cannot tell this file's format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "book",
)
def test_a_faulty_file_is_refused(project, name, content, message):
    project.write(name, content)
    result = load(project, name)
    assert result.code == 2
    assert message in result.text


def test_spreadsheet_numbers_read_as_they_are_shown(project):
    project.write("c.xlsx", workbook([["id", "text"], [1, 7], [2, 0.1 + 0.2], [3, True]]))
    assert rows_of(load(project, "c.xlsx")) == [("1", "7", None), ("2", "0.3", None), ("3", "TRUE", None)]


def test_rows_carry_their_own_tags_and_checks(project):
    project.write(
        "c.csv",
        'id,text,tags,checks\na,one,"fast, vip",contains: one\nb,two,vip,"[{contains: one}]"\nc,x,,\n',
    )
    load(project, "c.csv")
    result = project.run("--tag", "vip")
    assert result.statuses == {"a": "pass", "b": "fail"}
    assert result.report["partial"] and "partial run" in result.text


def test_parts_can_be_named_otherwise(project):
    project.write("c.json", [{"key": "T-1", "subject": "Hi", "gold": "bug"}])
    result = load(
        project, {"from": "c.json", "as": "TICKET", "id": "key", "expected": "gold"}, "{{ TICKET }}"
    )
    assert rows_of(result) == [("T-1", '{"key": "T-1", "subject": "Hi"}', "bug")]
    assert "Did you mean `gold`?" in load(project, {"from": "c.json", "expected": "gol"}).text


@pytest.mark.parametrize("source", ["cases", "cases/00*_[hs]*"])
def test_a_folder_gives_one_case_a_file(project, source):
    project.write("cases/001_happy.json", {"name": "Ann"})
    project.write("cases/001_expected.json", {"ok": True})
    project.write("cases/002_sad.txt", "plain text\n")
    project.write("cases/.gitkeep", "")
    result = load(project, source, "{{ name | default('-') }} {{ input }}")
    assert rows_of(result) == [
        ("001_happy", 'Ann {"name": "Ann"}', {"ok": True}),
        ("002_sad", "- plain text", None),
    ]


def test_an_expected_file_with_no_case_is_a_mistake(project):
    project.write("cases/001_happy.json", {})
    project.write("cases/01_expected.json", {})
    assert "nothing expects this" in load(project, "cases", "{{ input }}").text


def test_ids_made_from_content_outlast_sorting_and_adding(project):
    def ids(*texts):
        project.write(
            "c.csv", "\n".join(["question,text", *(f"{text},answer {len(texts)}" for text in texts)])
        )
        return {case["vars"]["question"]: name for name, case in load(project, "c.csv").cases.items()}

    before, after = ids("a", "b"), ids("c", "b", "a")
    assert before.items() < after.items()
    assert len(set(after.values())) == 3


def test_a_stray_byte_does_not_garble_the_rest(project):
    project.write("c.csv", "text\nCafé\nit".encode() + b"\x92s\n")
    result = load(project, "c.csv")
    assert result.code == 2 and "c.csv:3: this UTF-8 file" in result.text
