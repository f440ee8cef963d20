"""Measure what `draft` keeps: `python bench/draft.py [--suites N]`.

The real command runs against a scripted server, on prompts of 10 rules with no cases. The writer picks one of
the `KINDS` at random for each proposal. The model obeys just the rules that it is sent, but for its noise.
"""

import argparse
import json
import re
import sys
from collections import Counter
from random import Random

import yaml
from harness import BENCH, STILLGOOD, header, measure, row, scratch

sys.path.insert(0, str(BENCH.parent / "tests"))
from support.server import ScriptedServer

from stillgood.calls.streams import Stream

ANIMALS = ("ant", "bat", "cod", "doe", "eel", "fox", "gnu", "hen", "jay", "owl")
KINDS = {
    "good": lambda animal: {"contains": [animal]},
    "vacuous": lambda animal: {"contains": ["hello"]},
    "vacuous, a coin toss": lambda animal: {"contains": ["heads"]},
    "wrong": lambda animal: {"not_contains": [animal]},
    "malformed": lambda animal: {"python": "checks.py:anything"},
}


class Script:
    """Both models. Each reply depends only on its request and on `seed`."""

    def __init__(self, noise, seed):
        self.noise, self.seed = noise, seed
        self.kinds = {}
        """Of each proposal, by its input."""
        self.calls = Counter()

    def __call__(self, request):
        rng = Random(f"{self.seed} {request.raw}")
        if request.body["model"] == "writer":
            return self.write(request.prompt.rstrip(".").split()[-1], rng)
        system, question = (message["content"] for message in request.body["messages"])
        self.calls[question if request.body["seed"] >= Stream.DRAFT else "coverage"] += 1
        animal = question.split()[0]
        likely = {animal: bool(re.search(rf"\b{animal}\b", system)), "hello": True}
        words = [word for word, said in likely.items() if said != (rng.random() < self.noise)]
        return " ".join(["Well", *words, rng.choice(["heads", "tails"])])

    def write(self, animal, rng):
        question = " ".join([animal, *("".join(rng.choices("abcdefgh", k=6)) for _ in range(4))])
        kind = self.kinds[question] = rng.choice(["good", *KINDS])
        self.calls[question] += 1
        reply = json.dumps({"vars": {"input": question}, "check": KINDS[kind](animal)})
        return reply[:-9] if kind == "malformed" and rng.random() < 0.5 else reply


def draft(server):
    """The inputs of the cases that were kept."""
    with scratch() as folder:
        (folder / "prompt.md").write_text("\n".join(f"- Mention the {animal}." for animal in ANIMALS))
        models = {
            "model": server.model | {"seed": 0},
            "judge_model": server.model | {"id": "openai-compatible:writer", "seed": 0},
        }
        (folder / "stillgood.yaml").write_text(yaml.dump({"prompt": "prompt.md", **models}))
        done = measure([STILLGOOD, "draft"], folder)
        assert done.code == 0, done.printed
        return [case["vars"]["input"] for case in yaml.safe_load((folder / "drafted.yaml").read_text())]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", type=int, default=40)
    suites, server = parser.parse_args().suites, ScriptedServer()
    header("Noise", *(f"Kept: {kind}" for kind in KINDS), "Calls a proposal", "Most", "With coverage")
    for noise in (0.05, 0.1, 0.15):
        proposed, kept, calls, coverage = Counter(), Counter(), [], 0
        for seed in range(suites):
            script = server.script = Script(noise, seed)
            kept.update(script.kinds[question] for question in draft(server))
            proposed.update(script.kinds.values())
            coverage += script.calls.pop("coverage")
            calls += script.calls.values()
            server.requests.clear()
        shares = [f"{kept[kind]}/{proposed[kind]} ({kept[kind] / proposed[kind]:.1%})" for kind in KINDS]
        means = [f"{total / len(calls):.1f}" for total in (sum(calls), sum(calls) + coverage)]
        row(f"{noise:.0%}", *shares, means[0], max(calls), means[1])


if __name__ == "__main__":
    main()
