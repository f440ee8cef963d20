"""Which answers may become goldens, and writing them."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec

from stillgood.checks.base import Setup
from stillgood.checks.bound import BoundCheck
from stillgood.checks.builtin.meaning.comparing import Comparing, said, tidy
from stillgood.checks.builtin.meaning.golden import is_json
from stillgood.checks.plan import FINISHED
from stillgood.core.chat import Output
from stillgood.core.run import Sample
from stillgood.core.verdict import Verdict
from stillgood.engine.prepare import PreparedCase
from stillgood.store.files import read_text, write_atomically


class Unfit(Exception):
    """The answer may not become a golden. The message says why."""


def update_golden(
    check: Comparing, setup: Setup, case_id: str, output: Output, verdicts: Sequence[Verdict] = ()
) -> Path | None:
    """Make `output` the case's golden. Returns its file, or None where that already holds it.

    `verdicts` are what the other checks said of it. Raises `Unfit`, and then writes nothing.
    """
    if objection := objection_to(output, verdicts):
        raise Unfit(objection)
    text, goldens = tidy(said(output)), check.goldens(setup)
    as_data = is_json(text)
    if as_data and getattr(check, "by", None) != "text":
        text = msgspec.json.format(text, indent=2)
    if (path := goldens.find(case_id)) and tidy(read_text(path)) == text:
        return None
    path = goldens.place(case_id, is_json=as_data)
    write_atomically(path, text + "\n", durable=False)
    return path


def golden_checks(prepared: PreparedCase) -> list[tuple[BoundCheck, Comparing]]:
    return [
        (bound, bound.check)
        for bound in prepared.checks.bound
        if isinstance(bound.check, Comparing) and bound.check.golden_folder
    ]


def sample_output(sample: Sample) -> Output:
    return Output(sample.output, calls=sample.calls, transcript=sample.transcript)


def candidate(samples: Sequence[Sample], key: str) -> Sample | None:
    """The answer to replace the golden of the check `key`. None where most samples still match it.

    It is the commonest answer, among those that pass the other checks if any do. Raises `Unfit`.
    """
    outcomes = [(s, v.outcome) for s in samples if not s.follow_up for v in s.checks if v.key == key]
    differing = [sample for sample, outcome in outcomes if outcome == "fail"]
    if 2 * len(differing) <= sum(outcome in ("pass", "fail") for _, outcome in outcomes):
        return None
    objections = [objection_to(sample_output(sample), _others(sample, key)) for sample in differing]
    fit = [sample for sample, objection in zip(differing, objections, strict=True) if not objection]
    if not fit:
        raise Unfit(objections[0])
    fit = [s for s in fit if all(verdict.outcome != "fail" for verdict in _others(s, key))] or fit
    texts = [tidy(said(sample_output(sample))) for sample in fit]
    return fit[texts.index(Counter(texts).most_common(1)[0][0])]


def _others(sample: Sample, key: str) -> list[Verdict]:
    return [
        verdict for verdict in sample.checks if verdict.key != key and not verdict.key.startswith("golden:")
    ]


def objection_to(output: Output, verdicts: Sequence[Verdict]) -> str:
    from stillgood.text.privacy import find_secrets

    for verdict in verdicts:
        if verdict.outcome == "error":
            return f"`{verdict.name}` gave no verdict on it"
        if verdict.outcome == "fail" and verdict.key == FINISHED:
            return "it is unfinished"
        if verdict.outcome == "fail" and verdict.critical:
            return f"it fails the critical check `{verdict.name}`"
    if output.end != "finished":
        return "it is unfinished"
    if not (text := said(output)).strip():
        return "it is empty"
    if "\0" in text:
        return "it holds NUL bytes"
    allowed = any(verdict.key.startswith("no_secrets:") and verdict.outcome == "pass" for verdict in verdicts)
    if not allowed and find_secrets(text):
        return "it holds what looks like a secret (if it is none, say so with `no_secrets: {allow: [...]}`)"
    return ""
