"""The check that an answer is close to a reference."""

from math import dist
from typing import Any

from stillgood.checks.answer import Answer
from stillgood.checks.base import Check, Finding, Setup
from stillgood.checks.builtin.text import texts
from stillgood.core.errors import SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.text.strings import quoted

__all__ = ["Similar"]


def references(value: Any) -> list[str]:
    """Raises `SuiteError` if there is none, or one is blank."""
    if isinstance(value, str) and not value.strip():
        raise SuiteError("it is given empty text. Give it something to compare with.")
    return [text.strip() for text in texts(value)]


def require_share(bar: float) -> None:
    if not 0 < bar <= 1:
        raise SuiteError(f"`min` must lie above 0 and be at most 1, like 0.8. It is {bar:g}.")


class Similar(Check):
    """The answer is about the same thing as this text, or as one of these.

    The score is the cosine of their embeddings, and must reach `min`. `to` defaults to the case's `expected`.
    `model` is a small local one unless you name another. "Approved" and "not approved" are very similar,
    so test facts with `means`.

        - similar: {to: We have refunded your order., min: 0.7}
    """

    key = "similar"
    kind = "Meaning"
    compares = True

    to: str | list[str] | None = None
    min: float = 0.8
    model: str | ModelSpec | None = None

    def prepare(self, setup: Setup) -> None:
        require_share(self.min)
        self._references = references(self.to)
        self._embedder = setup.encoder("embedding", self.model)

    async def test(self, answer: Answer) -> Finding:
        if not answer.text.strip():
            return Finding(False, f"{answer.subject} is empty", 0.0)
        scores = await self._cosines(answer, answer.text.strip(), self._references)
        score = max(scores)
        if (score >= self.min) != self.negate:
            return Finding(score >= self.min, score=score)
        nearest = quoted(self._references[scores.index(score)])
        side = "which reaches" if self.negate else "below"
        reason = f"{answer.subject} has a similarity of {score:g} to {nearest}, {side} {self.min:g}"
        return Finding(score >= self.min, reason, score)

    async def compare(self, answer: Answer, new: str, old: str) -> Finding:
        [score] = await self._cosines(answer, new, [old]) if new.strip() and old.strip() else [0.0]
        holds = score >= self.min
        return Finding(holds, "" if holds else f"similarity {score:g}, below {self.min:g}", score)

    async def _cosines(self, answer: Answer, text: str, others: list[str]) -> list[float]:
        ours, *theirs = await answer.caller.encode(self._embedder, [(each,) for each in (text, *others)])
        # The vectors have length 1.
        return [round(1 - dist(ours, other) ** 2 / 2, 4) for other in theirs]
