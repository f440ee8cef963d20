"""A run in parts, and one verdict from them."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct, structs

from stillgood.calls.session import Session
from stillgood.core.errors import SuiteError
from stillgood.core.run import (
    Averages,
    Run,
    RunVerdict,
    Sample,
    Shard,
    Spending,
    SuiteResult,
    run_verdict,
    worst,
)
from stillgood.engine.prepare import case_fingerprint
from stillgood.engine.running import open_trials, run_trials
from stillgood.engine.suite import Suite
from stillgood.engine.tracking import growth, token_growth
from stillgood.engine.trial import Trial
from stillgood.gate import SuiteEvidence, decide, next_draws
from stillgood.store.files import read_text
from stillgood.text.strings import fingerprint


class _Tallies(Struct):
    """What a shard's report holds beyond an ordinary one. The lists are in the order of its cases."""

    evidence: SuiteEvidence
    places: list[int]
    """Each case's place among the whole suite's."""
    before: list[Averages | None]
    reference_samples: list[tuple[Sample, ...]]
    rejects: list[tuple[RunVerdict, str]]


async def run_shard(suites: Sequence[Suite], session: Session, model: str | None, against: str | None) -> Run:
    options = session.options
    assert options.shard
    trials = open_trials(suites, options)
    run = await run_trials(trials, session)
    run.shard = Shard(
        *options.shard,
        _plan(trials),
        list(options.keywords),
        list(options.tags),
        options.samples,
        options.fresh,
        model,
        against,
    )
    for trial, result in zip((trial for trial in trials if trial.cases), run.suites, strict=True):
        places = {each.case.id: place for place, each in enumerate(trial.prepared.selected)}
        result.tallies = _Tallies(
            trial.evidence,
            [places[case.id] for case in result.cases],
            [tracked.means_before if tracked.known else None for tracked in trial.cases],
            [tracked.reference_samples for tracked in trial.cases],
            trial.rejects.findings,
        )
    return run


def _plan(trials: Sequence[Trial]) -> str:
    parts: list[Any] = []
    for trial in trials:
        prepared, target = trial.prepared, trial.prepared.target
        version, past, baseline = target.version(), trial.past, prepared.suite.baseline
        # Each machine may run a server of its own.
        settings = {name: value for name, value in version.model.items() if name != "base_url"}
        cases = [
            (each.case.id, case_fingerprint(each.case, target), sorted(each.keys))
            for each in prepared.selected
        ]
        recorded = read_text(baseline) if past and baseline and past.kind == "baseline" else None
        parts.append((prepared.suite.name, version.prompts, settings, prepared.gate, cases, recorded))
        parts.append(past and past.reference.version.prompts)
    return fingerprint(sorted(map(fingerprint, parts)))


class Merger:
    """The reports of all the shards of one run, by the name of their file."""

    def __init__(self, reports: Sequence[tuple[str, Run]]) -> None:
        self.shard = _common_shard(reports)
        self._runs = [run for _, run in reports]
        parts: dict[str, list[SuiteResult]] = {}
        for suite in (suite for run in self._runs for suite in run.suites):
            parts.setdefault(suite.name, []).append(suite)
        self._suites = dict(sorted((name, _join(results)) for name, results in parts.items()))

    @property
    def files(self) -> list[str]:
        return sorted(result.file for result, _ in self._suites.values())

    @property
    def wants_more(self) -> bool:
        return any(next_draws(tallies.evidence) for _, tallies in self._suites.values())

    def decide(self) -> Run:
        """The verdict on the shards' own samples."""
        for result, tallies in self._suites.values():
            if reference := result.reference:
                known = [
                    (old, case.samples) for old, case in zip(tallies.before, result.cases, strict=True) if old
                ]
                reference.before, reference.now = growth(known)
                tallies.evidence.token_growth = token_growth(reference)
            decision = decide(tallies.evidence)
            for case, decided in zip(result.cases, decision.cases, strict=True):
                case.status = decided.status
            result.verdict = worst([decision.verdict, *(verdict for verdict, _ in tallies.rejects)])
            result.reasons = [*decision.reasons, *(reason for _, reason in tallies.rejects)]
            result.pass_rate, result.interval, result.pass_k = (
                decision.pass_rate,
                decision.interval,
                decision.pass_k,
            )
            if reference:
                reference.reach = decision.reach
        return self._whole([result for result, _ in self._suites.values()], self._runs)

    async def resume(self, suites: Sequence[Suite], session: Session) -> Run:
        """Draw the further samples that the gate asks for."""
        trials = open_trials(suites, session.options)
        if _plan(trials) != self.shard.plan:
            raise SuiteError("the suites here are not those that the shards ran. Check out the same commit.")
        for trial in trials:
            result, tallies = self._suites[trial.prepared.suite.name]
            trial.evidence.cases = tallies.evidence.cases
            for place, tracked in enumerate(trial.cases):
                tracked.evidence, tracked.samples = tallies.evidence.cases[place], result.cases[place].samples
                tracked.reference_samples = tallies.reference_samples[place]
                tracked.next_index = max(
                    [tracked.next_index, *(sample.index + 1 for sample in tracked.samples)]
                )
        more = await run_trials(trials, session)
        return self._whole(more.suites, [*self._runs, more])

    def _whole(self, suites: list[SuiteResult], runs: Sequence[Run]) -> Run:
        calls, stopped = (
            _total([run.calls for run in runs]),
            next((run.stopped for run in runs if run.stopped), ""),
        )
        return structs.replace(
            min(runs, key=lambda run: run.started),
            verdict=run_verdict(suites, stopped),
            calls=calls,
            judge_calls=_total([run.judge_calls for run in runs]),
            usd=calls.usd,
            seconds=max(run.seconds for run in self._runs)
            + sum(run.seconds for run in runs[len(self._runs) :]),
            stopped=stopped,
            shard=None,
            notes=list(dict.fromkeys(note for run in runs for note in run.notes)),
            suites=suites,
        )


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


def _join(results: list[SuiteResult]) -> tuple[SuiteResult, _Tallies]:
    """One suite's parts as a whole, its cases in their own order."""
    try:
        parts = [msgspec.convert(result.tallies, _Tallies) for result in results]
        rows = [
            row
            for result, part in zip(results, parts, strict=True)
            for row in zip(
                part.places,
                result.cases,
                part.evidence.cases,
                part.before,
                part.reference_samples,
                strict=True,
            )
        ]
        rows.sort(key=lambda row: row[0])
        if [row[0] for row in rows] != list(range(parts[0].evidence.whole or 0)):
            raise ValueError("cases are missing")
    except ValueError as error:
        raise SuiteError(
            f"the shards of `{results[0].name}` are not whole ({error}). Run them again."
        ) from None
    places, cases, evidence, before, samples = map(list, zip(*rows, strict=True))
    whole = structs.replace(parts[0].evidence, cases=evidence, shard=False)
    joined = structs.replace(
        results[0],
        cases=cases,
        served=sorted({name for result in results for name in result.served}),
        notes=list(dict.fromkeys(note for result in results for note in result.notes)),
        tallies=None,
    )
    rejects = list(dict.fromkeys(finding for part in parts for finding in part.rejects))
    return joined, _Tallies(whole, places, before, samples, rejects)


def _total(parts: list[Spending]) -> Spending:
    used = [part for part in parts if part.made or part.cached]
    costs = [part.usd for part in used if part.usd is not None]
    sums = {
        name: sum(getattr(part, name) for part in used)
        for name in Spending.__struct_fields__
        if name != "usd"
    }
    return Spending(**sums, usd=sum(costs) if used and len(costs) == len(used) else None)
