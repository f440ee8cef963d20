"""The sandboxed language of `expr` and `when`."""

import re
from collections.abc import Callable, Sized
from functools import cache, wraps
from typing import Any

from jinja2 import StrictUndefined, TemplateError, TemplateSyntaxError, Undefined, nodes
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment, SandboxedFormatter
from jinja2.visitor import NodeTransformer

from stillgood.checks.answer import Answer
from stillgood.core.case import Case
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.text import cells, widths
from stillgood.text.strings import describe, quoted, shorten, suggest

_FUNCTIONS: dict[str, Any] = {
    function.__name__: function
    for function in (abs, all, any, float, int, len, max, min, round, sorted, str, sum)
} | {"null": None}
_NAMES = ("output", "json", "vars", "expected")
_SPELLS_A_VALUE = r"(?i)\s*(?:true|false|-?\d+(?:\.\d+)?)\s*"
_LARGEST_POWER_BITS = 100_000
_MAY_BE_UNDEFINED = ("defined", "undefined", "default", "d")
_KEEP_THE_VALUE = ("default", "d", "_listed")


class _NarrowFormatter(SandboxedFormatter):
    def format_field(self, value: Any, format_spec: str) -> Any:
        widths.check_spec(format_spec)
        return super().format_field(value, format_spec)


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "%"})

    def getattr(self, obj: Any, attribute: str) -> Any:
        """`json.items` is the key, never the method of that name."""
        return self.getitem(obj, attribute) if isinstance(obj, dict) else super().getattr(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if not isinstance(obj, dict):
            return super().getitem(obj, argument)
        if argument in obj:
            return obj[argument]
        return self.undefined(f"there is no `{argument}` among {quoted(list(obj))}")

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "%":
            widths.check_percent(str(left), right)
        elif isinstance(left, Sized) or isinstance(right, Sized):
            raise TypeError(f"`{operator}` needs two numbers")
        whole = isinstance(left, int) and isinstance(right, int)
        if operator == "**" and whole and left.bit_length() * right > _LARGEST_POWER_BITS:
            raise OverflowError("the power is too large")
        return super().call_binop(context, operator, left, right)

    def call(self, context: Context, function: Any, /, *args: Any, **options: Any) -> Any:
        name = getattr(function, "__name__", "")
        widths.check_call(name, args[1:] if function is round else args, options)
        # The sandbox has wrapped the methods that format a text.
        text = getattr(getattr(function, "__wrapped__", None), "__self__", None)
        if isinstance(text, str):
            _NarrowFormatter(self).vformat(text, args, args[0] if name == "format_map" else options)
        return super().call(context, function, *args, **options)


def _narrow_filter(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """One of Jinja's, behind the limit on widths."""
    place = int(hasattr(function, "jinja_pass_arg"))  # A context may come before the value.

    @wraps(function)
    def checked(*args: Any, **options: Any) -> Any:
        value, *given = args[place:]
        widths.check_call(name, given, options)
        if name == "format":
            widths.check_percent(str(value), tuple(given))
        return function(*args, **options)

    return checked


class _Strict(NodeTransformer):
    """Makes every lookup fail at once. Jinja lets `x is none` and `x in []` pass for an undefined `x`."""

    def visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> Any:
        _read_cells(node)
        if isinstance(node, nodes.Test | nodes.Filter) and node.name in _MAY_BE_UNDEFINED and node.node:
            self.generic_visit(node.node)
            return node
        if isinstance(node, nodes.Call) and isinstance(node.node, nodes.Getattr):
            method = node.node
            node.node = nodes.Filter(method.node, "_method", [nodes.Const(method.attr)], [], None, None)
        if isinstance(node, nodes.Compare) and [one.op for one in node.ops] in (["eq"], ["ne"]):
            from_case = _is_from_case(node.expr) or _is_from_case(node.ops[0].expr)
            self.generic_visit(node)
            if from_case:
                node.expr = nodes.Filter(node.expr, "_comparable", [node.ops[0].expr], [], None, None)
            return node
        node = self.generic_visit(node)
        if isinstance(node, nodes.Compare) and node.ops[0].op in ("lt", "lteq", "gt", "gteq"):
            node.expr = nodes.Filter(node.expr, "_orderable", [node.ops[0].expr], [], None, None)
        if isinstance(node, nodes.Name | nodes.Getattr | nodes.Getitem | nodes.Filter):
            return nodes.Filter(node, "_defined", [], [], None, None)
        return node


def _read_cells(node: nodes.Node) -> None:
    """Where `node` uses a case's value as a flag or a list, text that spells one stands for it."""
    match node:
        case nodes.Not() | nodes.Test(name="true" | "false"):
            node.node = _through("_flag", node.node)
        case nodes.And() | nodes.Or():
            node.left, node.right = _through("_flag", node.left), _through("_flag", node.right)
        case nodes.CondExpr():
            node.test = _through("_flag", node.test)
        case nodes.Operand(op="in" | "notin"):
            node.expr = _through("_listed", node.expr)
        case nodes.Filter(node=nodes.Expr() as inner) if re.fullmatch(cells.LIST_FILTERS, node.name):
            node.node = _through("_listed", inner)
        case nodes.Getitem(arg=nodes.Const(value=int())):
            node.node = _through("_listed", node.node)
        case nodes.Call(node=nodes.Name(name="len" | "all" | "any" | "max" | "min" | "sorted" | "sum")):
            node.args = [_through("_listed", argument) for argument in node.args]


def _through(name: str, node: nodes.Expr) -> nodes.Expr:
    return nodes.Filter(node, name, [], [], None, None) if _is_from_case(node) else node


def _is_from_case(node: nodes.Node | None) -> bool:
    while isinstance(node, nodes.Getattr | nodes.Getitem) or getattr(node, "name", "") in _KEEP_THE_VALUE:
        node = getattr(node, "node", None)
    return isinstance(node, nodes.Name) and node.name in ("vars", "expected")


def _comparable(left: Any, right: Any) -> Any:
    """A CSV cell is text, so `when: vars.count == 3` would silently skip its check on every case."""
    for text, other in ((left, right), (right, left)):
        if isinstance(text, str) and isinstance(other, int | float) and re.fullmatch(_SPELLS_A_VALUE, text):
            raise TemplateError(
                f"the text {quoted(text)} never equals {quoted(other)}. "
                "Compare text with text, or convert it, like `float(vars.count)`."
            )
    return left


def _orderable(left: Any, right: Any) -> Any:
    if isinstance(left, str) != isinstance(right, str):
        raise TemplateError("text has no order against other values. Convert it, like `float(vars.count)`.")
    return left


def _defined(value: Any) -> Any:
    if isinstance(value, Undefined):
        value._fail_with_undefined_error()
    return value


_sandbox = _Sandbox(undefined=StrictUndefined, optimized=False)
_sandbox.globals.clear()
_sandbox.filters |= {
    name: _narrow_filter(name, function)
    for name, function in _sandbox.filters.items()
    if name in widths.TAKE_A_WIDTH or name == "format"
}
_sandbox.filters |= cells.FILTERS
_sandbox.filters["_defined"] = _defined
_sandbox.filters["_comparable"] = _comparable
_sandbox.filters["_orderable"] = _orderable
_sandbox.filters["_method"] = lambda value, name: ImmutableSandboxedEnvironment.getattr(_sandbox, value, name)


class Expression:
    """A condition over `output`, `json`, `vars` and `expected`."""

    def __init__(self, source: str) -> None:
        self.source = source
        try:
            parser = Parser(_sandbox, source, state="variable")
            tree = parser.parse_expression()
            if not parser.stream.eos:
                parser.fail(f"unexpected `{parser.stream.current.value}`")
            whole = nodes.Template([nodes.Assign(nodes.Name("result", "store"), tree)])
            self.names = {name.name for name in whole.find_all(nodes.Name) if name.ctx == "load"}
            self._paths = list(dict.fromkeys(_paths(tree)))
            whole.body = [
                nodes.Assign(nodes.Name("result", "store"), _Strict().visit(_through("_flag", tree)))
            ]
            self._template = _sandbox.from_string(whole.set_lineno(1).set_environment(_sandbox))  # type: ignore[arg-type]
        except (TemplateSyntaxError, RecursionError, SyntaxError) as error:
            cause = error.message if isinstance(error, TemplateSyntaxError) else "it is nested too deeply"
            raise SuiteError(
                f"`{shorten(source)}` is not an expression: {(cause or '').rstrip('.')}. "
                'Write it like `json.total > 0 and vars.plan == "pro"`, with no {{ }} around names.'
            ) from None
        self.reads_answer = not self.names.isdisjoint(("output", "json"))

    def holds(self, case: Case, answer: Answer | None = None) -> bool:
        """Raises `NoVerdict` for anything but true or false, and `Missing` if it needs JSON and has none."""
        variables = self._variables(case, answer)
        try:
            context = self._template.new_context(variables, shared=True)
            for _ in self._template.root_render_func(context):
                pass
            result = context.vars["result"]
        except Exception as error:
            raise NoVerdict(f"`{shorten(self.source)}`: {self._explain(error, case)}") from None
        if not isinstance(result, bool):
            shown = "nothing" if isinstance(result, Undefined) else quoted(result)
            raise NoVerdict(f"`{shorten(self.source)}` gives {shown}, not true or false")
        return result

    def values(self, answer: Answer) -> str:
        """What the names in it stood for: `json.total is 3, vars.plan is "pro"`."""
        variables, found = self._variables(answer.case, answer), []
        for path in self._paths:
            value: Any = variables
            for step in path:
                value = value.get(step, Undefined) if isinstance(value, dict) else Undefined
            if value is not Undefined:
                found.append(f"{'.'.join(path)} is {quoted(value, 60)}")
        return ", ".join(found)

    def _variables(self, case: Case, answer: Answer | None) -> dict[str, Any]:
        variables = _FUNCTIONS | {"vars": case.vars}
        if case.expected is not None:
            variables["expected"] = case.expected
        if answer is not None:
            variables["output"] = answer.text
            if "json" in self.names:
                variables["json"] = answer.json
        return variables

    def _explain(self, error: Exception, case: Case) -> str:
        if unknown := sorted(self.names - _FUNCTIONS.keys() - set(_NAMES)):
            name = unknown[0]
            hint = f"Did you mean `vars.{name}`?" if name in case.vars else suggest(name, _NAMES)
            return f"`{name}` is undefined. {hint}"
        return str(error) if isinstance(error, TemplateError) else describe(error)


def _paths(node: nodes.Node) -> list[tuple[str, ...]]:
    """The dotted names in an expression."""
    steps: list[str] = []
    inner = node
    while isinstance(inner, nodes.Getattr):
        steps.insert(0, inner.attr)
        inner = inner.node
    if isinstance(inner, nodes.Name):
        return [(inner.name, *steps)] if inner.name in _NAMES else []
    children = list(inner.iter_child_nodes())
    if isinstance(inner, nodes.Call) and isinstance(inner.node, nodes.Getattr):
        children[0] = inner.node.node
    return [path for child in children for path in _paths(child)]


expression = cache(Expression)
