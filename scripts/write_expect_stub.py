"""Writes the methods of `expect` for editors. Run it after adding or changing a check."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

from msgspec import NODEFAULT

import stillgood.api
from stillgood.checks.registry import BUILT_IN, built_in
from stillgood.loading.annotations import options_of

STUB = Path(stillgood.api.__file__).with_name("expect_methods.pyi")
_HEAD = '''"""Written by scripts/write_expect_stub.py, from the check classes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Self, Union
{imports}

class CheckMethods:
'''


def stub() -> str:
    imports, methods = set(), []
    for key in sorted(BUILT_IN):
        kind = built_in(key)
        positional, named = [], []
        for field in options_of(kind).values():
            annotation = field.type.__name__ if type(field.type) is type else repr(field.type)
            if inspect.isclass(field.type) and field.type.__module__ != "builtins":
                annotation = f"{field.type.__module__}.{field.type.__name__}"
            imports |= set(re.findall(r"(stillgood[\w.]*)\.(\w+)", annotation))
            annotation = re.sub(r"\b(?:\w+\.)+(?=\w)", "", _without_unions(annotation))
            default = (
                "" if field.required else f" = {'...' if field.default is NODEFAULT else repr(field.default)}"
            )
            place = positional if field.name in kind.__match_args__ else named
            place.append(f"{field.name}: {annotation}{default}")
        signature = ", ".join(["self", *positional, "*", *named])
        summary = inspect.getdoc(kind).partition("\n\n")[0].replace("\n", "\n        ")
        for name, doc in ((key, summary), (f"not_{key}", f"The opposite of `{key}`.")):
            methods.append(f'    def {name}({signature}) -> Self:\n        """{doc} """\n')
    lines = "\n".join(f"from {module} import {name}" for module, name in sorted(imports))
    return _tidied(_HEAD.format(imports=lines) + "\n".join(methods))


def _without_unions(annotation: str) -> str:
    """Python spells some unions `Optional[...]`, depending on its version."""
    return re.sub(r"^typing\.Optional\[(.*)\]$", r"\1 | None", annotation)


def _tidied(source: str) -> str:
    for step in (["check", "--fix-only", "--select", "F401,I,UP"], ["format"]):
        command = [sys.executable, "-m", "ruff", *step, "--quiet", "--stdin-filename", STUB, "-"]
        source = subprocess.run(
            command, input=source, capture_output=True, encoding="utf-8", check=True
        ).stdout
    return source


if __name__ == "__main__":
    STUB.write_text(stub(), encoding="utf-8")
