"""`stillgood calibrate` on LLMBar's recorded verdicts, against the figures that its authors published.

python bench/calibrate_llmbar.py FOLDER

FOLDER holds judge_pairwise.jsonl, judge_ratings.jsonl and published_statistics.json: the Natural set's
results from https://github.com/princeton-nlp/LLMBar, one verdict a row.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

RATINGS = ("--column", "score_1=completion_1", "--column", "score_2=completion_2")


def calibrate(*arguments):
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "figures.json")
        command = [sys.executable, "-m", "stillgood", "calibrate", *arguments, "--report", report]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return json.loads(report.read_bytes())["judges"]


def main(folder):
    published = json.loads((folder / "published_statistics.json").read_bytes())
    pairwise = calibrate(folder / "judge_pairwise.jsonl", "--by", "judge", "--by", "prompt")
    ratings = calibrate(folder / "judge_ratings.jsonl", "--by", "judge", *RATINGS)
    judges = {each["name"].replace(" / ", "/"): each for each in pairwise}
    judges |= {f"{each['name']}/Rating": each for each in ratings}
    differing = 0
    for name, theirs in published.items():
        ours = judges[name]
        figures = {"accuracy": (100 * ours["agreement"]["rate"], float(theirs["correct_average"][:-1]))}
        if both := ours.get("right_in_both_orders"):
            figures["right in both orders"] = both["count"], float(theirs["correct_both"].split()[0])
        differing += sum(abs(a - b) > 1e-6 for a, b in figures.values())
        print(f"{name:22}", *(f"{what} {a:5.1f} ({b:5.1f})" for what, (a, b) in figures.items()), sep="  ")
    print(f"{len(published)} judges; published figures are in brackets; {differing} differ")
    return differing > 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
