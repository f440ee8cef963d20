"""The baseline file: what `accept` saw, to be committed."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from stillgood.core import limits
from stillgood.core.errors import SuiteError, Where
from stillgood.core.run import Version
from stillgood.core.verdict import Tally
from stillgood.store.files import format_of, read_text, remove_old_drafts, shown, write_atomically
from stillgood.text.privacy import mask, mask_data
from stillgood.text.strings import fingerprint

FORMAT = 1

_CONFLICT = re.compile(r"^(<{7}|={7}|>{7})( |$)", re.MULTILINE)


@cache
def read_tally(counts: str) -> Tally:
    passes, _, trials = counts.partition("/")
    if not (passes.isdecimal() and trials.isdecimal() and int(passes) <= int(trials) <= limits.SAMPLES):
        raise ValueError(f"`{counts}` is not a count like 9/10")
    return Tally(int(passes), int(trials))


class Entry(Struct, kw_only=True, omit_defaults=True, gc=False):
    """One case. Counts read `9/10`; tokens, dollars and seconds are means over its samples."""

    case: str
    """The fingerprint of its variables and `expected`."""
    request: str | None = None
    """The fingerprint of what was sent, where the answer depends on nothing else."""
    first_index: int = 0
    passed: str
    checks: dict[str, str]
    tokens: float | None = None
    usd: float | None = None
    seconds: float | None = None
    answer: str | None = None

    def __post_init__(self) -> None:
        for counts in (self.passed, *self.checks.values()):
            read_tally(counts)

    @property
    def failures(self) -> dict[str, Tally]:
        """The counts of the checks that ever failed."""
        return {key: tally for key, counts in self.checks.items() if (tally := read_tally(counts)).failures}

    @property
    def indices(self) -> range:
        """The sample indices that it used, which are never new evidence."""
        return range(self.first_index, self.first_index + read_tally(self.passed).trials)


class Baseline(Struct, kw_only=True):
    format: int = FORMAT
    answers: bool = True
    """False after `--no-answers`."""
    model: dict[str, Any] = {}
    served: list[str] = []
    changelog: list[str] = []
    prompts: dict[str, list[str]] = {}
    """Line by line, to be readable in a diff."""
    cases: dict[str, Entry] = {}

    def record(self, version: Version) -> None:
        self.model = mask_data(version.model)
        self.changelog = mask_data(version.changelog)
        self.prompts = {name: mask(text).split("\n") for name, text in version.prompts.items()}

    def version_beside(self, now: Version) -> Version:
        """What was accepted. Whatever differs from `now` only by being masked is given as it is now."""
        lines = [line for text in now.prompts.values() for line in text.split("\n")]
        clear = {mask(line): line for line in (*lines, *now.changelog)}
        return Version(
            {name: "\n".join(clear.get(line, line) for line in text) for name, text in self.prompts.items()},
            {
                name: now.model[name] if name in now.model and mask_data(now.model[name]) == value else value
                for name, value in self.model.items()
            },
            [clear.get(line, line) for line in self.changelog],
        )


def entry_name(case_id: str) -> str:
    """A case's name in the file: its id, masked yet still its own."""
    masked = mask(case_id)
    return case_id if masked == case_id else f"{masked}-{fingerprint(case_id)}"


def read_baseline(path: Path) -> Baseline | None:
    if not path.exists():
        return None
    text, file = read_text(path), shown(path)
    try:
        if (found := format_of(text)) > FORMAT:
            raise SuiteError(f"this baseline has format {found}. Upgrade stillgood to read it.", Where(file))
        return msgspec.json.decode(text, type=Baseline)
    except (msgspec.DecodeError, RecursionError) as error:
        if conflict := _CONFLICT.search(text):
            raise SuiteError(
                f"the baseline has a merge conflict. Take either side (`git checkout --theirs {file}`), "
                "then run `stillgood accept`.",
                Where(file, text.count("\n", 0, conflict.start()) + 1),
            ) from None
        raise SuiteError(
            f"the baseline is unreadable ({error}). Restore it from git, or delete it and accept again.",
            Where(file),
        ) from None


def write_baseline(path: Path, baseline: Baseline) -> None:
    """Sorted, so that equal content gives equal bytes."""
    if not baseline.answers:
        for entry in baseline.cases.values():
            entry.answer = None
    encoded = msgspec.json.encode(baseline, order="deterministic")
    remove_old_drafts(path.parent)
    write_atomically(path, [msgspec.json.format(encoded, indent=2), b"\n"])
