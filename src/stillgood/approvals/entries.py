"""A baseline's entries: making one from samples, and putting some in the file."""

from collections import Counter
from collections.abc import Mapping, Sequence

from stillgood.checks.plan import FINISHED
from stillgood.core.case import Case
from stillgood.core.limits import BASELINE_ANSWER_CHARS
from stillgood.core.run import Sample, averages_of
from stillgood.core.verdict import Tally
from stillgood.engine.prepare import PreparedCase, PreparedSuite
from stillgood.engine.reference.losses import gone_checks, gone_text, judged_keys
from stillgood.engine.replays import identity_of
from stillgood.engine.sent import sent_version
from stillgood.engine.trial import as_draw, tally_of
from stillgood.store.baseline import Baseline, Entry, entry_name, read_baseline, write_baseline
from stillgood.store.state import project_lock
from stillgood.text.privacy import mask


def new_entry(prepared: PreparedCase, suite: PreparedSuite, samples: list[Sample]) -> Entry:
    """The baseline's record of samples with consecutive indices and no errors."""
    draws, averages = [as_draw(sample) for sample in samples], averages_of(samples)
    keys = prepared.keys.union(*(draw.failed for draw in draws))
    identities = [identity_of(sample) for sample in samples]
    return Entry(
        case=suite.fingerprint(prepared.case),
        request=suite.target.request_key(prepared.case) or (identities if any(identities) else None),
        first_index=samples[0].index,
        passed=str(Tally(sum(sample.outcome == "pass" for sample in samples), len(samples))),
        checks={key: str(tally_of(key, draws)) for key in keys},
        idle=dict(Counter(key for draw in draws for key in draw.idle if key in keys)),
        tokens=averages.tokens and round(averages.tokens, 1),
        usd=averages.usd and float(f"{averages.usd:.3g}"),
        seconds=averages.seconds and float(f"{averages.seconds:.2g}"),
        answer=usual_answer(samples),
    )


def usual_answer(samples: list[Sample]) -> str:
    passed = [sample for sample in samples if sample.outcome == "pass"]
    usual = passed if 2 * len(passed) >= len(samples) else [s for s in samples if s.outcome != "pass"]
    # Masked before it is cut, since half a secret is no longer recognised.
    answer = mask(usual[0].output)
    return answer if len(answer) <= BASELINE_ANSWER_CHARS else answer[:BASELINE_ANSWER_CHARS] + "…"


def update_baseline(
    suite: PreparedSuite,
    entries: Mapping[str, Entry],
    *,
    served: list[str] | None = None,
    answers: bool | None = None,
    drawn: Sequence[tuple[Case, Sample]] = (),
) -> tuple[Baseline, list[str]]:
    """Put these entries, by case id, in the file as it is now. Returns it, and what it lost, in words.

    With `served`, the suite as a whole is accepted: its prompt is recorded, and what is gone is struck out.
    `drawn` has a sample for each of the entries, which shows an application's prompt.
    """
    assert suite.suite.baseline
    with project_lock(path := suite.suite.baseline):
        matched = suite.matched(read_baseline(path, mend=True) or Baseline())
        baseline, selected = matched.baseline, {each.case.id for each in suite.cases}
        struck = [] if served is None else suite.selected_names(matched.pairing.gone)
        cases = {name: baseline.cases[name] for name in set(matched.pairing.gone).difference(struck)}
        struck_checks: Counter[str] = Counter()
        for each in suite.all_cases:
            case, old = each.case, matched.latest(each.case)
            if old and served is not None and case.id in selected:
                struck_checks.update(gone_checks(judged_keys(old), each.keys))
                old.checks = {
                    key: old.checks[key] for key in old.checks if key in each.keys or key == FINISHED
                }
                old.idle = old.idle and {key: count for key, count in old.idle.items() if key in each.keys}
            if old and case.id in matched.pairing.same:
                old.case = suite.fingerprint(case)
            if entry := entries.get(case.id) or old:
                cases[entry_name(case.id)] = entry
        baseline.cases, baseline.variables = cases, suite.variables_read
        baseline.suite = suite.suite.file.name if suite.suite.file else None
        baseline.answers = baseline.answers if answers is None else answers
        if served is not None:
            baseline.gate = suite.suite.gate if suite.suite.file else None
            # Under pytest, a test that did not run has keys only in the baseline.
            unseen = {key for entry in cases.values() for key in entry.checks} - suite.keys
            baseline.critical = sorted(suite.critical | unseen.intersection(baseline.critical))
            baseline.served = served if len(entries) == len(cases) else sorted({*served, *baseline.served})
            # Some of an application's cases would show only some of its prompts.
            if not (suite.target.tapping and baseline.prompts and len(entries) < len(cases)):
                baseline.record(sent_version(suite.target.version(), drawn))
        write_baseline(path, baseline)
    return baseline, gone_text(struck, struck_checks)
