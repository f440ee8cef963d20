"""The code inside one tag, compiled to functions of a `Scope`."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from stillgood.core.errors import SuiteError
from stillgood.text.jinja import STRING
from stillgood.text.syntax.nunjucks.functions import FILTERS, METHODS, RANGE, TESTS, Function, call
from stillgood.text.syntax.nunjucks.scope import Scope
from stillgood.text.syntax.nunjucks.values import (
    OPERATORS,
    Safe,
    contains,
    described,
    finite,
    is_true,
    member,
    number,
    present,
    stringified,
    unsupported,
)

Expression = Callable[[Scope], Any]

_WORD = r"""[^ \n\t\r\xa0()\[\]{}%*+~/#,:|.<>=!"'-]+"""
_TOKEN = rf"(?s){STRING}|r/|[0-9]+\.[0-9]*|{_WORD}|[=!]==|[=!<>]=|//|\*\*|[^ \n\t\r\xa0]"
_CONSTANTS = {"true": True, "false": False, "none": None, "null": None}
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def bad(cause: str) -> SuiteError:
    return SuiteError(f"bad template: {cause}. Write literal braces inside {{% raw %}}…{{% endraw %}}.")


class Code:
    """Read from left to right. `use` is told of each variable."""

    def __init__(self, text: str, use: Callable[[str], None]) -> None:
        self._tokens = ["", *reversed(re.findall(_TOKEN, text))]
        self._use = use
        self._unbracketed: Expression | None = None
        for token in {"//", "**", "r/"}.intersection(self._tokens):
            raise unsupported("a regular expression" if token == "r/" else f"`{token}`")

    def takes(self, *tokens: str) -> str:
        """The next token, if it is one of these."""
        return self._tokens.pop() if self._tokens[-1] in tokens else ""

    def expect(self, token: str) -> None:
        if not self.takes(token):
            raise self._unexpected()

    def end(self) -> None:
        if self._tokens[-1]:
            raise self._unexpected()

    def name(self) -> str:
        if not re.fullmatch(_WORD, self._tokens[-1]) or self._tokens[-1].isdecimal():
            raise self._unexpected()
        return self._tokens.pop()

    def until(self, closing: str) -> Iterator[None]:
        """Stops before each item of a list with commas."""
        if not self.takes(closing):
            yield
            while self.takes(","):
                yield
            self.expect(closing)

    def expression(self) -> Expression:
        value = self._either()
        if not self.takes("if"):
            return value
        test = self._either()
        other = self._either() if self.takes("else") else _constant("")
        return lambda scope: value(scope) if is_true(test(scope)) else other(scope)

    def _unexpected(self) -> SuiteError:
        return bad(f"unexpected `{self._tokens[-1]}`" if self._tokens[-1] else "the tag ends too soon")

    def _either(self) -> Expression:
        left = self._both()
        return partial(_short_circuit, True, left, self._either()) if self.takes("or") else left

    def _both(self) -> Expression:
        left = self._negation()
        return partial(_short_circuit, False, left, self._both()) if self.takes("and") else left

    def _negation(self) -> Expression:
        if not self.takes("not"):
            return self._membership()
        operand = self._negation()
        if operand is self._unbracketed:
            raise unsupported("`not a == b`, which means `(not a) == b` there,", "Add brackets.")
        return _negated(operand)

    def _membership(self) -> Expression:
        part = self._test()
        if not (word := self.takes("in", "not")):
            return part
        if word == "not":
            self.expect("in")
        found = _applied(contains, self._test(), part)
        return _negated(found) if word == "not" else found

    def _test(self) -> Expression:
        value = self._operation(0)
        if not self.takes("is"):
            return value
        if self.takes("not"):
            return _negated(self._call("test", TESTS, self.name(), value))
        return self._call("test", TESTS, self.name(), value)

    def _operation(self, level: int) -> Expression:
        if level == len(OPERATORS):
            return self._filtered()
        left = self._operation(level + 1)
        while sign := self.takes(*OPERATORS[level]):
            left = self._unbracketed = _applied(OPERATORS[level][sign], left, self._operation(level + 1))
        return left

    def _filtered(self) -> Expression:
        sign, value = self.takes("-", "+"), self._path()
        if sign:
            value = _applied(lambda one: finite(-number(one) if sign == "-" else number(one)), value)
        while self.takes("|"):
            value = self._call("filter", FILTERS, self.name(), value)
        return value

    def _path(self) -> Expression:
        value = self._atom()
        while opening := self.takes(".", "["):
            if opening == "[":
                value = _applied(member, value, self.expression())
                self.expect("]")
            elif self._tokens[-2:-1] == ["("]:
                value = self._call("method", METHODS, self.name(), value)
            else:
                value = _applied(member, value, _constant(self.name()))
        return value

    def _atom(self) -> Expression:
        token = self._tokens[-1]
        if re.fullmatch(rf"(?s){STRING}", token):
            inside = self._tokens.pop()[1:-1]
            return _constant(re.sub(r"(?s)\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), inside))
        if re.fullmatch(r"[0-9]+\.?[0-9]*", token):
            return _constant(finite(float(self._tokens.pop())))
        if self.takes(*_CONSTANTS):
            return _constant(_CONSTANTS[token])
        if self.takes("("):
            inner, self._unbracketed = self.expression(), None
            self.expect(")")
            return inner
        if self.takes("["):
            items = [self.expression() for _ in self.until("]")]
            return lambda scope: [_item(one, scope) for one in items]
        if self.takes("{"):
            pairs = [self._pair() for _ in self.until("}")]
            return lambda scope: {key(scope): _item(one, scope) for key, one in pairs}
        name = self.name()
        if self._tokens[-1] == "(":
            return self._call("function", {name: RANGE}, name) if name == "range" else self._macro(name)
        self._use(name)
        return lambda scope: scope.get(name)

    def _pair(self) -> tuple[Expression, Expression]:
        key = self._atom() if self._tokens[-1].startswith(("'", '"')) else _constant(self.name())
        self.expect(":")
        return key, self.expression()

    def _arguments(self) -> tuple[list[Expression], dict[str, Expression]]:
        placed, named = [], {}
        for _ in self.until(")") if self.takes("(") else ():
            if self._tokens[-2:-1] == ["="]:
                name = self.name()
                self.expect("=")
                named[name] = self.expression()
            else:
                placed.append(self.expression())
        return placed, named

    def _call(self, kind: str, known: Mapping[str, Function], name: str, *first: Expression) -> Expression:
        if name not in known:
            raise unsupported(f"the {kind} `{name}`")
        placed, named = self._arguments()
        if named:
            raise unsupported(f"`{name}` with a named argument", "Give its arguments in order.")
        return _applied(lambda *values: call(name, known[name], values), *first, *placed)

    def _macro(self, name: str) -> Expression:
        placed, named = self._arguments()

        def run(scope: Scope) -> Any:
            if name not in scope.macros:
                raise unsupported(f"the function `{name}`")
            options = {key: one(scope) for key, one in named.items()}
            return scope.macros[name](scope, [one(scope) for one in placed], options)

        return run


def _constant(value: Any) -> Expression:
    return lambda _scope: value


def _applied(function: Callable[..., Any], *operands: Expression) -> Expression:
    return lambda scope: scope.metered(function(*[operand(scope) for operand in operands]))


def _negated(operand: Expression) -> Expression:
    return lambda scope: not is_true(operand(scope))


def _short_circuit(stops_at: bool, left: Expression, right: Expression, scope: Scope) -> Any:
    return value if is_true(value := left(scope)) == stops_at else right(scope)


def _item(expression: Expression, scope: Scope) -> Any:
    """Measured whole, or a list that holds itself twice, again and again, would fill the memory."""
    if isinstance(value := present(expression(scope)), Safe):
        raise unsupported(f"{described(value)} in a list or an object")
    scope.metered(stringified(value))
    return value
