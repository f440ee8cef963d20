"""The keys of a suite file. Validation and the JSON Schema both come from these."""

from collections.abc import Callable
from typing import Any, Literal, cast

from msgspec import Struct, field

from stillgood.checks.base import Check
from stillgood.core.chat import Role
from stillgood.core.errors import Where
from stillgood.core.model_spec import ModelSpec
from stillgood.core.settings import Budget, Gate
from stillgood.engine.suite import Reject
from stillgood.loading.annotations import Verbatim
from stillgood.targets.agent.script import Mock, Mocks, Step
from stillgood.targets.app.endpoint import Endpoint
from stillgood.text.syntax.template import Placeholders


class MessageKeys(Struct):
    """One message; or with `type: placeholder`, the place for those in the variable `name`."""

    role: Role | None = None
    content: str | list[dict[str, Any]] | None = None
    type: Literal["placeholder", "chatmessage", "message"] | None = None
    name: str | None = None
    where: Where | None = None


class CaseKeys(Struct, kw_only=True):
    """One case."""

    id: str = ""
    vars: dict[str, Verbatim] | None = None
    expected: Any = None
    checks: list[Check] | None = None
    tags: list[str] | str | None = None
    images: list[str] | str | None = None
    files: list[str] | str | None = None
    steps: list[Step] | None = None
    mocks: dict[str, str | Mock | list[Mock] | Callable[..., Any]] | None = None


class SourceKeys(Struct, kw_only=True):
    """A file, folder or glob of cases, whose parts are named otherwise than usual."""

    path: str = field(name="from")
    whole: str | None = field(name="as", default=None)
    id: str | None = None
    expected: str | None = None
    sheet: str | None = None
    ignore: list[str] | str | None = None


class TargetKeys(Struct, kw_only=True):
    prompt: str | None = None
    system: str | None = None
    messages: list[MessageKeys] | None = None
    placeholders: Placeholders | None = None
    model: str | ModelSpec | None = None
    output: str | None = None
    python: str | None = None
    javascript: str | None = None
    http: Endpoint | None = None
    command: list[str] | None = None
    fails_on: list[str] | str | None = None
    cache: bool | None = None
    model_calls: Literal["cache", "live", "off"] | None = None
    tools: str | list[dict[str, Any]] | None = None
    mocks: Mocks | None = None
    max_turns: int | None = None
    calling: Literal["native", "text"] | None = None


class LinkKeys(TargetKeys, kw_only=True):
    """One step of a chain."""

    name: str
    checks: list[Check] = []


class SuiteKeys(TargetKeys, kw_only=True):
    """A stillgood suite."""

    extends: list[str] | str | None = None
    name: str | None = None
    description: str | None = None
    chain: list[LinkKeys] | None = None
    judge_model: str | ModelSpec | None = None
    cases: Verbatim = cast("Verbatim", None)
    images: list[str] | str | None = None
    files: list[str] | str | None = None
    checks: list[Check] = []
    rejects: list[Reject] = []
    gate: Gate = field(default_factory=Gate)
    budget: Budget = field(default_factory=Budget)


def as_list(value: list[str] | str | None) -> list[str]:
    return [value] if isinstance(value, str) else value or []
