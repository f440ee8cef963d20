"""Unit and regression tests for prompts, models and agents."""

# isort: skip_file
TYPE_CHECKING = False  # Importing `typing` would be most of this file's cost.
if TYPE_CHECKING:
    from stillgood import checks as checks
    from stillgood.api.conversation import Conversation as Conversation
    from stillgood.api.expect import expect as expect
    from stillgood.api.prompts import load_prompt as load_prompt
    from stillgood.api.suite import Suite as Suite, load as load
    from stillgood.checks.answer import Answer as Answer, Missing as Missing
    from stillgood.checks.base import Check as Check, Finding as Finding, Setup as Setup
    from stillgood.core.case import Case as Case
    from stillgood.core.chat import Message as Message, Output as Output, Request as Request
    from stillgood.core.chat import ToolCall as ToolCall, Usage as Usage
    from stillgood.core.errors import CallError as CallError, NoVerdict as NoVerdict, SuiteError as SuiteError
    from stillgood.core.model_spec import ModelSpec as ModelSpec
    from stillgood.core.run import Run as Run
    from stillgood.core.settings import Budget as Budget, Gate as Gate
    from stillgood.engine.suite import Reject as Reject
    from stillgood.models.base import Model as Model
    from stillgood.models.http import Http as Http

_NAMES = {
    "checks": ["checks"],
    "api.conversation": ["Conversation"],
    "api.expect": ["expect"],
    "api.prompts": ["load_prompt"],
    "api.suite": ["Suite", "load"],
    "checks.answer": ["Answer", "Missing"],
    "checks.base": ["Check", "Finding", "Setup"],
    "core.case": ["Case"],
    "core.chat": ["Message", "Output", "Request", "ToolCall", "Usage"],
    "core.errors": ["CallError", "NoVerdict", "SuiteError"],
    "core.model_spec": ["ModelSpec"],
    "core.run": ["Run"],
    "core.settings": ["Budget", "Gate"],
    "engine.suite": ["Reject"],
    "models.base": ["Model"],
    "models.http": ["Http"],
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'stillgood' has no attribute {name!r}")
        from importlib import import_module

        module = import_module(f"stillgood.{_HOMES[name]}")
        globals()[name] = value = module if name == _HOMES[name] else getattr(module, name)
        return value

    def __dir__():
        return __all__
