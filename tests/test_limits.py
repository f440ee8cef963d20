"""Small inputs that would take all time or memory, and large ones that must not."""

import random
from contextlib import suppress

import phonenumbers
import pytest
from minijinja import Environment
from support.suites import cases

from stillgood.checks.expression import Expression
from stillgood.core.case import Case
from stillgood.core.errors import NoVerdict
from stillgood.store.database import Database
from stillgood.text.figures import Figures
from stillgood.text.jinja import is_narrow, with_formats_checked, with_prints_metered
from stillgood.text.markdown import Document
from stillgood.text.privacy import phones
from stillgood.text.syntax.nunjucks import Nunjucks
from stillgood.text.templates import Template

GROWING = "{%% set n = namespace(s=[input]) %%}{%% for i in range(%d) %%}{%% set n.s = %s %%}"
GROWING += "{%% endfor %%}{{ n.s }}"


@pytest.mark.parametrize(
    ("template", "said"),
    [
        (GROWING % (40, "[n.s, n.s]"), "2,000,000 steps"),
        (GROWING % (50_000, "[n.s]"), "recursion limit"),
        (GROWING % (1, "n"), "recursion limit"),
        ("{% set a = [input] %}" + "{% set a = [a, a] %}" * 40 + "{{ a }}", "2,000,000 steps"),
        ("{{ [input] * 90000000 }}", "2,000,000 steps"),
        ("{{ [input * 1000000] * 100000 }}", "2,000,000 steps"),
    ],
    ids=["doubled", "deep", "endless", "written out", "long", "wide"],
)
def test_a_value_too_large_to_print_is_refused(project, template, said):
    project.suite(output=template, cases=cases("x"), checks=[{"contains": "x"}])
    result = project.run()
    assert result.code == 2 and said in result.text


@pytest.mark.parametrize(
    "code",
    [
        "[input]|tojson(indent=10**10)",
        "[[input]]|map('tojson', 10**10)|first",
        "'{:>10000000000}'.format(input)",
        "('{:.' ~ 10**10 ~ 'f}').format(1.0).upper() ~ input",
        "input|center(10**10)",
        "('a ' * 100000)|wordwrap(width=1, wrapstring=input * 1000000)",
    ],
)
def test_a_template_is_refused_a_huge_width(project, code):
    project.suite(output=f"{{{{ {code} }}}}", cases=cases("x"), checks=[{"contains": "x"}])
    result = project.run()
    assert result.code == 2 and "of over 1,000" in result.text


@pytest.mark.parametrize(
    "code",
    [
        "[1]|tojson(indent=N)",
        "'a'|indent(N)",
        "['a']|map('center', N)|list",
        "[1]|batch(N, 0)|list",
        "[1]|slice(slices=N)|list",
        "round(1, -N)",
        "'a'.ljust(N)",
        "'a'['zfill'](N)",
        "'{:>{}}'.format(1, N)",
        "'{a:N}'.format_map({'a': 1})",
        "'%s%% %*d' % (1, N, 1)",
        "'%.Nf'|format(1)",
    ],
)
def test_an_expression_is_refused_a_huge_width(code):
    assert Expression(f"({code.replace('N', '1000')}) != ''").holds(Case())
    with pytest.raises(NoVerdict, match="of over 1,000"):
        Expression(f"({code.replace('N', '1001')}) != ''").holds(Case())


def test_a_large_value_is_no_width():
    assert Expression("'%*d' % (6, 50000) == '{:>{}}'.format(round(50000), 6) == ' ' ~ 50000|tojson").holds(
        Case()
    )
    assert Template("{{ '{{:5000}} {:>6}'.format(50000) }}").render({}) == "{:5000}  50000"
    assert Nunjucks("{{ [1]|dump(10000000000) }}").render({}) == f"[\n{' ' * 10}1\n]"


def test_the_limit_on_widths_changes_nothing_that_is_printed():
    variables = {"f": "{:>3}", "d": {"format": ["<{}>"]}, "n": 2, "data": {"b": [1.0, None], "a": "<é'"}}
    plain = Environment(tests={"_narrow": is_narrow})
    for source in ["{{ data|tojson(indent=n) }}", "{{ 'a b'|wordwrap(width=1, wrapstring='|') }}"]:
        assert Template(source).render(variables) == plain.render_str(source, **variables)
    chance = random.Random(0)
    owners = ["f", "d.format[0]", "'{}' '.format('", "(f ~ f[:0])", "[f][0]", "f.strip()", "'{}'.format(f)"]
    places = [
        "{{ X }}",
        "{{- 'a' ~ X.upper() -}}",
        "{% if(X) %}y{% endif %}",
        "{{ {'k':X}.k if not n else X }}",
    ]
    places += ["{% set a = X %}{{ a }}", "{% for c in[X] %}{{ c }}{% endfor %}", "{{ f.format(X)|upper }}"]
    for _ in range(200):
        source = chance.choice(places).replace(
            "X", chance.choice(owners) + chance.choice([".format(n)", " .format (1)"])
        )
        assert with_formats_checked(source) != source
        assert plain.render_str(with_formats_checked(source), **variables) == plain.render_str(
            source, **variables
        )


def test_metering_changes_nothing_that_is_printed():
    def rendered(source):
        printed = []
        environment = Environment(finalizer=lambda value: printed.append(value) or f"<{value}>")
        source = "{% macro m(x) %}{{ x }}{% endmacro %}{% for i in [1, 2] %}" + source + "{% endfor %}"
        return environment.render_str(source, a=["x", {"k": None}], s="text"), printed

    chance = random.Random(0)
    pieces = [" ", "\n", "t", "{{ a }}", "{{- s -}}", "{{+ a[1] }}", "{{ loop.index }}", "{{ s if i > 1 }}"]
    pieces += ["{{ m(a) }}", "{{ loop.cycle(1, 2) }}", "{{ '}}' }}", "{{ {'a': a} }}", "{{ a|first\n}}"]
    pieces += [
        "{% raw %}{{ a }}{% endraw %}",
        "{# {{ a }} #}",
        "{{ none }}",
        "{{ -i }}",
        "{{ s|replace('t', 'u') }}",
    ]
    for _ in range(300):
        source = "".join(chance.choices(pieces, k=5))
        assert rendered(with_prints_metered(source)) == rendered(source)


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ({"matches": "(" * 26 + "a" + ")+" * 26}, "repeats over"),
        ({"matches": "(" * 26 + "a" + "){1,2}" * 26}, "repeats over"),
        ({"equals": 1, "at": "$[?" + "(" * 5000 + "@" + ")" * 5000 + "]"}, "nested too deeply"),
    ],
    ids=["plus", "range", "path"],
)
def test_a_check_too_large_to_compile_is_refused(project, check, said):
    project.suite(output="{{ input }}", cases=cases("x"), checks=[check])
    result = project.run()
    assert result.code == 2 and said in result.text


def test_deep_markdown_is_read_to_the_end():
    assert Document("- " * 5000 + "a").bullets == 5000


def test_rows_are_erased_by_any_of_many_values(tmp_path):
    chance = random.Random(0)
    values = {bytes(chance.choices(b"ab.(", k=chance.randrange(4, 9))) for _ in range(60)}
    values |= {b"z" * 50 + b"1", b"z" * 50 + b"2"}
    rows = [bytes(chance.choices(b"ab.(", k=9)) for _ in range(300)] + [b"z" * 50 + b"2", b"z" * 50 + b"3"]
    database = Database(tmp_path / "rows.db", [["CREATE TABLE rows (value)"]], pytest.fail)
    for row in rows:
        database.execute("INSERT INTO rows VALUES (?)", (row,))
    database.remove_holding("rows", "value", values)
    kept = [row for row in rows if not any(value in row for value in values)]
    assert [row for (row,) in database.execute("SELECT value FROM rows")] == kept != rows
    database.close()


def test_sparing_the_parser_changes_no_phone_number():
    def in_any_region(number):
        with suppress(phonenumbers.NumberParseException):
            parsed = (phonenumbers.parse(number, region) for region in phones._TRUNK_ZERO_REGIONS)
            return any(map(phonenumbers.is_valid_number, parsed))
        return False

    chance = random.Random(0)
    starts = [
        "0",
        "0",
        "(0",
        "01",
        "00",
        "000",
        "000800",
        "0044",
        "0011 44",
        "010 49",
        "003768",
        "+",
        "+44 0",
        "+0011 33",
        "+010 33",
    ]
    numbers = [
        f"{chance.choice(starts)}{chance.randrange(10**8, 10 ** chance.randrange(9, 12))}"
        for _ in range(2000)
    ]
    assigned = list(filter(in_any_region, numbers))
    assert list(filter(phones._is_assigned, numbers)) == assigned and len(assigned) > 200


@pytest.mark.parametrize(
    ("text", "source", "lacking"),
    [
        ("B7 and 7", "none", ["7"]),
        ("5 to 9 million, 5", "5 million, 9 million", ["5"]),
        ("2007-08, 08", "2007, 2008", ["08"]),
        ("[100,200], 100,200", "100 or 200", ["100,200"]),
        ("$4", "4 stores, 4", []),
    ],
)
def test_a_repeated_number_is_read_anew_in_another_place(text, source, lacking):
    assert Figures(source).lacks(text) == lacking
