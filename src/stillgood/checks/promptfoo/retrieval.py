"""The assertions about answers that draw on retrieved text. Each scores a share, from 0 to 1."""

import re
from functools import partial
from statistics import fmean
from typing import Any, ClassVar

from stillgood.checks.answer import Missing
from stillgood.checks.base import Finding, Setup
from stillgood.checks.builtin.meaning.similar import Similar
from stillgood.checks.promptfoo.base import Graded, require
from stillgood.checks.promptfoo.graded import Judged, why
from stillgood.checks.promptfoo.scripts import open_transform
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.text.strings import as_text, quoted

_CLAIMS = '"claims" (a list of objects, each with "claim" and then "supported", true or false)'
_QUESTIONS = 3


class _Share(Judged):
    takes: ClassVar[tuple[str, ...]] = ("threshold", "provider")
    needs: ClassVar[tuple[str, ...]] = ()

    def expect(self, value: Any) -> Any:
        return value

    def written(self) -> list[str]:
        return [*super().written(), "{{ query }} {{ context }}"]

    def variable(self, name: str, case: Case) -> Any:
        return self.variables.of(case).get(name)

    def weighed(self, score: float, reason: str) -> Finding:
        least = 0.5 if self.threshold is None else self.threshold
        return self.scored_finding(score >= least - 1e-9, f"the score is {score:.2f}: {reason}", score)


class OfContext(_Share, kw_only=True):
    """The context is the variable `context`, unless there are `context_transforms`."""

    takes: ClassVar[tuple[str, ...]] = (*_Share.takes, "contextTransform")
    verbatim = (*Judged.verbatim, "context_transforms")
    asks_for: ClassVar[tuple[str, ...]] = ("query", "context")
    """The variables that a test must have."""

    context_transforms: tuple[str, ...] = ()
    """The provider's transform, and then the `contextTransform`."""

    def written(self) -> list[str]:
        return [*super().written(), *self.context_transforms]

    def prepare(self, setup: Setup) -> None:
        super().prepare(setup)
        for code in self.context_transforms:
            opening = partial(open_transform, code, self._folder, self.where)
            self._transforms[code] = setup.once(("transform", code), opening)

    def admit(self, case: Case) -> None:
        super().admit(case)
        for name in self.asks_for:
            if not (self.variable(name, case) or (name == "context" and self.context_transforms)):
                raise SuiteError(f"it needs the variable `{name}`. Add it to the test.")

    async def passages(self, graded: Graded) -> str | list[str]:
        context = self.variable("context", graded.answer.case) or graded.response["prompt"]
        if self.context_transforms:
            context = (graded.answer.output.raw or {}).get("output", graded.answer.text)
        for code in self.context_transforms:
            context = await self._transformed(code, graded.answer, graded.response | {"output": context})
        listed = context if isinstance(context, list) else [context]
        if not (listed and all(isinstance(one, str) and one.strip() for one in listed)):
            raise Missing(f"the context must be text, or a list of texts. It is {quoted(context)}")
        return listed if isinstance(context, list) else listed[0]

    async def supported(self, graded: Graded, texts: dict[str, str], whose: str) -> Finding:
        """By the share of the claims in one of the `texts` that the context bears out."""
        context = await self.passages(graded)
        texts = {"context": context if isinstance(context, str) else "\n\n".join(context)} | texts
        task = f"List each claim that the {whose} makes, and say whether the context alone supports it."
        return self.weighed(*await self.ask(graded, self.asking(texts, task, _CLAIMS), _share_supported))


def _share_supported(reply: dict[str, Any]) -> tuple[float, str]:
    verdicts = [claim["supported"] for claim in reply["claims"]]
    if not all(isinstance(one, bool) for one in verdicts):
        raise ValueError
    return fmean(verdicts or [0]), why(reply)


class Faithfulness(OfContext):
    types = ("context-faithfulness",)

    async def judge_output(self, graded: Graded, expected: Any) -> Finding:
        query = as_text(self.variable("query", graded.answer.case))
        return await self.supported(graded, {"question": query, "answer": graded.text}, "answer")


class Recall(OfContext):
    """With no context, the prompt is taken for it."""

    types, asks_for = ("context-recall",), ()
    takes, needs = (*OfContext.takes, "value"), ("value",)

    def expect(self, value: Any) -> Any:
        require(isinstance(value, str) and value.strip(), "the facts that the context is to hold, as text")
        return value

    async def judge_output(self, graded: Graded, expected: str) -> Finding:
        return await self.supported(graded, {"reference": expected}, "reference")


class ContextRelevance(OfContext):
    types = ("context-relevance",)

    async def judge_output(self, graded: Graded, expected: Any) -> Finding:
        pieces = dict(enumerate(_pieces(await self.passages(graded)), 1))
        texts = {"question": as_text(self.variable("query", graded.answer.case))}
        texts["context"] = "\n".join(f"[{number}] {piece}" for number, piece in pieces.items())
        task = "Choose the numbered pieces of the context that are needed to answer the question."

        def share(reply: dict[str, Any]) -> tuple[float, str]:
            if not (isinstance(reply["needed"], list) and set(reply["needed"]) <= pieces.keys()):
                raise ValueError
            return len(set(reply["needed"])) / max(len(pieces), 1), why(reply)

        messages = self.asking(texts, task, '"needed" (a list of their numbers, which may be empty)')
        return self.weighed(*await self.ask(graded, messages, share))


def _pieces(context: str | list[str]) -> list[str]:
    """The items of a list, the lines of a text, or the sentences of a line."""
    if isinstance(context, list):
        return context
    lines = [line for line in context.split("\n") if line.strip()]
    pieces = map(str.strip, lines if len(lines) > 1 else re.split(r"(?<=[.!?])\s+", context))
    return [piece for piece in pieces if not re.fullmatch(r"(?:\d+[.)])?", piece)]


class AnswerRelevance(_Share, kw_only=True):
    """How like the `query`, or else the prompt, are the questions that the answer would fit."""

    types = ("answer-relevance",)

    embedder: ModelSpec

    def prepare(self, setup: Setup) -> None:
        super().prepare(setup)
        setup.encoder("embedding", self.embedder)  # So that a fault in it is found before any call.

    async def judge_output(self, graded: Graded, expected: Any) -> Finding:
        query = self.variable("query", graded.answer.case)
        asked = Similar(query if isinstance(query, str) else graded.response["prompt"], model=self.embedder)
        asked.prepare(self._setup)
        task = f"Write {_QUESTIONS} questions to which this answer would be the direct reply."
        messages = self.asking({"answer": graded.text}, task, '"questions" (a list of them)')
        questions = await self.ask(graded, messages, _questions)
        found = [await asked.test(graded.answer.text_part("a question", one)) for one in questions]
        return self.weighed(fmean(one.score or 0 for one in found), f"it answers {quoted(questions[0])}")


def _questions(reply: dict[str, Any]) -> list[str]:
    if not (isinstance(questions := reply["questions"], list) and questions):
        raise ValueError
    return list(map(as_text, questions[:_QUESTIONS]))
