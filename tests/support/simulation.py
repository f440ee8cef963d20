"""A make-believe model with known pass rates, and the engine's loop around the real gate."""

from functools import cache

from msgspec.structs import replace

from stillgood.core.settings import Gate
from stillgood.core.verdict import Tally
from stillgood.gate import CaseEvidence, Draw, SuiteEvidence, baseline_size, decide, next_draws

ERROR = Draw(frozenset(), frozenset(), error=True)


@cache
def draw_of(*outcomes):
    """A sample whose checks, named "0", "1" and so on, came out like this."""
    passed = frozenset(str(check) for check, good in enumerate(outcomes) if good)
    return Draw(passed, frozenset(map(str, range(len(outcomes)))) - passed)


PASS, FAIL = draw_of(True), draw_of(False)
IDLE = Draw(PASS.passed, frozenset(), idle=PASS.passed)


def sample(rates, rng, count):
    """Samples of a case that has one pass rate, or a tuple of them for independent checks."""
    if isinstance(rates, tuple):
        return [draw_of(*[rng.random() < rate for rate in rates]) for _ in range(count)]
    return [PASS if rng.random() < rates else FAIL for _ in range(count)]


@cache
def _one_check(passes, samples):
    return {"0": Tally(passes, samples)}, Tally(passes, samples)


def tallies(draws):
    """The counts of each check, and of all together."""
    overall = sum([not draw.failed for draw in draws])
    checks = draws[0].passed | draws[0].failed
    if checks == PASS.passed:
        return _one_check(overall, len(draws))
    each = {check: Tally(sum(check in draw.passed for draw in draws), len(draws)) for check in checks}
    return each, Tally(overall, len(draws))


def accepted(draws):
    """A case whose baseline was made from these samples."""
    baseline, overall = tallies(draws)
    return CaseEvidence(id="", comparable=frozenset(baseline), baseline=baseline, baseline_overall=overall)


def suite_for(rates, rng, reference="baseline", gate=None, history=0, labels=False, **options):
    """A suite that is yet to run, whose reference has these pass rates, after `history` earlier runs.

    With the reference "mixed", every other case is drawn and the rest have a baseline. With `labels`, answers
    that come out alike have the very same text, so the baseline may stop early.
    """
    first = sample(rates[0], rng, 1)[0]
    comparable = frozenset() if reference == "none" else first.passed | first.failed
    least = baseline_size(len(rates), steady=True)
    drawn = [sample(rate, rng, least) for rate in rates] if labels else [[]] * len(rates)
    is_steady = labels and all(len(set(draws)) == 1 for draws in drawn)
    size, cases = baseline_size(len(rates), steady=is_steady), []
    for index, rate in enumerate(rates):
        if reference == "baseline" or (reference == "mixed" and index % 2):
            case = accepted(drawn[index] + sample(rate, rng, size - len(drawn[index])))
            case.drawn = False
            if history:
                case.history, case.history_overall = tallies(sample(rate, rng, history))
        else:
            case = CaseEvidence(id="", comparable=comparable)
        cases.append(case)
    reference = "drawn" if reference == "mixed" else reference
    return SuiteEvidence(gate=gate or Gate(), cases=cases, reference=reference, **options)


def drive(suite, source, labels=False):
    """Make the draws that the gate wants, each by `source(want)`. Returns the number of round trips.

    With `labels`, answers that come out alike have the very same text.
    """
    trips = 0
    while wants := next_draws(suite):
        trips += 1
        assert trips < 200, "the gate never stops asking"
        for want in wants:
            case = suite.cases[want.case]
            getattr(case, want.kind).extend(source(want))
            if labels:
                case.varies = len({*case.scheduled, *case.follow_up}) > 1
    return trips


def drive_alone(suite, source, labels=False):
    """As pytest does: each case by itself, with no rounds once they are all together."""
    suite.whole, suite.more_rounds = len(suite.cases), False
    for index, case in enumerate(suite.cases):
        alone = replace(suite, cases=[case], shard=True)
        drive(alone, lambda want, index=index: source(replace(want, case=index)), labels)


def model(before, now, rng):
    return lambda want: sample((before if want.kind == "reference" else now)[want.case], rng, want.count)


def run(before, now, rng, labels=False, **options):
    """The suite after a whole run, and the decision on it."""
    suite = suite_for(before, rng, labels=labels, **options)
    drive(suite, model(before, now, rng), labels)
    return suite, decide(suite)


def calls(suite):
    return sum(len(case.scheduled) + len(case.follow_up) + len(case.reference) for case in suite.cases)
