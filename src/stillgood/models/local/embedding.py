"""Sentence embeddings from an ONNX model. Runs in the worker."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from stillgood.core.errors import SuiteError

_USUAL_WINDOW = 256
_TOKENS_A_RUN = 512


class Embedder:
    """A text longer than the model reads is cut into equal windows, whose embeddings are averaged."""

    def __init__(self, root: Path, file: Path) -> None:
        modules = {module["type"].rpartition(".")[2] for module in _settings(root / "modules.json")}
        pooling = _settings(root / "1_Pooling/config.json")
        modes = {name.removeprefix("pooling_mode_") for name, on in pooling.items() if on is True}
        modes = (modes | {pooling.get("pooling_mode")}) - {"include_prompt", None}
        if "Dense" in modules or not modes <= {"mean_tokens", "mean", "cls_token", "cls"}:
            raise SuiteError("this embedding model pools neither by the mean nor by its first token.")
        self._first_only = bool(modes & {"cls_token", "cls"})

        # As published, the tokenizer cuts a text short without a word.
        whole = _settings(root / "tokenizer.json") | {"truncation": None, "padding": None}
        tokenizer = Tokenizer.from_str(json.dumps(whole))
        # The application decides which major version is installed: transformers rules out 1.0.
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        marked, bare = (list(self._tokenizer.encode("a", add_special_tokens=on).ids) for on in (True, False))
        start = marked.index(bare[0])
        self._before, self._after = marked[:start], marked[start + len(bare) :]
        window = _settings(root / "sentence_bert_config.json").get("max_seq_length") or _USUAL_WINDOW
        self._room = window - len(self._before) - len(self._after)

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Spinning threads slow down everything else when the cores are shared.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(str(file), options, providers=["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]

    def encode(self, batch: list[list[str]]) -> list[bytes]:
        # Windows of one length run together, so none is padded and no result depends on its batch.
        by_length: dict[int, list[tuple[int, list[int]]]] = {}
        encodings = self._tokenizer.encode_batch([text for (text,) in batch], add_special_tokens=False)
        for owner, encoding in enumerate(encodings):
            ids = np.array(encoding.ids, dtype=np.int64)
            for part in np.array_split(ids, max(1, -(-len(ids) // self._room))):
                window = [*self._before, *part.tolist(), *self._after]
                by_length.setdefault(len(window), []).append((owner, window))
        sums: list[Any] = [0.0] * len(batch)
        for length, windows in by_length.items():
            step = max(1, _TOKENS_A_RUN // length)
            for start in range(0, len(windows), step):
                owners, rows = zip(*windows[start : start + step], strict=True)
                for owner, vector in zip(owners, self._run(np.array(rows, dtype=np.int64)), strict=True):
                    sums[owner] = sums[owner] + _unit(vector)
        return [_unit(total).astype(np.float32).tobytes() for total in sums]

    def _run(self, ids: Any) -> Any:
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        tokens = self._session.run(None, {name: known[name] for name in self._inputs})[0]
        return tokens[:, 0] if self._first_only else tokens.mean(axis=1)


def _settings(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _unit(vector: Any) -> Any:
    return vector / np.linalg.norm(vector)
