"""The check that an answer states a fact."""

import re
from itertools import pairwise
from typing import Any, Literal

from stillgood.checks.answer import Answer
from stillgood.checks.base import Check, Finding, Setup
from stillgood.checks.builtin.meaning.judging import Judging, open_judging
from stillgood.checks.builtin.meaning.similar import references, require_share
from stillgood.checks.context import Context
from stillgood.core.case import Case
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.models.encoders import pieces_of
from stillgood.text.privacy import mask
from stillgood.text.prose.sentences import sentences
from stillgood.text.strings import quoted

__all__ = ["Means"]

_SENTENCE_BYTES = 400
_MOST_PAIRS = 5_000
_SURELY = 0.9
_USUAL_BAR = 0.5
_CONCLUDES = r"(?i)\W*+(?:therefore|thus|hence|so|consequently|in conclusion|(?:the |final )?answer)\b"
_WONDERS = r"(?i)\b(?:whether|(?:determine|check|see|test|find out|asks?|asked) if|suppose|assume)\b|\?\W*+\Z"


class Means(Check):
    """The answer states or implies this, or all of these, in any words.

    `statement` defaults to the case's `expected`. A local entailment model gives the chance that the answer
    implies it, which must reach `min`; `model` names another such model. With `by: judge` the suite's
    `judge_model` decides instead. `not_means` with a list means none of them.

    With `context`, a text or a path into the answer, that must imply the statement too. With no statement,
    it must imply every sentence of the answer.

        - means: The refund is approved.
        - not_means: [The customer is at fault., A discount is offered.]
        - means: {context: $.docs}
          at: $.answer
    """

    key = "means"
    kind = "Meaning"

    statement: str | list[str] | None = None
    min: float = _USUAL_BAR
    by: Literal["model", "judge"] = "model"
    model: str | ModelSpec | None = None
    context: str | None = None

    @property
    def wants_expected(self) -> bool:
        return self.statement is None and self.context is None

    @property
    def judge_calls(self) -> int:
        return (self.by == "judge") * (1 + bool(self.context and self.statement))

    def prepare(self, setup: Setup) -> None:
        require_share(self.min)
        self._context = None if self.context is None else Context(self.context)
        self._statements = [] if self._context and self.statement is None else references(self.statement)
        if self._context and self.negate:
            raise SuiteError("`context` does not apply to what must not be said. Remove it.")
        self._judging: Judging | None = None
        if self.by != "judge":
            self._model = setup.encoder("entailment", self.model)
        elif self.model or self.min != _USUAL_BAR:
            raise SuiteError("`min` and `model` do not apply to `by: judge`. Remove them.")
        else:
            self._judging = open_judging(setup)

    def identity(self, setup: Setup, case: Case) -> Any:
        return setup.judge_identity if self.by == "judge" else None

    async def test(self, answer: Answer) -> Finding:
        if not answer.text.strip():
            return Finding(False, f"{answer.subject} is empty", 0.0)
        found = (
            await self._implies(answer, self._statements) if self._statements else Finding(True, score=1.0)
        )
        if not (self._context and found.holds):
            return found
        context = answer.text_part("the context", self._context.text(answer))
        if not context.text.strip():
            return Finding(False, "the context is empty", 0.0)
        return await self._implies(context, self._statements or [answer.text])

    async def _implies(self, answer: Answer, statements: list[str]) -> Finding:
        found = await self._weigh(answer, answer.text, statements)
        score, statement, why = (max if self.negate else min)(found, key=lambda each: each[0])
        holds = score >= self.min
        verb = "says" if holds else "does not say"
        reason = f"{answer.subject} {verb} {quoted(statement, 120)} ({why})" if holds == self.negate else ""
        return Finding(holds, reason, score)

    async def compare(self, answer: Answer, new: str, old: str) -> Finding:
        """Whether each text implies every sentence of the other."""
        lowest = 1.0
        for text, other, fault in ((new, old, "no longer says"), (old, new, "now says")):
            shared = set(_sentences(text))
            if not (changed := [each for each in _sentences(other) if each not in shared]):
                continue
            if not shared:
                return Finding(False, "one of them is empty", 0.0)
            score, statement, _ = min(await self._weigh(answer, text, changed))
            if score < self.min:
                return Finding(False, f"it {fault} {quoted(mask(statement))}", score)
            lowest = min(lowest, score)
        return Finding(True, score=lowest)

    async def _weigh(self, answer: Answer, text: str, statements: list[str]) -> list[tuple[float, str, str]]:
        """For each statement: how surely `text` implies it, its weakest sentence, and why."""
        if self._judging:
            criteria = [f"The answer states or clearly implies this: {each}" for each in statements]
            rulings = await self._judging.each(answer, {"answer": text}, criteria)
            return [
                (float(met), statement, why or "so says the judge")
                for statement, (met, why) in zip(statements, rulings, strict=True)
            ]
        alone, paired = _passages(text)
        passages = [*alone, *paired]
        parts = [_sentences(statement) for statement in statements]
        claims = list(dict.fromkeys(claim for part in parts for claim in part))
        if len(passages) * len(claims) > _MOST_PAIRS:
            raise NoVerdict(
                f"the texts make over {_MOST_PAIRS:,} pairs of passages, too many for a local model. "
                "Narrow them with `section`, or use `by: judge`."
            )
        pairs = [(passage, claim) for claim in claims for passage in passages]
        chances = dict(zip(pairs, await answer.caller.encode(self._model, pairs), strict=True))
        weighed = {}
        for claim in claims:
            score = round(max(chances[passage, claim][0] for passage in passages), 4)
            weighed[claim] = score, claim, f"entailment {score:.2f}, bar {self.min:g}"
            # One sentence may take back what another said. But the model also calls unrelated text a
            # contradiction, so only a sentence with all of the claim's words counts.
            stating = [each for each in alone if chances[each, claim][0] >= self.min]
            if score >= self.min and any(
                chances[each, claim][1] > _SURELY and _is_about(each, claim)
                for each in _standing(alone, stating)
            ):
                weighed[claim] = (score if self.negate else 0.0), claim, "another sentence contradicts it"
        return [min(weighed[claim] for claim in part) for part in parts]


def _sentences(text: str) -> list[str]:
    # A line break ends a sentence, unless the line was only wrapped.
    blocks = re.split(r"\n(?![ \t]*+[a-z])", text)
    found = (" ".join(each.split()) for block in blocks for each in sentences(" ".join(block.split())))
    return [sentence for sentence in found if sentence]


def _passages(text: str) -> tuple[list[str], list[str]]:
    """Each sentence; and each with the one before, which may say what "it" is. More confuse the model."""
    alone = [piece for sentence in _sentences(text) for piece in pieces_of(sentence, _SENTENCE_BYTES)]
    return list(dict.fromkeys(alone)), list(dict.fromkeys(map(" ".join, pairwise(alone))))


def _standing(sentences: list[str], stating: list[str]) -> list[str]:
    """Those that could take a claim back: no question or supposition, nor a step on the way to it."""
    conclusions = [sentences.index(each) for each in stating if re.match(_CONCLUDES, each)]
    return [each for each in sentences[max(conclusions, default=0) :] if not re.search(_WONDERS, each)]


def _is_about(sentence: str, claim: str) -> bool:
    stems = {word[:5] for word in re.findall(r"\w{4,}", claim.lower())}
    return bool(stems) and all(stem in sentence.lower() for stem in stems)
