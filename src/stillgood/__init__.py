"""Unit and regression tests for prompts, models and agents."""

TYPE_CHECKING = False  # Importing `typing` would be most of this file's cost.
if TYPE_CHECKING:
    from stillgood import checks as checks
    from stillgood.api.conversation import Conversation as Conversation
    from stillgood.api.expect import expect as expect
    from stillgood.api.prompts import load_prompt as load_prompt
    from stillgood.api.suite import Suite as Suite
    from stillgood.api.suite import load as load
    from stillgood.checks.answer import Answer as Answer
    from stillgood.checks.answer import Missing as Missing
    from stillgood.checks.base import Check as Check
    from stillgood.checks.base import Finding as Finding
    from stillgood.checks.base import Setup as Setup
    from stillgood.core.case import Case as Case
    from stillgood.core.chat import Message as Message
    from stillgood.core.chat import Output as Output
    from stillgood.core.chat import Request as Request
    from stillgood.core.chat import ToolCall as ToolCall
    from stillgood.core.chat import Usage as Usage
    from stillgood.core.errors import CallError as CallError
    from stillgood.core.errors import NoVerdict as NoVerdict
    from stillgood.core.errors import SuiteError as SuiteError
    from stillgood.core.model_spec import ModelSpec as ModelSpec
    from stillgood.core.run import Run as Run
    from stillgood.core.settings import Budget as Budget
    from stillgood.core.settings import Gate as Gate
    from stillgood.engine.suite import Reject as Reject
    from stillgood.models.base import Model as Model
    from stillgood.models.http import Http as Http

_HOMES = {
    "Answer": "checks.answer",
    "Budget": "core.settings",
    "CallError": "core.errors",
    "Case": "core.case",
    "Check": "checks.base",
    "Conversation": "api.conversation",
    "Finding": "checks.base",
    "Gate": "core.settings",
    "Http": "models.http",
    "Message": "core.chat",
    "Missing": "checks.answer",
    "Model": "models.base",
    "ModelSpec": "core.model_spec",
    "NoVerdict": "core.errors",
    "Output": "core.chat",
    "Reject": "engine.suite",
    "Request": "core.chat",
    "Run": "core.run",
    "Setup": "checks.base",
    "Suite": "api.suite",
    "SuiteError": "core.errors",
    "ToolCall": "core.chat",
    "Usage": "core.chat",
    "checks": "checks",
    "expect": "api.expect",
    "load": "api.suite",
    "load_prompt": "api.prompts",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'stillgood' has no attribute {name!r}")
        from importlib import import_module

        module = import_module(f"stillgood.{_HOMES[name]}")
        globals()[name] = value = module if name == _HOMES[name] else getattr(module, name)
        return value

    def __dir__():
        return __all__
