from random import Random

import pytest

from stillgood.core.settings import Gate
from stillgood.gate import CaseEvidence, Draw, SuiteEvidence
from stillgood.gate.proof import MOST_SAMPLES, proof_draws, proof_of

OWN, OTHER, NONE = frozenset({"own"}), frozenset({"other"}), frozenset()
PASS, FAIL, ERROR = Draw(OWN, NONE), Draw(NONE, OWN), Draw(NONE, NONE, error=True)


def tried(with_it, without_it, drawn=True):
    """The proof and its number of samples, where each function gives a draw."""
    case = CaseEvidence(id="new", comparable=OWN, drawn=drawn)
    while wants := proof_draws(SuiteEvidence(gate=Gate(), cases=[case])):
        (want,) = wants
        draw = with_it if want.kind == "scheduled" else without_it
        getattr(case, want.kind).extend(draw() for _ in range(want.count))
    return proof_of(case), len(case.scheduled) + len(case.reference)


def share_kept(with_it, without_it, rng, trials=1_000):
    def at(rate):
        return lambda: PASS if rng.random() < rate else FAIL

    results = [tried(at(with_it), at(without_it)) for _ in range(trials)]
    assert all(proof and samples <= MOST_SAMPLES for proof, samples in results)
    return sum(proof == "proven" for proof, _ in results) / trials


@pytest.mark.parametrize(
    ("with_it", "without_it", "result"),
    [
        (PASS, FAIL, ("proven", 9)),
        (PASS, PASS, ("passes_without", 6)),
        (FAIL, PASS, ("fails_today", 3)),
        (FAIL, FAIL, ("fails_today", 3)),
        (PASS, ERROR, ("unjudged", 6)),
        (ERROR, FAIL, ("unjudged", 3)),
        (PASS, Draw(OWN, OTHER), ("passes_without", 6)),
        (Draw(OWN, OTHER), FAIL, ("fails_today", 3)),
    ],
)
def test_a_steady_case_is_settled_in_few_samples(with_it, without_it, result):
    assert tried(lambda: with_it, lambda: without_it) == result


def test_with_nothing_to_remove_it_need_only_pass():
    assert tried(lambda: PASS, None, drawn=False) == ("proven", 5)


def test_a_good_case_is_kept_though_a_tenth_of_its_samples_mislead():
    assert share_kept(0.9, 0.1, Random(1)) >= 0.95


@pytest.mark.parametrize("rate", [0.2, 0.4, 0.5, 0.6, 0.7, 0.9])
def test_where_the_instruction_makes_no_difference_it_is_seldom_kept(rate):
    assert share_kept(rate, rate, Random(rate)) <= 0.02
