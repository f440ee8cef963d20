"""A mapping that is one prompt: GitHub Models', Langfuse's, Semantic Kernel's, or a request's body."""

import re
from typing import Any

from stillgood.core.chat import Role
from stillgood.core.errors import SuiteError, Where
from stillgood.loading.json_data import parse_json_file
from stillgood.loading.prompts.file import PromptFile, Source, mapping_at
from stillgood.loading.prompts.message_lists import read_message_list
from stillgood.loading.prompts.settings import model_id, settings_among, style_named
from stillgood.loading.prompts.text import refuse_message_tags
from stillgood.store.yaml_tree import as_json, place
from stillgood.targets.messages import MessageTemplate

_SYSTEM_KEYS = ("system", "system_prompt", "system_message")
_BODY_KEYS = ("messages", "template", "prompt", "user", "user_prompt", "human")
TEXT_KEYS = (*_SYSTEM_KEYS, *_BODY_KEYS[:3], "user_prompt")
_HOLDERS_OF_SETTINGS = ("modelParameters", "config", "parameters")
_ABOUT_IT = ("name", "title", "description", "version", "author", "authors", "tags", "labels", "metadata")
_FOR_ITS_TOOL = ("variables", "input_variables", "output_variable", "testData", "evaluators", "commitMessage")
_READ = (
    "model",
    "template_format",
    "jsonSchema",
    "tools",
    "execution_settings",
    "changelog",
    *_HOLDERS_OF_SETTINGS,
)


def is_prompt(written: dict[str, Any]) -> bool:
    return any(isinstance(written.get(key), str | list) for key in TEXT_KEYS)


def may_be_one(text: str) -> bool:
    """For a file that does not parse."""
    return re.search(rf"(?m)(?:^|\")(?:{'|'.join(TEXT_KEYS)})\"? *[:=]", text) is not None


def read_mapping(written: dict[str, Any], source: Source, role: Role | None) -> PromptFile:
    data = as_json(written)
    system = next((key for key in _SYSTEM_KEYS if key in written), None)
    body = next((key for key in _BODY_KEYS if key in written), None)
    settings = _settings(data, source.where)
    _refuse_unsent(written, [system, body, *settings], source)
    if "template_format" in written:
        source = source.written(style_named(written["template_format"], source.where))
    if isinstance(written.get(body or ""), list):
        parts = read_message_list(written[body or ""], source)
        if system:
            parts.insert(0, _part(written, system, "system", source))
    elif system and body:
        parts = read_message_list([["system", written[system]], ["user", written[body]]], source)
    else:
        parts = [_part(written, system or body or "", "system" if system else role, source)]
    model, tools = settings.pop("model"), settings.pop("tools", None)
    has_tools = bool(tools or data.get("tools") or mapping_at(data, "config").get("tools"))
    return PromptFile(parts, model_id(data.get("model") or model), settings=settings, has_tools=has_tools)


def _part(written: dict[str, Any], key: str, role: Role | None, source: Source) -> MessageTemplate:
    source = source.at(place(written, key, source.where))
    if not isinstance(written[key], str):
        raise SuiteError(f"`{key}` must be text. Put quotes around it.", source.where)
    refuse_message_tags(written[key], source.where)
    inputs = as_json(written.get("input_variables"))
    described = map(mapping_at, inputs if isinstance(inputs, list) else ())
    return source.part(
        written[key], role, {one.get("name", ""): one["default"] for one in described if "default" in one}
    )


def _settings(data: dict[str, Any], where: Where) -> dict[str, Any]:
    settings = settings_among(data) | mapping_at(data, "execution_settings", "default")
    settings |= mapping_at(data, "modelParameters") | mapping_at(data, "parameters")
    # Langfuse's `config` holds whatever the application likes.
    config = mapping_at(data, "config")
    settings |= settings_among(config) | {"model": config.get("model") or settings.get("model")}
    if isinstance(schema := data.get("jsonSchema"), str):
        schema = parse_json_file(schema, where)
    if isinstance(kind := data.get("responseFormat"), str):
        settings["responseFormat"] = {"type": kind} | ({"json_schema": schema} if schema else {})
    return settings


def _refuse_unsent(written: dict[str, Any], used: list[str | None], source: Source) -> None:
    """A key that we do not know, and that holds more than a word, may be a part of the prompt."""
    for key, value in written.items():
        is_more = isinstance(value, dict | list) or " " in str(value)
        if is_more and key not in (*used, *_READ, *_ABOUT_IT, *_FOR_ITS_TOOL):
            one = f"{source.name}{'.' if '#' in source.name else '#'}{used[1] or used[0]}"
            raise SuiteError(
                f"`{key}` would not be sent. Move it into the prompt; or, to leave it out, name `{one}`.",
                place(written, key, source.where),
            )
