"""Which answers may become goldens, and writing them."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from stillgood.checks.base import Setup
from stillgood.checks.bound import BoundCheck
from stillgood.checks.builtin.meaning.comparing import Comparing, said, tidy
from stillgood.checks.builtin.meaning.golden import Golden, is_json
from stillgood.checks.plan import FINISHED
from stillgood.core.chat import Output
from stillgood.core.errors import SuiteError
from stillgood.core.run import Sample
from stillgood.core.verdict import Verdict
from stillgood.engine.prepare import PreparedCase
from stillgood.store.files import Folder, read_text, shown, write_atomically
from stillgood.text.privacy import HIDDEN, keys, uncommittable
from stillgood.text.strings import counted, some_of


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
    text, goldens = tidy(keys.hide(said(output))), check.goldens(setup)
    as_data = is_json(text)
    if as_data and getattr(check, "by", None) != "text":
        text = msgspec.json.format(text, indent=2)
    if (path := goldens.find(case_id)) and tidy(read_text(path)) == text:
        return None
    path = goldens.place(case_id, is_json=as_data)
    write_atomically(path, text + "\n", durable=False)
    return path


def write_from_sample(check: Comparing, setup: Setup, case_id: str, sample: Sample) -> Path | None:
    passed = [verdict for verdict in sample.checks if verdict.outcome == "pass"]
    return update_golden(check, setup, case_id, sample.as_output(), passed)


class GoldenUpdate(Struct):
    """A golden that `expect` would write, held back until its test has passed."""

    folder: str
    name: str
    by: Any
    output: Output
    verdicts: list[Verdict]


def write_held_goldens(updates: Sequence[GoldenUpdate]) -> list[Path]:
    """In one process and one order, so that the files do not depend on how the tests were spread."""
    setup = Setup(Folder(Path.cwd()))
    unique: dict[tuple[str, str], GoldenUpdate] = {}
    for update in updates:
        if unique.setdefault((update.folder, update.name), update).output.text != update.output.text:
            raise SuiteError(
                f"no golden was written: two answers would both be `{update.name}` in "
                f"{shown(Path(update.folder))}/. Give each a `name` of its own."
            )
        Golden(update.folder).goldens(setup).claim(update.name)
    written = [
        update_golden(Golden(each.folder, by=each.by), setup, each.name, each.output, each.verdicts)
        for _, each in sorted(unique.items())
    ]
    return [path for path in written if path]


def written_note(paths: Sequence[Path]) -> str:
    return f"Wrote {counted(len(paths), 'golden')}, to read and commit: {some_of(sorted(map(shown, paths)))}."


def golden_checks(prepared: PreparedCase) -> list[tuple[BoundCheck, Comparing]]:
    return [
        (bound, bound.check)
        for bound in prepared.checks.bound
        if isinstance(bound.check, Comparing) and bound.check.golden_folder
    ]


def candidate(samples: Sequence[Sample], key: str) -> Sample | None:
    """The answer to replace the golden of the check `key`. None where most samples still match it.

    It is the commonest answer, among those that pass the other checks if any do. Raises `Unfit`.
    """
    outcomes = [(s, v.outcome) for s in samples if not s.follow_up for v in s.checks if v.key == key]
    differing = [sample for sample, outcome in outcomes if outcome == "fail"]
    if 2 * len(differing) <= sum(outcome in ("pass", "fail") for _, outcome in outcomes):
        return None
    objections = [objection_to(sample.as_output(), _others(sample, key)) for sample in differing]
    fit = [sample for sample, objection in zip(differing, objections, strict=True) if not objection]
    if not fit:
        raise Unfit(objections[0])
    fit = [s for s in fit if all(verdict.outcome != "fail" for verdict in _others(s, key))] or fit
    texts = [tidy(said(sample.as_output())) for sample in fit]
    return fit[texts.index(Counter(texts).most_common(1)[0][0])]


def _others(sample: Sample, key: str) -> list[Verdict]:
    return [
        verdict for verdict in sample.checks if verdict.key != key and not verdict.key.startswith("golden:")
    ]


def objection_to(output: Output, verdicts: Sequence[Verdict]) -> str:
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
    allowed = {kind for verdict in verdicts for kind in verdict.allowed or ()}
    found = uncommittable(text, allowed)
    if found and found.kind != "secret":
        return f"it holds {found.title} (if that is made up, say so with `no_pii: {{allow: [...]}}`)"
    if found or ("secret" not in allowed and HIDDEN in keys.hide(text)):
        return "it holds what looks like a secret (if it is none, say so with `no_secrets: {allow: [...]}`)"
    return ""
