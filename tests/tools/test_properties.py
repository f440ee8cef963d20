"""Seeded properties of the parts that cut, search and count."""

import asyncio
from itertools import product
from pathlib import Path
from random import Random

import pytest

from stillgood.core.errors import SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.core.verdict import Tally
from stillgood.models.registry import open_model
from stillgood.targets.base import Variant
from stillgood.targets.messages import MessageTemplate, Prompt
from stillgood.text.privacy import find_private
from stillgood.text.syntax.template import PromptTemplate
from stillgood.tools.blame.bisection import Bisection, NotTheEdits, allowance
from stillgood.tools.blame.edits import Difference
from stillgood.tools.cases.case_file import as_cases, as_yaml
from stillgood.tools.cases.stand_ins import StandIns
from stillgood.tools.compare import paired
from stillgood.tools.coverage.instructions import Instructions

PIECES = [
    "Do it.",
    "Né e.g. 你好。",
    " ",
    "\n",
    "\n",
    "\n\n",
    "- ",
    "1. ",
    "# H",
    "```",
    "Example:",
    "{{ a }}",
    "<example>",
]
PIECES += [
    "{% if a %}Yes. No.{% endif %}",
    "{# A. B. #}",
    "{% raw %}Use {{ b }}.{% endraw %}",
    "{{ 'A. B.' }}",
]


def prompt_of(*texts):
    return Prompt(
        [MessageTemplate(f"m[{n}] user", "user", PromptTemplate(text)) for n, text in enumerate(texts)]
    )


def test_passages_make_up_the_prompt_and_removing_one_keeps_its_placeholders():
    rng, removed = Random(0), 0
    for _ in range(400):
        text = "".join(rng.choices(PIECES, k=rng.randint(1, 20)))
        found = Instructions(prompt := prompt_of(text))
        assert "".join(passage.text for passage in found.passages) == text
        for number in range(found.count):
            shorter = found.without(number)
            (left,) = shorter.texts.values()
            assert shorter.placeholders == prompt.placeholders and left.count("{%") == text.count("{%")
            assert len("".join(left.split())) == len("".join(text.split())) - len(
                "".join(found.text(number).split())
            )
            removed += 1
    assert removed > 200


def test_no_edits_give_the_old_prompt_and_all_give_the_new():
    rng, here = Random(0), Path.cwd()
    model = open_model(ModelSpec("ollama:any"), here)

    def target():
        lines = ["a b", "a c", "d", "", "e f g", "{{ x }}"]
        texts = ["\n".join(rng.choices(lines, k=rng.randint(1, 6))) for _ in range(rng.randint(1, 3))]
        return Variant(prompt_of(*texts), model)

    def texts(one):
        return [part.template.source for part in one.prompt.parts]

    for _ in range(300):
        difference = Difference(old := target(), new := target())
        assert texts(difference.variant([])) == texts(old)
        assert texts(difference.variant(range(len(difference.edits)))) == texts(new)


@pytest.mark.parametrize(
    ("guilty", "good", "bad", "least_found"), [({5}, 0.95, 0.05, 190), (set(), 0.6, 0.6, 0)]
)
def test_the_search_finds_the_guilty_edit_and_seldom_an_innocent_one(guilty, good, bad, least_found):
    rng = Random(0)

    async def ask(made, count):
        return Tally(sum(rng.random() < (bad if guilty <= made else good) for _ in range(count)), count)

    async def named():
        try:
            cause = await Bisection(ask, Tally(10, 10), Tally(0, 6), allowance(8)).cause(range(8))
        except NotTheEdits:
            return None
        return cause and cause.edits

    found = [asyncio.run(named()) for _ in range(200)]
    assert found.count(guilty) >= least_found
    assert sum(bool(edits and edits - guilty) for edits in found) <= 2


def test_the_paired_test_agrees_with_counting_every_sign():
    rng = Random(0)
    for _ in range(40):
        gaps = [rng.randint(-3, 4) for _ in range(rng.randint(1, 9))]
        totals = [abs(sum(signed)) for signed in product(*[(gap, -gap) for gap in gaps])]
        exact = sum(total >= abs(sum(gaps)) for total in totals) / len(totals)
        assert paired.chance_of_gap([gap / 4 for gap in gaps]) == pytest.approx(exact, abs=1e-8)
    assert paired.adjusted([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


@pytest.mark.parametrize(("cases", "gained", "lost"), [(10, 0.3, 0.1), (40, 0.1, 0.1), (100, 0.2, 0.02)])
def test_the_interval_of_a_gap_holds_the_truth(cases, gained, lost):
    rng = Random(0)
    suites = (rng.choices([1, -1, 0], [gained, lost, 1 - gained - lost], k=cases) for _ in range(500))
    assert sum(low <= gained - lost <= high for low, high in map(paired.gap_interval, suites)) >= 465


def test_any_text_is_loaded_as_it_was_written():
    rng = Random(0)
    pieces = [
        *"\n\n \t\r\x00\x85\u2028\ufeff\u200b\xa0\U000e0041#:-|>'\"\\&*!~1e.é🙂",
        "true",
        "null",
        "{{",
        "---",
        "<<",
        "word " * 30,
    ]
    texts = ["".join(rng.choices(pieces, k=rng.randint(0, 6))) for _ in range(1500)]
    written = "".join(as_yaml([{"vars": {"text": text}}]) for text in texts)
    assert [case.vars["text"] for case in as_cases(written, Path("cases.yaml"))] == texts
    with pytest.raises(SuiteError):
        as_cases("prompt: p.md", Path("cases.yaml"))


def test_stand_ins_are_distinct_and_of_the_same_kind():
    stand_ins = StandIns()
    originals = {
        "email": [f"user{n}@corp.io" for n in range(120)],
        "phone": [f"415-867-{n:04}" for n in range(1100)],
        "ssn": [f"078-05-{n + 1:04}" for n in range(50)],
        "card": ["4539 1488 0343 6467", "5500005555555559"],
        "iban": ["DE89370400440532013000", "FR1420041010050500013M02606"],
    }
    for kind, values in originals.items():
        made_up = {stand_ins.clean(value) for value in values}
        assert len(made_up) == len(values) and made_up.isdisjoint(values)
        assert all([span.kind for span in find_private(value)] == [kind] for value in made_up)
