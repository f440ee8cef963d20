"""Our embeddings against those of sentence-transformers, for the same model.

python bench/similar_accuracy.py PYTHON [FILE.csv]

PYTHON is an interpreter that has sentence-transformers. The first column of FILE gives more texts.
"""

import asyncio
import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from stillgood.models.registry import open_encoder

TEXTS = [
    "refund approved",
    "The refund was NOT approved!",
    "Привет 你好 🙂 café",
    '{"price": "$1,200.00", "tags": ["a", "b"]}',
    "[CLS] looks like a marker [SEP]",
    "We sell kettles, toasters and pans. " * 20,  # Past the 128 tokens at which the tokenizer would stop.
]
THEIRS = """
import json, sys
from sentence_transformers import SentenceTransformer
model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
print(json.dumps(model.encode(json.load(sys.stdin)).tolist()))
"""


async def embed(texts):
    encoder = open_encoder("embedding", None, Path())
    await encoder.warm_up(None)
    return (await encoder.encode([(text,) for text in texts], None))[0]


def main(python, file=None):
    texts = list(TEXTS)
    if file:
        with Path(file).open(encoding="utf-8") as rows:
            texts += [row[0] for row in csv.reader(rows)][1::10]
    ours = np.array([np.frombuffer(each, np.float32) for each in asyncio.run(embed(texts))])
    done = subprocess.run(
        [python, "-c", THEIRS], input=json.dumps(texts), capture_output=True, text=True, check=True
    )
    theirs = np.array(json.loads(done.stdout))
    values, cosines = np.abs(ours - theirs).max(), np.abs(ours @ ours.T - theirs @ theirs.T).max()
    print(f"{len(texts)} texts: values differ by at most {values:.1e}, and cosines by {cosines:.1e}")
    return max(values, cosines) > 0.001


if __name__ == "__main__":
    sys.exit(int(main(*sys.argv[1:])))
