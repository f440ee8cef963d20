"""The assertions that need neither a script nor a model. Unlike our own checks, they trim nothing."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from math import inf
from typing import Any

from stillgood.checks.base import Finding
from stillgood.checks.builtin.schema import Schema
from stillgood.checks.promptfoo.base import Assertion, Graded, known, require
from stillgood.checks.promptfoo.patterns import compile_javascript
from stillgood.checks.promptfoo.schema import ajv_schema
from stillgood.core import limits
from stillgood.core.errors import NoVerdict, SuiteError, Where
from stillgood.store.yaml_tree import as_json, parse_yaml
from stillgood.text.json_text import NotJson, parse_json, same_data
from stillgood.text.strings import code_units, counted, dollars, quoted, shorten
from stillgood.text.syntax.nunjucks import printed

_ENDS = {"cut_off": "length", "filtered": "content_filter"}
_MOST_OBJECTS = 1000


class Contains(Assertion):
    types = tuple(f"{case}contains{many}" for case in ("", "i") for many in ("", "-any", "-all"))

    def expect(self, value: Any) -> list[str]:
        if "-" not in self.type:
            require(not isinstance(value, list | dict), "text or a number. For a list, use `contains-all`")
            value = [value]
        elif isinstance(value, str):
            cells = next(csv.reader([value.replace("\n", "\0")], skipinitialspace=True), [])
            value = list(filter(None, (cell.replace("\0", "\n").strip() for cell in cells)))
        require(isinstance(value, list) and value, "a list, or texts parted by commas")
        require(all(texts := list(map(printed, value))), "more than empty text, which every answer contains")
        return texts

    def judge_output(self, graded: Graded, expected: list[str]) -> Finding:
        fold = str.lower if self.type.startswith("i") else str
        text = fold(graded.text)
        found = [one for one in expected if fold(one) in text]
        holds = bool(found) if self.type.endswith("-any") else len(found) == len(expected)
        named = found if holds else [one for one in expected if one not in found]
        return self.said(
            holds, "contains", "lacks", lambda: f"{', '.join(map(quoted, named))}: {graded.shown}"
        )


class Equals(Assertion):
    types = ("equals",)
    is_decisive = True

    def judge_output(self, graded: Graded, expected: Any) -> Finding:
        holds = False
        if isinstance(expected, dict | list):
            with suppress(NotJson):
                holds = same_data(expected, parse_json(graded.text))
        else:
            holds = printed(expected) == graded.text
        return self.said(holds, "is", f"is {graded.shown}, not", lambda: quoted(expected))


class StartsWith(Assertion):
    types = ("starts-with",)

    def expect(self, value: Any) -> Any:
        require(isinstance(value, str) and value, "text")
        return value

    def judge_output(self, graded: Graded, expected: str) -> Finding:
        holds = graded.text.startswith(expected)
        return self.said(
            holds, "starts", "does not start", lambda: f"with {quoted(expected)}: {graded.shown}"
        )


class Regex(Assertion):
    types = ("regex",)

    def expect(self, value: Any) -> Any:
        require(isinstance(value, str) and value, "a regular expression, as text")
        return f"/{shorten(value)}/", compile_javascript(value)

    def judge_output(self, graded: Graded, expected: Any) -> Finding:
        name, pattern = expected
        try:
            holds = bool(pattern.search(code_units(graded.text), timeout=limits.REGEX_SECONDS))
        except TimeoutError:
            raise NoVerdict(f"{name} took over {limits.REGEX_SECONDS:g} seconds. Simplify it.") from None
        return self.said(holds, "matches", "does not match", lambda: f"{name}: {graded.shown}")


class WordCount(Assertion):
    types = ("word-count",)

    def expect(self, value: Any) -> tuple[float, float]:
        bounds = value if isinstance(value, dict) else {"min": value, "max": value}
        is_sound = all(str(bound).isdecimal() for bound in bounds.values())
        require(bounds and bounds.keys() <= {"min", "max"} and is_sound, "a number, or have `min` or `max`")
        return float(bounds.get("min", 0)), float(bounds.get("max", inf))

    def judge_output(self, graded: Graded, expected: tuple[float, float]) -> Finding:
        count, (least, most) = len(graded.text.split()), expected
        wanted = f"{least:g} or more" if most == inf else f"{least:g} to {most:g}"
        has = f"has {counted(count, 'word')},"
        return self.said(least <= count <= most, f"{has} which is", f"{has} not", lambda: wanted)


class Levenshtein(Assertion):
    types, takes = ("levenshtein",), ("value", "threshold")

    def judge_output(self, graded: Graded, expected: Any) -> Finding:
        most = 5 if self.threshold is None else self.threshold
        holds = _is_within(code_units(graded.text), code_units(printed(expected)), most)
        edits = f"{most:g} edits of {quoted(expected)}: {graded.shown}"
        return self.said(holds, "is within", "is not within", lambda: edits)


def _is_within(text: str, other: str, edits: float) -> bool:
    if abs(len(text) - len(other)) > edits:
        return False
    row = list(range(len(other) + 1))
    for number, letter in enumerate(text, 1):
        above, row = row, [number]
        for place, its in enumerate(other):
            row.append(min(row[-1] + 1, above[place + 1] + 1, above[place] + (letter != its)))
        if min(row) > edits:
            return False
    return row[-1] <= edits


class Json(Assertion):
    types, needs = ("is-json", "contains-json"), ()

    def expect(self, value: Any) -> Schema | None:
        if not value:
            return None
        if isinstance(value, str):
            value = as_json(parse_yaml(value, self.where or Where("")))
        require(isinstance(value, dict), "a JSON Schema")
        schema = ajv_schema(value)
        schema.prepare(self._setup)
        return schema

    def judge_output(self, graded: Graded, expected: Schema | None) -> Finding:
        try:
            values = [parse_json(graded.text)] if self.type == "is-json" else list(_objects_in(graded.text))
        except NotJson:
            return Finding(False, f"the answer is not JSON from end to end: {graded.shown}")
        if not values:
            return Finding(False, f"the answer holds no whole JSON object: {graded.shown}")
        if expected is None:
            return self.said(True, "has JSON:", "", lambda: graded.shown)
        found = [expected.test(graded.answer.data_part("$", value)) for value in values]
        if any(one.holds for one in found):
            return self.said(True, "fits the schema:", "", lambda: graded.shown)
        return found[-1]


def _objects_in(text: str) -> Iterator[Any]:
    """What stands between balanced braces, and is JSON or, as promptfoo allows, YAML."""
    opened: list[int] = []
    pairs = []
    for brace in re.finditer("[{}]", text):
        if brace[0] == "{":
            opened.append(brace.start())
        elif opened:
            pairs.append((opened.pop(), brace.end()))
    done = 0
    for start, end in sorted(pairs)[:_MOST_OBJECTS]:
        if start >= done and (value := _loosely(text[start:end])) is not None:
            done = end
            yield value


def _loosely(text: str) -> Any:
    with suppress(NotJson):
        return parse_json(text)
    with suppress(SuiteError):
        return as_json(parse_yaml(re.sub(r"(?<=\s)//", "#", text), Where("")))
    return None


class Spending(Assertion):
    types = ("latency", "cost")
    takes = needs = ("threshold",)

    def judge_output(self, graded: Graded, expected: Any) -> Finding:
        output, most = graded.answer.output, self.threshold or 0
        if self.type == "cost":
            amount = known(output.usd, "cost")
            spent, limit = f"cost {dollars(amount)}", dollars(most)
        else:
            amount = known(output.seconds, "latency") * 1000
            spent, limit = f"took {amount:,.0f} ms", f"{most:g} ms"
        return self.said(amount <= most, f"{spent}, within", f"{spent}, over", lambda: limit)


class FinishReason(Assertion):
    types = ("finish-reason",)

    def judge_output(self, graded: Graded, expected: Any) -> Finding:
        output = graded.answer.output
        reason = _ENDS.get(output.end) or ("tool_calls" if output.calls else "stop")
        holds = printed(expected).lower() == reason
        return self.said(holds, "ended with", f"ended with {reason}, not", lambda: printed(expected))


class ValidCalls(Assertion, kw_only=True):
    types = ("is-valid-openai-tools-call", "is-valid-openai-function-call", "is-valid-function-call")
    takes = needs = ()

    tools: tuple[Any, ...] = ()
    """The provider's `tools`, or its `functions`."""

    def expect(self, value: Any) -> dict[str, Schema]:
        functions = [tool.get("function", tool) if isinstance(tool, dict) else tool for tool in self.tools]
        if not all(isinstance(one, dict) and isinstance(one.get("name"), str) for one in functions):
            raise SuiteError("each of the provider's tools needs a `name`.")
        schemas = {
            one.get("name"): ajv_schema(one.get("parameters") or {"type": "object"}) for one in functions
        }
        for schema in schemas.values():
            schema.prepare(self._setup)
        return schemas

    def judge_output(self, graded: Graded, expected: dict[str, Schema]) -> Finding:
        calls, offered = graded.answer.output.calls, "tools" if "tools" in self.type else "functions"
        for call in calls:
            if call.name not in expected:
                return Finding(False, f"the answer calls `{call.name}`, which is not among its `{offered}`")
            if not (found := expected[call.name].test(graded.answer.data_part(call.name, call.args))).holds:
                return found
        return self.said(bool(calls), "calls tools soundly:", "calls no tool:", lambda: graded.shown)


class ToolCallF1(Assertion):
    types, takes = ("tool-call-f1",), ("value", "threshold")

    def expect(self, value: Any) -> set[str]:
        require(isinstance(value, list | str) and value, "a list of tools, or their names parted by commas")
        return set(map(str.strip, value.split(",")) if isinstance(value, str) else map(printed, value))

    def judge_output(self, graded: Graded, expected: set[str]) -> Finding:
        called = set(_tools_in(graded.output))
        score = 2 * len(called & expected) / (len(called) + len(expected))
        holds = score >= (1 if self.threshold is None else self.threshold)
        reason = (
            f"the answer calls {quoted(sorted(called))} for {quoted(sorted(expected))}: F1 is {score:.2f}"
        )
        return Finding(holds, reason if holds == self.negate else "", score)


def _tools_in(output: Any, *, is_listed: bool = False) -> Iterator[str]:
    """The names in calls of OpenAI's, Anthropic's or Google's format, as data or as lines of JSON."""
    match output:
        case str() if not is_listed:
            try:
                yield from _tools_in(parse_json(output))
            except NotJson:
                for line in output.split("\n") if "\n" in output else ():
                    yield from _tools_in(line)
        case list(calls) | {"tool_calls": list(calls)} | {"toolCall": {"functionCalls": list(calls)}}:
            for call in calls:
                yield from _tools_in(call, is_listed=True)
        case {"type": "tool_use", "name": str(name)} | {"functionCall": {"name": str(name)}}:
            yield name
        case {"function": {"name": str(name)}} | {"name": str(name)} if is_listed:
            yield name
