"""Checks: statements about an answer. Each class here is also a key in a suite file."""

# ruff: noqa: F403
# isort: skip_file
from typing import TYPE_CHECKING

from stillgood.checks.answer import Answer as Answer, Missing as Missing
from stillgood.checks.base import Check as Check, Finding as Finding, Setup as Setup
from stillgood.checks.registry import BUILT_IN, built_in, class_name

if TYPE_CHECKING:
    from stillgood.checks.builtin.equality import *
    from stillgood.checks.builtin.text import *
    from stillgood.checks.builtin.pattern import *
    from stillgood.checks.builtin.label import *
    from stillgood.checks.builtin.language import *
    from stillgood.checks.builtin.amounts import *
    from stillgood.checks.builtin.structure import *
    from stillgood.checks.builtin.schema import *
    from stillgood.checks.builtin.leaks import *
    from stillgood.checks.builtin.grounded import *
    from stillgood.checks.builtin.retrieval import *
    from stillgood.checks.builtin.refusal import *
    from stillgood.checks.builtin.calls import *
    from stillgood.checks.builtin.meaning.similar import *
    from stillgood.checks.builtin.meaning.means import *
    from stillgood.checks.builtin.meaning.judge import *
    from stillgood.checks.builtin.meaning.golden import *
    from stillgood.checks.builtin.yours.expr import *
    from stillgood.checks.builtin.yours.python import *
    from stillgood.checks.builtin.yours.javascript import *
else:
    _KEYS = {class_name(key): key for key in BUILT_IN}
    __all__ = sorted(["Answer", "Call", "Check", "Finding", "Missing", "Setup", *_KEYS])

    def __getattr__(name):
        if name == "Call":
            from stillgood.checks.builtin.calls import Call

            return Call
        if name not in _KEYS:
            raise AttributeError(f"module 'stillgood.checks' has no attribute {name!r}")
        globals()[name] = kind = built_in(_KEYS[name])
        return kind

    def __dir__():
        return __all__
