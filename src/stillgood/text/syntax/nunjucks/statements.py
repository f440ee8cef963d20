"""A template's text and tags, compiled to one function of a `Scope`."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from stillgood.text.jinja import STRING
from stillgood.text.strings import code_units
from stillgood.text.syntax.nunjucks.expressions import Code, Expression, bad
from stillgood.text.syntax.nunjucks.scope import Scope
from stillgood.text.syntax.nunjucks.values import (
    SPACES,
    Missing,
    Safe,
    described,
    entries,
    from_units,
    is_true,
    joined,
    printed,
    unsupported,
)

Block = Callable[[Scope], str]

_PIECE = rf"""(?sx)
    (?P<text> .*? ) (?: \Z | (?= \{{[{{%\#] ) (?P<tag>
        \{{%-?\s*raw\s*%\}} (?P<raw> (?:(?!\{{%\s*raw\s*%\}}).)*? ) \{{%\s*endraw\s*%\}}
      | \{{\# .*? \#\}}
      | \{{\{{-? (?P<printed> (?:{STRING}|(?!-?\}}\}}).)*+ ) -?\}}\}}
      | \{{%-? (?P<statement> (?:{STRING}|(?!-?%\}}).)*+ ) -?%\}}
      | (?P<unclosed> .. ) ) )
"""


class Compiler:
    def __init__(self, source: str) -> None:
        self.line = 0
        """That of the tag which is being read, from 0."""
        self.variables: set[str] = set()
        self._bound: set[str] = set()
        self._uses: list[str] = []
        self._sets: list[str] = []
        self._trims = False
        self._pieces = self._split(source)
        self._statements = {"if": self._if, "for": self._for, "set": self._set, "macro": self._macro}

    def compile(self) -> Block:
        return self._block()[0]

    def _split(self, source: str) -> Iterator[str | tuple[bool, Code]]:
        """Each text; and each tag's code, with whether it is printed."""
        line = 0
        for found in re.finditer(_PIECE, source):
            text, tag = found["text"], found["tag"] or ""
            self.line, line = line + text.count("\n"), line + found[0].count("\n")
            if found["unclosed"] or "#}" in text:
                raise bad(f"`{tag}` is not closed" if found["unclosed"] else "`#}` ends no comment")
            text = text.lstrip(SPACES) if self._trims else text
            yield (text.rstrip(SPACES) if tag[2:3] == "-" else text) + (found["raw"] or "")
            self._trims = tag[-3:-2] == "-"
            for kind in ("printed", "statement"):
                if found[kind] is not None:
                    yield kind == "printed", Code(found[kind], self._use)

    def _use(self, name: str) -> None:
        self._uses.append(name)
        if name not in self._bound:
            self.variables.add(name)

    def _block(self, *ends: str, binds: Iterable[str] = ()) -> tuple[Block, str, Code]:
        """Up to a tag that starts with one of `ends`. Also gives that word, and the rest of its tag."""
        parts: list[Block] = []
        outer, self._bound = self._bound, self._bound.union(binds)
        word, code = "", Code("", self._use)
        for piece in self._pieces:
            if isinstance(piece, str):
                parts.append(_text(piece))
                continue
            is_printed, code = piece
            if is_printed:
                parts.append(_print(self._last_expression(code)))
            elif (word := code.name()) in ends:
                break
            elif word in self._statements:
                parts.append(self._statements[word](code))
            elif word.startswith(("end", "el")):
                raise bad(f"unexpected `{word}`")
            else:
                raise unsupported(f"this `{{% {word} %}}`")
        else:
            if ends:
                raise bad(f"`{{% {ends[-1]} %}}` is missing")
        if word not in ("elif", "elseif") and ends:
            code.end()
        self._bound = outer
        return lambda scope: scope.metered(joined([part(scope) for part in parts])), word, code

    def _last_expression(self, code: Code) -> Expression:
        expression, line = code.expression(), self.line
        code.end()

        def run(scope: Scope) -> Any:
            scope.line = line
            return scope.metered(expression(scope))

        return run

    def _if(self, code: Code) -> Block:
        test = self._last_expression(code)
        body, word, rest = self._block("elif", "elseif", "else", "endif")
        if word == "endif":
            other = _text("")
        else:
            other = self._block("endif")[0] if word == "else" else self._if(rest)
        return lambda scope: body(scope) if is_true(test(scope)) else other(scope)

    def _for(self, code: Code) -> Block:
        names = [code.name() for _ in code.until("in")]
        source = self._last_expression(code)
        so_far = len(self._sets)
        body, word, _ = self._block("else", "endfor", binds=[*names, "loop"])
        if len(names) > 1 and set(names).intersection(self._sets[so_far:]):
            raise unsupported("`set` of one of a loop's several variables", "Use another name.")
        so_far = len(self._uses)
        other = self._block("endfor")[0] if word == "else" else _text("")
        if set(names).intersection(self._uses[so_far:]):
            raise unsupported("a loop's own variable after its `else`", "Rename it.")

        def run(scope: Scope) -> str:
            if (value := source(scope)) is None and word != "else":
                return ""
            rows, texts = _rows(value, len(names)), []
            with scope.inner({}) as frame:
                for index, row in enumerate(rows):
                    frame.update(zip(names, row, strict=False), loop=_loop(index, len(rows)))
                    texts.append(body(scope))
                return joined(texts) if rows else other(scope)

        return run

    def _set(self, code: Code) -> Block:
        name = code.name()
        if code.takes("="):
            value = self._last_expression(code)
        else:
            code.end()
            self._trims = False  # Nunjucks overlooks the `-` of this one tag.
            value = self._block("endset")[0]
        self._bound.add(name)
        self._sets.append(name)

        def run(scope: Scope) -> str:
            scope.set(name, value(scope))
            return ""

        return run

    def _macro(self, code: Code) -> Block:
        name = code.name()
        code.expect("(")
        defaults = {code.name(): code.expression() if code.takes("=") else None for _ in code.until(")")}
        code.end()
        if list(defaults) != sorted(defaults, key=lambda key: defaults[key] is not None):
            raise unsupported("a macro's argument with a default before one without", "Put it last.")
        outer, self._bound = self._bound, set(defaults)
        body, self._bound = self._block("endmacro")[0], outer

        def call(scope: Scope, placed: list[Any], named: dict[str, Any]) -> Safe:
            given = named | dict(zip(defaults, placed, strict=False))
            with scope.inner({}, is_macro=True) as frame:
                for key, default in defaults.items():
                    frame[key] = given[key] if key in given else default(scope) if default else Missing(key)
                return Safe(body(scope))

        def define(scope: Scope) -> str:
            scope.macros[name] = call
            return ""

        return define


def _text(text: str) -> Block:
    return lambda _scope: text


def _print(expression: Expression) -> Block:
    return lambda scope: scope.metered(printed(expression(scope)))


def _rows(value: Any, width: int) -> list[Any]:
    """For each turn of a loop with `width` names, their values."""
    if width == 1 and isinstance(value, str | list):
        return [[item] for item in (value if isinstance(value, list) else map(from_units, code_units(value)))]
    if width == 2 and isinstance(value, dict):
        return entries(value)
    if (
        width
        and isinstance(value, list)
        and all(isinstance(row, list) and len(row) >= width for row in value)
    ):
        return value
    raise unsupported(
        f"this `for` over {described(value)}", "Write `item in list` or `key, value in object`."
    )


def _loop(index: int, length: int) -> dict[str, Any]:
    places = {
        "index": index + 1,
        "index0": index,
        "revindex": length - index,
        "revindex0": length - index - 1,
    }
    return places | {"first": index == 0, "last": index == length - 1, "length": length}
