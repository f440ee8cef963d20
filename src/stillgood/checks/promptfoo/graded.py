"""The assertions that ask a model. The questions are our own; the replies have promptfoo's shape."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

from stillgood.calls.caller import Caller
from stillgood.checks.answer import Answer
from stillgood.checks.base import Finding, Setup
from stillgood.checks.builtin.meaning.judging import question
from stillgood.checks.builtin.meaning.similar import Similar
from stillgood.checks.promptfoo.base import Assertion, Graded, require
from stillgood.checks.promptfoo.messages import messages_in, spelt_out
from stillgood.core.case import Case
from stillgood.core.chat import Message, Output, Request
from stillgood.core.errors import NoVerdict
from stillgood.core.model_spec import ModelSpec
from stillgood.models.base import Model
from stillgood.models.registry import open_model
from stillgood.text.json_text import NotJson, find_json
from stillgood.text.privacy import hide_data
from stillgood.text.strings import as_text, quoted
from stillgood.text.syntax.nunjucks import WholePrompt

T = TypeVar("T")

_REPLY = 'Reply with one JSON object with the keys "reason" (a sentence or two), then {}.'
_PASS_AND_SCORE = '"pass" (true or false), then "score" (a number from 0 to 1)'
_KINDS_OF_FACTS = {
    "subset": "the answer agrees with the reference, and says less",
    "superset": "it agrees, and says more",
    "agree": "it has the same facts",
    "disagree": "it contradicts the reference",
    "differButFactual": "it differs, but not in any fact",
}


class Grade(NamedTuple):
    passes: bool | None
    score: float
    reason: str


class OwnJudge(Protocol):
    """A judge that is the user's code or endpoint."""

    async def respond(self, text: str, case: Case, caller: Caller) -> Output: ...


class Judged(Assertion, kw_only=True):
    takes: ClassVar[tuple[str, ...]] = ("value", "threshold", "provider")

    judge: ModelSpec | Callable[[], OwnJudge]

    @property
    def judge_calls(self) -> int:
        return 1

    def prepare(self, setup: Setup) -> None:
        super().prepare(setup)
        judge = self.judge
        opening: Any = (
            partial(open_model, judge, setup.folder.path) if isinstance(judge, ModelSpec) else judge
        )
        self._judge: Model | OwnJudge = setup.once(repr(judge), opening)

    def expect(self, value: Any) -> Any:
        require(value and as_text(value).strip(), "what the judge is to look for")
        return value

    async def ask(self, graded: Graded, messages: list[Message], read: Callable[[dict[str, Any]], T]) -> T:
        """`read` raises `LookupError` or `ValueError` for a reply that has no verdict."""

        def ruling(output: Output) -> T:
            try:
                reply = find_json(output.text) if output.end == "finished" else None
                if isinstance(reply, dict):
                    return read(reply)
            except (NotJson, LookupError, ValueError, TypeError):
                pass
            said = f"was {output.end_detail}" if output.end_detail else f"is {quoted(output.text)}"
            raise NoVerdict(f"the judge gave no verdict, which promptfoo may count as one: its reply {said}")

        case, caller = graded.answer.case, graded.answer.caller
        if isinstance(self._judge, Model):
            return await caller.ask_judge(self._judge, Request(messages), ruling)
        text = messages[0].content if len(messages) == 1 else spelt_out(messages)
        return ruling(await self._judge.respond(text, case, caller.aside()))

    def asking(self, texts: dict[str, str], task: str, keys: str) -> list[Message]:
        return question(hide_data(texts), task, _REPLY.format(keys))

    def scored_finding(self, holds: bool, reason: str, score: float) -> Finding:
        shown = reason if holds == self.negate else ""
        return Finding(holds, shown, min(1, max(0, 1 - score)) if self.negate else score)


def _grade(reply: dict[str, Any]) -> Grade:
    word = reply.get("pass")
    passes = (
        None if word is None else {"true": True, "yes": True, "false": False, "no": False}[str(word).lower()]
    )
    return Grade(passes, float(reply["score"] if passes is None else reply.get("score", passes)), why(reply))


def why(reply: dict[str, Any]) -> str:
    return as_text(reply.get("reason") or "the judge gave no reason")


class Rubric(Judged, kw_only=True):
    types = ("llm-rubric", "model-graded-closedqa")
    takes, needs = (*Judged.takes, "rubricPrompt"), ()

    rubric_prompt: str | None = None

    def written(self) -> list[str]:
        return [*super().written(), self.rubric_prompt or ""]

    def prepare(self, setup: Setup) -> None:
        super().prepare(setup)
        self._own_prompt = self.rubric_prompt and WholePrompt(self.rubric_prompt, self.where)

    def expect(self, value: Any) -> Any:
        return (value or "") if self.rubric_prompt else super().expect(value)

    def admit(self, case: Case) -> None:
        super().admit(case)
        if self._own_prompt:
            self._own_prompt.render(self.variables.of(case) | {"output": "", "rubric": ""})

    async def judge_output(self, graded: Graded, expected: Any) -> Finding:
        if self._own_prompt:
            known = self.variables.of(graded.answer.case) | {
                "output": graded.text,
                "rubric": as_text(expected),
            }
            text = self._own_prompt.render_data(hide_data(known))
            messages = (
                messages_in(text, self._judge.spec)
                if isinstance(self._judge, Model)
                else [Message("user", text)]
            )
        else:
            asked = {} if self.type == "llm-rubric" else {"input": graded.response["prompt"]}
            task = f"Rubric: {as_text(expected)}\nThe answer passes if it meets the rubric."
            messages = self.asking(asked | {"answer": graded.text}, task, _PASS_AND_SCORE)
        passes, score, reason = await self.ask(graded, messages, self._read_grade)
        if passes is not False and self.threshold is not None and score < self.threshold:
            passes, reason = False, f"the score is {score:g}, below {self.threshold:g}: {reason}"
        return self.scored_finding(passes is not False, reason, score)

    def _read_grade(self, reply: dict[str, Any]) -> Grade:
        """With no `pass`, only a threshold makes a verdict of a score."""
        if (grade := _grade(reply)).passes is None and self.threshold is None:
            raise ValueError
        return grade


class GEval(Judged):
    types = ("g-eval",)

    @property
    def judge_calls(self) -> int:
        return len(self.value) if isinstance(self.value, list) else 1

    async def judge_output(self, graded: Graded, expected: Any) -> Finding:
        texts, grades = {"input": graded.response["prompt"], "answer": graded.text}, []
        for criterion in expected if isinstance(expected, list) else [expected]:
            task = f"Criterion: {as_text(criterion)}\nScore how fully the answer meets it."
            messages = self.asking(texts, task, '"score" (a whole number from 0 to 10)')
            grades.append(await self.ask(graded, messages, _out_of_ten))
        score, least = sum(one.score for one in grades) / len(grades), self.threshold
        reason = f"the score is {score:.2f}: {min(grades, key=lambda one: one.score).reason}"
        return self.scored_finding(score >= (0.7 if least is None else least), reason, score)


def _out_of_ten(reply: dict[str, Any]) -> Grade:
    if not 0 <= (score := float(reply["score"])) <= 10:
        raise ValueError
    return Grade(None, score / 10, why(reply))


class Factuality(Judged):
    """Its `config` has the test's `factuality` scores."""

    types, takes = ("factuality", "model-graded-factuality"), ("value", "provider")

    async def judge_output(self, graded: Graded, expected: Any) -> Finding:
        scores = dict.fromkeys(_KINDS_OF_FACTS, 1) | {"disagree": 0} | (self.config or {})
        by_letter = dict(zip("ABCDE", _KINDS_OF_FACTS, strict=True))
        kinds = "\n".join(f"{letter}: {_KINDS_OF_FACTS[kind]}" for letter, kind in by_letter.items())
        texts = {"input": graded.response["prompt"], "reference": as_text(expected), "answer": graded.text}
        task = f"Compare the facts in the answer with those in the reference. Style is no matter.\n{kinds}"
        messages = self.asking(texts, task, '"category" (one of those letters)')
        score, reason = await self.ask(
            graded, messages, lambda reply: (scores[by_letter[str(reply["category"]).upper()]], why(reply))
        )
        return self.scored_finding(score > 0, reason, score)


class SelectBest(Judged, kw_only=True):
    """Of the answers that all prompts and providers give to a test, only the best passes."""

    types, takes = ("select-best",), ("value", "provider")

    rivals: Callable[[Answer], Awaitable[list[Answer]]]
    """Every answer to the case, in the config's order, this one among them."""

    async def judge_output(self, graded: Graded, expected: Any) -> Finding:
        answers = await self.rivals(graded.answer)
        outputs = [(await self._response(answer))["output"] for answer in answers]
        texts = {f"answer_{number}": as_text(output) for number, output in enumerate(outputs)}
        task = f"Criterion: {as_text(expected)}\nChoose the answer that meets it best."
        messages = self.asking(texts, task, '"best" (the number of that answer)')
        best, reason = await self.ask(
            graded, messages, lambda reply: (dict(enumerate(answers))[int(reply["best"])], why(reply))
        )
        return self.finding(best is graded.answer, lambda: f"the judge chose {best.shown}: {reason}")


class Similarity(Assertion, kw_only=True):
    types, takes = ("similar", "similar:cosine"), Judged.takes

    judge: ModelSpec

    def expect(self, value: Any) -> Similar:
        least = 0.75 if self.threshold is None else self.threshold
        check = Similar(value, least, self.judge, negate=self.negate)
        check.prepare(self._setup)
        return check

    async def judge_output(self, graded: Graded, expected: Similar) -> Finding:
        found = await expected.test(graded.answer.text_part("the answer", graded.text))
        return Finding(found.holds, found.reason, 1 - (found.score or 0) if self.negate else found.score)
