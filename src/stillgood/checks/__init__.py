"""Checks: statements about an answer. Each class here is also a key in a suite file."""

# ruff: noqa: F403
# isort: skip_file
from stillgood.checks.answer import Answer as Answer
from stillgood.checks.base import Check as Check, Finding as Finding, Missing as Missing, Setup as Setup

from stillgood.checks.text import *
from stillgood.checks.pattern import *
from stillgood.checks.label import *
from stillgood.checks.amounts import *
from stillgood.checks.structure import *
from stillgood.checks.schema import *
from stillgood.checks.safety import *
from stillgood.checks.calls import *
from stillgood.checks.similar import *
from stillgood.checks.means import *
from stillgood.checks.judge import *
from stillgood.checks.golden import *
from stillgood.checks.yours import *
