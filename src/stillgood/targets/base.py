"""What every target provides."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from stillgood.calls.tap.settings import Tapping
from stillgood.checks.base import Setup
from stillgood.core.case import Case
from stillgood.core.chat import Message, Output, Request
from stillgood.core.errors import SuiteError
from stillgood.core.run import Version
from stillgood.core.verdict import Verdict
from stillgood.models.base import Model
from stillgood.targets.messages import Prompt
from stillgood.text.json_text import NotJson, parse_json

if TYPE_CHECKING:
    from stillgood.calls.caller import Caller

_MARKS_OF_A_CONVERSATION = (
    r'"(role|call_id|additional_kwargs|incomplete_details|(finish|done)_reason|(finish|block)Reason)"'
)
"""Other JSON is spared the loading of the codecs."""


class Attempt(Struct, gc=False):
    """What a target made of one case."""

    output: Output
    sent: Sequence[Message] = ()
    verdicts: Sequence[Verdict] = ()
    """Those of the target's own checks."""
    answered: bool = True
    """False where one of `verdicts` ended it early, leaving no answer for the case's checks."""
    wrong_turn: int | None = None
    wants_refusal: bool = False
    """Its own checks ask for a refusal, so a service's refusal is a finished answer."""


class Outline(Struct, frozen=True):
    """What a target adds to a case, known before any call."""

    keys: frozenset[str] = frozenset()
    """The keys of its own checks."""
    critical: frozenset[str] = frozenset()
    judges: bool = False
    """Its own checks are enough to judge the case."""
    calls: int = 1
    judge_calls: int = 0

    def __add__(self, other: "Outline") -> "Outline":
        return Outline(
            self.keys | other.keys,
            self.critical | other.critical,
            self.judges or other.judges,
            self.calls + other.calls,
            self.judge_calls + other.judge_calls,
        )


class Variant(Struct, frozen=True):
    """A prompt and a model that a target can be run with."""

    prompt: Prompt
    model: Model
    wording: dict[str, "Wording"] = {}
    """The variables that all cases share and that belong to the target, by name."""


class Wording(Struct, frozen=True):
    """A variable's text, and the file that holds it, if one does."""

    text: str
    file: str = ""


class Target(ABC):
    """Turns a case into an answer."""

    from_model = False
    """The answer is a model's turn, so `finished` applies."""
    redrawable = True
    variables: frozenset[str] = frozenset()
    """The case variables that it is known to use."""
    optional_variables: frozenset[str] = frozenset()
    """Those of `variables` that a case may leave out."""
    opening_variables: frozenset[str] = frozenset()
    """Those that a case's conversation may begin with, whether or not they are among `variables`."""
    reads_any_variable = False
    """It is given the other variables too."""
    has_prompt = False
    """Its `variables` are all that a model is sent of a case."""
    guessed: frozenset[str] = frozenset()
    """See `Prompt.guessed`."""
    answer_variables: frozenset[str] = frozenset()
    """Variables that hold the answer. They are no part of a case's identity."""
    models: Sequence[Model] = ()
    variant: Variant | None = None
    """Its own prompt and model. None where it has no one prompt to vary."""
    tapping: Tapping | None = None
    """How its own model calls are treated. None unless it is an application whose calls are seen."""
    if_none_is_meant = "If that is as it should be, say `model_calls: off`."
    """What to do about the note that no call was seen."""
    notes: Sequence[str] = ()
    """For the user, with every result."""
    outline = Outline()
    """What it adds to every case, unless `admit` is overridden."""
    caches_answers = False
    """An application's `cache: true`, which takes its `likely_key` for certain."""

    @abstractmethod
    def version(self) -> Version: ...

    @property
    def possible_variables(self) -> frozenset[str]:
        """Those that it may use once it is `fitted`. They guide how columns are matched."""
        return self.variables

    @property
    def own_rules(self) -> Any:
        """Its own checks and mocks as data, in which a case's variables may be named."""
        return None

    def fitted(self, names: Collection[str]) -> "Target":
        """This target for cases with these variables, which settle the style of its placeholders."""
        return self

    def admit(self, case: Case, setup: Setup) -> Outline:
        """Raise `SuiteError` if `case` cannot be run. Called before any call."""
        if case.steps or case.mocks:
            raise SuiteError(
                f"`{'steps' if case.steps else 'mocks'}` need a `prompt` or `messages` target"
                f"{', or an application' if case.steps else ''}, whose turns can be steered. "
                "To check another agent's tool calls, use `calls`."
            )
        self.require(case)
        return self.outline

    def require(self, case: Case) -> None:  # noqa: B027
        """The part of `admit` that a target with no turns to steer supplies."""

    @abstractmethod
    async def answer(self, case: Case, caller: "Caller") -> Attempt:
        """One sample. Raises `NoVerdict` where there is none."""

    def check_keys(self, case: Case, setup: Setup) -> frozenset[str]:
        """`Outline.keys`, without running any of the user's code."""
        return frozenset()

    def identifying_keys(self, case: Case) -> frozenset[str]:
        """Check keys that an earlier case under another name must have, to be this one."""
        return frozenset()

    def first_request(self, case: Case) -> Request | None:
        """What the first of `models` is sent, for previews."""
        return None

    def request_key(self, case: Case) -> str | None:
        """A fingerprint of all that decides the answer. None where that includes code that we cannot see."""
        return self.likely_key(case) if self.caches_answers else None

    def is_cacheable(self, case: Case) -> bool:
        return self.request_key(case) is not None

    def likely_key(self, case: Case) -> str | None:
        """For an application whose answers are not cached: what `request_key` would be if they were."""
        return None

    def recipe(self, case: Case) -> str | None:
        """Like `request_key`, where an earlier step of a chain must answer before there is a request."""
        return None

    def varied(self, variant: Variant) -> "Target":
        """The same target with another prompt or model. Only for one that has a `variant`."""
        raise NotImplementedError

    def as_of(self, earlier: "Target") -> "Target":
        """The target to draw a reference from: the earlier prompts and models, with today's checks."""
        return earlier


def output_of(text: str) -> Output:
    """An application's answer, however it came. The JSON of a conversation or a model's reply is read."""
    if text.lstrip().startswith(("[", "{")) and re.search(_MARKS_OF_A_CONVERSATION, text):
        from stillgood.models.wire.transcripts import read_transcript

        with suppress(NotJson):
            return read_transcript(parse_json(text)) or Output(text)
    return Output(text)
