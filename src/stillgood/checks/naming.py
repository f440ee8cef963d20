"""Which variables a suite's templates, expressions and functions may name."""

import re
from collections.abc import Iterable

from stillgood.calls.node.references import split_reference
from stillgood.checks import options
from stillgood.checks.base import Check
from stillgood.core.errors import errors_at
from stillgood.store.files import Folder
from stillgood.text.strings import as_text, plain_name

_CODE = re.compile(r"\{\{(?:(?!\{\{).)*?\}\}|\{%(?:(?!\{%).)*?%\}|\bvars(?:\.\w+|\[.{0,200}?\])", re.DOTALL)


def words_in_code(checks: Iterable[Check], text: str, folder: Folder) -> set[str]:
    """As plain names, the words in the checks' code and in the templates within `text`."""
    code = _CODE.findall(text)
    for check in checks:
        chosen = options.chosen(check)
        code += [*_CODE.findall(as_text(chosen)), chosen.get("when", ""), chosen.get("condition", "")]
        if check.key == "python":
            from stillgood.store.user_code import source_of

            with errors_at(check.where):
                code.append(source_of(chosen["function"], folder) or "")
        elif check.key == "javascript":
            with errors_at(check.where):
                code.append(folder.read(split_reference(chosen["function"])[0]))
    text = "\n".join(set(code))
    return set(
        map(plain_name, {*re.findall(r"\w+", text), *re.findall(r"""\[\\?["'](.{1,200}?)\\?["']\]""", text)})
    )
