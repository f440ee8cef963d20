"""The tools that an agent has, and whether a call is one that they can take."""

from collections.abc import Iterable, Sequence
from typing import Any

from stillgood.checks.base import Check
from stillgood.checks.builtin.calls import Calls
from stillgood.checks.builtin.calls_wanted import as_calls, spell
from stillgood.checks.parts import spell_path
from stillgood.core.chat import Tool, ToolCall
from stillgood.core.errors import SuiteError, errors_at
from stillgood.text.strings import as_text, quoted, shorten, suggest
from stillgood.text.templates import is_template

_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")
_KEYS = ("name", "description", *_SCHEMA_KEYS)
_NOT_SENT = ("type", "strict", "title", "annotations", "outputSchema", "cache_control", "_meta")
_OPEN_ENDED = ("additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref")


def read_tool(given: Any) -> Tool:
    """A tool as we, OpenAI, Anthropic or an MCP server describe one."""
    if isinstance(given, Tool):
        return given
    if isinstance(given, dict) and isinstance(given.get("function"), dict):
        given = given["function"]
    if not isinstance(given, dict):
        raise SuiteError(f"{quoted(given)} is no tool. Give its `name`, `description` and `parameters`.")
    for key in given:
        if key not in _KEYS and key not in _NOT_SENT:
            raise SuiteError(f"unknown key `{key}` in a tool. {suggest(key, _KEYS[:3])}")
    name = given.get("name")
    if not isinstance(name, str) or not name.strip():
        raise SuiteError("a tool needs `name`. Add it.")
    parameters: Any = next((given[key] for key in _SCHEMA_KEYS if given.get(key) is not None), {})
    is_object = isinstance(parameters, dict) and parameters.get("type", "object") == "object"
    if not is_object or (parameters and parameters.keys().isdisjoint(("type", "properties", *_OPEN_ENDED))):
        raise SuiteError(
            f"the parameters of `{name}` must be the JSON Schema of an object. "
            "Write them like {type: object, properties: {city: {type: string}}}."
        )
    return Tool(name, as_text(given.get("description") or ""), parameters)


class Toolbox:
    """An agent's tools, by name. An empty one accepts every name, since nothing is known of the tools."""

    def __init__(self, tools: Sequence[Tool] = ()) -> None:
        self.tools = tuple(tools)
        self.named: dict[str, Tool] = {}
        for tool in tools:
            if tool.name in self.named:
                raise SuiteError(f"two tools are named `{tool.name}`. Keep one.")
            self.named[tool.name] = tool
        self._validators = {tool.name: _validator(tool) for tool in tools if tool.parameters}

    @property
    def variables(self) -> dict[str, str]:
        """What a prompt may say of the tools."""
        lines = [
            f"{tool.name}: {tool.description} Arguments: {as_text(tool.schema)}".replace(":  ", ": ", 1)
            for tool in self.tools
        ]
        return {"tools": "\n".join(lines), "tool_names": ", ".join(self.named)} if lines else {}

    def fault(self, call: ToolCall) -> str:
        """Why no tool could take `call`; empty if one can."""
        if self.tools and call.name not in self.named:
            known = shorten(", ".join(self.named), 200)
            return f"there is no tool {quoted(call.name)}; the tools are {known}"
        if not isinstance(call.args, dict):
            return f"the arguments of {shorten(call.name)} are no JSON object: {quoted(call.args)}"
        validator = self._validators.get(call.name)
        if validator is None or validator.is_valid(call.args):
            return ""
        error = next(iter(validator.iter_errors(call.args)))
        place = f"{spell_path(error.instance_path)}: " if error.instance_path else ""
        return f"{spell(call)} does not fit the tool's schema: {place}{shorten(error.message, 200)}"

    def require(self, name: str, arguments: Iterable[str] = ()) -> None:
        """Raise `SuiteError` unless there is such a tool, with such arguments."""
        if not self.tools or is_template(name):
            return
        if name not in self.named:
            raise SuiteError(f"there is no tool `{name}`. {suggest(name, self.named)}")
        schema = self.named[name].parameters
        known = schema.get("properties", {})
        if any(schema.get(key, False) is not False for key in _OPEN_ENDED) or (schema and not known):
            return
        for argument in arguments:
            if argument not in known:
                raise SuiteError(f"`{name}` has no argument `{argument}`. {suggest(argument, known)}")

    def require_in(self, checks: Iterable[Check]) -> None:
        """`require` for the calls that `checks` name. A misspelt one in `not_calls` would pass for ever."""
        for check in checks:
            if isinstance(check, Calls) and check.calls is not None:
                with errors_at(check.where):
                    for call in as_calls(check.calls):
                        self.require(call.name, call.args)


def _validator(tool: Tool) -> Any:
    import jsonschema_rs

    def retrieve(uri: str) -> Any:
        raise LookupError("a tool's schema must be whole, so put that part under `$defs`")

    try:
        return jsonschema_rs.validator_for(tool.schema, validate_formats=True, retriever=retrieve)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        cause = shorten(getattr(error, "message", str(error)), 300)
        raise SuiteError(f"the parameters of `{tool.name}` are not a valid JSON Schema: {cause}.") from None
