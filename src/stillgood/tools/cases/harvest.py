"""New cases from production logs."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any

from msgspec import Struct

from stillgood.core.case import Case
from stillgood.engine.suite import Suite
from stillgood.targets.base import Target
from stillgood.text.privacy import Kind
from stillgood.text.strings import as_text, fingerprint
from stillgood.tools.cases.case_file import WrittenCase
from stillgood.tools.cases.logs import LogRecord, read_log
from stillgood.tools.cases.stand_ins import StandIns, Uncleanable
from stillgood.tools.likeness import SeenTexts, Terms, terms, varied

TAG = "harvested"
_EXPECTED = "expected"
_POOL = 4_000
"""Different records to choose among. A larger log is sampled."""
_MOST_COVERED = 500


class Harvest(Struct):
    """The cases that were picked from a log, and what became of its other records."""

    entries: list[WrittenCase]
    records: int
    unusable: int
    """Records that lack a variable."""
    duplicates: int
    passed_over: int
    """Records that the sample did not reach."""
    replaced: Counter[Kind]


def harvest(
    log: Path,
    count: int,
    *,
    fields: Mapping[str, str],
    expected: str | None = None,
    suite: Suite | None = None,
    existing: Sequence[Case] = (),
) -> Harvest:
    """Up to `count` varied cases. Only their variables leave the log, and only once they are cleaned."""
    target = suite.target if suite and isinstance(suite.target, Target) else None
    variables = sorted(target.variables if target else ())
    wanted: dict[str, str | None] = {**dict.fromkeys(variables), **fields} or {"input": None}
    names = list(wanted)
    records = list(read_log(log, wanted | ({_EXPECTED: expected} if expected else {}), [_EXPECTED]))
    usable = [record for record in records if record]
    if target and target.variant and len(names) == 1:
        _unwrap(usable, names[0], target.variant.prompt.parts[-1].template.source)

    rng = Random(0)
    rng.shuffle(usable)
    texts = [_terms(record[name][1] for name in names) for record in usable]
    inputs = ([case.vars[n] for n in names if n in case.vars] or case.vars.values() for case in existing)
    known = [_terms(values) for values in inputs]
    pool, examined = _different(texts, known, max(_POOL, 2 * count))

    covered = rng.sample(known, min(len(known), _MOST_COVERED))
    stand_ins, entries = StandIns(), []
    taken, unusable = {case.id for case in existing}, len(records) - len(usable)
    for place in varied([texts[each] for each in pool], count, covered):
        try:
            entry = _entry(usable[pool[place]], stand_ins)
        except Uncleanable:
            unusable += 1
            continue
        if entry["id"] not in taken:
            taken.add(entry["id"])
            entries.append(entry)
    return Harvest(
        entries, len(records), unusable, examined - len(pool), len(texts) - examined, stand_ins.replaced
    )


def _different(texts: list[Terms], known: list[Terms], most: int) -> tuple[list[int], int]:
    """The places of up to `most` texts that are like no earlier or known one, and how many were examined."""
    seen, places = SeenTexts([*texts, *known]), list[int]()
    for words in known:
        seen.add(words)
    for place, words in enumerate(texts):
        if len(places) == most:
            return places, place
        if words not in seen:
            seen.add(words)
            places.append(place)
    return places, len(texts)


def _terms(values: Iterable[Any]) -> Terms:
    return frozenset[str]().union(*(terms(as_text(value)) for value in values))


def _unwrap(records: list[LogRecord], name: str, template: str) -> None:
    """Takes the template's own text off logged messages, or the prompt would be put inside itself."""
    before, _, rest = template.partition("{{")
    placeholder, _, after = rest.partition("}}")
    if placeholder.strip() != name:
        return
    before, after = before.lstrip(), after.rstrip()
    for record in records:
        field, value = record[name]
        if isinstance(value, str) and (before or after):
            text = value.strip()
            if text.startswith(before) and text.endswith(after):
                record[name] = field, text.removeprefix(before).removesuffix(after)


def _entry(record: LogRecord, stand_ins: StandIns) -> WrittenCase:
    # Either name may be the one that marks a bare number as a phone's.
    values = {
        name: stand_ins.clean(stand_ins.clean(value, field), name) for name, (field, value) in record.items()
    }
    expected = values.pop(_EXPECTED, None)
    entry: WrittenCase = {"id": f"log-{fingerprint(values)[:8]}", "vars": values}
    return entry | ({} if expected in (None, "") else {_EXPECTED: expected}) | {"tags": [TAG]}
