"""Whatever a case holds takes effect or is refused."""

import io
import json
import random
from contextlib import suppress

import openpyxl
import pytest

from stillgood import Case, Suite, SuiteError, load
from stillgood.text.templates import Template

LOOSE = {"words": {"max": 50}}


@pytest.fixture
def read(project, monkeypatch):
    """The cases of a suite whose prompt is `{{ q }}`."""
    monkeypatch.chdir(project.path)

    def read(cases, *checks, content=None, prompt="{{ q }}"):
        if content is not None:
            project.write(cases if isinstance(cases, str) else cases["from"], content)
        messages = [{"role": "user", "content": prompt}]
        project.suite(messages=messages, model="ollama:m", cases=cases, checks=list(checks or [LOOSE]))
        return load("stillgood.yaml").cases

    return read


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "extra",
    [
        {"checks": [{"contains": "41"}]},
        {"steps": [{"user": "more"}]},
        {"images": "a.png"},
        {"expected": "41"},
        {"expected_output": "41"},
        {"__expected2": "41"},
    ],
    ids=lambda extra: next(iter(extra)),
)
def test_a_key_under_vars_is_refused_unless_it_is_read(read, extra):
    (name,) = extra
    with pytest.raises(SuiteError, match=f"stillgood.yaml:6: nothing reads the variable `{name}`"):
        read([{"vars": {"q": "hi", **extra}}])
    with pytest.raises(SuiteError, match=f"c.jsonl:1: nothing reads the variable `{name}`"):
        read("c.jsonl", content=lines({"vars": {"q": "hi", **extra}}))
    with pytest.raises(SuiteError, match="nothing reads"):
        Suite(target=lambda q: q, cases=[Case(vars={"q": "hi", **extra})], checks=[LOOSE])
    (case,) = read([{"vars": {"q": "hi", **extra}}], {"expr": f"output != vars.{name}"})
    assert case.vars == {"q": "hi", **extra}


def test_a_row_may_have_any_key_of_a_case(project, server):
    server.script = "ok"
    project.write("a.png", b"\x89PNG pixels")
    project.write("a.pdf", b"%PDF-1.4")
    project.write("c.csv", 'id,q,Images,files,steps\npic,look,a.png,a.pdf,\nchat,hi,,,"[{user: again}]"\n')
    messages = [{"role": "user", "content": "{{ q }}"}]
    project.suite(messages=messages, model=server.model, cases="c.csv", checks=[LOOSE])
    assert project.run().code == 0
    assert sum(b"image/png" in request.raw and b"/pdf" in request.raw for request in server.requests) == 1
    assert sum(b"again" in request.raw for request in server.requests) == 1


def test_a_column_that_is_read_or_ignored_stays_a_variable(read, project):
    table, row = "q,steps,ideal\nhi,Boil it.,41\n", {"q": "hi", "steps": "Boil it.", "ideal": "41"}
    with pytest.raises(SuiteError, match=r"ignore: \[ideal\]"):
        read("c.csv", content=table)
    with pytest.raises(SuiteError, match=r"ignore: \[steps\]"):
        read("c.csv", "equals")
    project.write("own.py", "def check(output, vars): return output != vars['ideal']")
    for (case,) in (
        read({"from": "c.csv", "ignore": ["steps", "ideal"]}),
        read("c.csv", {"equals": "{{ ideal }}"}, prompt="{{ q }} {{ steps }}"),
        read("c.csv", {"python": "own.py:check"}, prompt="{{ q }} {{ steps }}"),
    ):
        assert (case.vars, case.expected) == (row, None)
    assert read("c.csv", content="q,steps\nhi,\n")[0].vars == {"q": "hi", "steps": ""}


@pytest.mark.parametrize(
    ("name", "content", "source"),
    [
        ("c.jsonl", lines({"q": "hi", "ideal": "a"}), {}),
        ("c.csv", "q,Ground Truth\nhi,a\n", {}),
        ("c.jsonl", lines({"q": "hi", "ideal": ["a"]}), {}),
        ("c.csv", "q,label\nhi,a\n", {}),
        ("c.jsonl", lines({"inputs": {"q": "hi"}, "outputs": {"answer": "a"}}), {}),
        ("c.jsonl", lines({"inputs": {"q": "hi"}, "outputs": {"x": "a", "y": 1}}), {"expected": "outputs.x"}),
        ("c.jsonl", lines({"item": {"q": "hi", "ideal": "a"}}), {"expected": "item.ideal"}),
        ("c.csv", 'input,expectedOutput\n"{""q"": ""hi""}",a\n', {}),
        (
            "c.json",
            {"data": [{"input": {"q": "hi"}, "expectedOutput": "a"}, {"status": "ARCHIVED", "datasetId": 1}]},
            {},
        ),
        ("c.yaml", {"name": "d", "cases": [{"inputs": {"q": "hi"}, "expected_output": "a"}]}, {}),
        ("c.json", {"$schema": "s.json", "cases": [{"inputs": {"q": "hi"}, "expected_output": "a"}]}, {}),
    ],
)
def test_other_tools_data_sets(read, project, name, content, source):
    for check, prompt in (("equals", "{{ q }}"), ({"label": ["a", "b"]}, "Sort {q}")):
        (case,) = read({"from": name, **source}, check, content=content, prompt=prompt)
        assert project.cli("run", "--dry-run").code == 0
        assert (case.vars["q"], case.expected) == ("hi", "a")
        assert "a" not in [value for name, value in case.vars.items() if name != "ideal"]


@pytest.mark.parametrize(
    ("row", "check", "message"),
    [
        ({"input": "hi", "target": "a"}, LOOSE, "no check compares answers with the column `target`"),
        ({"input": "hi", "target": "A", "choices": ["x"]}, "equals", "never shown the `choices`"),
        ({"input": "hi", "ideal": "a", "gold": "b"}, "equals", "could each be what is expected"),
        ({"input": "hi", "expected": "a", "expected_tool": "b"}, "equals", "variable `expected_tool`"),
        ({"input": "hi", "ideal": ["a", "b"]}, "equals", "Check with `one_of`"),
        ({"input": "hi", "__expected": "a"}, "equals", "another tool's"),
    ],
)
def test_answers_that_would_be_ignored_are_refused(read, row, check, message):
    with pytest.raises(SuiteError, match=message):
        read("c.jsonl", check, content=lines(row), prompt="{{ input }}")


def test_evaluators_become_checks_or_are_refused_by_name(project, read):
    cases = [
        {"name": "same", "inputs": "Paris", "expected_output": "Paris"},
        {"name": "other", "inputs": "Lyon", "expected_output": "Paris"},
        {
            "name": "loud",
            "inputs": "ROME",
            "evaluators": [{"Contains": {"value": "rom", "case_sensitive": False}}],
        },
        {"name": "quiet", "inputs": "ROME", "evaluators": [{"Contains": "rom"}, {"MaxDuration": 2}]},
    ]
    project.write("d.yaml", {"cases": cases, "evaluators": ["EqualsExpected"]})
    with pytest.raises(SuiteError, match=r"d\.yaml:\d+: .*`MaxDuration`"):
        read("d.yaml")
    project.suite(output="{{ input }}", cases={"from": "d.yaml", "ignore": "MaxDuration"})
    assert project.run().statuses == {"same": "pass", "other": "fail", "loud": "pass", "quiet": "fail"}


def test_parquet(read, project):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    rows = [{"id": 7, "q": "hi", "notes": ["a"], "score": float("nan"), "expected": "yo"}]
    parquet.write_table(pyarrow.Table.from_pylist(rows), project.path / "c.parquet")
    (case,) = read("c.parquet")
    assert (case.id, case.vars, case.expected) == ("7", {"q": "hi", "notes": ["a"], "score": None}, "yo")
    with pytest.raises(SuiteError, match="no readable Parquet"):
        read("c.parquet", content="q\nhi\n")


def test_an_error_cell_is_no_empty_cell(read):
    def book(*row):
        made, data = openpyxl.Workbook(), io.BytesIO()
        for each in (("q", "expected", "note"), row):
            made.active.append(each)
        made.save(data)
        return data.getvalue()

    for row in (("#REF!", "a", ""), ("hi", "#N/A", "")):
        with pytest.raises(SuiteError, match=r"c\.xlsx:2: `\w+` holds the error #"):
            read("c.xlsx", content=book(*row))
    assert read("c.xlsx", content=book("hi", "a", "#DIV/0!"))[0].vars == {"q": "hi", "note": ""}


@pytest.mark.parametrize(("last", "count"), [("Total,,3", 2), ("total,What is it?,3", 3), ("Total,,9", 3)])
def test_a_row_of_sums_is_no_case(read, last, count):
    assert len(read("c.csv", content=f"id,q,ms\na,x,1\nb,y,2\n{last}\n")) == count


def test_a_file_reference_stands_for_its_text(read, project):
    project.write("note.txt", "At noon.\n")
    project.write("data/own.txt", "Beside.")
    project.write(".env", "KEY=1")
    row = {
        "q": ["file://note.txt", "file:///etc/passwd"],
        "source": "file://gone",
        "expected": "file://own.txt",
    }
    (case,) = read("data/c.jsonl", content=lines(row))
    assert case.vars == {"q": ["At noon.", "file:///etc/passwd"], "source": "file://gone"}
    assert case.expected == "Beside."
    for name, message in [("gone.txt", "there is no file"), (".env", "hidden"), ("a.pdf", "no text")]:
        with pytest.raises(SuiteError, match=f"stillgood.yaml:6: .*{message}"):
            read([{"vars": {"q": f"file://{name}"}}])


@pytest.mark.parametrize(
    ("source", "cell", "wanted"),
    [
        ("{% for n in x %}<{{ n }}>{% endfor %}", "['a b', 'c']", "<a b><c>"),
        (
            "{%- for n in x if n.on -%}{{ n.name }}{% endfor %}",
            '[{"on": "no", "name": 1}, {"on": 1, "name": 2}]',
            "2",
        ),
        ("{% for n in x %}{{ n }}{% else %}none{% endfor %}", "", "none"),
        ("{% for n in x.split(';') %}<{{ n }}>{% endfor %}", "a;b", "<a><b>"),
        ("{{ x | join('+') }} {{ x|length }} {{ x[0] }} {{ x }}", '["ab","c"]', 'ab+c 2 ab ["ab","c"]'),
        ("{{ x | length }} {{ x[0] }}", "[draft] hi", "10 ["),
        ("{% for n in x | default([]) | sort %}<{{ n }}>{% endfor %}", "[2, 1]", "<1><2>"),
        ("{% for n in (x | trim) %}<{{ n }}>{% endfor %}", "[2, 1]", "<2><1>"),
        ("{% for key, n in x | items if n %}{{ key }}{% endfor %}", {"b": 1, "a": "no", "c": 2}, "bc"),
        ("{{ not x }} {{ x | bool }} {% if x | trim %}a{% endif %}", "FALSE", "true false "),
        ("{% if y is not defined %}{{ x | e | length }}{% endif %}", "[1]", "3"),
        ("{% filter upper | first %}{{ x }}{% endfilter %}", "ab", "A"),
        ("{% for n in x[:1] %}<{{ n }}>{% endfor %}", '["ab", "c"]', "<ab>"),
        ("{% for n in x | reverse if n %}<{{ n }}>{% endfor %}", '["ab", "c"]', "<c><ab>"),
        ("{% for n in x or ['z'] %}<{{ n }}>{% endfor %}", '["ab"]', "<ab>"),
        ("{% for n in x[:3].split(';') %}<{{ n }}>{% endfor %}", "a;bc", "<a><b>"),
        ("{% for m, n in x | zip(x) %}{{ m }}{{ n }}{% endfor %}", "[1, 2]", "1122"),
        ("{{ x > 3 }} {{ x == 2 }} {{ 1.5 < x }} {{ x * 2 }} {{ x == '2' }}", "2", "false true true 4 true"),
        ("{{ x * 2 }} {{ x == 2 }}", "-", "-- false"),
        ("{% for n in range(x) %}{{ n }}{% endfor %}", "2", "01"),
        ("{{ x[:2] }}", "abc", "ab"),
        ("{% set x = x | default('none') %}{{ x }}", "abc", "abc"),
        ("{% with x = x | upper %}{{ x }}{% endwith %}", "abc", "ABC"),
        ("{{ 'vip' in x }}", "['vips']", "false"),
        ("{% if x %}member{% else %}guest{% endif %} {{ x }}", "FALSE", "guest FALSE"),
        ("{% if x %}member{% else %}guest{% endif %}", "None", "guest"),
        ("{{ 'a' if not (x or false) else 'b' }}", "0", "a"),
        ("{% if false %}{% elif x | default(true) %}a{% endif %}", "No", ""),
        ("{% if x == true %}a{% endif %}{% if x == 'TRUE' %}b{% endif %}", "TRUE", "ab"),
        ("{% if x is defined and x %}{{ x }}{% endif %}", "Some text", "Some text"),
        ("{% raw %}{% if x %}{% endraw %}{{ ' if x else ' }}{{ x or 'y' }}", "no", "{% if x %} if x else no"),
    ],
)
def test_a_cell_in_a_template_means_what_it_looks_like(source, cell, wanted):
    assert Template(source).render({"x": cell}) == wanted


@pytest.mark.parametrize(
    ("source", "cell"),
    [
        ("{% for n in x %}{% endfor %}", "a; b"),
        ("{{ x|join }}", "ab"),
        ("{% for n in x | list %}{% endfor %}", "a; b"),
        ("{% for n in x[:2] %}{% endfor %}", "a; b"),
        ("{% for n in (none or x) %}{% endfor %}", "a; b"),
        ("{% if x %}{{ x }}{% endif %}", "No"),
    ],
)
def test_a_cell_that_could_mean_two_things_is_refused(source, cell):
    with pytest.raises(SuiteError, match=cell):
        Template(source).render({"x": cell})


@pytest.mark.parametrize(
    "source", ["{% if x %}{% endif %}", "{% for n in x %}{% endfor %}", "{{ x | join }}"]
)
def test_a_missing_list_or_flag_is_still_an_error(source):
    with pytest.raises(SuiteError, match="no variable `x`"):
        Template(source).render({})


def test_a_cell_renders_as_the_value_that_it_spells():
    chance = random.Random(3)
    template = Template(
        "{% if flag and items %}{% for n in items %}<{{ n }}>{% endfor %}{{ items|last }}{% endif %}"
    )
    for _ in range(200):
        items = ["".join(chance.choices("ab ,'\"[]\\é", k=3)) for _ in range(chance.randint(0, 3))]
        flag = chance.random() < 0.7
        cells = {"items": chance.choice([json.dumps, repr])(items), "flag": str(flag).upper()}
        assert template.render(cells) == template.render({"items": items, "flag": flag})


def test_a_cell_in_a_condition_means_what_it_looks_like(project):
    project.write("c.csv", "id,member,plans\nguest,FALSE,\"['pros']\"\nmember,TRUE,\"['pro']\"\n")
    for when, failing in [
        ("not vars.member", "guest"),
        ("vars.member", "member"),
        ("'pro' in vars.plans", "member"),
    ]:
        project.suite(output="{{ id }}", cases="c.csv", checks=[LOOSE, {"contains": "never", "when": when}])
        assert project.run().statuses == {"guest": "pass", "member": "pass", failing: "fail"}


def test_a_cell_that_lists_texts_is_a_list_to_a_check(project):
    project.write("c.csv", "id,said,banned\nbad,so cheap,\"['free', 'cheap']\"\ngood,fair,\"['free']\"\n")
    for banned in ("{{ banned }}", ["{{ banned }}", "sale"]):
        project.suite(output="{{ said }}", cases="c.csv", checks=[{"not_contains": banned}])
        assert project.run().statuses == {"bad": "fail", "good": "pass"}


def test_a_chat_from_langsmith_is_sent_as_messages(read):
    turns = [{"type": kind, "data": {"content": kind}} for kind in ("human", "ai", "human")]
    row = {"inputs": {"input": turns}, "outputs": {"output": {"type": "ai", "data": {"content": "a"}}}}
    (case,) = read("c.jsonl", "equals", content=lines(row), prompt="{{ input }}")
    sent = load("stillgood.yaml").target.first_request(case).messages
    assert ([message.role for message in sent], case.expected) == (["user", "assistant", "user"], "a")


def test_reading_cells_changes_nothing_for_other_values(monkeypatch):
    chance, values = random.Random(5), {"text": "Hi", "items": ["a"], "row": {"n": [1]}, "flag": False}
    forms = [
        "(not {})",
        "({} and {})",
        "({} is not defined)",
        "{} | length",
        "{} | default({})",
        "({} in {})",
    ]

    def expression(depth):
        if not depth:
            return chance.choice([*values, "row.n", "items[0]", "gone", "row.gone", "'if text and'"])
        return chance.choice(forms).format(expression(depth - 1), expression(0))

    def rendered(source):
        with suppress(SuiteError):
            return Template(source).render(values)

    tags = ["{{ X }}", "{% if X %}yes{% endif %}", "{{ 1 if X else 2 }}"]
    sources = [chance.choice(tags).replace("X", expression(chance.randint(0, 3))) for _ in range(300)]
    with_cells = list(map(rendered, sources))
    monkeypatch.setattr("stillgood.text.cells.with_filters", str)
    assert with_cells == list(map(rendered, sources))
