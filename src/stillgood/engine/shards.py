"""A run in parts, and one verdict from them."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct, field, structs

from stillgood.core.errors import SuiteError
from stillgood.core.run import Averages, Run, RunVerdict, Sample, Shard, SuiteResult, joined_runs
from stillgood.engine.identity import case_fingerprint
from stillgood.engine.results import averages_before, conclude, require_a_pass
from stillgood.engine.suite_trial import SuiteTrial
from stillgood.engine.trial import Trial, TrialCase
from stillgood.gate import SuiteEvidence
from stillgood.store.files import read_text
from stillgood.text.strings import fingerprint


class _SavedTrial(Struct):
    """What a shard's report holds beyond an ordinary one. The lists are in the order of its cases."""

    evidence: SuiteEvidence
    places: list[int]
    """Each case's place among the whole suite's."""
    before: list[Averages | None]
    reference_samples: list[tuple[Sample, ...]]
    objections: list[tuple[RunVerdict, str]] = field(name="rejects")
    format: int = 1
    """Shards of format 1 drew no further rounds for a small suite."""


def mark_as_shard(run: Run, trials: Sequence[SuiteTrial], model: str | None, against: str | None) -> None:
    """Add to the run of one shard what `merge` needs of it."""
    options = trials[0].prepared.options
    assert options.shard
    words, tags = list(options.keywords), list(options.tags)
    run.shard = Shard(
        *options.shard, _plan(trials), words, tags, options.samples, options.fresh, model, against
    )
    for trial, result in zip((trial for trial in trials if trial.cases), run.suites, strict=True):
        places = {each.case.id: place for place, each in enumerate(trial.prepared.selected)}
        result.tallies = _SavedTrial(
            trial.evidence,
            [places[case.id] for case in result.cases],
            [averages_before(case) if case.known else None for case in trial.cases],
            [case.reference_samples for case in trial.cases],
            trial.objections,
            format=2,
        )


def _plan(trials: Sequence[SuiteTrial]) -> str:
    """A fingerprint of all that the shards of one run must agree on."""
    parts: list[Any] = []
    for trial in (trial for trial in trials if trial.prepared.selected):
        prepared, target, reference = trial.prepared, trial.prepared.target, trial.reference
        version, baseline = target.version(), prepared.suite.baseline
        # Each machine may run a server of its own.
        settings = {name: value for name, value in version.model.items() if name != "base_url"}
        cases = [
            (each.case.id, case_fingerprint(each.case, target), sorted(each.keys))
            for each in prepared.selected
        ]
        recorded = (
            read_text(baseline)
            if baseline and prepared.on_disk and not (reference and reference.earlier)
            else None
        )
        parts.append((prepared.suite.name, version.prompts, settings, prepared.gate, cases, recorded))
        parts.append(reference and reference.shown.version.prompts)
    return fingerprint(sorted(map(fingerprint, parts)))


class Merger:
    """The reports of all the shards of one run, each given with the name of its file."""

    def __init__(self, reports: Sequence[tuple[str, Run]]) -> None:
        self.shard = _common_shard(reports)
        self._runs = sorted((run for _, run in reports), key=lambda run: run.started)
        parts: dict[str, list[SuiteResult]] = {}
        for suite in (suite for run in self._runs for suite in run.suites):
            parts.setdefault(suite.name, []).append(suite)
        self._suites = {name: _join(parts[name]) for name in sorted(parts)}

    @property
    def files(self) -> list[str]:
        return sorted(result.file for _, result in self._suites.values())

    @property
    def wants_more(self) -> bool:
        return any(trial.plan(trial.evidence) for trial, _ in self._suites.values())

    def hand_over(self, trials: Sequence[SuiteTrial]) -> None:
        """Give these trials the shards' samples, to go on from."""
        if _plan(trials) != self.shard.plan:
            raise SuiteError("the suites here are not those that the shards ran. Check out the same commit.")
        for trial in (trial for trial in trials if trial.cases):
            saved, _ = self._suites[trial.prepared.suite.name]
            trial.evidence.cases, trial.evidence.frugal = saved.evidence.cases, saved.evidence.frugal
            for case, drawn in zip(trial.cases, saved.cases, strict=True):
                case.evidence, case.samples = drawn.evidence, drawn.samples
                case.reference_samples = drawn.reference_samples
                case.next_index = max([case.next_index, *(sample.index + 1 for sample in case.samples)])

    def whole(self, more: Run | None) -> Run:
        """The verdict on the shards' own samples, or that of the run which went on from them."""
        seconds = max(run.seconds for run in self._runs)
        if more is None:
            require_a_pass(results := [conclude(*suite) for suite in self._suites.values()])
            run = joined_runs(self._runs, results)
        else:
            run, seconds = joined_runs([*self._runs, more], more.suites), seconds + more.seconds
        return structs.replace(run, seconds=seconds)


def _common_shard(reports: Sequence[tuple[str, Run]]) -> Shard:
    seen: dict[int, str] = {}
    first_file, first = reports[0]
    for file, run in reports:
        if run.shard is None or first.shard is None:
            raise SuiteError(
                f"{file} is not a shard's report. Write it with `run --shard I/N --report FILE.json`."
            )
        if (
            structs.replace(run.shard, number=0) != structs.replace(first.shard, number=0)
            or run.commit != first.commit
        ):
            raise SuiteError(
                f"{file} and {first_file} are mismatched shards: their commit, suites, options or number of "
                "shards differ. Run them all again, the same way."
            )
        if run.shard.number in seen:
            raise SuiteError(
                f"shard {run.shard.number} is repeated, in {seen[run.shard.number]} and {file}. Give it once."
            )
        seen[run.shard.number] = file
    assert first.shard
    if missing := [str(number) for number in range(1, first.shard.of + 1) if number not in seen]:
        raise SuiteError(
            f"of {first.shard.of} shards, these are missing: {', '.join(missing)}. Give every report."
        )
    return first.shard


def _join(results: list[SuiteResult]) -> tuple[Trial, SuiteResult]:
    """One suite's parts as a whole, its cases in their own order."""
    try:
        parts = [msgspec.convert(result.tallies, _SavedTrial) for result in results]
        rows = [
            row
            for result, part in zip(results, parts, strict=True)
            for row in zip(part.places, result.cases, _cases_of(part, result), strict=True)
        ]
        rows.sort(key=lambda row: row[0])
        if [place for place, _, _ in rows] != list(range(parts[0].evidence.whole or 0)):
            raise ValueError("cases are missing")
    except ValueError as error:
        message = f"the shards of `{results[0].name}` are not whole ({error}). Run them again."
        raise SuiteError(message) from None
    trial = Trial(
        [case for _, _, case in rows],
        structs.replace(parts[0].evidence, shard=False, frugal=parts[0].format == 1),
    )
    trial.objections = list(dict.fromkeys(each for part in parts for each in part.objections))
    notes = list(dict.fromkeys(note for result in results for note in result.notes))
    if reference := results[0].reference:
        references = [one.reference for one in results if one.reference]
        reference.accepted = [loss for one in references for loss in one.accepted]
        reference.untested = list(dict.fromkeys(text for one in references for text in one.untested))
        reference.loosened = list(dict.fromkeys(text for one in references for text in one.loosened))
        reference.acceptable = any(one.acceptable for one in references)
    return trial, structs.replace(results[0], cases=[case for _, case, _ in rows], notes=notes, tallies=None)


def _cases_of(part: _SavedTrial, result: SuiteResult) -> list[TrialCase]:
    rows = zip(part.evidence.cases, result.cases, part.reference_samples, part.before, strict=True)
    return [
        TrialCase(
            evidence,
            shown.samples,
            references,
            known=before is not None,
            averages_before=before,
            answer_before=shown.answer_before,
        )
        for evidence, shown, references, before in rows
    ]
