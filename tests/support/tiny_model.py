"""A model of SmolLM2's family with random weights. It loads in an instant, and talks nonsense."""

import json
from unittest import mock

import gguf
import numpy as np
from safetensors.numpy import save_file

from stillgood.models.local import convert

_WIDTH = 64
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTES = [chr(code) for code in (*_PRINTABLE, *range(256, 512 - len(_PRINTABLE)))]
_SPECIAL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
_TOKENS = [*_SPECIAL, *_BYTES, "ab"]


def write_tiny_model(folder, seed=0, **changes):
    """The files of a hub repository. `changes` go into its config."""
    config = {
        "model_type": "llama",
        "hidden_act": "silu",
        "hidden_size": _WIDTH,
        "intermediate_size": _WIDTH,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "num_key_value_heads": 2,
        "max_position_embeddings": 2048,
        "rms_norm_eps": 1e-5,
        "rope_theta": 10000,
        "vocab_size": len(_TOKENS),
        "bos_token_id": 1,
        "eos_token_id": 2,
    }
    tokenizer = {
        "model": {"vocab": {token: number for number, token in enumerate(_TOKENS)}, "merges": [["a", "b"]]},
        "added_tokens": [{"id": n, "content": token, "special": True} for n, token in enumerate(_SPECIAL)],
        "pre_tokenizer": {
            "pretokenizers": [{"type": "Digits", "individual_digits": True}, {"type": "ByteLevel"}]
        },
    }
    template = "{% for message in messages %}{{ message.content }}{% endfor %}"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config | changes))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": template}))

    random = np.random.default_rng(seed)
    layer = "model.layers.0"
    squares = [f"{layer}.self_attn.{part}_proj" for part in "qkvo"]
    squares += [f"{layer}.mlp.{part}_proj" for part in ("gate", "up", "down")]
    tensors = {name: random.normal(0, 0.02, (_WIDTH, _WIDTH)) for name in squares}
    tensors |= dict.fromkeys(
        ("model.norm", f"{layer}.input_layernorm", f"{layer}.post_attention_layernorm"), np.ones(_WIDTH)
    )
    # All embeddings lean one way, and only letters' outputs do: it writes letters, and never stops.
    tensors["model.embed_tokens"] = random.normal(1, 0.5, (len(_TOKENS), _WIDTH))
    lean = np.array([[1 if token.isascii() and token.isalpha() else -1] for token in _TOKENS])
    tensors["lm_head"] = lean + random.normal(0, 0.05, (len(_TOKENS), _WIDTH))
    save_file({f"{n}.weight": t.astype(np.float32) for n, t in tensors.items()}, folder / "model.safetensors")
    return folder


def tiny_gguf(folder, seed=0, pooled=False):
    """`pooled` marks it as an embedding model."""

    class Writer(gguf.GGUFWriter):
        def write_header_to_file(self):
            if pooled:
                self.add_pooling_type(gguf.PoolingType.MEAN)
            super().write_header_to_file()

    with mock.patch.object(gguf, "GGUFWriter", Writer):
        convert.convert(write_tiny_model(folder / "source", seed), folder / "tiny.gguf")
    return folder / "tiny.gguf"
