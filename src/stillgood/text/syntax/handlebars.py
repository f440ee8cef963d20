"""Handlebars and Mustache, as dotprompt and others write them, put into Jinja line for line."""

import json
import re
from collections.abc import Iterator

from stillgood.core import limits
from stillgood.core.errors import SuiteError, Where
from stillgood.text import cells, widths
from stillgood.text.strings import shorten
from stillgood.text.syntax.marks import mark

_TAG = r"(?s)\\\{\{|\{\{(?:~?!--.*?--~?\}\}|~?\{.*?\}~?\}\}|(?!~?(?:!--|\{)).*?\}\}|(?P<unclosed>))"
_WORD = r"""(?:\w+=)?(?:"[^"]*"|'[^']*'|[^\s"']+)"""
_LITERAL = r""""[^"]*"|'[^']*'|-?\d+(?:\.\d+)?|true|false"""
_PATH = r"(?:[^\W\d][\w-]*)(?:[./](?:[\w-]+|\[\d+\]))*"
_OF_THE_LOOP = {"@index": "loop.index0", "@first": "loop.first", "@last": "loop.last"}
_COMPARISONS = {"ifEquals": "==", "unlessEquals": "!="}
_ENDS_A_LINE = r"[ \t]*(?:\n|\Z)"


def to_jinja(source: str, where: Where | None) -> str:
    return "".join(_Translator(source, where).pieces())


class _Translator:
    def __init__(self, source: str, where: Where | None) -> None:
        self._source, self._where = source, where
        self._blocks: list[str] = []
        """The helpers of the open blocks."""
        self._tag: re.Match[str]

    def pieces(self) -> Iterator[str]:
        source, end = self._source, 0
        for self._tag in re.finditer(_TAG, source):
            tag, before = self._tag, source[end : self._tag.start()]
            code, stop = tag[0][2:-2].strip("~{} \n\t"), tag.end()
            if tag[0] == "\\{{":
                yield _literal(before + "{{")
                end = stop
                continue
            if tag["unclosed"] is not None:
                raise SuiteError(
                    "this Handlebars tag is never closed. Close it, or write `\\{{`.", self._here
                )
            _, line_end, indent = before.rpartition("\n")
            begins_line = not indent.strip() and (line_end or not end or source[end - 1] == "\n")
            rest = re.compile(_ENDS_A_LINE).match(source, stop)
            # A line that holds only a block's tag, a comment or a partial leaves no line behind.
            if rest and begins_line and re.match(r"[#/!>^]|else\b", code):
                before, stop = before.rstrip(" \t"), rest.end()
            kept = before.rstrip() if tag[0].startswith("{{~") else before
            if tag[0].endswith("~}}"):
                stop = found.start() if (found := re.compile(r"\S").search(source, stop)) else len(source)
            jinja = self._jinja(code)
            lost = source.count("\n", end, stop) - kept.count("\n") - jinja.count("\n")
            yield _literal(kept) + jinja + ("{#" + "\n" * lost + "#}" if lost else "")
            end = stop
        if self._blocks:
            raise SuiteError(f"`{{{{#{self._blocks[-1]}}}}}` is never closed. Close it.", self._where)
        yield _literal(source[end:])

    def _jinja(self, code: str) -> str:
        if code.startswith("!"):
            return ""
        words = re.findall(_WORD, re.sub(r"^([#/>])\s*", r"\1 ", code.removeprefix("&")))
        options = dict(word.split("=", 1) for word in words if re.match(r"\w+=", word))
        match [word for word in words if not re.match(r"\w+=", word)]:
            case ["#", helper, *arguments] if not options and len(self._blocks) < limits.NESTING:
                opening = self._opening(helper, arguments)
                self._blocks.append(helper)
                return f"{{% {opening} %}}"
            case ["/", helper] if self._blocks[-1:] == [helper]:
                return "{% endfor %}" if self._blocks.pop() in ("each", "with") else "{% endif %}"
            case ["else" | "^"]:
                return "{% else %}"
            case ["else", helper, *arguments] if helper not in ("each", "with"):
                return f"{{% el{self._opening(helper, arguments)} %}}"
            case [">", name] if not (options or self._depth):
                folder, slash, stem = name.strip("\"'").rpartition("/")
                return f"{{% include {json.dumps(f'{folder}{slash}_{stem}.prompt')} %}}"
            case ["role", role]:
                return mark("role", role[1:-1] if role[0] in "\"'" else self._printed(role))
            case ["history"]:
                return mark("history")
            case ["media"] if "url" in options:
                return mark("file", self._printed(options["url"]))
            case ["json", value] if options.get("indent", "0").isdecimal():
                return f"{{{{ {self._value(value)} | stringify({options.get('indent', 0)}) }}}}"
            case [value] if not options:
                return self._printed(value)
        raise self._refusal()

    def _opening(self, helper: str, arguments: list[str]) -> str:
        values = [self._value(argument, optional=True) for argument in arguments]
        pair = f"_key{self._depth + 1}, _this{self._depth + 1}"
        match helper, values:
            case "if", [value]:
                return f"if {value} | flag"
            case "unless", [value]:
                return f"if not {value} | flag"
            case "ifEquals" | "unlessEquals", [one, other]:
                return f"if {one} {_COMPARISONS[helper]} {other}"
            case "each", [value]:
                return f"for {pair} in {value} | keyed"
            case "with", [value]:
                return f"for {pair} in [{value}] | select | list | keyed"
        raise self._refusal()

    @property
    def _depth(self) -> int:
        return sum(helper in ("each", "with") for helper in self._blocks)

    def _printed(self, word: str) -> str:
        return f"{{{{ {self._value(word)} }}}}"

    def _value(self, word: str, *, optional: bool = False) -> str:
        """The expression for a literal or a path. An `optional` one that is missing is none."""
        if re.fullmatch(_LITERAL, word):
            return word
        if self._depth and word in (*_OF_THE_LOOP, "@key"):
            return _OF_THE_LOOP.get(word, f"_key{self._depth}")
        depth = 0 if word.startswith("@root.") else self._depth - word.count("../")
        path = word.removeprefix("@root.").replace("../", "")
        if depth > 0 and path in (".", "this"):
            return f"_this{depth}"
        path = re.sub(r"^(?:this\.|\./)", "", path)
        if not re.fullmatch(_PATH, path):
            raise self._refusal()
        keys: list[str] = re.findall(r"[\w-]+", path)
        value = f"_this{depth}" if depth > 0 else keys.pop(0).replace("-", "_")
        for key in keys:
            value = f"({value} | default({{}}, true))" if optional else value
            index = key if key.isdecimal() else json.dumps(key)
            value = f"({value} | length)" if key == "length" else f"{value}[{index}]"
        return f"({value} | default(none))" if optional else value

    def _refusal(self) -> SuiteError:
        return SuiteError(
            f"the Handlebars tag `{shorten(self._tag[0], 60)}` cannot be rendered here. Use variables, "
            "`#if`, `#unless`, `#each`, `#with`, `#ifEquals`, `json`, `role`, `history`, `media` and "
            "partials; or test the application that renders it, with `python` or `command`.",
            self._here,
        )

    @property
    def _here(self) -> Where | None:
        return self._where and self._where.below(self._source.count("\n", 0, self._tag.start()))


def _literal(text: str) -> str:
    return re.sub(r"\{(?=[{%#]|\Z)", '{{ "{" }}', text)


def _stringify(value: object, indent: int) -> str:
    """As JavaScript writes JSON."""
    widths.check_call("indent", [indent], {})
    separators = (",", ": " if indent else ":")
    return json.dumps(value, ensure_ascii=False, indent=indent or None, separators=separators, default=str)


def _keyed(value: object) -> list[tuple[object, object]]:
    """What `#each` walks."""
    items = cells.as_items(value or [])
    return list(items.items() if isinstance(items, dict) else enumerate(items))


FILTERS = {"flag": cells.as_flag, "keyed": _keyed, "stringify": _stringify}
