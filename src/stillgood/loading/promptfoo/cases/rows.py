"""A test in a row of a table."""

import re
from typing import Any

from stillgood.checks.promptfoo.scripts import reference_in
from stillgood.core.errors import SuiteError
from stillgood.loading.promptfoo.assertions import ALL_TYPES, CLASSES
from stillgood.text.strings import nearest, suggest

_CELL = r"(?s)(not-)?([\w-]+)(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?"
_ALIASES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_THRESHOLDS = {"similar": 0.8, "levenshtein": 0.75, "cost": 0.75, "latency": 0.75, "answer-relevance": 0.75}
_THRESHOLDS |= dict.fromkeys(("context-faithfulness", "context-recall", "context-relevance"), 0.75)
_OWN_KEYS = ("description", "providerOutput", "threshold")
_COLUMNS = ("expected", "prefix", "suffix", "metric", "metadata", "config", *_OWN_KEYS)


def test_in_row(row: dict[str, str]) -> dict[str, Any]:
    """The test as a YAML file would have it."""
    test: dict[str, Any] = {"vars": {}, "assert": [], "options": {}, "metadata": {}}
    thresholds = {}
    for column, cell in row.items():
        name = column.removeprefix("__")
        if name == column and not (name[0] == "_" and name[1:].startswith(_COLUMNS)):
            test["vars"][column] = cell
        elif not cell.strip() or name == "metric":
            continue
        elif name.startswith("expected"):
            test["assert"].append(_assertion(cell.strip()))
        elif name in ("prefix", "suffix"):
            test["options"][name] = cell
        elif name in _OWN_KEYS:
            test[name] = _number(cell, column) if name == "threshold" else cell
        elif found := re.fullmatch(r"metadata:(.+?)(\[\])?", name):
            items = [item.strip().replace(r"\,", ",") for item in re.split(r"(?<!\\),", cell)]
            test["metadata"][found[1]] = items if found[2] else cell
        elif found := re.fullmatch(r"config:__expected([1-9]\d*)?:threshold", name):
            thresholds[int(found[1] or 1) - 1] = _number(cell, column)
        else:
            hint = suggest(column, (f"__{known}" for known in _COLUMNS))
            raise SuiteError(f"promptfoo would take the column `{column}` for a variable. {hint}")
    for index, assertion in enumerate(test["assert"]):
        assertion |= {"metric": row.get("__metric") or None}
        assertion |= {"threshold": thresholds[index]} if index in thresholds else {}
    return test


def _assertion(cell: str) -> dict[str, Any]:
    if script := reference_in(cell):
        return {"type": "python" if script.is_python else "javascript", "value": cell}
    found = re.fullmatch(_CELL, cell)
    kind = _ALIASES.get(found[2], found[2]) if found and found[4] is not None else found and found[2]
    if not found or kind not in ALL_TYPES:
        if found and found[4] is not None and (near := nearest(found[2], ALL_TYPES, 0.8)):
            raise SuiteError(
                f"promptfoo would take `{found[2]}:` for text to equal. Did you mean `{near}:`? "
                "If not, begin the cell with `equals:`."
            )
        return {"type": "equals", "value": cell}
    assertion = {"type": f"{found[1] or ''}{kind}", "value": found[4] and found[4].strip()}
    if kind in CLASSES and "threshold" in CLASSES[kind].takes:
        assertion["threshold"] = float(found[3]) if found[3] else _THRESHOLDS.get(kind)
    return assertion


def _number(cell: str, column: str) -> float:
    try:
        return float(cell)
    except ValueError:
        raise SuiteError(f"`{column}` must be a number. It is `{cell}`.") from None
