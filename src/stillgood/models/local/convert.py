"""Safetensors to GGUF, for the family of the default model. Other families are published as GGUF already."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from safetensors import deserialize

_Q8 = gguf.GGMLQuantizationType.Q8_0
_SMOLLM_SPLITTING = [("Digits", True), ("ByteLevel", None)]


def obstacle(source: Path) -> str | None:
    """Why the model that these JSON files describe cannot be converted faithfully, if it cannot."""
    config, tokenizer = _json(source / "config.json"), _json(source / "tokenizer.json")
    if config.get("model_type") != "llama":
        return f"its architecture is `{config.get('model_type', 'unknown')}`"
    for feature in ("rope_scaling", "rope_interleaved", "quantization_config", "attention_bias", "mlp_bias"):
        if config.get(feature):
            return f"it uses `{feature}`"
    head_size = config["hidden_size"] // config["num_attention_heads"]
    plain_heads = config.get("head_dim") in (None, head_size) and "rope_theta" in config
    if not plain_heads or config.get("hidden_act") != "silu" or config["hidden_size"] % 32:
        return "its layers differ from SmolLM2's"
    steps = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    splitting = [(step["type"], step.get("individual_digits")) for step in steps]
    if splitting != _SMOLLM_SPLITTING or tokenizer.get("normalizer") or tokenizer.get("post_processor"):
        return "its tokenizer differs from SmolLM2's"
    if not _chat_template(source):
        return "it has no chat template, so it is no chat model"
    return None


def convert(source: Path, target: Path) -> None:
    """Write the model in `source` to `target`, with 8-bit weights."""
    config = _json(source / "config.json")
    writer = gguf.GGUFWriter(target, "llama")
    try:
        _describe_layers(writer, config)
        _describe_tokens(writer, config, _json(source / "tokenizer.json"))
        writer.add_chat_template(_chat_template(source))
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
        for name, tensor in _tensors(source):
            if name.endswith("q_proj.weight"):
                tensor = _interleaved(tensor, config["num_attention_heads"])
            elif name.endswith("k_proj.weight"):
                tensor = _interleaved(tensor, config["num_key_value_heads"])
            new_name = names.get_name(name, try_suffixes=(".weight",))
            if new_name is None:
                raise ValueError(f"its tensor `{name}` has no place in a llama model")
            if tensor.ndim == 1:
                writer.add_tensor(new_name, tensor)
            else:
                writer.add_tensor(new_name, gguf.quants.quantize(tensor, _Q8), raw_dtype=_Q8)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _describe_layers(writer: Any, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_vocab_size(config["vocab_size"])


def _describe_tokens(writer: Any, config: dict[str, Any], tokenizer: dict[str, Any]) -> None:
    kinds = gguf.TokenType
    tokens = {number: (text, kinds.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"], kinds.CONTROL if added["special"] else kinds.USER_DEFINED
    ordered = [tokens.get(number, (f"[PAD{number}]", kinds.UNUSED)) for number in range(config["vocab_size"])]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([text for text, _ in ordered])
    writer.add_token_types([int(kind) for _, kind in ordered])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_add_space_prefix(False)


def _tensors(source: Path) -> Iterator[tuple[str, Any]]:
    for file in sorted(source.glob("model*.safetensors")):
        # numpy has no bfloat16, so the tensors are read as bytes.
        stored = sorted(deserialize(file.read_bytes()), reverse=True)  # type: ignore[no-untyped-call]
        while stored:
            name, tensor = stored.pop()
            if tensor["dtype"] == "BF16":
                values = (np.frombuffer(tensor["data"], "<u2").astype(np.uint32) << 16).view(np.float32)
            else:
                values = np.frombuffer(tensor["data"], {"F16": "<f2", "F32": "<f4"}[tensor["dtype"]])
            yield name, values.astype(np.float32, copy=False).reshape(tensor["shape"])


def _interleaved(weights: Any, heads: int) -> Any:
    """transformers rotates each head's halves; llama.cpp, its neighbouring pairs."""
    return weights.reshape(heads, 2, weights.shape[0] // heads // 2, -1).swapaxes(1, 2).reshape(weights.shape)


def _chat_template(source: Path) -> Any:
    file = source / "chat_template.jinja"
    return (
        file.read_text("utf-8")
        if file.exists()
        else _json(source / "tokenizer_config.json").get("chat_template")
    )


def _json(file: Path) -> dict[str, Any]:
    return dict(json.loads(file.read_bytes())) if file.exists() else {}
