"""A model with the settings that a prompt's own file gives."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import structs

from stillgood.core.errors import SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.loading.conversion import build
from stillgood.loading.prompts.file import mapping_at
from stillgood.loading.prompts.settings import our_name, snake_case
from stillgood.models.registry import open_model
from stillgood.models.wire.turns import given

_CAPS = ("max_tokens", "max_completion_tokens")
_SAMPLING = {"top_k": "topK", "frequency_penalty": "frequencyPenalty", "presence_penalty": "presencePenalty"}
"""With Gemini's names for them."""
_AS_IF_UNSET = [("frequency_penalty", 0), ("presence_penalty", 0), ("response_format", {"type": "text"})]
_AS_IF_UNSET += [("n", 1), ("candidate_count", 1), ("number_of_responses", 1), ("results_per_prompt", 1)]
_NO_BEARING = ("stream", "user", "version", "model_id", "service_id", "timeout", "max_retries")
"""They do not shape an answer, or they choose the model, which the suite has done."""


def with_file_settings(
    spec: ModelSpec, files: Sequence[Mapping[str, Any]], *, is_stand_in: bool = False
) -> tuple[ModelSpec, list[str]]:
    """`spec` with those of the files' settings that it leaves open.

    One that it cannot take is an error. A stand-in from `--model` goes without it, and gets a note.
    """
    unsent: list[str] = []
    for key, value in {key: value for settings in files for key, value in settings.items()}.items():
        name = snake_case(key)
        value = {"type": value} if name == "response_format" and isinstance(value, str) else value
        is_idle = value in (None, [], {}) or (name, value) in _AS_IF_UNSET or name in _NO_BEARING
        if is_idle or key in spec.extra or name in spec.extra:
            continue
        if fuller := _with_setting(spec, name, value):
            spec = fuller
        else:
            unsent.append(key)
    if unsent and not is_stand_in:
        nulls = ", ".join(f"{key}: null" for key in unsent)
        raise SuiteError(
            f"the prompt file's `{unsent[0]}` cannot be sent to {spec.id}. To go without it, give the "
            f"suite's model `extra: {{{nulls}}}`. Any field that the service does take may go there too."
        )
    return spec, [f"{spec.id} was not sent the prompt file's {', '.join(unsent)}."] if unsent else []


def _with_setting(spec: ModelSpec, name: str, value: Any) -> ModelSpec | None:
    """None if its service has no such setting."""
    if schema := mapping_at(value, "json_schema", "schema"):
        name, value = "response_schema", schema
    if not (ours := our_name(name)):
        fields = _in_a_request(spec, name, value)
        return structs.replace(spec, extra=_under(fields, spec.extra)) if fields else None
    if given(**{one: getattr(spec, one) for one in (_CAPS if ours in _CAPS else [ours])}):
        return spec
    value = [value] if ours == "stop" and isinstance(value, str) else value
    valid = build(ModelSpec, {"id": spec.id, ours: value}, None, "the prompt's settings")
    fuller = structs.replace(spec, **{ours: getattr(valid, ours)})
    return fuller if opens(fuller) or not opens(spec) else None


def _in_a_request(spec: ModelSpec, name: str, value: Any) -> dict[str, Any] | None:
    """The fields of the service's request for a setting that `ModelSpec` lacks."""
    wants_json = (name, value) == ("response_format", {"type": "json_object"})
    is_dated_azure = spec.service == "azure" and spec.api_version not in (None, "v1")
    is_gemini = spec.service == "vertex" and not spec.name.startswith("claude")
    match "openai-compatible" if is_dated_azure else "gemini" if is_gemini else spec.service:
        case "openai-compatible" | "openrouter" | "local":
            return {name: value} if name in (*_SAMPLING, "logit_bias", "response_format") else None
        case "openai" | "azure" if wants_json:
            return {"text": {"format": value}}
        case "ollama" if wants_json:
            return {"format": "json"}
        case "ollama" if name in _SAMPLING:
            return {"options": {name: value}}
        case "gemini" if wants_json:
            return {"generationConfig": {"responseMimeType": "application/json"}}
        case "gemini" if name in _SAMPLING or name == "thinking_config":
            return {"generationConfig": {_SAMPLING.get(name, "thinkingConfig"): value}}
        case "gemini" if name == "safety_settings":
            return {"safetySettings": value}
    return None


def _under(fields: dict[str, Any], extra: dict[str, Any]) -> dict[str, Any]:
    both = (key for key in fields if isinstance(fields[key], dict) and isinstance(extra.get(key), dict))
    return fields | extra | {key: fields[key] | extra[key] for key in both}


def opens(spec: ModelSpec) -> bool:
    """Whether its service takes all its settings."""
    try:
        open_model(spec, Path())
    except SuiteError:
        return False
    return True
