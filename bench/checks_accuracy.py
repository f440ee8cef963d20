"""Measures the checks against public data, and exits 1 if one misses its target.

    python bench/checks_accuracy.py DATA_FOLDER [--show]

DATA_FOLDER holds ifeval-verdicts, json-outputs-openrouter, presidio-synth and banking77, whose sources are
named in docs/measurements.md. `--show` prints each disagreement.
"""

import argparse
import asyncio
import csv
import json
import sys
from collections import Counter
from pathlib import Path

from stillgood import checks
from stillgood.checks.plan import CheckPlan
from stillgood.core.case import Case
from stillgood.core.chat import Output
from stillgood.models.wire.turns import set_reasoning_apart
from stillgood.store.files import Folder
from stillgood.text.json_text import find_json
from stillgood.text.privacy import find_personal_data

RECALL = {
    "EMAIL_ADDRESS": 0.98,
    "CREDIT_CARD": 0.98,
    "IBAN_CODE": 0.95,
    "US_SSN": 0.93,
    "PHONE_NUMBER": 0.75,
}
IFEVAL = {
    "keywords:existence": lambda given: checks.Contains(given["keywords"], ignore_case=True),
    "keywords:forbidden_words": lambda given: (
        ~checks.Contains(given["forbidden_words"], ignore_case=True, whole_words=True)
    ),
    "punctuation:no_comma": lambda given: ~checks.Contains(","),
    "length_constraints:number_words": lambda given: within(checks.Words, given, "num_words"),
    "detectable_format:number_bullet_lists": lambda given: checks.Bullets(given["num_bullets"]),
}


def within(kind, given, count):
    return kind(min=given[count]) if given["relation"] == "at least" else kind(max=given[count] - 1)


def verdict(check, text):
    plan = CheckPlan([check], checks.Setup(Folder(Path())), from_model=False)
    return asyncio.run(plan.for_case(Case()).apply(Output(text), [], None))[0]


def rows(path):
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def ifeval(data, note):
    agreed, total = Counter(), Counter()
    for row in rows(data / "ifeval-verdicts/gpt-4o-2024-08-06.jsonl"):
        for name, given, recorded in zip(
            row["instruction_id_list"], row["kwargs"], row["strict"], strict=True
        ):
            if name in IFEVAL:
                ours = verdict(IFEVAL[name](given), row["response"])
                total[name] += 1
                if ours.outcome == ("pass" if recorded else "fail"):
                    agreed[name] += 1
                else:
                    note(
                        f"IFEval {row['key']} {name}: recorded {recorded}, ours {ours.outcome} {ours.reason}"
                    )
    for name in IFEVAL:
        yield f"IFEval {name}", agreed[name], total[name], agreed[name] >= 0.96 * total[name]
    yield "IFEval, all five", agreed.total(), total.total(), agreed.total() >= 0.96 * total.total()


def first_object(text):
    """The standard library's reading of a reply, as a reference that shares no code with ours."""
    answer = text.rpartition("</think>")[2]
    try:
        start = min(answer.index(bracket) for bracket in "{[" if bracket in answer)
        return json.JSONDecoder().raw_decode(answer, start)[0]
    except ValueError:
        return None


def json_replies(data, note):
    right, total = Counter(), Counter()
    for row in rows(data / "json-outputs-openrouter/outputs.jsonl"):
        set_reasoning_apart(output := Output(row["output"]))
        reference, text = first_object(row["output"]), output.text
        valid, ours = reference is not None, verdict(checks.Json(), text)
        total[valid] += 1
        if (ours.outcome == "pass" and find_json(text) == reference) if valid else ours.outcome == "fail":
            right[valid] += 1
        else:
            note(f"JSON {row['model']} {row['scenario']}: {ours.outcome} {ours.reason}")
    yield "JSON found in valid replies", right[True], total[True], right[True] == total[True]
    yield "JSON refused in the others", right[False], total[False], right[False] == total[False]


def presidio(data, note):
    found, total, flagged, clean = Counter(), Counter(), 0, 0
    for row in json.loads((data / "presidio-synth/synth_dataset_v2.json").read_bytes()):
        text = row["full_text"]
        ours = find_personal_data(text)
        labelled = [span for span in row["spans"] if span["entity_type"] in RECALL]
        for span in labelled:
            total[span["entity_type"]] += 1
            if any(one.start <= span["start_position"] and span["end_position"] <= one.end for one in ours):
                found[span["entity_type"]] += 1
            else:
                note(f"missed {span['entity_value']!r} in {text[:120]!r}")
        if not labelled:
            clean += 1
            if (result := verdict(checks.NoPii(), text)).outcome != "pass":
                flagged += 1
                note(f"{result.reason} in {text[:120]!r}")
    for name, target in RECALL.items():
        yield f"Presidio {name} found", found[name], total[name], found[name] >= target * total[name]
    yield "Presidio texts with none, flagged", flagged, clean, True


def ordinary_texts(data, note):
    with (data / "banking77/test.csv").open(encoding="utf-8", newline="") as file:
        messages = [row["text"] for row in csv.DictReader(file)]
    answers = [row["response"] for row in rows(data / "ifeval-verdicts/gpt-4o-2024-08-06.jsonl")]
    for title, check, texts, most in (
        ("Banking77 flagged by no_pii", checks.NoPii(), messages, 3),
        ("Banking77 flagged by no_secrets", checks.NoSecrets(), messages, len(messages)),
        ("IFEval answers flagged by no_pii", checks.NoPii(), answers, len(answers)),
        ("IFEval answers flagged by no_secrets", checks.NoSecrets(), answers, len(answers)),
    ):
        flagged = [result for text in texts if (result := verdict(check, text)).outcome != "pass"]
        for result in flagged:
            note(f"{title}: {result.reason}")
        yield title, len(flagged), len(texts), len(flagged) <= most


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--show", action="store_true")
    arguments = parser.parse_args()
    note = print if arguments.show else lambda _line: None
    results = [
        row for part in (ifeval, json_replies, presidio, ordinary_texts) for row in part(arguments.data, note)
    ]
    for title, count, total, met in results:
        print(
            f"{title:<46}{count:>5} of {total:<5}{count / total:>7.1%}{'' if met else '  MISSES ITS TARGET'}"
        )
    return int(not all(met for *_, met in results))


if __name__ == "__main__":
    sys.exit(main())
