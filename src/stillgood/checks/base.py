"""The base class of checks, what one is given and what it returns."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from msgspec import UNSET, Struct, UnsetType, structs

from stillgood.checks.answer import Answer
from stillgood.core.case import Case
from stillgood.core.errors import Where
from stillgood.core.model_spec import ModelSpec
from stillgood.core.verdict import Expected, Retrieval
from stillgood.store.files import Folder

if TYPE_CHECKING:
    from stillgood.models.encoders import Encoder, Purpose

T = TypeVar("T")


class Setup(Struct):
    """The parts of a suite that its checks may need: its folder, its judge and what they share."""

    folder: Folder
    judge_model: ModelSpec | None = None
    answer_variables: frozenset[str] = frozenset()
    """The case variables that hold a recorded answer, and so are no input."""
    accepted_answer: Callable[[Case], str | None] = lambda case: None
    """The answer that the baseline has for a case."""
    updating: str = "`stillgood run --update`"
    """How the user updates goldens, for a reason to say."""
    inputs: frozenset[str] | None = None
    """The case variables that the target is given. None where that is all of them, or is not known."""
    opened: dict[Any, Any] = {}
    former_keys: dict[str, str] = {}
    """The keys that checks have in a baseline of format 1, by today's, where the two differ."""

    def once(self, key: Any, make: Callable[[], T]) -> T:
        """Something that all of the suite's checks share."""
        if key not in self.opened:
            self.opened[key] = make()
        shared: T = self.opened[key]
        return shared

    def encoder(self, purpose: "Purpose", model: str | ModelSpec | None) -> "Encoder":
        from stillgood.models.registry import open_encoder

        return self.once((purpose, repr(model)), lambda: open_encoder(purpose, model, self.folder.path))

    @property
    def judge_identity(self) -> Any:
        """What decides the judge's verdicts. Its address and price do not."""
        spec = self.judge_model
        return spec and [spec.id, spec.temperature, spec.top_p, spec.seed, spec.reasoning_effort, spec.extra]


class Finding(Struct, gc=False):
    """Whether the check's statement holds. `reason` says what was found, and must read well either way."""

    holds: bool
    reason: str = ""
    score: float | None = None
    label: str | None = None
    call: int | UnsetType = UNSET
    allowed: tuple[str, ...] | UnsetType = UNSET
    retrieval: Retrieval | UnsetType = UNSET
    expected: Expected | UnsetType = UNSET
    paths: tuple[str, ...] | UnsetType = UNSET


class Check(Struct, kw_only=True, omit_defaults=True, dict=True):
    """A statement about an answer.

    A subclass's fields are its YAML options, its Python arguments and its JSON Schema, and its docstring is
    its reference entry. Its first field is the one that `key: value` sets.
    """

    key: ClassVar[str]
    """Its name in a suite file."""
    kind: ClassVar[str] = "Yours"
    compares: ClassVar[bool] = False
    """Given no value in its first field, it compares with the case's `expected`."""
    is_decisive: ClassVar[bool] = False
    """It can say what the whole answer must be, not only what it must lack."""
    judges: ClassVar[bool] = True
    """False for one that only stands in for checks, and never has a verdict."""
    verbatim: ClassVar[tuple[str, ...]] = ()
    """Fields whose text is no template."""

    at: str | None = None
    section: str | None = None
    when: str | None = None
    critical: bool = False
    name: str | None = None
    negate: bool = False
    where: Where | None = None
    keyed_as: dict[str, Any] | None = None
    """The options that validation respelt, as a Python caller gave them. Its key is made from these."""

    def __invert__(self) -> Self:
        return structs.replace(self, negate=not self.negate)

    @property
    def judge_calls(self) -> int:
        """Model calls for each sample."""
        return 0

    @property
    def reads_any_variable(self) -> bool:
        """It may read variables of the case that it does not name, as a judge does."""
        return self.judge_calls > 0 or not type(self).__module__.startswith("stillgood.")

    @property
    def needs_expected(self) -> bool:
        """It cannot judge a case that has no `expected`."""
        return self.wants_expected

    @property
    def uses_stored_answer(self) -> bool:
        """It compares with one, so no two cases share it."""
        return False

    @property
    def identity_varies(self) -> bool:
        """Cases that share it may give it different identities."""
        return False

    @property
    def counts_as(self) -> list[str] | None:
        """The kinds of check that are gone if it is, where that is not just its own."""
        return None

    @property
    def wants_expected(self) -> bool:
        """Its first field is to be the case's `expected`."""
        return self.compares and getattr(self, self.__struct_fields__[0]) is None

    @property
    def picks_parts(self) -> bool:
        """`test` is given the whole answer, and applies `at` and `section` itself."""
        return self.uses_stored_answer

    @property
    def may_want_nothing(self) -> bool:
        """Whether an empty answer that passes it was meant to."""
        return self.is_decisive and not self.negate

    @property
    def wants_refusal(self) -> bool:
        """Whether an answer that the service refused to give is what it asks for."""
        return False

    @property
    def classifies(self) -> bool:
        """Whether its findings have a label, to be set against the case's `expected`."""
        return False

    @property
    def typed_key(self) -> str:
        return f"not_{self.key}" if self.negate else self.key

    @property
    def must(self) -> str:
        """The verb for `in_words`."""
        return "must not" if self.negate else "must"

    @property
    def subject(self) -> str:
        """What the check looks at, to begin a sentence of `in_words`."""
        if self.at:
            return f"Each value at {self.at}" if "*" in self.at else f"The value at {self.at}"
        return f'The section "{self.section}"' if self.section else "The answer"

    def finding(self, holds: bool, reason: Callable[[], str]) -> Finding:
        """A finding whose reason is worked out only if it fails the check."""
        return Finding(holds, reason() if holds == self.negate else "")

    def prepare(self, setup: Setup) -> None:
        """Read files, compile and validate, once templates are rendered. Raises `SuiteError`."""

    def admit(self, case: Case) -> None:
        """Raise `SuiteError` if this check cannot judge `case`. Called before any model call."""

    def identity(self, setup: Setup, case: Case) -> Any:
        """What the check depends on beyond its options, such as the text of the files that it reads."""

    def former_identity(self, setup: Setup) -> Any:
        """`identity` as a baseline of format 1 has it, where that differs."""

    def test(self, answer: Answer) -> Finding | Awaitable[Finding]:
        """Judge one answer, or one part of it. Raises `NoVerdict` where it cannot tell."""
        raise NotImplementedError

    def in_words(self) -> str | None:
        """The check as an instruction, for `{{ contract }}`; None keeps it out. Follows `prepare`."""
        return None
