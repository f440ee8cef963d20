"""Templates give the text that Nunjucks gives, or are refused by name."""

# ruff: noqa: E501

import re

import pytest

from stillgood.core.errors import SuiteError, Where
from stillgood.text.syntax.nunjucks import Nunjucks

VARIABLES = {
    "s": "Hello big-wOrld",
    "html": "<a b='c'>\"&\\/",
    "face": "a😀 b",
    "one": "1",
    "n": 3,
    "half": 2.5,
    "nothing": None,
    "nums": [3, 1, 2],
    "words": ["b", "A", "c"],
    "o": {"b": {}, "2": [], "1": 1e-05},
    "people": [{"name": "Ada", "on": []}, {"name": "Bo", "on": 0}],
    "lines": "a\n\nb\n",
}
# Each text is what Nunjucks 3.2.4 gave, with `autoescape` off and promptfoo's filter `load`.
TEXTS = [
    (
        "{{ html|escape }} {{ html|e|e }} {{ html|safe|e }}",
        "&lt;a b=&#39;c&#39;&gt;&quot;&amp;&#92;/ &lt;a b=&#39;c&#39;&gt;&quot;&amp;&#92;/ <a b='c'>\"&\\/",
    ),
    (
        "{{ half|round }} {{ -half|round }} {{ 1.005|round(2) }} {{ half|round(0, 'floor') }} {{ -half|abs }}",
        "3 -2 1 2 2.5",
    ),
    (
        "{{ one == 1 }} {{ one === 1 }} {{ '' == 0 }} {{ true == one }} {{ nothing == absent }} {{ nothing == 0 }}",
        "true false true true true false",
    ),
    (
        "{{ 'y' if o.b }}{{ 'y' if o[2] }}{{ 'y' if '0' }}{{ 'n' if absent.deep }}{{ 'n' if n == True }}",
        "yyy",
    ),
    (
        "{{ one + 1 }} {{ one - 1 }} {{ one * 3 }} {{ n ~ 1 + 2 }} {{ -7 % n }} {{ 6 / n }} {{ nothing ~ '' }}",
        "11 0 3 312 -1 2 null",
    ),
    (
        "{{ '10' < '9' }} {{ '10' < 9 }} {{ 3 > 2 > 1 }} {{ 1 in [one] }} {{ 'b' not in o }} {{ not (n == 2) }}",
        "true false false false false true",
    ),
    (
        "{{ 0 or s }} {{ nums and n }} {{ nothing|default('x') }} {{ ''|d('x', true) }} {{ absent|d('x') }}",
        "Hello big-wOrld 3  x x",
    ),
    (
        "{{ o|dump }} {{ 0.0000001 }} {{ 12345678901234567890 }} {{ '[1.0]'|load|dump(1) }}",
        '{"1":0.00001,"2":[],"b":{}} 1e-7 12345678901234567000 [\n 1\n]',
    ),
    (
        "{{ s|title }} {{ s|capitalize }} {{ s|upper }} {{ s|lower }} {{ s|wordcount }}",
        "Hello Big-world Hello big-world HELLO BIG-WORLD hello big-world 3",
    ),
    (
        "{{ s|replace('l', 'L', 1) }} {{ s|truncate(8) }} {{ s|truncate(8, true, '!') }} {{ ' a '|trim }}",
        "HeLlo big-wOrld Hello... Hello bi! a",
    ),
    ("{{ lines|indent(2) }}{{ s|indent(0, true) }}", "a\n  \n  b\n      Hello big-wOrld"),
    (
        "{{ '12.7px'|int }} {{ '12.7px'|float }} {{ s|int(0) }} {{ n|string + 1 }} {{ {q: 'a b'}|urlencode }}",
        "12 12.7 0 31 q=a%20b",
    ),
    (
        "{{ words|sort }} {{ nums|sort(true)|join }} {{ nums|reverse|first }} {{ [true, null, 1.0]|join('-') }}",
        "A,b,c 321 2 true--1",
    ),
    ("{{ people|selectattr('on')|join(',', 'name') }} {{ (people|rejectattr('on')|last).name }}", "Ada Bo"),
    (
        "{{ face.length }} {{ face|length }} {{ face|truncate(3) }} {{ o|length }} {{ nums[-1]|d('none') }}",
        "5 5 a😀... 3 none",
    ),
    (
        "{{ s.replace('l', 'L') }} {{ s.replaceAll('l', '') }} {{ s.split(' ')[1].toUpperCase() }}",
        "HeLlo big-wOrld Heo big-wOrd BIG-WORLD",
    ),
    (
        "{{ s.slice(-3) }} {{ s.substring(4, 1) }} {{ s.includes('big') }} {{ s.startsWith('h') }}",
        "rld ell true false",
    ),
    (
        "{{ nums.join() }} {{ half.toFixed(0) }} {{ 1.005.toFixed(2) }} {{ 'a\\tb\\u0041' }}",
        "3,1,2 3 1.00 a\tbu0041",
    ),
    (
        "{{ -3 is odd }} {{ n is not even }} {{ true is number }} {{ absent is defined }} {{ nothing is none }}",
        "false true false false true",
    ),
    (
        "{% for x in nums %}{{ loop.index }}{{ loop.revindex0 }}{{ loop.first }}{{ loop.length }} {% endfor %}",
        "12true3 21false3 30false3 ",
    ),
    ("{% for k, v in o %}{{ k }}{% endfor %} {% for a, b in [[1, 2]] %}{{ b }}{% endfor %}", "12b 2"),
    (
        "{% for x in [] %}x{% else %}no{% endfor %}{% for c in 'ab' %}{{ c }},{% endfor %}{{ range(1, 7, 2) }}",
        "noa,b,1,3,5",
    ),
    (
        "{% set t = 0 %}{% for x in nums %}{% set t = t + x %}{% set n = x %}{% endfor %}{{ t }} {{ n }}",
        "6 3",
    ),
    (
        "{% set t -%} a {%- endset %}[{{ t }}] {% if n < 2 %}a{% elseif n < 4 %}b{% else %}c{% endif %}",
        "[ a] b",
    ),
    (
        "{% macro m(a, b=2) %}{{ a }}{{ b }}{{ n }}{% endmacro %}{{ m(1) }} {{ m(1, b=5) }} {{ m(1) + 1 }}",
        "123 153 1231",
    ),
    ("a {#- c -#} b {{- n -}} c {% raw %} {{ d }} {% endraw %}", "ab3c  {{ d }} "),
    ("{% if n %}\r\n a\n  {%- endif %}\n{{ n }}\n\n", "\r\n a\n3\n\n"),
]
REFUSALS = [
    ("{{ s|tojson }}", "the filter `tojson`"),
    ("{{ s|striptags }}", "the filter `striptags`"),
    ("{{ s.upper() }}", "the method `upper`"),
    ("{{ s is sequence }}", "the test `sequence`"),
    ("{{ cycler(1) }}", "the function `cycler`"),
    ("{% include 'a' %}", "{% include %}"),
    ("{{ s|replace(r/a/g, '') }}", "a regular expression"),
    ("{{ s|truncate(length=3) }}", "`truncate` with a named argument"),
    ("{{ s.replace('l', '$&') }}", "`replace` with"),
    ("{{ n|upper }}", "`upper` with"),
    ("{{ n // 2 }}", "`//`"),
    ("{{ not n == 2 }}", "Add brackets"),
    ("{{ nums == [3, 1, 2] }}", "comparing"),
    ("{{ s * 2 }}", "NaN"),
    ("{{ n / 0 }}", "division by zero"),
    ("{{ face[1] }}", "emoji"),
    ("{% for key in o %}{% endfor %}", "key, value in object"),
    ("{{ people[0].nmae }}", "no variable `nmae`"),
    ("{{ absent|upper }}", "no variable `absent`"),
    ("{{ people }}", "[object Object]"),
    ("{{ s[1:] }}", "unexpected `:`"),
    ("{% if n %}", "endif"),
    ("{{ n", "not closed"),
    ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "too deeply"),
    ("{% set t = s %}{% for x in range(99) %}{% set t = t ~ t %}{% endfor %}", "characters"),
    ("{% for x in range(999999) %}{{ range(999999)|length }}{% endfor %}", "steps"),
]


@pytest.mark.parametrize(("source", "text"), TEXTS)
def test_the_text_is_that_of_nunjucks(source, text):
    assert Nunjucks(source).render(VARIABLES) == text


@pytest.mark.parametrize(("source", "said"), REFUSALS)
def test_the_rest_is_refused_by_name_at_its_line(source, said):
    with pytest.raises(SuiteError, match=re.escape(said)) as raised:
        Nunjucks("{{ n }}\n" + source, Where("a.txt", 3)).render(VARIABLES)
    assert raised.value.where == Where("a.txt", 4)


def test_the_variables_are_those_that_the_template_does_not_set():
    source = "{% set a = b %}{% for c in d %}{{ a }}{{ c.e }}{{ loop.index }}{% endfor %}{{ c|d(f) }}"
    assert Nunjucks(source).variables == {"b", "c", "d", "f"}
