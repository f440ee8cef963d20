"""Ollama."""

from stillgood.loading.promptfoo.models.kind import Config, Kind, picked
from stillgood.loading.promptfoo.reading import Reading
from stillgood.models.wire.turns import given

_OLLAMA_OPTIONS = (
    "top_k tfs_z seed useNUMA num_keep num_batch num_gqa num_gpu main_gpu low_vram f16_kv logits_all "
    "vocab_only use_mmap use_mlock embedding_only rope_frequency_base rope_frequency_scale typical_p "
    "repeat_last_n repeat_penalty presence_penalty frequency_penalty mirostat mirostat_tau mirostat_eta "
    "penalize_newline stop num_thread"
)


def _ollama(name: str, config: Config, reading: Reading) -> Config:
    extra = given(options=picked(config, _OLLAMA_OPTIONS), think=config.get("think"))
    return picked(config, "temperature top_p") | {
        "max_tokens": cap if (cap := config.get("num_predict")) is None or cap > 0 else None,
        "context_tokens": config.get("num_ctx"),
        "base_url": reading.setting("OLLAMA_BASE_URL"),
        "extra": extra | config.get("passthrough", {}),
    }


def _generate(name: str, config: Config, reading: Reading) -> Config:
    return _ollama(name, config, reading) | {"dialect": "promptfoo-generate"}


_OLLAMA = Kind(
    "ollama", _ollama, f"{_OLLAMA_OPTIONS} temperature top_p num_predict num_ctx think passthrough", "tools"
)
_GENERATE = _OLLAMA._replace(settings=_generate)
KINDS = {"ollama:chat:": _OLLAMA, "ollama:completion:": _GENERATE, "ollama:": _GENERATE}
