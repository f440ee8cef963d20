"""No parser of ours crashes on a spoilt sample. `bench/fuzz.py` tries many more, and long ones."""

import random
from contextlib import suppress

import pytest
from support.fuzzing import spoilt
from support.parsers import PARSERS, REFUSALS

MANY = 100_000


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", PARSERS)
def test_a_spoilt_sample_is_read_or_refused_in_plain_words(name):
    for sample, read in PARSERS[name]:
        read(sample)
    chance = random.Random(name)
    for sample, read in chance.choices(PARSERS[name], k=60):
        with suppress(*REFUSALS):
            read(spoilt(sample, chance))


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("prompt formats", "name: q", "name: []"),
        ("prompt formats", '"role": "user", "prompt"', '"role": [1], "prompt"'),
        ("prompt formats", '"history"', "[]"),
        ("extends", "extends: []", r'extends: "a\0"'),
        ("promptfoo", "//127", "//[127"),
        ("draft", "CDATA", "?"),
        ("JavaScript", "@b/c", "b" * 300),
        # Each of these once took minutes.
        ("Handlebars", "~}} x", "{{#" * MANY),
        ("placeholders", "```\n{%", "`" * 10 * MANY),
        ("cells", "%}{{ t }}{% endfor %}{{ tags|join(', ') }}", "'a'" * 40),
        ("cells", "'a' in", "'\\" * MANY),
        ("promptfoo", '"}]', "{" * MANY),
        ("sentences", " 3...", " " * MANY),
        ("numbers", ",234", ",11" * MANY),
        ("privacy", "sk-", "\\" * 3 * MANY),
        ("privacy", "sk-", " ann@corp.io" * 40),
        ("baselines", ">>>>>>>", "<<<<<<<\n=======\n" * MANY),
        ("JavaScript", "type T", "T" * 2 * MANY),
    ],
    ids=lambda text: text[:14],
)
def test_what_once_crashed_or_hung_a_parser(name, old, new):
    sample, read = next(each for each in PARSERS[name] if old in each[0])
    with suppress(*REFUSALS):
        read(sample.replace(old, new))


def test_a_word_document_whose_compressed_text_is_damaged_is_refused():
    sample, read = PARSERS["draft"][-1]
    with pytest.raises(REFUSALS, match="cannot be opened"):
        read(sample.replace(".xml", ".xml\xff", 1))
