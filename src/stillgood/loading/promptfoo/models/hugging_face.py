"""Hugging Face's router: chat, and text generation."""

import re

from stillgood.core.errors import SuiteError
from stillgood.loading.promptfoo.models.kind import Config, Kind, picked
from stillgood.loading.promptfoo.models.openai import OF_CHAT, chat
from stillgood.loading.promptfoo.reading import Reading

_PARAMETERS = (
    "top_k top_p temperature repetition_penalty max_new_tokens max_time return_full_text "
    "num_return_sequences do_sample use_cache wait_for_model"
)


def _chat(name: str, config: Config, reading: Reading) -> Config:
    settings = chat(name, {"max_tokens": config.get("max_new_tokens")} | config, reading)
    if (host := config.get("inferenceProvider")) and ":" not in name:
        settings["id"] = f"huggingface:{name}:{host}"
    return settings | {"base_url": re.sub("/chat/completions/?$", "", config.get("apiEndpoint", ""))}


def _generation(name: str, config: Config, reading: Reading) -> Config:
    if "/v1/chat" in (url := config.get("apiEndpoint", "")):
        raise SuiteError("a chat endpoint is not supported for `text-generation`. Use `huggingface:chat:`.")
    parameters = {"return_full_text": False} | picked(config, _PARAMETERS)
    return {"base_url": url, "extra": {"parameters": parameters}, "dialect": "promptfoo-generate"}


_CHAT = Kind(
    "huggingface",
    _chat,
    f"{OF_CHAT} max_new_tokens inferenceProvider",
    key_variables="HF_TOKEN HF_API_TOKEN",
    of_address="apiKey apiBaseUrl apiEndpoint headers",
    needs_key=False,
)
_GENERATION = _CHAT._replace(
    settings=_generation, keys=_PARAMETERS, unsupported="chatCompletion", of_address="apiKey apiEndpoint"
)
KINDS = {
    "huggingface:chat:": _CHAT,
    "hf:chat:": _CHAT,
    "huggingface:text-generation:": _GENERATION,
    "hf:text-generation:": _GENERATION,
}
