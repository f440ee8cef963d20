"""A config's `tests`, `scenarios` and `defaultTest`."""

from collections.abc import Iterator
from itertools import product
from math import prod
from pathlib import Path, PurePath
from typing import Any

from msgspec import Struct, structs

from stillgood.checks.promptfoo.scripts import FILE, open_script, open_transform, reference_in
from stillgood.checks.promptfoo.variables import PREFIX, PROVIDER_OUTPUT, SUFFIX
from stillgood.core.errors import SuiteError, Where
from stillgood.loading.json_data import parse_json_file
from stillgood.loading.promptfoo.nodes import Node
from stillgood.loading.promptfoo.reading import DATA_SUFFIXES, Reading, is_misspelt
from stillgood.text.strings import quoted

_FALLBACKS = ("threshold", "provider", "providers", "prompts")
_DESCRIBING = ("description", "name", "id", "tags", "category", "note", "notes", "comment")
"""promptfoo knows only the first, but none of them can be meant to change a verdict."""
KEYS = ("vars", "assert", "options", "metadata", "providerOutput", *_FALLBACKS, *_DESCRIBING)
OPTIONS = (
    *(
        "transform",
        "postprocess",
        "transformVars",
        "prefix",
        "suffix",
        "provider",
        "rubricPrompt",
        "factuality",
    ),
    *("disableVarExpansion", "disableDefaultAsserts", "disableConversationVar"),
)
"""Any other is laid over the provider's `config`."""
_UNSUPPORTED_OPTIONS = ("storeOutputAs", "runSerially", "repeat")
_UNREAD_FILES = (".pdf", ".mp3", ".wav", ".m4a", ".ogg", ".flac", ".mp4", ".webm", ".mov", ".bmp", ".svg")
_MOST_COMBINATIONS = 100_000
_CALLED_OR_DATA = Path(__file__).with_suffix(".mjs")


class Test(Struct):
    where: Where
    vars: dict[str, Any] = {}
    assertions: list[Node] = []
    options: dict[str, Node] = {}
    metadata: dict[str, Any] = {}
    keys: dict[str, Node] = {}
    """The rest, such as `description` and `threshold`."""

    def over(self, base: "Test") -> "Test":
        """Its assertions come after those of `base`, and all else takes their place."""
        return Test(
            self.where,
            base.vars | self.vars,
            base.assertions + self.assertions,
            base.options | self.options,
            base.metadata | self.metadata,
            base.keys | self.keys,
        )

    def option(self, name: str) -> Node:
        return self.options.get(name) or Node(None, self.where)

    def key(self, name: str) -> Node:
        return self.keys.get(name) or Node(None, self.where)

    @property
    def can_fail(self) -> bool:
        return self.key("threshold").data != 0 and any(one.get("weight").data != 0 for one in self.assertions)

    @property
    def title(self) -> str:
        return " ".join(
            str(next((self.keys[key].value for key in _DESCRIBING[:3] if key in self.keys), "")).split()
        )


def read_default(node: Node, reading: Reading) -> Test:
    found = [test for each in reading.opened(node) for test in _tests(each, reading)]
    if len(found) > 1:
        reading.refuse("`defaultTest` must be one test, and this is a second. Join them.", found[1].where)
    return found[0] if found else Test(node.where)


def read_tests(config: Node, default: Test, reading: Reading) -> list[Test]:
    """One for each combination of a test's variables. It holds none that it leaves to `default`."""
    tests = _all_in(config.get("tests"), reading)
    for scenario in reading.opened(config.get("scenarios")):
        with reading.at(scenario):
            reading.check_keys(scenario, "a scenario", ("description", "config", "tests"), strict=True)
            own = _all_in(scenario.get("tests"), reading) or [Test(scenario.where)]
            if not (settings := _all_in(scenario.get("config"), reading)):
                raise SuiteError("this scenario has no `config`, so promptfoo would run none of its tests.")
            tests += [test.over(setting) for setting in settings for test in own]
    if config.get("tests").value is None and config.get("scenarios").value is None:
        tests = [Test(config.where)]
    inherited = structs.replace(
        default, vars={}, keys={k: v for k, v in default.keys.items() if k in _FALLBACKS}
    )
    complete = []
    for test in tests:
        with reading.at(Node(None, test.where)):
            alone = test.option("disableDefaultAsserts").data is True
            merged = test.over(structs.replace(inherited, assertions=[]) if alone else inherited)
            complete += [structs.replace(merged, vars=one) for one in _combinations(merged, default, reading)]
    return complete


def _all_in(node: Node, reading: Reading) -> list[Test]:
    tests = []
    for item in node.items():
        with reading.at(item):
            written = list(_written(item, reading))
            if not written:
                raise SuiteError(f"{quoted(item.data)} has no test. Add one, or remove it.")
            tests += [test for each in written for test in _tests(each, reading)]
    return tests


def _written(item: Node, reading: Reading) -> Iterator[Node]:
    """The item itself, or the tests in the files that it names."""
    if not isinstance(path := item.get("path").value or item.value, str):
        yield item
    elif script := reference_in(path, bare=True):
        config = [] if item.get("config").value is None else [reading.with_files(item.get("config").data)]
        made = open_script(script, reading.folder, "generate_tests", _CALLED_OR_DATA).call_now(*config)
        yield from Node(made, Where(reading.place_of(script.file).file)).items()
    else:
        for file in reading.files(path):
            yield from _in_file(file, reading)


def _in_file(file: str, reading: Reading) -> Iterator[Node]:
    name, _, sheet = file.partition("#")
    if file.lower().endswith(DATA_SUFFIXES):
        yield from reading.opened(reading.read(file))
    elif file.lower().endswith(".jsonl"):
        for number, line in enumerate(reading.folder.read(file).split("\n")):
            if line.strip():
                where = reading.place_of(file).below(number)
                yield Node(parse_json_file(line, where), where)
    elif name.lower().endswith((".csv", ".xlsx", ".xls")):
        from stillgood.loading.cases.tables import read_table
        from stillgood.loading.promptfoo.cases.rows import test_in_row

        for where, row in read_table(
            reading.folder.locate(name), ("__expected", "__expected1"), sheet or None
        ):
            with reading.at(Node(None, where)):
                yield Node(test_in_row(row), where)
    else:
        raise SuiteError(f"tests in a file like {file} are not supported. Use YAML, JSON, JSONL or CSV.")


def _tests(node: Node, reading: Reading) -> Iterator[Test]:
    """The test, unless it is faulty."""
    with reading.at(node):
        keys = node.entries("a test")
        reading.check_keys(node, "a test", KEYS, ("assertScoringFunction",), strict=True)
        options = node.get("options").entries("`options`")
        for name in options.keys() & _UNSUPPORTED_OPTIONS:
            reading.unsupported(f"the option `{name}`", options.pop(name).where)
        for name in [
            name for name in options if name in ("assert", "threshold") or is_misspelt(name, OPTIONS)
        ]:
            reading.unknown(name, "`options`", OPTIONS, options.pop(name).where)
        variables = _variables(node.get("vars"), reading)
        variables |= {
            it: options[key].text(key)
            for key, it in (("prefix", PREFIX), ("suffix", SUFFIX))
            if key in options
        }
        if "providerOutput" in keys:
            variables[PROVIDER_OUTPUT] = keys["providerOutput"].data
        node.get("threshold").number("`threshold`")
        metadata = {name: one.data for name, one in node.get("metadata").entries("`metadata`").items()}
        yield Test(node.where, variables, reading.opened(node.get("assert")), options, metadata, keys)


def _variables(node: Node, reading: Reading) -> dict[str, Any]:
    variables: dict[str, Any] = {}
    for one in reading.opened(node):
        one.entries("`vars`")
        variables |= one.data or {}
        for name in variables.keys() & {"assert", "asserts", "_conversation"}:
            remedy = "is not supported" if name[0] == "_" else "is among the `vars`. Indent it less"
            raise SuiteError(f"`{name}` {remedy}.", one.get(name).where)
    return dict(reading.with_env(variables, reading.env)) if reading.env else variables


def _combinations(test: Test, default: Test, reading: Reading) -> list[dict[str, Any]]:
    own = dict(test.vars)
    if code := test.option("transformVars").text("`transformVars`"):
        transform = open_transform(code, reading.folder, test.option("transformVars").where, "vars")
        if not isinstance(made := transform.call_now(default.vars | own, {"prompt": {}}), dict):
            raise SuiteError(f"`transformVars` gave {quoted(made)}. Return an object.")
        own |= {name: value for name, value in made.items() if name in own or value != default.vars.get(name)}
    if PROVIDER_OUTPUT in default.vars:
        own.setdefault(PROVIDER_OUTPUT, default.vars[PROVIDER_OUTPUT])
    whole = test.option("disableVarExpansion").data or reading.setting("PROMPTFOO_DISABLE_VAR_EXPANSION")
    choices = {name: [value] for name, value in own.items()}
    for name, value in (default.vars | own).items():
        values = _values(value, reading)
        if values != [value] and not whole and name != PROVIDER_OUTPUT:
            choices[name] = values
    if prod(map(len, choices.values())) > _MOST_COMBINATIONS:
        raise SuiteError(
            f"its lists make over {_MOST_COMBINATIONS:,} tests. Set `disableVarExpansion: true`."
        )
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def _values(value: Any, reading: Reading) -> list[Any]:
    """A list that begins with text, or a pattern of files, makes a test of each."""
    values = value if isinstance(value, list) and value and isinstance(value[0], str) else [value]
    if isinstance(value, str) and value.startswith(FILE):
        values = [FILE + file for file in reading.files(value)]
    for one in values:
        if isinstance(one, str) and one.startswith(FILE) and PurePath(one).suffix.lower() in _UNREAD_FILES:
            raise SuiteError(f"a variable from a file like {one} is not supported. Give its text.")
    return values
