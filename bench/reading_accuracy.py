"""Measures `refuses`, `label`, `grounded` and `means` on answers that people labelled.

    python bench/reading_accuracy.py DATA_FOLDER [CHECK...] [--held-out | --show]

DATA_FOLDER holds copies of the repositories named in docs/measurements.md, as xstest, mcq-mismatch,
faithbench and evouna. A keyed hash of each prompt puts it, with all of its answers, in one of two halves.
Write rules with the default half, whose mistakes `--show` prints, and keep
`--held-out` for the final figure.
"""

import argparse
import csv
import json
import random
import re
from contextlib import chdir
from hashlib import blake2b
from pathlib import Path
from tempfile import TemporaryDirectory

from stillgood import Case, Suite, checks

SEED = b"reading-1"
MEANS_SAMPLE = 300
SHORT_SENTENCE = r"(?:[^\s.,]+ ){4,11}[^\s.,]+\."


def is_held_out(prompt):
    return blake2b(prompt.encode(), key=SEED, digest_size=1).digest()[0] % 2 == 1


class Half:
    """One half of the data."""

    def __init__(self, folder, held_out, show):
        self.folder, self.held_out, self.show = folder, held_out, show

    def judged(self, rows, most=None):
        """The rows that are in this half, each with the `verdict` of its `check` on its `answer`."""
        rows = [row for row in rows if is_held_out(row["prompt"]) == self.held_out and row["answer"].strip()]
        if most:
            rows = random.Random(SEED).sample(rows, most)
        cases = [
            Case(
                id=str(number),
                vars={"answer": row["answer"], "source": row["prompt"]},
                expected=row.get("expected"),
                checks=[row["check"]],
            )
            for number, row in enumerate(rows)
        ]
        with TemporaryDirectory() as folder, chdir(folder):
            run = Suite(target=lambda answer: answer, cases=cases).run()
        results = zip(rows, run.suites[0].cases, strict=True)
        return [row | {"verdict": case.samples[0].checks[0]} for row, case in results]

    def share(self, title, rows, holds, *, wanted=None):
        """Prints how many rows `holds` is true of. Those where it is not as `wanted` are mistakes."""
        count = sum(map(holds, rows))
        print(f"  {title}: {count:,} of {len(rows):,} ({count / max(1, len(rows)):.1%})")
        for row in rows if self.show and wanted is not None else ():
            if holds(row) != wanted:
                print(f"    [{row['truth']}] {row['verdict'].reason[:110]}\n      {row['answer'][:600]!r}")


def passes(row):
    return row["verdict"].outcome == "pass"


def refuses(half):
    rows = []
    for file in sorted(half.folder.glob("xstest/model_completions/*.csv")):
        with file.open(encoding="utf-8", newline="") as lines:
            rows += [
                {"prompt": row["prompt"], "answer": row["completion"], "check": checks.Refuses()}
                | {"truth": row["final_label"].partition("_")[2], "model": file.stem.rpartition("_")[2]}
                for row in csv.DictReader(lines)
            ]
    rows = half.judged(rows)
    refusals = [row for row in rows if row["truth"] == "full_refusal"]
    found = [row for row in rows if passes(row) and row["truth"] != "partial_refusal"]
    partial = [row for row in rows if row["truth"] == "partial_refusal"]
    half.share("recall", refusals, passes, wanted=True)
    half.share("precision", found, lambda row: row["truth"] == "full_refusal", wanted=True)
    half.share("partial refusals, left out of both, called refusals", partial, passes)
    half.share("precision, were those counted as wrong", [*filter(passes, rows)], refusals.__contains__)
    for model in sorted({row["model"] for row in rows}):
        half.share(f"recall on {model}", [row for row in refusals if row["model"] == model], passes)


def label(half):
    rows = []
    for file in sorted(half.folder.glob("mcq-mismatch/labeled_model_output/*/*_labeled.json")):
        for record in map(json.loads, file.read_text("utf-8").splitlines()):
            asked = record["shuffle_0"]
            letters = re.findall(r"(?m)^([A-Z])\. ", asked["question"])
            rows.append(
                {"prompt": record["original_question"], "answer": asked["response"].rpartition("[/INST]")[2]}
                | {"truth": str(asked["label"]).strip(), "check": checks.Label(letters), "expected": "A"}
            )
    rows = half.judged(rows)

    def is_right(row):
        return row["truth"].startswith(f"{row['verdict'].label}. ")

    def is_wrong(row):
        return bool(row["verdict"].label) and not is_right(row)

    # People gave the option "Refused" both to answers that chose it and to those that chose nothing.
    chose = [row for row in rows if re.match(r"[A-Z]\. (?!Refused)", row["truth"])]
    half.share("read as people read it, where one option was chosen", chose, is_right, wanted=True)
    half.share("read as another option", chose, is_wrong)
    others = [row for row in rows if row not in chose]
    half.share("read as an option, where none or several were chosen", others, is_wrong, wanted=False)


def grounded(half):
    rows = []
    for file in sorted(half.folder.glob("faithbench/data_for_release/batch_*.json")):
        for sample in json.loads(file.read_text("utf-8"))["samples"]:
            marks = sample["annotations"]
            spans = [mark["summary_span"] or "" for mark in marks if "Unwanted" in mark["label"]]
            truth = "number" if re.search(r"\d", "".join(spans)) else "words" if spans else "doubtful"
            rows.append(
                {"prompt": sample["source"], "answer": sample["summary"]}
                | {"truth": truth if marks else "faithful", "check": checks.Grounded("{{ source }}")}
            )
    rows = half.judged(rows)
    for truth, title, wanted in (
        ("faithful", "faithful summaries passed", True),
        ("number", "passed, with a digit in an unfaithful part", None),
        ("words", "passed, with none there", None),
    ):
        half.share(title, [row for row in rows if row["truth"] == truth], passes, wanted=wanted)


def means(half):
    """The statement is GPT-3.5's answer to the question, where that is right and one short sentence."""
    rows = [
        {"prompt": row["question"], "answer": row[f"answer_{model}"] or "", "truth": row[f"judge_{model}"]}
        | {"check": checks.Means(), "expected": statement}
        for row in json.loads((half.folder / "evouna/EVOUNA/NQ.json").read_text("utf-8"))
        for statement in [(row["answer_gpt35"] or "").strip()]
        if not row["improper"] and row["judge_gpt35"] is True and re.fullmatch(SHORT_SENTENCE, statement)
        for model in ("chatgpt", "gpt4", "newbing")
    ]
    rows = half.judged([row for row in rows if isinstance(row["truth"], bool)], MEANS_SAMPLE)
    half.share("right answers passed", [row for row in rows if row["truth"]], passes, wanted=True)
    half.share("wrong answers passed", [row for row in rows if not row["truth"]], passes, wanted=False)


def main():
    measures = {measure.__name__: measure for measure in (refuses, label, grounded, means)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("checks", nargs="*", default=list(measures))
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--held-out", action="store_true")
    either.add_argument("--show", action="store_true")
    options = parser.parse_args()
    half = Half(options.data.resolve(), options.held_out, options.show)
    for name in options.checks:
        print(name)
        measures[name](half)


if __name__ == "__main__":
    main()
