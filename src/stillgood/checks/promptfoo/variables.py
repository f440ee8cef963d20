"""What a promptfoo test's variables stand for.

A case keeps only its own variables, as they are written. Those of `defaultTest`, and whatever a `file://`
holds, belong to the target: editing one changes what is tested, so it is compared, and makes no new case.
"""

import re
from base64 import b64encode
from contextlib import suppress
from copy import copy
from functools import lru_cache
from glob import has_magic
from pathlib import PurePath
from typing import Any

from stillgood.checks.promptfoo.scripts import FILE, Reference, open_script, reference_in
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError
from stillgood.store.files import Folder, read_bytes, shown
from stillgood.store.yaml_tree import as_json, read_yaml
from stillgood.text.strings import quoted
from stillgood.text.syntax.nunjucks import filled, printed, stringified

PREFIX, SUFFIX, PROVIDER_OUTPUT = "__prefix", "__suffix", "__providerOutput"
"""A test's options that are kept among its variables, under their names in a CSV file."""
CONVERSATION, EARLIER_TURNS = "_conversation", "__earlier"
"""A prompt that reads the first gives each case the second: the variables of the tests that lead up to it."""

_IMAGES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}
_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_MOST_SUBSTITUTIONS = 5


class Variables:
    """Those of one suite. `prompt` is its template, and `provider` has its `id` and `label`."""

    def __init__(
        self, folder: Folder, defaults: dict[str, Any], prompt: str, provider: dict[str, Any]
    ) -> None:
        self.folder, self.defaults, self.provider = folder, defaults, provider
        self.tests: dict[str, dict[str, Any]] = {}
        """Each case's test as scripts see it, by its id."""
        self._prompt = prompt
        self._resolved: dict[str, dict[str, Any]] = {}
        self._files: dict[str, str] = {}

    def of(self, case: Case) -> dict[str, Any]:
        """Raises `SuiteError` if a file cannot be read, or a script fails."""
        if (known := self._resolved.get(key := repr(case.vars))) is None:
            known = self.defaults | case.vars
            for name, value in known.items():
                if isinstance(value, str):
                    value = self._load(name, value, known) if value.startswith(FILE) else value
                    known[name] = value.removesuffix("\n") if isinstance(value, str) else value
            self._resolved[key] = _substituted(known)
        return known

    def context(self, case: Case) -> dict[str, Any]:
        """What every script is told of a case."""
        known = {name: value for name, value in self.of(case).items() if not name.startswith("__")}
        return {"vars": known, "test": self.tests.get(case.id, {}) | {"vars": known}}

    def borrowed(self, case: Case, wording: list[str]) -> dict[str, Any]:
        """Those that `wording` names, and whose values come from outside the case."""
        return {
            name: value
            for name, value in self.of(case).items()
            if value != case.vars.get(name) and any(_names(text, name) for text in wording)
        }

    def texts(self) -> dict[str, str]:
        """The defaults, for a report to show how they changed."""
        texts = {}
        for name, value in self.defaults.items():
            if isinstance(value, str) and value.startswith(FILE) and not _is_unshown(value):
                value = (
                    self.folder.read(script.file) if (script := reference_in(value)) else self._read(value)
                )
            texts[f"{{{{ {name} }}}}"] = value if isinstance(value, str) else stringified(value, 2)
        return texts

    def wording(self) -> dict[str, tuple[str, str]]:
        """The defaults that are text, each with the file that holds it, if one does."""
        return {
            name: (self._read(value), shown(self.folder.path / value.removeprefix(FILE)))
            if value.startswith(FILE)
            else (value, "")
            for name, value in self.defaults.items()
            if isinstance(value, str)
            and not (value.startswith(FILE) and (_is_unshown(value) or reference_in(value)))
        }

    def with_defaults(self, defaults: dict[str, str]) -> "Variables":
        other = copy(self)
        other.defaults, other._resolved = self.defaults | defaults, {}
        return other

    def _load(self, name: str, written: str, known: dict[str, Any]) -> Any:
        if reference := reference_in(written):
            return self._run(reference, name, known)
        if written not in self._files:
            self._files[written] = self._read(written)
        return self._files[written]

    def _read(self, written: str) -> str:
        file, suffix = written.removeprefix(FILE), _suffix(written)
        if suffix in _IMAGES:
            data = b64encode(read_bytes(self.folder.locate(file))).decode()
            return f"data:image/{_IMAGES[suffix]};base64,{data}"
        if suffix in (".yaml", ".yml"):
            return stringified(as_json(read_yaml(self.folder.locate(file))))
        return self.folder.read(file).strip()

    def _run(self, reference: Reference, name: str, known: dict[str, Any]) -> Any:
        arguments = [name, self._prompt, known, *([] if reference.is_python else [self.provider])]
        result = open_script(reference, self.folder, "get_var").call_now(*arguments)
        if not (isinstance(result, dict) and result.get("output")) or result.get("error"):
            raise SuiteError(f"{reference.file} gave {quoted(result)} for `{name}`. Return {{output: TEXT}}.")
        return str(result["output"]).strip() if reference.is_python else result["output"]


@lru_cache(maxsize=4096)
def _names(text: str, name: str) -> bool:
    """In a template's tag; or in code, as a property, a key or a part of `{a, b} = vars`."""
    word = rf"\b{re.escape(name)}\b"
    in_code = "vars" in text and re.search(rf"""[."']{word}|{word}[\w\s,:]*\}}""", text)
    return bool(in_code or re.search(rf"\{{[{{%][^}}]*{word}", text))


def _suffix(file: str) -> str:
    return PurePath(file).suffix.lower()


def _is_unshown(file: str) -> bool:
    """A pattern's files are the cases' own."""
    return has_magic(file) or _suffix(file) in _IMAGES


def _substituted(known: dict[str, Any]) -> dict[str, Any]:
    """A variable may name others. promptfoo fills in one placeholder of each a round, the first."""
    naming = [name for name, value in known.items() if isinstance(value, str) and "{{" in value]
    for name in (name for name in naming if "env." in known[name]):
        with suppress(SuiteError):
            known[name] = filled(known[name], known)
    for name in naming * _MOST_SUBSTITUTIONS:
        if (found := _PLACEHOLDER.search(known[name])) and found[1] in known and found[1] != name:
            known[name] = known[name].replace(found[0], printed(known[found[1]]), 1)
    return known
