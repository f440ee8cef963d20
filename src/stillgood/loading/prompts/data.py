"""Prompts in YAML, JSON and TOML: a message list, a mapping in some tool's form, or one among several."""

from collections.abc import Iterator
from typing import Any

from stillgood.core.chat import Role
from stillgood.core.errors import SuiteError, Where
from stillgood.loading.json_data import parse_json_file, parse_toml_file
from stillgood.loading.prompts import langchain, mappings
from stillgood.loading.prompts.file import PromptFile, Source
from stillgood.loading.prompts.message_lists import read_message_list
from stillgood.store.yaml_tree import parse_yaml, place
from stillgood.targets.conversations import as_conversation
from stillgood.text.strings import some_of, suggest
from stillgood.text.templates import leaves

_PARSERS = {".json": parse_json_file, ".toml": parse_toml_file}
_WORDS_OF_SETTINGS = {"model", "temperature", "max_tokens", "input_variables", *mappings.TEXT_KEYS}


def read_data(text: str, source: Source, suffix: str, key: str, role: Role | None) -> PromptFile | None:
    """None where the file is itself the text, as a system message that is written in YAML may be."""
    may_be_text = not key and (role is not None or suffix == ".toml")
    try:
        written = _PARSERS.get(suffix, parse_yaml)(text, source.where)
    except SuiteError:
        if may_be_text and not mappings.may_be_one(text):
            return None
        raise
    if key:
        written, where = _find(written, key, source.where)
        source = source.at(where)
    if isinstance(written, dict):
        if langchain.is_langchain(written):
            return langchain.read_langchain(written, source, role)
        if mappings.is_prompt(written):
            return mappings.read_mapping(written, source, role)
    elif isinstance(written, list) and (as_conversation(written) or not may_be_text):
        return PromptFile(read_message_list(written, source))
    elif key and isinstance(written, str):
        return PromptFile([source.part(written, role)])
    is_data = _holds_settings(written) if role else bool(written)
    if may_be_text and (source.syntax.declared or not is_data):
        return None
    choices = [".".join(map(str, filter(None, (key, *path)))) for path in _paths_of_texts(written)]
    remedy = "Write a list of `role` and `content`."
    if choices:
        example = f"{source.name.partition('#')[0]}#{choices[0]}"
        remedy = f"Name the one to send, as in `{example}`. It has: {some_of(choices)}."
    raise SuiteError(f"this is not one prompt or message list. {remedy}", source.where)


def _find(written: Any, key: str, where: Where) -> tuple[Any, Where]:
    """The value at a path such as `triage.system`, whose keys may have dots of their own."""
    rest = key
    while rest:
        names: dict[str, Any] = {}
        if isinstance(written, dict | list):
            names = {str(one): one for one in (written if isinstance(written, dict) else range(len(written)))}
        name = max((name for name in names if f"{rest}.".startswith(f"{name}.")), key=len, default=None)
        if name is None:
            raise SuiteError(f"there is no `{key}` here. {suggest(rest.partition('.')[0], names)}", where)
        written, where = written[names[name]], place(written, names[name], where)
        rest = rest[len(name) + 1 :]
    return written, where


def _holds_settings(written: Any) -> bool:
    return any(not _WORDS_OF_SETTINGS.isdisjoint(path) for path, _ in leaves(written))


def _paths_of_texts(written: Any) -> Iterator[tuple[str, ...]]:
    for path, value in leaves(written):
        if path and isinstance(value, str) and " " in value:
            yield tuple(map(str, path))
