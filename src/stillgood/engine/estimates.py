"""What drawing some samples would cost, worked out without sending anything."""

from collections.abc import Sequence

from msgspec import Struct

from stillgood.core.chat import Request, Usage
from stillgood.engine.prepare import PreparedCase, PreparedSuite
from stillgood.engine.sampling import Sampler
from stillgood.models.base import Model
from stillgood.models.registry import open_model
from stillgood.targets.base import Target
from stillgood.text.strings import as_text, counted, dollars

_CHARS_A_TOKEN = 4
_USUAL_ANSWER_TOKENS = 300
_USUAL_JUDGE_CALL = Usage(input=400, output=100)


class Estimate(Struct):
    calls: int = 0
    judge_calls: int = 0
    cached: int = 0
    """Those of `calls` that the cache would answer."""
    usd: float | None = 0.0

    def __add__(self, other: "Estimate") -> "Estimate":
        usd = None if self.usd is None or other.usd is None else self.usd + other.usd
        return Estimate(
            self.calls + other.calls, self.judge_calls + other.judge_calls, self.cached + other.cached, usd
        )

    def __str__(self) -> str:
        text = counted(self.calls, "call") + (f" ({self.cached:,} cached)" if self.cached else "")
        if self.judge_calls:
            text += f" and {counted(self.judge_calls, 'judge call')}"
        if self.calls == self.cached and not self.judge_calls:
            return text
        return f"{text}, cost unknown" if self.usd is None else f"{text}, about {dollars(self.usd)}"


async def estimate(
    sampler: Sampler,
    suite: PreparedSuite,
    draws: Sequence[tuple[PreparedCase, Sequence[int]]],
    target: Target | None = None,
) -> Estimate:
    """For each case, the samples with the given indices."""
    asked = target or suite.target
    judge_spec = suite.suite.judge_model
    judge = judge_spec and open_model(judge_spec, suite.suite.folder.path)
    total = Estimate()
    for prepared, indices in draws:
        calls, judge_calls = (
            prepared.outline.calls,
            prepared.checks.judge_calls + prepared.outline.judge_calls,
        )
        cached = 0
        if asked.request_key(prepared.case):
            cached = sum([await sampler.is_cached(asked, prepared.case, index) for index in indices])
        each = _Usual(asked, prepared)
        usd = 0.0 if not calls or cached == len(indices) else each.cost(calls * (len(indices) - cached))
        total += Estimate(calls * len(indices), 0, calls * cached, usd)
        if judge and judge_calls:
            total += Estimate(
                0, judge_calls * len(indices), 0, each.judging(judge, judge_calls * len(indices))
            )
    return total


class _Usual:
    """A guess at one call's tokens, from the length of its request."""

    def __init__(self, target: Target, prepared: PreparedCase) -> None:
        self._model = target.models[0] if target.models else None
        request = target.first_request(prepared.case) or Request([])
        chars = sum(len(message.content) for message in request.messages) + len(as_text(request.tools))
        cap = self._model and self._model.spec.max_tokens
        self._usage = Usage(chars // _CHARS_A_TOKEN, min(cap or _USUAL_ANSWER_TOKENS, _USUAL_ANSWER_TOKENS))

    def cost(self, calls: int) -> float | None:
        usd = self._model.cost(self._usage) if self._model else None
        return usd and usd * calls

    def judging(self, judge: Model, calls: int) -> float | None:
        usd = judge.cost(_USUAL_JUDGE_CALL + Usage(input=self._usage.total))
        return usd and usd * calls
