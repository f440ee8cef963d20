"""What every report says of a change as a whole: what it gives up, what it gains, and how to accept it."""

import shlex

from stillgood.core.approvals import Proposal
from stillgood.core.run import Change, Loss, Run, SuiteResult
from stillgood.reports.version_diff import version_diff
from stillgood.text.strings import percent, some_of

THIN_CASE = "Its other checks must now pass outright, until `stillgood accept` samples it in full."
NEVER_PASSES = "No case ever passed, so this suite still fails, but for a run in which another's case passes."
_MOST_LOSSES = 20


def opening_lines(run: Run, *, with_losses: bool = True) -> list[str]:
    """The losses that were accepted in this change, and what is tested less or no longer."""
    lines = [f"No longer tested: the suite in {some_of(run.removed)}."] if run.removed else []
    for suite in run.suites:
        name = f"{suite.name}: " if len(run.suites) > 1 else ""
        if (reference := suite.reference) and reference.accepted and with_losses:
            losses = some_of([f"{loss.case} {loss_text(loss)}" for loss in reference.accepted], _MOST_LOSSES)
            lines.append(f"Accepted in this change: {name}{losses}.")
        if reference and reference.untested:
            lines.append(f"No longer tested: {name}{'; '.join(reference.untested)}.")
        if reference and reference.loosened:
            lines.append(f"Loosened: {name}{'; '.join(reference.loosened)}.")
    return lines


def loss_text(loss: Loss) -> str:
    """`10/10 → 0/10 (label)`."""
    texts = (
        f"{change.before if change.before.trials else 'new'} → {change.now} ({_counted(change)})"
        for change in loss.changes
    )
    return " and ".join(texts)


def change_text(change: Change) -> str:
    """`label 10/10 → 0/5`."""
    return f"{_counted(change)} {change.before} → {change.now}"


def proposal_text(proposal: Proposal) -> str:
    """What has changed, to follow the case's id."""
    if proposal.is_golden:
        return f"differs from {proposal.golden_file}" if proposal.golden_file else "has no golden yet"
    counts = ", ".join(map(change_text, proposal.case.changes))
    return f"{proposal.case.status}: {counts}" if counts else "fails a check that the baseline does not know"


def _counted(change: Change) -> str:
    return f"{change.check} applied" if change.stopped else change.check


def net_result(suite: SuiteResult) -> str:
    """After an edit to the prompt or model, how the cases that were compared did before and now."""
    reference = suite.reference
    if not (reference and reference.rates and version_diff(reference.version, suite.version)):
        return ""
    before, now = map(percent, reference.rates)
    return "" if before == now else f"Net result: the pass rate went from {before} to {now}."


def accept_command(run: Run) -> str:
    """What would clear a run that failed in comparison with its reference, if anything would."""
    failed = [
        one for one in run.suites if one.verdict == "fail" and one.reference and one.reference.acceptable
    ]
    if not failed or run.shard:
        return ""
    samples = (sample for suite in failed for case in suite.cases for sample in case.samples)
    if any(each.critical and each.outcome == "fail" for one in samples for each in one.checks):
        return ""
    if not all(suite.file for suite in failed):
        return "pytest --stillgood-accept"
    # A search could miss a file that is elsewhere or otherwise named, or stumble on suites that did not run.
    files = list(dict.fromkeys(suite.file for suite in failed))
    at_hand = all("/" not in file and "stillgood.y" in file.lower() for file in files)
    return shlex.join(
        ["stillgood", "accept", "--changed", *([] if at_hand else files), *model_flag(failed[0])]
    )


def model_flag(suite: SuiteResult) -> list[str]:
    """What a further command needs, to test the model that this run did."""
    return ["--model", suite.reference.model_flag] if suite.reference and suite.reference.model_flag else []
