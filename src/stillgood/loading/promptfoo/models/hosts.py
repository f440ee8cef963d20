"""The other services that speak Chat Completions."""

from functools import partial

from stillgood.loading.promptfoo.models.kind import Config, Kind
from stillgood.loading.promptfoo.models.openai import OF_CHAT, chat
from stillgood.loading.promptfoo.reading import Reading

_OF_OPENROUTER = "transforms models route provider"
_OF_GROQ = "reasoning_format include_reasoning compound_custom search_settings"


def _groq(name: str, config: Config, reading: Reading) -> Config:
    return chat(name, config, reading, _OF_GROQ, reasons="gpt-oss" in name or "qwen" in name)


KINDS = {
    "openrouter:": Kind(
        "openrouter",
        partial(chat, own=_OF_OPENROUTER),
        f"{OF_CHAT} reasoning {_OF_OPENROUTER}",
        key_variables="OPENROUTER_API_KEY",
    ),
    "groq:": Kind("groq", _groq, f"{OF_CHAT} {_OF_GROQ}", key_variables="GROQ_API_KEY"),
    "deepseek:": Kind("deepseek", chat, OF_CHAT, key_variables="DEEPSEEK_API_KEY"),
}
