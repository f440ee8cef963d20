"""Scripted cases from a run's failed conversations with a simulated user."""

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from stillgood.core.case import Case
from stillgood.core.chat import Message
from stillgood.core.errors import SuiteError
from stillgood.core.run import Run
from stillgood.engine.identity import with_ids
from stillgood.engine.suite import Suite
from stillgood.store.files import shown
from stillgood.targets.agent.script import SimulatedUser, Step
from stillgood.targets.agent.steps import waits_for
from stillgood.targets.app.dialogue import is_said_by_a_step
from stillgood.text.privacy import NEVER_COMMITTED, mask
from stillgood.text.strings import as_text, fingerprint
from stillgood.text.templates import as_literal, escaped
from stillgood.tools.cases.case_file import WrittenCase
from stillgood.tools.cases.stand_ins import StandIns, Uncleanable
from stillgood.tools.cases.written import as_written, own_images, with_references

TAG = "scripted"


def scripted_cases(run: Run, suite: Suite, count: int, existing: Sequence[Case]) -> list[WrittenCase]:
    """One for each of up to `count` cases, in which the user says just what the simulated one said."""
    file = shown(suite.file) if suite.file else ""
    results = [case for result in run.suites if result.file == file for case in result.cases]
    failed = {result.id: sample for result in results if (sample := result.failed_simulation)}
    if not failed:
        raise SuiteError(
            f"in that run, no conversation of {file} with a simulated user failed. Run it again."
        )
    cases = {case.id: case for case in with_ids(suite.cases, suite.target)}
    entries, taken = [], {case.id for case in existing}
    for name, sample in failed.items():
        case = cases.get(name)
        if case is None or not _played_steps(sample.transcript) <= _simulated_steps(case):
            raise SuiteError(f"the case `{name}` has changed since that run. Run it again.")
        if (entry := _entry(case, _committable(sample.transcript, case), suite))["id"] not in taken:
            entries.append(entry)
    return entries[:count]


def _played_steps(transcript: Sequence[Message]) -> set[int]:
    return {message.step for message in transcript if message.simulated}


def _simulated_steps(case: Case) -> set[int]:
    return {number for number, step in enumerate(case.steps, 1) if isinstance(step.user, SimulatedUser)}


def _committable(transcript: Sequence[Message], case: Case) -> list[Message]:
    """The user may repeat a secret or a card that it was told. Those of the case itself stay."""
    own = as_text([case.vars, as_written(case.steps), as_written(case.mocks)])
    stand_ins = StandIns(lambda kind, value: kind not in NEVER_COMMITTED or value in own)

    def cleaned(message: Message) -> Message:
        try:
            return structs.replace(message, content=stand_ins.clean(message.content))
        except Uncleanable:
            return structs.replace(message, content=mask(message.content))

    return [cleaned(message) if message.simulated else message for message in transcript]


def _entry(case: Case, transcript: Sequence[Message], suite: Suite) -> WrittenCase:
    said = [message.content for message in transcript if message.simulated]
    steps = _steps(case, transcript, has_call_steps=suite.target.has_prompt)
    if mentions := _mentions_in_opening(case, suite):
        steps[0]["user"] = mentions + escaped(said[0])
    entry = {
        "id": f"{case.id}-{fingerprint(said)[:6]}",
        "vars": with_references(case.vars, suite.folder) or None,
        "expected": case.expected,
        "images": own_images(case, suite.file) or None,
        "mocks": as_written(case.mocks),
        "steps": steps,
        "checks": as_written(case.checks) or None,
        "tags": [*case.tags, TAG],
    }
    return {key: value for key, value in entry.items() if value is not None}


def _mentions_in_opening(case: Case, suite: Suite) -> str:
    """Tags that print nothing. A variable such as `input` is sent first, unless the first step names it."""
    names = suite.target.opening_variables & case.vars.keys() if 1 in _simulated_steps(case) else ()
    return "".join(
        f"{{% set not_sent = {name} %}}" for name in sorted(names) if is_said_by_a_step(name, case)
    )


def _steps(case: Case, transcript: Sequence[Message], *, has_call_steps: bool) -> list[dict[str, Any]]:
    """The case's own, with one for each simulated message. They end at a user who never spoke."""
    steps: list[dict[str, Any]] = []
    for number, step in enumerate(case.steps, 1):
        written = as_written(step)
        if not isinstance(step.user, SimulatedUser):
            steps.append(written)
            continue
        del written["user"]
        places = [place for place, message in enumerate(transcript) if message.step == number]
        if not places:
            return [*steps, written] if written else steps
        following = next(iter(case.steps[number:]), None)
        for place in places:
            steps.append(written | {"user": as_literal(transcript[place].content)})
            written = {}
            if has_call_steps and (following or place != places[-1]):
                steps += _call_steps(transcript[place + 1 :], following)
    return steps


def _call_steps(later: Sequence[Message], following: Step | None) -> list[dict[str, Any]]:
    """A step for each of an agent's turns that mocks answered. None are kept if they led nowhere."""
    steps: list[dict[str, Any]] = []
    for turn in (message for message in later if message.role == "assistant"):
        if not turn.calls or (following and waits_for(following, turn.calls)):
            return steps
        steps.append({"call": [as_literal(call.name) for call in turn.calls]})
    return []
