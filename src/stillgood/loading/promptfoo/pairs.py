"""A prompt and a provider, and the suite that they make."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import structs

from stillgood.checks.answer import Answer
from stillgood.checks.base import Check
from stillgood.checks.promptfoo.base import Unjudged
from stillgood.checks.promptfoo.scripts import Reference, open_script
from stillgood.checks.promptfoo.variables import CONVERSATION, PROVIDER_OUTPUT, Variables
from stillgood.core.case import Case
from stillgood.core.errors import errors_at
from stillgood.core.model_spec import ModelSpec
from stillgood.engine.identity import with_ids
from stillgood.engine.suite import Suite
from stillgood.loading.promptfoo.assertions import AssertionReader
from stillgood.loading.promptfoo.cases.tests import Test
from stillgood.loading.promptfoo.conversations import with_earlier_turns
from stillgood.loading.promptfoo.numbering import slug_of
from stillgood.loading.promptfoo.prompts import PromptSource
from stillgood.loading.promptfoo.providers import (
    Provider,
    distinct_titles,
    flag_for,
)
from stillgood.loading.promptfoo.reading import Reading
from stillgood.loading.promptfoo.rehearsal import rehearse
from stillgood.loading.promptfoo.settings import RunSettings
from stillgood.loading.promptfoo.targets import make_target
from stillgood.store.baseline import SUFFIX
from stillgood.store.files import Folder
from stillgood.store.snapshot import SnapshotFolder
from stillgood.targets.base import Target
from stillgood.targets.promptfoo.asking import Asking
from stillgood.text.privacy import keys
from stillgood.text.strings import as_text, counted, fingerprint, valid
from stillgood.text.templates import map_texts

if TYPE_CHECKING:
    from stillgood.targets.app.earlier.export import Export


@dataclass(eq=False)
class Shared:
    """What the pairs of one config have in common."""

    path: Path
    reading: Reading
    settings: RunSettings
    default: Test
    has_assertions: bool
    pairs: list["Pair"] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Pair:
    """A prompt and a provider, with the tests that they run. It reads as a suite's file does."""

    config: Shared
    prompt: PromptSource
    provider: Provider
    overridden: list[str]
    """The settings of the provider that these tests have of their own."""
    tests: list[Test] = field(default_factory=list)
    part: str = ""
    """What tells it from the config's other pairs."""

    def __post_init__(self) -> None:
        self.path, self.baseline = self.config.path, self.config.path.with_suffix(SUFFIX)
        self.is_deployed, self.runs_code = self.provider.kind == "http", self.provider.runs_code

    def read_tests(self, *, has_rivals: bool) -> None:
        reading = self.config.reading
        about = {"id": self.provider.id, "label": self.provider.label or None}
        defaults = {name: one for name, one in self.config.default.vars.items() if name != PROVIDER_OUTPUT}
        self._variables = Variables(reading.folder, defaults, self.prompt.text, about)
        reader = AssertionReader(
            reading, self._variables, self.provider, self._answers if has_rivals else None
        )
        self._unnamed = [
            Case(vars=variables, checks=self._checks(test, reader), tags=_tags(test), where=test.where)
            for test, variables in zip(self.tests, self._variables_of_tests(), strict=True)
        ]
        self._judges = [one for one in reader.judges.values() if isinstance(one, ModelSpec)]
        if self.provider.kind == "model" and not (self.prompt.function or self.prompt.text.strip()):
            reading.refuse("this prompt is blank. Give it text, or a `file://`.", self.prompt.where)
        if not isinstance(reading.folder, SnapshotFolder):  # An earlier commit's tests are not run.
            for case in self._unnamed:
                rehearse(self.prompt, case, self._variables, reading)

    def _checks(self, test: Test, reader: AssertionReader) -> list[Check]:
        checks = reader.checks(test.assertions, test.options, test.key("threshold"))
        if self.config.has_assertions:
            return checks
        return [*(checks if test.assertions else ()), Unjudged(where=test.where)]

    def _variables_of_tests(self) -> list[dict[str, Any]]:
        if CONVERSATION not in self.prompt.variables:
            return [test.vars for test in self.tests]
        if self.runs_code or self.is_deployed or self.overridden:
            # Going through the earlier turns again must have no effects, and ask what those tests asked.
            what = "`_conversation` for a provider that is no model, or with a test's own settings,"
            self.config.reading.unsupported(what, self.prompt.where, "Write the earlier turns in each test.")
        return with_earlier_turns(self.tests, self.config.reading)

    @property
    def traits(self) -> list[Any]:
        prompt, provider = self.prompt.text or self.prompt.name, (self.provider.title, self.overridden)
        return [
            (self.part, prompt),
            (prompt, provider),
            self.part,
            (self.prompt.title, provider),
            provider,
            prompt,
        ]

    def suite(
        self, model: str | None = None, export: "Export | None" = None, variables: Iterable[str] = ()
    ) -> Suite:
        config, folder = self.config, self.config.reading.folder
        with errors_at(self.provider.written.where):
            flag = flag_for(self.provider, [pair.provider for pair in config.pairs], model)
            target = make_target(
                self.provider, self.prompt, self._asking(export), config.reading, flag, export
            )
        self._target, target.notes = target, self._notes()
        name = valid(
            self.path.resolve().parent.name if self.path.stem == "promptfooconfig" else self.path.stem
        )
        return Suite(
            target=target,
            cases=self._cases(target),
            name=f"{name}: {self.part}" if self.part else name,
            part=self.part,
            gate=config.settings.gate,
            judge_model=next(iter(self._judges), None),
            baseline=self.baseline,
            folder=folder,
            file=self.path,
        )

    def _asking(self, export: "Export | None") -> Asking:
        settings, folder = self.config.settings, self.config.reading.folder
        delay = self.provider.written.get("delay").data or settings.delay
        asking = Asking(
            self._variables, at_once=settings.at_once, delay=delay / 1000, config=self.prompt.config
        )
        # promptfoo gives it a process to itself, so it may not be thread-safe.
        if self.provider.kind == "python":
            asking.at_once = int(
                self.provider.config.get("workers").number("`workers`") or settings.at_once or 1
            )
        if function := self.prompt.function:
            asking.source = folder.read(function.file)
            # What it imports must be of the same commit.
            file = str(export.place(folder.path / function.file)) if export else function.file
            with errors_at(self.prompt.where):
                asking.function = open_script(
                    Reference(file, function.name), Folder(folder.path) if export else folder, ""
                )
        return asking

    def _cases(self, target: Target) -> list[Case]:
        """A description that several tests share is followed by a digest of their variables."""
        titles = Counter(test.title for test in self.tests)
        cases, uses = [], Counter[str]()
        for test, case in zip(self.tests, self._unnamed, strict=True):
            name = test.title and (
                f"{test.title} {fingerprint(test.vars)[:6]}" if titles[test.title] > 1 else test.title
            )
            uses[name] += 1
            name += f"-{uses[name]}" if name and uses[name] > 1 else ""
            cases.append(structs.replace(case, id=name))
        cases = with_ids(cases, target)
        for case, test in zip(cases, self.tests, strict=True):
            described = {"description": test.key("description").data, "metadata": test.metadata}
            described["options"] = {
                name: one.data for name, one in test.options.items() if name != "provider"
            }
            described["assert"] = [one.data for one in test.assertions]
            self._variables.tests[case.id] = map_texts(described, keys.hide)  # A judge's may be in it.
        return cases

    def _notes(self) -> list[str]:
        notes = list(self.config.notes) if self is self.config.pairs[0] else []
        idle = sum(all(one.counts_as == [] for one in case.checks) for case in self._unnamed)
        if idle and self.config.has_assertions:
            notes.append(
                f"With no assertion, {counted(idle, 'test')} can fail only by a missing or cut-off answer."
            )
        return notes

    async def _answers(self, own: Answer) -> list[Answer]:
        """Those of every pair that runs this test."""
        answers = []
        for pair in self.config.pairs:
            if pair is self:
                answers.append(own)
            elif own.case.id in pair._variables.tests:
                attempt = await pair._target.answer(own.case, own.caller.aside())
                answers.append(Answer(attempt.output, attempt.sent, own.case, own.caller))
        return answers


def name_pairs(pairs: list[Pair]) -> None:
    """A pair is named by whichever of its prompt and provider is not the only one, and so is its baseline."""
    sides = [[pair.prompt.title for pair in pairs], distinct_titles([pair.provider for pair in pairs])]
    uses = Counter[str]()
    for index, pair in enumerate(pairs):
        own = [f"with {', '.join(pair.overridden)}"] if pair.overridden and len(pairs) > 1 else []
        part = ", ".join([*(side[index] for side in sides if len(set(side)) > 1), *own])
        uses[part] += 1
        pair.part = f"{part} {uses[part]}".strip() if uses[part] > 1 else part
    slugs = [slug_of(pair.part) for pair in pairs]
    for pair, slug in zip(pairs, slugs, strict=True):
        if pair.part:
            unique = slug if slug and slugs.count(slug) == 1 else slug + fingerprint(pair.part)
            pair.baseline = pair.path.with_name(f"{pair.path.stem}.{unique}{SUFFIX}")


def _tags(test: Test) -> list[str]:
    """`--tag area=billing` selects by `metadata`."""
    pairs = ((name, value if isinstance(value, list) else [value]) for name, value in test.metadata.items())
    own = [str(tag.value) for tag in test.key("tags").items()]
    return own + [
        f"{name}={as_text(one)}" for name, some in pairs for one in some if not isinstance(one, dict)
    ]
