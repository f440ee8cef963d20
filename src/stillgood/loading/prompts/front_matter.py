"""The settings at the top of a prompt's file. Most of its keys may belong to other tools."""

import re
from contextlib import suppress
from typing import Any

from stillgood.core.errors import SuiteError, Where
from stillgood.core.model_spec import ModelSpec
from stillgood.loading.conversion import convert
from stillgood.loading.json_data import parse_toml_file
from stillgood.loading.prompts.file import mapping_at
from stillgood.loading.prompts.settings import HOLDERS, settings_among
from stillgood.store.yaml_tree import parse_yaml, place
from stillgood.text.strings import as_text, nearest
from stillgood.text.syntax.template import Placeholders

DATA_SUFFIXES = (".yaml", ".yml", ".json", ".toml")

_FIRST_KEY = r"(?:[ \t]*(?:#[^\n]*)?\n)*+(?:\{\s*)?[\"']?(?P<key>[\w.$-]+)[\"']?(?::| *=)"
_OPENING = rf"(?P<lead>(?:\s|#[^\n]*|<!--.*?-->)*+)(?P<fence>---|\+\+\+)[ \t]*\n(?={_FIRST_KEY})"
_SETTINGS = r"(?P<settings>.*?\n)(?P=fence)[ \t]*(?:\n|\Z)"
_ENTRY = r"(?m)^(?P<key>[\w.-]+):.*(?:\n(?![\w.-]+:).*)*"
_OWN_KEYS = ("model", "placeholders", "changelog", "name", "description", "version")
_NO_MISSPELLINGS = (*_OWN_KEYS, "mode", "modes")
_LONG_SETTINGS = ("temperature", "max_tokens", "reasoning_effort")
"""Those that no other word comes near."""
_SUITE_KEYS = ("system", "checks")


class FrontMatter:
    """A file cut in two: its settings as `keys`, and the `body`, whose first line is at `start`."""

    def __init__(self, text: str, where: Where, suffix: str) -> None:
        self._where = where
        self.keys: dict[str, Any] = {}
        self.body, self.start = text, where
        self.error: SuiteError | None = None
        """Why some of the settings could not be read. Those that a plain prompt uses could."""
        if not ("---" in text or "+++" in text) or not (opening := re.match(_OPENING, text, re.DOTALL)):
            return
        found = re.match(_OPENING + _SETTINGS, text, re.DOTALL)
        if found and (suffix in (".prompt", ".prompty") or not found["lead"].strip()):
            parse = self._parse if found["fence"] == "---" else parse_toml_file
            first = where.below(text.count("\n", 0, found.start("settings")))
            self.keys = mapping_at(parse(found["settings"], first))
            self.body, self.start = text[found.end() :], where.below(found[0].count("\n"))
            self._refuse_near_misses()
        elif (
            suffix not in DATA_SUFFIXES
            and (opening["key"] in _OWN_KEYS or settings_among({opening["key"]: ""}))
            and (found or not opening["lead"].strip())
        ):
            raise SuiteError(
                "these settings would be sent as text. Front matter begins the file, "
                f"and ends with a line of `{opening['fence']}`.",
                where.below(opening["lead"].count("\n")),
            )

    @property
    def model(self) -> str | ModelSpec | None:
        written = self.keys.get("model")
        is_ours = isinstance(written, str) or "id" in mapping_at(written)
        model: str | ModelSpec | None = self._converted("model", str | ModelSpec) if is_ours else None
        return model

    @property
    def placeholders(self) -> Placeholders | None:
        style: Placeholders | None = self._converted("placeholders", Placeholders | None)
        return style

    @property
    def settings(self) -> dict[str, Any]:
        model = mapping_at(self.keys, "model")
        holders = [
            self.keys,
            *(mapping_at(self.keys, key) for key in HOLDERS),
            {} if "id" in model else model,
        ]
        return {key: value for holder in holders for key, value in settings_among(holder).items()}

    @property
    def changelog(self) -> list[str]:
        return _entries(self._converted("changelog", Any))

    @property
    def is_of_a_prompt(self) -> bool:
        """Not so a page's, which may be quoted as an example, and has a title and perhaps a description."""
        return "title" not in self.keys and bool(self.settings or self.keys.keys() & _OWN_KEYS)

    def _converted(self, key: str, kind: Any) -> Any:
        if key not in self.keys:
            return None
        return convert(self.keys[key], kind, place(self.keys, key, self._where), f"`{key}`")

    def _parse(self, text: str, where: Where) -> Any:
        try:
            return parse_yaml(text, where)
        except SuiteError as error:
            self.error = error
        # Agents and slash commands often have lines that are not quite YAML, which their own tools take.
        keys: dict[str, Any] = {}
        for entry in re.finditer(_ENTRY, text):
            key, here = entry["key"], where.below(text.count("\n", 0, entry.start()))
            is_used = key in ("model", "placeholders", "changelog") or settings_among({key: ""})
            keys[key] = None
            with suppress(*([] if is_used else [SuiteError])):
                keys |= mapping_at(parse_yaml(entry[0], here))
        return keys

    def _refuse_near_misses(self) -> None:
        for key in self.keys:
            where = place(self.keys, key, self._where)
            if key in _SUITE_KEYS:
                raise SuiteError(f"`{key}` has no effect in the front matter. Move it to the suite.", where)
            if key in _NO_MISSPELLINGS or settings_among({key: ""}):
                continue
            if near := nearest(key.lower(), _OWN_KEYS, 0.8) or nearest(key.lower(), _LONG_SETTINGS, 0.85):
                raise SuiteError(f"unknown key `{key}` in the front matter. Did you mean `{near}`?", where)


def _entries(changelog: Any) -> list[str]:
    if isinstance(changelog, dict):
        return [f"{key}: {as_text(value)}" for key, value in changelog.items()]
    if isinstance(changelog, list):
        return [", ".join(_entries(item)) for item in changelog]
    return [] if changelog is None else as_text(changelog).strip().splitlines()
