"""Targets in a row, each with its own checks. A later one sees the answers of those before it."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from msgspec import structs

from stillgood.calls.caller import Caller
from stillgood.checks import options
from stillgood.checks.base import Setup
from stillgood.checks.builtin.calls import Calls
from stillgood.checks.plan import FINISHED
from stillgood.core.case import Case
from stillgood.core.chat import Message, Request
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.core.run import Version
from stillgood.core.turns import call_numbers, calls_made, turn_at_fault
from stillgood.core.verdict import Verdict
from stillgood.models.wire.turns import set_reasoning_apart
from stillgood.targets.agent.dialogue import summed
from stillgood.targets.base import Attempt, Outline, Target
from stillgood.targets.chain.links import Link, ReadyLink, refuse_unknown_parts
from stillgood.text.json_text import NotJson, find_json
from stillgood.text.strings import fingerprint


class ChainTarget(Target):
    outline = Outline(calls=0)

    def __init__(self, links: Sequence[Link]) -> None:
        self.links = links
        targets, names = [link.target for link in links], {link.name for link in links}
        self.from_model = targets[-1].from_model
        self.redrawable = any(target.redrawable for target in targets)
        self.reads_any_variable = any(target.reads_any_variable for target in targets)
        self.variables = frozenset[str]().union(*(target.variables for target in targets)) - names
        self.answer_variables = frozenset[str]().union(*(one.answer_variables for one in targets)) - names
        self.has_prompt = any(target.has_prompt for target in targets)
        self.guessed = frozenset[str]().union(*(target.guessed for target in targets)) - names
        self.models = [model for target in targets for model in target.models]
        self.notes = list(dict.fromkeys(note for target in targets for note in target.notes))
        self._setup: Setup | None = None
        self._ready: list[ReadyLink] = []
        for place, link in enumerate(links):
            if variant := link.target.variant:
                for template in (part.template for part in variant.prompt.parts):
                    refuse_unknown_parts(template.source, [one.name for one in links[:place]], template.where)

    @property
    def possible_variables(self) -> frozenset[str]:
        names = frozenset[str]().union(*(link.target.possible_variables for link in self.links))
        return names - {link.name for link in self.links}

    @property
    def own_rules(self) -> Any:
        return [(link.target.own_rules, list(map(options.chosen, link.checks))) for link in self.links]

    def fitted(self, names: Collection[str]) -> Target:
        links: list[Link] = []
        for link in self.links:
            known = {*names, *(earlier.name for earlier in links)}
            links.append(structs.replace(link, target=link.target.fitted(known)))
        return ChainTarget(links)

    def version(self) -> Version:
        versions = {link.name: link.target.version() for link in self.links}
        tested = " → ".join(dict.fromkeys(version.tested for version in versions.values()))
        return Version(
            {f"{name}: {key}": text for name, one in versions.items() for key, text in one.prompts.items()},
            {"chain": tested}
            | {f"{name}.{key}": value for name, one in versions.items() for key, value in one.model.items()},
            [entry for version in versions.values() for entry in version.changelog],
        )

    def admit(self, case: Case, setup: Setup) -> Outline:
        outline = super().admit(case, setup)
        refuse_calls(case.checks)
        for link in self._links_for(setup):
            if link.name in case.vars:
                raise SuiteError(f"`{link.name}` names both a step and a variable. Rename one.")
            try:
                outline += link.admit(case)
            except SuiteError as error:
                lead = f"step `{link.name}`: "
                raise SuiteError(lead + error.message, error.where, lead + error.nameless) from None
        return outline

    def check_keys(self, case: Case, setup: Setup) -> frozenset[str]:
        return frozenset[str]().union(*(link.check_keys(case, setup) for link in self._links_for(setup)))

    def first_request(self, case: Case) -> Request | None:
        return self.links[0].target.first_request(case)

    def request_key(self, case: Case) -> str | None:
        first, *later = (link.target for link in self.links)
        parts = [first.request_key(case), *(target.recipe(case) for target in later)]
        return None if None in parts else fingerprint(parts, [link.name for link in self.links])

    def as_of(self, earlier: Target) -> Target:
        if not isinstance(earlier, ChainTarget):
            return earlier
        today = {link.name: link for link in self.links}
        links = []
        for old in earlier.links:
            now = today.get(old.name)
            target, checks = (now.target.as_of(old.target), now.checks) if now else (old.target, ())
            links.append(Link(old.name, target, checks))
        return ChainTarget(links)

    async def answer(self, case: Case, caller: Caller) -> Attempt:
        # A failed check ends nothing while the next step can run, or it would hide that step for good.
        sample = _ChainSample(self._ready)
        for link in self._ready:
            try:
                if not await sample.take(link, case, caller):
                    break
            except SuiteError as error:
                sample.fail_earlier_step(link, error)
                break
            except NoVerdict as error:
                if not any(verdict.outcome == "fail" for verdict in sample.verdicts):
                    raise NoVerdict(f"step `{link.name}`: {error}") from error
                sample.verdicts.append(Verdict(link.name, "error", str(error), key=link.name))
                break
        return sample.attempt()

    def _links_for(self, setup: Setup) -> list[ReadyLink]:
        if setup is not self._setup:
            names = [link.name for link in self.links]
            self._ready = [
                ReadyLink(link, names[:place], setup, is_last=place == len(names) - 1)
                for place, link in enumerate(self.links)
            ]
            self._setup = setup
        return self._ready


class _ChainSample:
    """One sample's way down the chain."""

    def __init__(self, links: list[ReadyLink]) -> None:
        self.verdicts: list[Verdict] = []
        self._links = links
        self._attempts: list[Attempt] = []
        self._answers: dict[str, dict[str, Any]] = {}
        self._not_json: dict[str, str] = {}
        self._transcript: list[Message] = []
        self._turns: dict[str, int] = {}
        self._wrong: list[int] = []
        self._judged = self._last_step = 0

    async def take(self, link: ReadyLink, case: Case, caller: Caller) -> bool:
        """Runs and judges a step, and returns whether it left an answer for the next."""
        asked = link.asked(case, self._answers)
        attempt = await link.target.answer(asked, caller)
        output, start = attempt.output, len(self._transcript)
        if not link.target.from_model:
            set_reasoning_apart(output)
        self._attempts.append(attempt)
        self._last_step = start
        said = output.transcript or [
            *(structs.replace(message, images=()) for message in attempt.sent),
            structs.replace(output.as_message(), raw=None),
        ]
        self._transcript += [structs.replace(said[0], chain_step=link.name), *said[1:]]
        self._turns[link.name] = len(self._transcript) - 1
        verdicts = await link.judge(attempt, asked, caller)
        self._judged += 1
        numbers = call_numbers(calls_made(output.model_calls, output.calls), said)
        for verdict in verdicts:
            self._add(verdict, start + turn_at_fault(verdict, numbers, len(said) - 1))
        if attempt.wrong_turn is not None:
            self._wrong.append(start + attempt.wrong_turn)
        failed = {verdict.key for verdict in verdicts if verdict.outcome == "fail"}
        self._answers[link.name] = {"output": output.text}
        try:
            self._answers[link.name]["json"] = find_json(output.text)
        except NotJson as error:
            self._not_json[link.name] = str(error)
        return attempt.answered and attempt.wrong_turn is None and f"{link.name}.{FINISHED}" not in failed

    def fail_earlier_step(self, link: ReadyLink, error: SuiteError) -> None:
        """Puts `error` down to a step that `link` reads, since the suite itself was sound."""
        suspects = link.needs if link.name not in self._turns and link.needs else link.earlier
        if not suspects:
            raise error
        name = next((name for name in suspects if name in self._not_json), suspects[-1])
        cause = f"it {self._not_json[name]}" if name in self._not_json else error.message.removesuffix(".")
        reason = f"step `{link.name}` cannot use its answer: {cause}"
        self._add(self._links[link.earlier.index(name)].usable("fail", reason), self._turns[name])

    def _add(self, verdict: Verdict, turn: int) -> None:
        """A failure is put down to `turn`."""
        if verdict.outcome == "fail":
            verdict = structs.replace(verdict, turn=turn)
            self._wrong.append(turn)
        self.verdicts.append(verdict)

    def attempt(self) -> Attempt:
        whole = self._judged == len(self._links)
        known = {verdict.key for verdict in self.verdicts}
        for link in self._links[:-1]:
            if (usable := link.usable("pass" if whole else "skipped")).key not in known:
                self.verdicts.append(usable)
        for link in self._links[self._judged :]:
            self.verdicts.append(Verdict(link.name, "skipped", "the step was not reached", key=link.name))
        outputs = [attempt.output for attempt in self._attempts]
        total = summed(outputs)
        # A step that is no model uses no tokens.
        steps = zip(outputs, self._links, strict=False)
        if paid := [one for one, link in steps if link.target.from_model or one.model_calls]:
            models = summed(paid)
            total.usage, total.usd, total.served = models.usage, models.usd, models.served
        total.transcript, total.last_step = tuple(self._transcript), self._last_step
        total.model_calls = tuple(call for output in outputs for call in output.model_calls)
        last = self._attempts[-1]
        wrong_turn = min(self._wrong, default=None)
        return Attempt(
            total, last.sent, self.verdicts, whole and last.answered, wrong_turn, last.wants_refusal
        )


def refuse_calls(checks: Iterable[Any]) -> None:
    for check in checks:
        if isinstance(check, Calls):
            raise SuiteError(
                f"in a chain, `{check.typed_key}` belongs to one step. Move it there.", check.where
            )
