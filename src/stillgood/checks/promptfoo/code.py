"""The `javascript` and `python` assertions."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from stillgood.checks.answer import Missing
from stillgood.checks.base import Finding
from stillgood.checks.promptfoo import scripts
from stillgood.checks.promptfoo.base import Assertion, Graded, require
from stillgood.core.case import Case
from stillgood.text.jinja import STRING
from stillgood.text.json_text import NotJson, parse_json
from stillgood.text.strings import quoted, shorten

_ADAPTER = Path(__file__).with_name("context.mjs")


class Code(Assertion):
    """One that throws fails, negated or not, since it is often the answer that it could not parse."""

    types, takes = ("javascript", "python"), ("value", "threshold")
    is_decisive = True

    def _open_source(self) -> None:
        """A file is the assertion itself, and gives no value."""

    def _value_for(self, case: Case) -> Any:
        return scripts.reference_in(self.value) or super()._value_for(case)

    def expect(self, value: Any) -> scripts.Script:
        if isinstance(value, scripts.Reference):
            return scripts.open_script(value, self._folder, "get_assert", _ADAPTER)
        require(isinstance(value, str) and value.strip(), "code, as text")
        if self.type == "python":
            return scripts.inline_python(value, self.where)
        body = _function_body(value.rstrip())
        return scripts.inline_javascript(body, ("output", "context"), self._folder, self.where, _ADAPTER)

    async def judge_output(self, graded: Graded, expected: scripts.Script) -> Finding:
        title = f"`{shorten(self.value.removeprefix(scripts.FILE), 60)}`"
        try:
            result = await expected.call(graded.answer.caller, graded.output, self.context(graded))
        except scripts.Raised as error:
            raise Missing(f"{title} {error}") from None
        if self.type == "python":
            result = _as_promptfoo_reads(result)

        def gave() -> str:
            return f"{title} gave {quoted(result)} for {graded.shown}"

        if isinstance(result, bool):
            return self.finding(result, gave)
        if isinstance(result, int | float):
            found = self.finding(result > 0 if self.threshold is None else result >= self.threshold, gave)
            return Finding(found.holds, found.reason, result)
        match result:
            case {"pass": bool(holds), "score": int(score) | float(score), "reason": str(reason)}:
                # Only Python's are held to the threshold.
                holds &= self.type != "python" or self.threshold is None or score >= self.threshold
                return Finding(holds, (reason or gave()) if holds == self.negate else "", score)
        raise Missing(f"{gave()}, which is not true, false, a number or {{pass, score, reason}}")


def _function_body(code: str) -> str:
    """One line is an expression, which may come after some declarations."""
    if "\n" in code:
        return code
    code = code.strip().rstrip(";")
    if not re.match(r"(?:const|let|var)\s", code):
        return f"return {code.removeprefix('return ')}"
    ends = [found.end() for found in re.finditer(rf"{STRING}|`[^`]*`|;", code) if found[0] == ";"]
    last = max(ends, default=len(code))
    return f"{code[:last]}; return {code[last:].strip().removeprefix('return ')}"


def _as_promptfoo_reads(result: Any) -> Any:
    """Python may return its verdict as text, and call `pass` `pass_`."""
    if isinstance(result, str):
        with suppress(NotJson):
            result = parse_json(result if result.startswith("{") else result.lower())
    return {"pass": result["pass_"], **result} if isinstance(result, dict) and "pass_" in result else result
