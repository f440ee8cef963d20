"""Measure `harvest`: `python bench/harvest.py DATA`, where DATA holds `presidio-synth` and `banking77`."""

import argparse
import csv
import json
import re
import time
from collections import Counter
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory

from stillgood.text.privacy import find_private
from stillgood.tools.cases.case_file import CaseFile
from stillgood.tools.cases.harvest import harvest
from stillgood.tools.cases.stand_ins import StandIns

STAND_IN = r".+@example\.com|(\+1 )?\d{3}-555-01\d\d|4111 ?111[\d ]+|GB\d\dTEST\d+|9\d\d-12-\d{4}"
DETECTABLE = ("EMAIL_ADDRESS", "PHONE_NUMBER", "CREDIT_CARD", "IBAN_CODE", "US_SSN")


def privacy(data, scratch):
    source = data / "presidio-synth/synth_dataset_v2.json"
    rows = json.loads(source.read_bytes())
    CaseFile(scratch / "cases.yaml").add(harvest(source, len(rows), fields={"input": "full_text"}).entries)
    harvested = [case.vars["input"] for case in CaseFile(scratch / "cases.yaml").cases]
    stand_ins = StandIns()
    cleaned = [stand_ins.clean(row["full_text"]) for row in rows]
    for title, texts in (("Harvested", harvested), ("Every row, near-duplicates too", cleaned)):
        found = [text[span.start : span.end] for text in texts for span in find_private(text)]
        others = [value for value in found if not re.fullmatch(STAND_IN, value)]
        print(f"{title}: {len(texts)} texts, {len(found)} values detected, {len(others)} not stand-ins")
    spans = [(span, text) for row, text in zip(rows, cleaned, strict=True) for span in row["spans"]]
    labelled = Counter(span["entity_type"] for span, _ in spans)
    left = Counter(span["entity_type"] for span, text in spans if span["entity_value"] in text)
    print("Labelled values left:", ", ".join(f"{kind} {left[kind]}/{labelled[kind]}" for kind in DETECTABLE))


def variety(rows, scratch):
    intents = {row["text"].strip(): row["category"] for row in rows}
    ours = []
    for seed in range(10):
        log = scratch / "shuffled.json"
        log.write_text(json.dumps(Random(seed).sample(rows, len(rows))), encoding="utf-8")
        entries = harvest(log, 77, fields={"input": "text"}).entries
        ours.append(len({intents[entry["vars"]["input"].strip()] for entry in entries}))
    random = [len({row["category"] for row in Random(seed).sample(rows, 77)}) for seed in range(1000)]
    print(f"Intents in 77 picks, from 10 shuffles of the log: {fmean(ours):.1f} ({min(ours)} to {max(ours)})")
    print(f"At random, 1,000 times: {fmean(random):.1f} ({min(random)} to {max(random)})")


def scale(rows, scratch):
    for size in (10_000, 100_000):
        rng, log = Random(0), scratch / "log.jsonl"
        with log.open("w", encoding="utf-8") as file:
            for number in range(size):
                text = f"{rng.choice(rows)['text']} {rng.choice(rows)['text']} I am user{number}@mail.org"
                print(json.dumps({"messages": [{"role": "user", "content": text}]}), file=file)
        start = time.process_time()
        harvest(log, 100, fields={})
        print(f"100 of {size:,} log lines: {time.process_time() - start:.1f} s of CPU")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    source = data / "banking77/test.csv"
    with source.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    with TemporaryDirectory() as scratch:
        privacy(data, Path(scratch))
        variety(rows, Path(scratch))
        scale(rows, Path(scratch))


if __name__ == "__main__":
    main()
