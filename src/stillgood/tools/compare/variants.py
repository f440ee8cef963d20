"""Prompts by models, on the same cases."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, product
from pathlib import Path
from statistics import fmean
from typing import cast, get_args

from msgspec import Struct, structs

from stillgood.calls.session import Session
from stillgood.core.case import variable_names
from stillgood.core.errors import SuiteError
from stillgood.core.findings import VariantResult
from stillgood.core.model_spec import ModelSpec
from stillgood.core.plans import Estimate
from stillgood.core.run import CaseResult, Run, SuiteResult, averages_of
from stillgood.engine.estimates import estimate
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.sampling import Sampler
from stillgood.engine.suite_trial import SuiteTrial
from stillgood.loading.prompts.file import PromptFile
from stillgood.loading.prompts.files import read_prompt
from stillgood.loading.prompts.model import with_file_settings
from stillgood.loading.targets import prompt_of, refuse_tools, tapping_for, with_model_id
from stillgood.models.registry import open_model
from stillgood.store.files import Folder
from stillgood.targets.app.base import AppTarget
from stillgood.targets.base import Target, Variant
from stillgood.targets.messages import MessageTemplate
from stillgood.targets.prompt import PromptTarget
from stillgood.text.strings import counted
from stillgood.text.syntax.template import Placeholders
from stillgood.tools.blame.edits import is_message
from stillgood.tools.compare import paired
from stillgood.tools.experiments import draw_all, own_variant, why_stopped


class Contestant(Struct):
    """One combination of a prompt and a model, by their names, and its trial."""

    prompt: str
    model: str
    trial: SuiteTrial


Field = Sequence[Contestant]
"""The contestants on one suite."""


def contestants(
    suite: PreparedSuite,
    systems: Sequence[str],
    prompts: Sequence[str],
    models: Sequence[str],
    *,
    alone: bool,
) -> Field:
    """Each combination, validated. A lone one meets the suite's own. Unless `alone`, each names its suite."""
    is_application = isinstance(suite.target, AppTarget) and suite.target.tapping
    vary = _with_other_models if is_application else _with_other_prompts
    found: list[Contestant] = []
    for label, model_id, target in vary(suite, systems, prompts, models):
        label = label if alone else f"{suite.suite.name}: {label}"
        if any((label, model_id) == (other.prompt, other.model) for other in found):
            continue
        found.append(_contestant(suite, label, model_id, target))
    if len(found) < 2:
        raise SuiteError(
            "there is nothing to compare. Name another prompt or model with --prompt or --model.", suite.where
        )
    return found


def among_themselves(suites: Sequence[PreparedSuite]) -> list[list[PreparedSuite]]:
    """The groups of suites that one file has for the same cases, as a promptfoo config does."""
    groups: dict[object, list[PreparedSuite]] = {}
    for suite in suites:
        groups.setdefault((suite.suite.file, *(each.case.id for each in suite.cases)), []).append(suite)
    return [group for group in groups.values() if len(group) > 1]


def as_they_are(suites: Sequence[PreparedSuite]) -> Field:
    return [_contestant(one, one.suite.part, one.target.version().tested, one.target) for one in suites]


def _contestant(suite: PreparedSuite, label: str, model_id: str, target: Target) -> Contestant:
    varied = structs.replace(
        suite.suite,
        name=f"{label} on {model_id}",
        target=target,
        gate=structs.replace(suite.gate, samples=suite.gate.samples or 1),
        baseline=None,
        revision=None,
        rejects=(),
    )
    return Contestant(label, model_id, SuiteTrial(PreparedSuite(varied, suite.options)))


def _with_other_models(
    suite: PreparedSuite, systems: Sequence[str], prompts: Sequence[str], models: Sequence[str]
) -> Iterator[tuple[str, str, Target]]:
    application = suite.target
    assert isinstance(application, AppTarget) and application.tapping
    if systems or prompts:
        raise SuiteError("an application writes its own prompts. Compare models, with --model.", suite.where)
    label, mode = application.version().tested, application.tapping.mode
    own = application.tapping.swap.spec if application.tapping.swap else None
    if len(set(models)) == 1:
        yield label, own.id if own else "its own model", application
    for name in models:
        yield label, name, application.tapped(tapping_for(mode, own, name, suite.suite.folder))


def _with_other_prompts(
    suite: PreparedSuite, systems: Sequence[str], prompts: Sequence[str], models: Sequence[str]
) -> Iterator[tuple[str, str, Target]]:
    own = own_variant(suite, "compare")
    sides: list[list[str | None]] = [
        [*dict.fromkeys(given)] or [None] for given in (systems, prompts, models)
    ]
    choices = list(product(*sides))
    if len(choices) == 1:
        choices.insert(0, (None, None, None))
    opened = [own.model]
    for system, file, model_id in choices:
        files = _files(suite, own, system, file)
        spec, notes = _spec(suite, files, model_id)
        model = next((one for one in opened if one.spec == spec), None) or open_model(spec, own.model.folder)
        opened.append(model)
        prompt = prompt_of(files, suite.suite.checks, suite.setup).fitted(variable_names(suite.suite.cases))
        target = suite.target.varied(Variant(prompt, model))
        target.notes = notes
        names = (part.name.rpartition("[")[0] if is_message(part) else part.name for part in prompt.parts)
        yield " + ".join(dict.fromkeys(names)), spec.id, target


def _files(suite: PreparedSuite, own: Variant, system: str | None, file: str | None) -> list[PromptFile]:
    """The system message and the prompt: those that are named, or else the suite's."""
    parts, here, target = list(own.prompt.parts), Folder(Path.cwd()), suite.target
    assert isinstance(target, PromptTarget) and target.settings
    own_system = [parts.pop(0)] if parts[0].role == "system" and not is_message(parts[0]) else []
    files = [
        PromptFile(own_system, settings=target.settings.system)
        if system is None
        else read_prompt(system, here, "system", _declared(own_system)),
        PromptFile(parts, settings=target.settings.prompt)
        if file is None
        else read_prompt(file, here, None, _declared(parts)),
    ]
    suite.suite.folder.used |= here.used
    if not (target.agent and target.agent.toolbox.tools):
        refuse_tools(files)
    return files


def _spec(suite: PreparedSuite, files: list[PromptFile], model_id: str | None) -> tuple[ModelSpec, list[str]]:
    """The suite's model, or its stand-in, with the files' settings; and notes of any that are left out."""
    assert isinstance(suite.target, PromptTarget) and suite.target.settings
    own = suite.target.settings.model
    spec = with_model_id(own, model_id) if model_id else own
    return with_file_settings(spec, [file.settings for file in files], is_stand_in=spec.id != own.id)


def _declared(parts: Sequence[MessageTemplate]) -> Placeholders | None:
    """The `placeholders` of the parts that a file takes the place of."""
    syntaxes = (part.template.syntax for part in parts if part.role != "placeholder")
    styles = (one.style for one in syntaxes if one.declared and one.style in get_args(Placeholders))
    return cast("Placeholders | None", next(styles, None))


async def plan_comparison(field: Field, session: Session) -> Estimate:
    total = Estimate()
    for trial in (each.trial for each in field):
        total += await estimate(session, trial.prepared, map(trial.order_for, trial.next_jobs()))
    return total


async def compare(fields: Sequence[Field], session: Session) -> Run:
    """A suite for each contestant. In each field, all but the first are compared with the first."""
    suites = [field[0].trial.prepared for field in fields]
    pairs = zip(suites, fields, strict=True)
    await session.side_by_side([(one.suite.folder, partial(_draw, field, session)) for one, field in pairs])
    results = list(chain.from_iterable(map(_results, fields)))
    return session.as_run(results, partial=any(suite.partial for suite in suites))


async def _draw(field: Field, session: Session) -> None:
    sampler = Sampler(session, field[0].trial.prepared.suite)
    jobs = [(each.trial, job) for each in field for job in each.trial.next_jobs()]
    # Case by case, so that a budget that runs out leaves whole pairs.
    jobs.sort(key=lambda each: (each[1].sample_index, each[1].case))
    samples = await draw_all(sampler, [trial.order_for(job) for trial, job in jobs])
    for (trial, job), sample in zip(jobs, samples, strict=True):
        trial.add(job, sample)
    if errors := [sample for sample in samples if sample.outcome == "error"]:
        why = why_stopped(sampler, errors).rstrip(".")
        session.note(f"{counted(len(errors), 'sample')} had no verdict and count for neither side: {why}.")


def _results(field: Field) -> list[SuiteResult]:
    results = [each.trial.result() for each in field]
    for contestant, result in zip(field, results, strict=True):
        means = averages_of(sample for case in result.cases for sample in case.samples)
        result.comparison = VariantResult(
            contestant.prompt, contestant.model, usd=means.usd, seconds=means.seconds
        )
    _weigh(results[0], results[1:])
    return results


def is_complete(run: Run) -> bool:
    return all(one.outcome != "error" for suite in run.suites for case in suite.cases for one in case.samples)


def _weigh(first: SuiteResult, others: list[SuiteResult]) -> None:
    gaps = [_gaps(first.cases, other.cases) for other in others]
    chances = paired.adjusted([paired.chance_of_gap(list(each.values())) for each in gaps])
    fewest = paired.fewest_differing(len(others))
    for other, by_case, chance in zip(others, gaps, chances, strict=True):
        found, differences = other.comparison, list(by_case.values())
        assert found
        found.against, found.finding, found.p_value = first.name, "cannot tell", chance
        if not differences:
            found.note = "No case was judged on both sides."
            continue
        found.differing = [case for case, gap in by_case.items() if gap]
        found.ahead = sum(gap > 0 for gap in differences)
        found.difference = fmean(differences)
        low, high = paired.gap_interval(differences)
        if chance <= paired.LEVEL:
            found.finding = "better" if found.difference > 0 else "worse"
            # The exact test has ruled out zero, where the rougher interval may not have.
            edge = min(0.01, abs(found.difference))
            if low <= 0 <= high:
                low, high = (edge, high) if found.difference > 0 else (low, -edge)
        else:
            low, high = min(low, 0.0), max(high, 0.0)  # It must not claim more than the exact test does.
            if len(found.differing) < fewest and len(by_case) == len(first.cases):
                found.note = f"It takes at least {fewest} cases that differ to tell. Add harder cases."
        found.interval = low, high


def _gaps(first: list[CaseResult], other: list[CaseResult]) -> dict[str, float]:
    """For each case that both had judged, how much more often `other` passes."""
    tallies = ((one.id, one.tally, two.tally) for one, two in zip(first, other, strict=True))
    return {
        case: two.passes / two.trials - one.passes / one.trials
        for case, one, two in tallies
        if one.trials and two.trials
    }
