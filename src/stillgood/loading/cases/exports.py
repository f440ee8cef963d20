"""What other tools' data sets have in their rows: OpenAI evals, Inspect, LangSmith and Langfuse."""

import re
from collections.abc import Collection
from typing import Any

from stillgood.core.errors import SuiteError
from stillgood.loading.cases.uses import Uses, holds_answers
from stillgood.targets.conversations import role_and_content
from stillgood.text.json_text import unpacked
from stillgood.text.strings import plain_name

HOLDERS = ("vars", "inputs", "input", "item", "metadata")
"""The columns that may hold a case's variables."""

_BESIDE_INPUTS = re.compile(r"target|outputs|output_(answer|output|response|label)")
_WANT_ALL = {"equals": "one_of", "contains": "contains_any"}
_MAYBE_ANSWERS = ("target", "answer", "answers", "reference", "label")


def is_archived(row: dict[str, Any]) -> bool:
    """Langfuse exports the items that it no longer runs, too."""
    return row["status"] == "ARCHIVED" and not row.keys().isdisjoint(
        ("datasetId", "dataset_id", "datasetName")
    )


def with_nested(variables: dict[str, Any], wanted: Collection[str]) -> dict[str, Any]:
    """The variables, with those of a mapping such as `inputs` beside them if it has one that is `wanted`.

    Failing that, `inputs` stands for a wanted `input`.
    """
    given = variables
    for holder in HOLDERS:
        inner = unpacked(variables.get(holder))
        if isinstance(inner, dict) and any(name in inner and name not in variables for name in wanted):
            variables = inner | variables
    if variables is given and "input" in wanted and "input" not in variables and "inputs" in variables:
        return {"input": variables["inputs"]} | variables
    return variables


def column_of_answers(columns: Collection[str], uses: Uses) -> str | None:
    """The column that stands for `expected` in rows that have none of that name."""
    plain = {column: plain_name(column) for column in columns}
    has_inputs = any(name.startswith("input") for name in plain.values())
    certain = [
        column
        for column, name in plain.items()
        if holds_answers(name) or (has_inputs and _BESIDE_INPUTS.fullmatch(name))
    ]
    likely = [column for column, name in plain.items() if name in _MAYBE_ANSWERS]
    certain, likely = ([column for column in found if not uses.names(column)] for found in (certain, likely))
    if (certain or likely) and uses.compares:
        first, *others = certain or likely
        if others:
            raise SuiteError(
                f"`{first}` and `{others[0]}` could each be what is expected. "
                f"Choose: `cases: {{from: …, expected: {first}}}`."
            )
        return first
    if certain and not uses.checks_read_any and "checks" not in plain.values():
        raise SuiteError(
            f"no check compares answers with the column `{certain[0]}`. Add one, such as `equals` or "
            f"`contains`. To leave it out, write `cases: {{from: …, ignore: [{certain[0]}]}}`."
        )
    return None


def as_expected(column: str, value: Any, uses: Uses) -> Any:
    """LangSmith keeps even a lone answer under a name. OpenAI and Inspect list each right answer."""
    if column == "outputs" and isinstance(outputs := unpacked(value), dict) and len(outputs) == 1:
        (output,) = outputs.values()
        role, content = role_and_content(output) or (None, None)
        return content if role == "assistant" else output
    if column not in ("ideal", "target") or not isinstance(value, list):
        return value
    if len(value) == 1:
        return value[0]
    for check in uses.checks:
        if check.needs_expected and check.key in _WANT_ALL and not check.negate:
            raise SuiteError(
                f"any one answer in `{column}` is right, but `{check.key}` wants them all. Check with "
                f"`{_WANT_ALL[check.key]}`, or else write `cases: {{from: …, expected: {column}}}`."
            )
    return value


def refuse_unsent_choices(columns: Collection[str], uses: Uses) -> None:
    if "choices" in columns and "input" in columns and not (uses.passes_all or uses.names("choices")):
        raise SuiteError(
            "the model is never shown the `choices`. List them in the prompt, "
            "or write `cases: {from: …, ignore: [choices]}`."
        )
