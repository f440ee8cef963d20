"""JSON and TOML from users' files."""

import json
from typing import Any

from stillgood.core import limits
from stillgood.core.errors import SuiteError, Where
from stillgood.text.json_text import NotJson, parse_json


def parse_json_file(text: str, where: Where) -> Any:
    """The value in `text`, whose first line is at `where`."""
    try:
        return parse_json(text)
    except NotJson as error:
        cause, line = str(error), 1
    try:
        json.loads(text)  # Slower, but it tells the line.
    except json.JSONDecodeError as error:
        cause, line = f"{error.msg.lower().removesuffix(' at')} at column {error.colno}", error.lineno
    except (RecursionError, ValueError):
        pass
    remedy = (
        f"JSON has double quotes, at most {limits.NESTING} levels, "
        "and no comment, code fence or trailing comma."
    )
    raise SuiteError(f"broken JSON: {cause}. {remedy}", Where(where.file, (where.line or 1) + line - 1))


def parse_toml_file(text: str, where: Where) -> Any:
    import tomllib

    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SuiteError(f"broken TOML: {error}. Mend it there.", Where(where.file)) from None
