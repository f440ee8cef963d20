"""A make-believe model with known pass rates, and the engine's loop around the real gate."""

from functools import cache

from stillgood.core.settings import Gate
from stillgood.core.verdict import Tally
from stillgood.gate import BASELINE_SAMPLES, CaseEvidence, Draw, SuiteEvidence, decide, next_draws

ERROR = Draw(frozenset(), frozenset(), error=True)


@cache
def draw_of(*outcomes):
    """A sample whose checks, named "0", "1" and so on, came out like this."""
    passed = frozenset(str(check) for check, good in enumerate(outcomes) if good)
    return Draw(passed, frozenset(map(str, range(len(outcomes)))) - passed)


PASS, FAIL = draw_of(True), draw_of(False)


def sample(rates, rng, count):
    """Samples of a case that has one pass rate, or a tuple of them for independent checks."""
    if isinstance(rates, tuple):
        return [draw_of(*[rng.random() < rate for rate in rates]) for _ in range(count)]
    return [PASS if rng.random() < rates else FAIL for _ in range(count)]


@cache
def _tallies(draws):
    checks = draws[0].passed | draws[0].failed
    baseline = {check: Tally(sum(check in draw.passed for draw in draws), len(draws)) for check in checks}
    return checks, baseline, Tally(sum(not draw.failed for draw in draws), len(draws))


def accepted(draws):
    """A case whose baseline was made from these samples."""
    draws = tuple(draws)
    checks, baseline, overall = (_tallies if draws[0] in (PASS, FAIL) else _tallies.__wrapped__)(draws)
    return CaseEvidence(id="", comparable=checks, baseline=baseline, baseline_overall=overall)


def suite_for(rates, rng, reference="baseline", gate=None, **options):
    """A suite that is yet to run, whose reference has these pass rates."""
    if reference == "baseline":
        cases = [accepted(sample(rate, rng, BASELINE_SAMPLES)) for rate in rates]
    else:
        checks = sample(rates[0], rng, 1)[0]
        comparable = checks.passed | checks.failed if reference == "drawn" else frozenset()
        cases = [CaseEvidence(id="", comparable=comparable) for _ in rates]
    return SuiteEvidence(gate=gate or Gate(), cases=cases, reference=reference, **options)


def drive(suite, source):
    """Make the draws that the gate wants, each by `source(want)`. Returns the number of round trips."""
    trips = 0
    while wants := next_draws(suite):
        trips += 1
        assert trips < 200, "the gate never stops asking"
        for want in wants:
            getattr(suite.cases[want.case], want.kind).extend(source(want))
    return trips


def model(before, now, rng):
    return lambda want: sample((before if want.kind == "reference" else now)[want.case], rng, want.count)


def run(before, now, rng, **options):
    """The suite after a whole run, and the decision on it."""
    suite = suite_for(before, rng, **options)
    drive(suite, model(before, now, rng))
    return suite, decide(suite)


def calls(suite):
    return sum(len(case.scheduled) + len(case.follow_up) + len(case.reference) for case in suite.cases)
