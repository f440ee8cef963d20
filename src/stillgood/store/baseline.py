"""The baseline file: what `accept` saw, to be committed."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, structs

from stillgood.core import limits
from stillgood.core.errors import SuiteError, Where
from stillgood.core.run import Version
from stillgood.core.settings import Gate
from stillgood.core.verdict import Tally
from stillgood.store.files import format_of, read_text, remove_old_drafts, shown, write_atomically
from stillgood.text.privacy import mask, mask_data
from stillgood.text.strings import fingerprint

FORMAT = 2
SUFFIX = ".baseline.json"

_SIDE = r"(?:(?![<|=>]{7}(?: |$)).*\n)*+"
CONFLICT = rf"(?m)^<{{7}}(?: .*)?\n({_SIDE})(?:\|{{7}}(?: .*)?\n{_SIDE})?={{7}}\n({_SIDE})>{{7}}(?: .*)?$\n?"
"""What git leaves of a merge that it could not make. Its groups are the two sides."""

Drawing = tuple[str | list[str] | None, int, float | None, float | None, float | None]
"""The fields of an entry that change whenever it is drawn again, whatever its samples show."""
_DRAWING = ("request", "first_index", "tokens", "usd", "seconds")
_NO_DRAWING: Drawing = (None, 0, None, None, None)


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
    request: str | list[str] | None = None
    """The fingerprint of what was sent, where the answer depends on nothing else.

    For an application whose model calls are replayed, the identity of each sample.
    """
    first_index: int = 0
    passed: str
    checks: dict[str, str]
    idle: dict[str, int] | None = {}
    """In how many samples a check did not apply. None where format 1 left that unknown."""
    tokens: float | None = None
    usd: float | None = None
    seconds: float | None = None
    answer: str | None = None

    def __post_init__(self) -> None:
        for counts in (self.passed, *self.checks.values()):
            read_tally(counts)

    @property
    def tallies(self) -> dict[str, Tally]:
        return {key: read_tally(counts) for key, counts in self.checks.items()}

    @property
    def failures(self) -> dict[str, Tally]:
        """The counts of the checks that ever failed."""
        return {key: tally for key, tally in self.tallies.items() if tally.failures}

    @property
    def mostly_passes(self) -> bool:
        overall = read_tally(self.passed)
        return overall.passes >= overall.failures

    @property
    def indices(self) -> range:
        """The sample indices that it used, which are never new evidence."""
        return range(self.first_index, self.first_index + read_tally(self.passed).trials)

    @property
    def next_index(self) -> int:
        """Where later samples begin. An application's begin again, since only its run shows what changed."""
        return self.first_index if isinstance(self.request, list) else self.indices.stop

    @property
    def drawing(self) -> Drawing:
        return self.request, self.first_index, self.tokens, self.usd, self.seconds

    def with_drawing(self, drawing: Drawing) -> "Entry":
        return structs.replace(self, **dict(zip(_DRAWING, drawing, strict=True)))


class Baseline(Struct, kw_only=True):
    """The accepted results of one suite, and the prompt and model that gave them."""

    format: int = FORMAT
    suite: str | None = None
    """The name of its suite's file. None for pytest's tests and for a suite in code."""
    answers: bool = True
    """False after `--no-answers`."""
    model: dict[str, Any] = {}
    served: list[str] = []
    changelog: list[str] = []
    prompts: dict[str, list[str]] = {}
    """Line by line, to be readable in a diff."""
    variables: list[str] | None = None
    """Those that the cases' fingerprints cover. None means all."""
    gate: Gate | None = None
    """None where it is unknown, or is not the suite file's to say."""
    critical: list[str] = []
    """The keys of the checks that are critical in any case."""
    cases: dict[str, Entry] = {}
    drawings: dict[str, Drawing] = {}
    """On one line, so that accepting a new prompt changes only that line and the cases that differ."""

    @property
    def never_passes(self) -> bool:
        return not any(read_tally(entry.passed).passes for entry in self.cases.values())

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


def entry_name(case_id: str, masking: Callable[[str], str] = mask) -> str:
    """A case's name in the file: its id, masked yet still its own."""
    masked = masking(case_id)
    return case_id if masked == case_id else f"{masked}-{fingerprint(case_id)}"


def read_baseline(path: Path, *, mend: bool = False) -> Baseline | None:
    """With `mend`, a merge conflict gives the cases of both sides, and ours where they have the same."""
    if not path.exists():
        return None
    text, where = read_text(path), Where(shown(path))
    if "\n<<<<<<<" not in f"\n{text}":
        return _decode(text, where)
    if not mend:
        line = f"\n{text}".partition("\n<<<<<<<")[0].count("\n") + 1
        raise SuiteError(
            "the baseline has a merge conflict. `stillgood accept` mends it.", Where(where.file, line)
        )
    sides = []
    for side in (r"\1", r"\2"):
        # Git may cut a hunk so that a side is left with a comma too many.
        with suppress(SuiteError):
            sides.append(_decode(re.sub(r",(\n\s*[\]}])", r"\1", re.sub(CONFLICT, side, text)), where))
    if not sides:
        advice = f"Take either side (`git checkout --theirs {where.file}`), then run `stillgood accept`."
        raise SuiteError(f"the baseline has a merge conflict that cannot be mended. {advice}", where)
    ours, theirs = sides[0], sides[-1]
    for name, entry in ours.cases.items():
        # Git has merged both sides' counts, so there is no telling which request gave these.
        if name in theirs.cases and theirs.cases[name].request != entry.request:
            entry.request = None
    ours.cases = theirs.cases | ours.cases
    return ours


def _decode(text: str, where: Where) -> Baseline:
    try:
        if (found := format_of(text)) > FORMAT:
            raise SuiteError(f"this baseline has format {found}. Upgrade stillgood to read it.", where)
        baseline = msgspec.json.decode(text, type=Baseline)
    except (msgspec.DecodeError, RecursionError) as error:
        message = f"the baseline is unreadable ({error}). Restore it from git, or delete it and accept again."
        raise SuiteError(message, where) from None
    for name, drawing in baseline.drawings.items():
        if (entry := baseline.cases.get(name)) and entry.drawing == _NO_DRAWING:
            entry.request, entry.first_index, entry.tokens, entry.usd, entry.seconds = drawing
    return baseline


def write_baseline(path: Path, baseline: Baseline) -> None:
    """Sorted, so that equal content gives equal bytes.

    While few cases were drawn anew they keep their own `Drawing`, so two such changes merge cleanly.
    """
    drawings, cases = baseline.drawings, baseline.cases
    own = {name for name, entry in cases.items() if entry.drawing != drawings.get(name, _NO_DRAWING)}
    if 2 * len(own) > len(cases) or any(cases[name].drawing == _NO_DRAWING for name in own):
        drawings = {name: entry.drawing for name, entry in cases.items() if entry.drawing != _NO_DRAWING}
        own = set()
    for entry in () if baseline.answers else cases.values():
        entry.answer = None
    written = {
        name: entry if name in own else entry.with_drawing(_NO_DRAWING) for name, entry in cases.items()
    }
    encode = msgspec.json.Encoder(order="deterministic").encode
    spread = msgspec.json.format(encode(structs.replace(baseline, cases=written, drawings={})), indent=2)
    remove_old_drafts(path.parent)
    write_atomically(path, [spread.removesuffix(b"{}\n}"), encode(drawings), b"\n}\n"])
