"""What promptfoo's assertions share: transforms, templated values, weights and negation."""

from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from typing import Any, ClassVar

from msgspec import Struct

from stillgood.checks.answer import Answer, Missing
from stillgood.checks.base import Check, Finding, Setup
from stillgood.checks.promptfoo.scripts import FILE, Raised, open_script, open_transform, reference_in
from stillgood.checks.promptfoo.variables import Variables
from stillgood.core.case import Case
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.store.files import Folder
from stillgood.store.yaml_tree import as_json, read_yaml
from stillgood.text.strings import quoted, shorten
from stillgood.text.syntax.nunjucks import filled, stringified
from stillgood.text.templates import is_template, texts_in


class Graded(Struct):
    """What an assertion looks at."""

    answer: Answer
    response: dict[str, Any]
    """As promptfoo has it. Its `output` is text or data, after the provider's and the test's transforms."""
    output: Any
    """After the assertion's own transform too."""

    @property
    def text(self) -> str:
        return self.output if isinstance(self.output, str) else stringified(self.output)

    @property
    def shown(self) -> str:
        return quoted(self.output)


class Assertion(Check, kw_only=True):
    """A subclass serves the promptfoo `types` that it lists. Each has a score, for a `threshold` to weigh."""

    key = "assertion"
    verbatim: ClassVar[tuple[str, ...]] = (
        "value",
        "config",
        "transforms",
        "transform",
        "members",
        "rubric_prompt",
        "judge",
    )
    types: ClassVar[tuple[str, ...]] = ()
    takes: ClassVar[tuple[str, ...]] = ("value",)
    """Its keys, beside those of every assertion."""
    needs: ClassVar[tuple[str, ...]] = ("value",)

    type: str
    variables: Variables
    value: Any = None
    threshold: float | None = None
    weight: float = 1
    config: Any = None
    transforms: tuple[str, ...] = ()
    """The provider's and the test's."""
    transform: str | None = None

    @property
    def typed_key(self) -> str:
        return f"not-{self.type}" if self.negate else self.type

    @property
    def reads_any_variable(self) -> bool:
        return True

    @property
    def identity_varies(self) -> bool:
        return any("vars" in text or is_template(text) for text in self._wording)

    @property
    def counts_as(self) -> list[str] | None:
        return None if self.weight else []

    def prepare(self, setup: Setup) -> None:
        self._setup, self._folder = setup, self.variables.folder
        self._transforms = {
            code: setup.once(("transform", code), partial(open_transform, code, self._folder, self.where))
            for code in filter(None, [*self.transforms, self.transform])
        }
        self._expectations: dict[str, Any] = {}
        self._source = self._open_source()

    def _open_source(self) -> Any:
        """The script that gives the value, if one does."""
        reference = reference_in(self.value)
        return reference and open_script(reference, self._folder, "get_assert")

    def admit(self, case: Case) -> None:
        if not self._source:
            self._expectation(self._value_for(case))

    def identity(self, setup: Setup, case: Case) -> Any:
        """A variable that it reads is part of the standard, even where it is no part of the case."""
        borrowed = self.identity_varies and self.variables.borrowed(case, self._wording)
        return [*self._files, *([borrowed] if borrowed else [])] or None

    def written(self) -> list[str]:
        """Its templates, code and names of files."""
        return list(texts_in([self.value, self.transforms, self.transform]))

    @cached_property
    def _files(self) -> list[str]:
        return [self._read(text) for text in self.written() if text.startswith(FILE)]

    @cached_property
    def _wording(self) -> list[str]:
        return self.written() + self._files

    def _read(self, written: str) -> str:
        reference = reference_in(written)
        return self.variables.folder.read(reference.file if reference else written.removeprefix(FILE))

    def expect(self, value: Any) -> Any:
        """What `judge_output` is given for this value. Raises `SuiteError` for one that is unfit."""
        return value

    def judge_output(self, graded: Graded, expected: Any) -> Finding | Awaitable[Finding]:
        raise NotImplementedError

    async def test(self, answer: Answer) -> Finding:
        if self.weight:
            return await self._find(answer)
        try:
            found = await self._find(answer)
        except Missing as error:
            found = Finding(False, str(error))
        return Finding(not self.negate, found.reason, found.score)

    async def scored(self, answer: Answer) -> Finding:
        """Whether it passes, negated or not, and with what score."""
        try:
            found = await self.test(answer)
        except Missing as error:
            return Finding(False, str(error), 0)
        passes = found.holds != self.negate
        return Finding(passes, found.reason, float(passes) if found.score is None else found.score)

    def context(self, graded: Graded) -> dict[str, Any]:
        """A script's second argument."""
        response = dict(graded.response)
        context = {"prompt": response.pop("prompt"), "provider": self.variables.provider}
        context |= {"providerResponse": response, **self.variables.context(graded.answer.case)}
        optional = {"config": self.config, "metadata": response.get("metadata")}
        return context | {name: value for name, value in optional.items() if value is not None}

    async def _find(self, answer: Answer) -> Finding:
        response = await self._response(answer)
        graded = Graded(answer, response, response["output"])
        if self.transform:
            graded.output = await self._transformed(self.transform, answer, response)
        if self._source:
            value = await self._source.call(answer.caller, graded.output, self.context(graded))
        else:
            value = self._value_for(answer.case)
        found = self.judge_output(graded, self._expectation(value))
        return found if isinstance(found, Finding) else await found

    async def _response(self, answer: Answer) -> dict[str, Any]:
        """The transforms run once for an answer, however many assertions its test has."""
        if (response := vars(answer).get("promptfoo_response")) is None:
            response = {"prompt": "", "output": answer.text} | (answer.output.raw or {})
            for code in self.transforms:
                response["output"] = await self._transformed(code, answer, response)
            vars(answer)["promptfoo_response"] = response
        return response

    async def _transformed(self, code: str, answer: Answer, response: dict[str, Any]) -> Any:
        context = self.variables.context(answer.case) | {"prompt": {"label": response["prompt"]}}
        context |= {"metadata": response["metadata"]} if "metadata" in response else {}
        try:
            output = await self._transforms[code].call(answer.caller, response["output"], context)
        except Raised as error:
            raise Missing(f"the transform `{shorten(code, 60)}` {error}, on {answer.shown}") from None
        if output is None:
            raise Missing(f"the transform `{shorten(code, 60)}` gave nothing for {answer.shown}")
        return output

    def _value_for(self, case: Case) -> Any:
        def one(value: Any) -> Any:
            if not isinstance(value, str):
                return value
            if value.startswith(FILE):
                return self._setup.once(value, partial(_read_value, value.removeprefix(FILE), self._folder))
            return filled(value, self.variables.of(case), self.where)

        return list(map(one, self.value)) if isinstance(self.value, list) else one(self.value)

    def _expectation(self, value: Any) -> Any:
        if (key := repr(value)) not in self._expectations:
            self._expectations[key] = self.expect(value)
        return self._expectations[key]

    def said(self, holds: bool, if_so: str, if_not: str, about: Callable[[], str]) -> Finding:
        """A finding whose reason is "the answer", one of two verbs, and the rest."""
        return self.finding(holds, lambda: f"the answer {if_so if holds else if_not} {about()}")


def _read_value(file: str, folder: Folder) -> Any:
    if file.endswith((".json", ".yaml", ".yml")):
        return as_json(read_yaml(folder.locate(file)))
    return folder.read(file).strip()


class AssertSet(Assertion, kw_only=True):
    """Assertions that count as one. With a `threshold`, only their weighted mean score matters."""

    types = ("assert-set",)
    takes, needs = ("assert", "threshold"), ("assert",)

    members: tuple[Assertion, ...]

    @property
    def judge_calls(self) -> int:
        return sum(member.judge_calls for member in self.members)

    @property
    def identity_varies(self) -> bool:
        return any(member.identity_varies for member in self.members)

    @property
    def counts_as(self) -> list[str]:
        can_fail = self.weight and self.threshold != 0
        weighed = [member for member in self.members if can_fail and member.weight]
        return [
            kind
            for one in weighed
            for kind in (one.counts_as if isinstance(one, AssertSet) else [one.typed_key])
        ]

    def prepare(self, setup: Setup) -> None:
        for member in self.members:
            member.prepare(setup)

    def admit(self, case: Case) -> None:
        for member in self.members:
            member.admit(case)

    def identity(self, setup: Setup, case: Case) -> Any:
        return [member.identity(setup, case) for member in self.members]

    async def test(self, answer: Answer) -> Finding:
        found = [(member, await member.scored(answer)) for member in self.members]
        weights = sum(member.weight for member in self.members)
        score = sum(member.weight * (one.score or 0) for member, one in found) / weights if weights else 0
        faults = "; ".join(f"{member.typed_key}: {one.reason}" for member, one in found if not one.holds)
        if self.threshold is None:
            return Finding(not (faults and self.weight), faults, score)
        holds = score >= self.threshold or not self.weight
        reason = f"the score is {score:.2f}, below {self.threshold:g}. {faults}".rstrip(". ")
        return Finding(holds, "" if holds else reason, score)


class Answered(Check):
    """Stands in for the assertions of a test that has none."""

    key = "answered"

    @property
    def counts_as(self) -> list[str]:
        return []

    def test(self, answer: Answer) -> Finding:
        return self.finding(bool(answer.text.strip()), lambda: "the answer is empty")


class Unjudged(Answered):
    """Stands in where the whole config has none. Its owner just looks at the answers."""

    judges = False

    def test(self, answer: Answer) -> Finding:
        raise NoVerdict(
            "no test has an assertion that can fail, so nothing was judged. "
            "`stillgood view` and `stillgood review --web` show the answers"
        )


def require(holds: Any, what: str) -> None:
    if not holds:
        raise SuiteError(f"its `value` must be {what}.")


def known(value: float | None, what: str) -> float:
    if value is None:
        raise NoVerdict(f"the {what} of this answer is unknown")
    return value
