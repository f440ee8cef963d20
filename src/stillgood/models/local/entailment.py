"""Entailment by a cross-encoder. Runs in the worker."""

from array import array
from importlib import import_module
from pathlib import Path

from stillgood.core.errors import CallError, SuiteError
from stillgood.text.strings import quoted

# By name, so that type checks give one result whether or not the extra is installed.
torch, transformers = import_module("torch"), import_module("transformers")

_MOST_TOKENS = 512
_PAIRS_A_RUN = 8


class Entailer:
    def __init__(self, root: Path) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(root)
        self._model = transformers.AutoModelForSequenceClassification.from_pretrained(
            root, use_safetensors=True, dtype=torch.float32
        ).eval()
        self._columns = {label.lower(): column for column, label in self._model.config.id2label.items()}
        if "entailment" not in self._columns:
            raise SuiteError("this model has no `entailment` label. Name one that was trained for NLI.")

    def encode(self, batch: list[list[str]]) -> list[bytes]:
        results = [b""] * len(batch)
        order = sorted(range(len(batch)), key=lambda place: sum(map(len, batch[place])))
        for start in range(0, len(order), _PAIRS_A_RUN):
            places = order[start : start + _PAIRS_A_RUN]
            passages, claims = ([batch[place][side] for place in places] for side in (0, 1))
            tokens = self._tokenizer(passages, claims, padding=True, truncation=False, return_tensors="pt")
            if tokens["input_ids"].shape[1] > _MOST_TOKENS:
                raise CallError(f"{quoted(claims[-1], 40)} is too long for one sentence. Split it.")
            with torch.inference_mode():
                rows = self._model(**tokens).logits.softmax(-1).tolist()
            for place, chances in zip(places, rows, strict=True):
                against = chances[self._columns["contradiction"]] if "contradiction" in self._columns else 0.0
                results[place] = array("f", [chances[self._columns["entailment"]], against]).tobytes()
        return results
