"""A model with the settings that a prompt's own file gives."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from stillgood.core.errors import SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.loading.conversion import build
from stillgood.loading.prompts.file import PromptFile, mapping_at
from stillgood.loading.prompts.settings import our_name, snake_case
from stillgood.models.registry import open_model
from stillgood.models.wire.turns import given

_CHAT_SERVICES = ("openai-compatible", "openrouter")
_CHAT_FIELDS = ("frequency_penalty", "presence_penalty", "logit_bias", "response_format")
_CAPS = ("max_tokens", "max_completion_tokens")
_AS_IF_UNSET = [("frequency_penalty", 0), ("presence_penalty", 0), ("response_format", {"type": "text"})]


def with_file_settings(spec: ModelSpec, files: Sequence[PromptFile]) -> tuple[ModelSpec, list[str]]:
    """`spec` with those of the files' settings that it leaves open; and a note of any that it cannot take."""
    settings = {key: value for file in files for key, value in file.settings.items()}
    unsent: list[str] = []
    for key, value in settings.items():
        name = our_name(key)
        if schema := mapping_at(value, "json_schema", "schema"):
            name, value = "response_schema", schema
        if value in (None, []) or (snake_case(key), value) in _AS_IF_UNSET or key in spec.extra:
            continue
        if name is None and spec.service in _CHAT_SERVICES and snake_case(key) in _CHAT_FIELDS:
            spec = structs.replace(spec, extra={snake_case(key): value} | spec.extra)
        elif name is None:
            unsent.append(key)
        elif not given(**{one: getattr(spec, one) for one in (_CAPS if name in _CAPS else [name])}):
            value = [value] if name == "stop" and isinstance(value, str) else value
            value = getattr(
                build(ModelSpec, {"id": spec.id, name: value}, None, "the prompt's settings"), name
            )
            fuller = structs.replace(spec, **{name: value})
            spec, unsent = (fuller, unsent) if opens(fuller) else (spec, [*unsent, key])
    note = f"{spec.id} was not sent the prompt file's {', '.join(unsent)}. Add what it takes under `extra`."
    return spec, [note] if unsent else []


def opens(spec: ModelSpec) -> bool:
    """Whether its service takes all its settings."""
    try:
        open_model(spec, Path())
    except SuiteError:
        return False
    return True
