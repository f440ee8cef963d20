"""1,000 `similar` checks through the command, against the bare model on the same 2,000 texts.

python bench/similar_speed.py

Both times are whole processes, the best of three. The bare model gets batches of 32, sorted by length.
"""

import csv
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WORDS = "the parcel refund card late broken kettle order please today was not my a charge twice when arrive"
BARE = """
import csv, json, numpy as np, onnxruntime, sys
from tokenizers import Tokenizer
root = sys.argv[1]
settings = json.load(open(root + "/tokenizer.json")) | {"truncation": None, "padding": None}
tokenizer = Tokenizer.from_str(json.dumps(settings))
tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
options = onnxruntime.SessionOptions()
options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # Spinning inflates CPU time.
session = onnxruntime.InferenceSession(root + "/onnx/model.onnx", options)
texts = [text for row in list(csv.reader(open("cases.csv")))[1:] for text in row]
rows = sorted((list(each.ids) for each in tokenizer.encode_batch(texts)), key=len)
for start in range(0, len(rows), 32):
    batch = rows[start : start + 32]
    ids = np.array([row + [0] * (len(batch[-1]) - len(row)) for row in batch])
    session.run(None, {"input_ids": ids, "attention_mask": (ids > 0) * 1, "token_type_ids": ids * 0})
"""


def timed(folder, *command, **env):
    """Wall and CPU seconds."""
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [sys.executable, *command], cwd=folder, env=os.environ | env, check=True, capture_output=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, sum(after[:2]) - sum(before[:2])


def main(folder):
    from huggingface_hub import hf_hub_download

    chance = random.Random(0)
    with (folder / "cases.csv").open("w", newline="") as file:
        texts = (" ".join(chance.choices(WORDS.split(), k=chance.randint(6, 20))) for _ in range(2_000))
        csv.writer(file).writerows([("response", "expected"), *zip(texts, texts, strict=True)])
    suite = (
        'output: "{{ response }}"\ncases: cases.csv\nchecks: [similar: {min: 0.1}]\ngate: {pass_rate: 50%}\n'
    )
    (folder / "stillgood.yaml").write_text(suite)
    run = ("-m", "stillgood", "run")
    timed(folder, *run)  # Downloads the model.
    root = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "tokenizer.json")).parent
    rounds = [(timed(folder, "-c", BARE, root), timed(folder, *run, "--fresh")) for _ in range(3)]
    bare, ours = ([min(each[side][kind] for each in rounds) for kind in (0, 1)] for side in (0, 1))
    for kind, name in enumerate(("wall", "CPU")):
        print(
            f"{name:5} bare {bare[kind]:.2f} s, stillgood {ours[kind]:.2f} s: {ours[kind] / bare[kind]:.2f}x"
        )
    (folder / "broken").mkdir()
    (folder / "broken/onnxruntime.py").write_text("raise ImportError")
    wall, cpu = timed(folder, *run, PYTHONPATH=str(folder / "broken"))
    print(f"rerun, with the model made unloadable: {wall:.2f} s wall, {cpu:.2f} s CPU")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
