"""What a check is."""

from collections.abc import Awaitable
from typing import TYPE_CHECKING, Any, ClassVar, Self

from msgspec import Struct, structs

from stillgood.core.case import Case
from stillgood.core.errors import Where
from stillgood.core.model_spec import ModelSpec
from stillgood.store.files import Folder

if TYPE_CHECKING:
    from stillgood.checks.answer import Answer

BUILT_IN: dict[str, type["Check"]] = {}


class Setup(Struct):
    """What a check may need of its suite."""

    folder: Folder
    judge_model: ModelSpec | None = None


class Finding(Struct, gc=False):
    """Whether the check's statement holds. `reason` says what was found, and must read well either way."""

    holds: bool
    reason: str = ""
    score: float | None = None
    label: str | None = None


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
    verbatim: ClassVar[tuple[str, ...]] = ()
    """Fields whose text is no template."""
    judge_calls: ClassVar[int] = 0
    """Model calls for each sample."""

    at: str | None = None
    section: str | None = None
    when: str | None = None
    critical: bool = False
    name: str | None = None
    negate: bool = False
    where: Where | None = None

    def __init_subclass__(cls) -> None:
        if "key" in vars(cls) and cls.__module__.startswith("stillgood."):
            BUILT_IN[cls.key] = cls

    def __invert__(self) -> Self:
        return structs.replace(self, negate=not self.negate)

    def prepare(self, setup: Setup) -> None:
        """Read files, compile and validate, once templates are rendered. Raises `SuiteError`."""

    def admit(self, case: Case) -> None:
        """Raise `SuiteError` if this check cannot judge `case`. Called before any model call."""

    def identity(self, setup: Setup, case: Case) -> Any:
        """What the check depends on beyond its options, such as the text of the files that it reads."""

    def test(self, answer: "Answer") -> Finding | Awaitable[Finding]:
        """Judge one answer, or one part of it. Raises `NoVerdict` where it cannot tell."""
        raise NotImplementedError

    def in_words(self) -> str | None:
        """The check as an instruction to the model, for `{{ contract }}`; None keeps it out."""
        return None
