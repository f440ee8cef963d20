"""What a case costs with a TypeScript target or check, once Node has started. It needs `make .tools/node`."""

import json
import tempfile
from pathlib import Path

from applications import timed

FEW, MANY, REPEATS = 10, 5010, 3
PACKAGES = Path(__file__).absolute().parents[1] / ".tools/node/node_modules"

SCRIPT = """
export const answer = async ({ ticket }: { ticket: string }) => `billing: ${ticket}`;
export const isBilling = ({ output }: { output: string }) => output.startsWith("billing");
"""
CONTAINS, CHECK = {"checks": [{"contains": "billing"}]}, {"checks": [{"javascript": "app.ts:isBilling"}]}
SUITES = {
    "Python target": {"python": "app.py:answer"} | CONTAINS,
    "TypeScript target": {"javascript": "app.ts:answer"} | CONTAINS,
    "TypeScript check": {"output": "billing: {{ ticket }}"} | CHECK,
    "both": {"javascript": "app.ts:answer"} | CHECK,
}


def best(folder, suite, count):
    cases = ({"ticket": f"Ticket {number}: I was charged twice."} for number in range(count))
    (folder / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    (folder / "stillgood.yaml").write_text(json.dumps(suite | {"cases": "cases.jsonl"}))
    runs = [timed(folder, "", "-m", "stillgood", "run") for _ in range(REPEATS)]
    return [min(column) for column in zip(*runs, strict=True)]


def main(folder):
    (folder / "node_modules").symlink_to(PACKAGES)
    (folder / "app.ts").write_text(SCRIPT)
    (folder / "app.py").write_text("async def answer(ticket): return f'billing: {ticket}'")
    print(f"The best of {REPEATS}, from {FEW} and {MANY:,} cases (target: under 2 ms a case)")
    for name, suite in SUITES.items():
        few, many = best(folder, suite, FEW), best(folder, suite, MANY)
        clock, processor = (1000 * (more - less) / (MANY - FEW) for less, more in zip(few, many, strict=True))
        print(f"  {name:<18} {clock:.2f} ms a case, {processor:.2f} of CPU; {FEW} cases in {few[0]:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
