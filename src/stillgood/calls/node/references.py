"""How a suite names a JavaScript function."""

import re

from stillgood.core.errors import SuiteError

SCRIPT_SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
_REFERENCE = re.compile(
    rf"(.+(?:{'|'.join(map(re.escape, SCRIPT_SUFFIXES))}))(?:\s*:\s*([\w$]+(?:\.[\w$]+)*))?"
)


def is_reference(text: str) -> bool:
    return _REFERENCE.fullmatch(text.strip()) is not None


def split_reference(reference: str) -> tuple[str, str]:
    """The file and the export. The name is empty for the default export."""
    if not (found := _REFERENCE.fullmatch(reference.strip())):
        raise SuiteError(
            f"`{reference}` names no function. Write it like app.ts:name, or app.js for the default export."
        )
    return found[1].replace("\\", "/"), found[2] or ""
