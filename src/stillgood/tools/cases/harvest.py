"""New cases from production logs."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any

from msgspec import Struct

from stillgood.core.case import Case
from stillgood.core.errors import SuiteError
from stillgood.engine.suite import Suite
from stillgood.targets.base import Target
from stillgood.text.privacy import Kind
from stillgood.text.strings import as_text, fingerprint
from stillgood.text.syntax.template import PromptTemplate
from stillgood.text.templates import as_literal
from stillgood.tools.cases.case_file import WrittenCase
from stillgood.tools.cases.chats import Turn, turns_in
from stillgood.tools.cases.logs import HISTORIES, Logged, read_log
from stillgood.tools.cases.stand_ins import StandIns, Uncleanable
from stillgood.tools.likeness import SeenTexts, Terms, terms, varied

TAG = "harvested"
_EXPECTED = "expected"
_GAP = "\0"
_POOL = 4_000
"""Different records to choose among. A larger log is sampled."""
_MOST_COVERED = 500


class Harvest(Struct):
    """The cases that were picked from a log, and what became of its other records."""

    entries: list[WrittenCase]
    records: int
    unusable: int
    """Records that lack a variable, and lines that cannot be read."""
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
    optional = {name for name in variables if name in HISTORIES} | (
        target.optional_variables if target else set()
    )
    optional -= fields.keys()
    names = [name for name in wanted if name not in optional] or list(wanted)
    records = list(
        read_log(log, wanted | ({_EXPECTED: expected} if expected else {}), {*optional, _EXPECTED})
    )
    usable = [record for record in records if record]
    if target and target.variant and len(names) == 1:
        _unwrap(usable, names[0], target.variant.prompt.parts[-1].template)

    rng = Random(0)
    rng.shuffle(usable)
    texts = [_terms(_asked(record, names)) for record in usable]
    known = [_terms(_asked_by(case, names)) for case in existing]
    pool, examined = _different(texts, known, max(_POOL, 2 * count))

    covered = rng.sample(known, min(len(known), _MOST_COVERED))
    stand_ins, entries = StandIns(), []
    taken, unusable = {case.id for case in existing}, len(records) - len(usable)
    for place in varied([texts[each] for each in pool], count, covered):
        try:
            entry = _entry(usable[pool[place]], stand_ins, target)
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


def _asked(record: Logged, names: list[str]) -> list[Any]:
    return [record.earlier, *(record.values[name][1] for name in names if name in record.values)]


def _asked_by(case: Case, names: list[str]) -> list[Any]:
    named = [case.vars[name] for name in (*names, *HISTORIES) if name in case.vars]
    return [*(named or case.vars.values()), *(step.user for step in case.steps if isinstance(step.user, str))]


def _terms(values: Iterable[Any]) -> Terms:
    """Of a conversation, only the user's words count."""
    texts = []
    for value in filter(None, values):
        turns = turns_in(value) if isinstance(value, list) else None
        texts += [turn["content"] for turn in turns if turn["role"] == "user"] if turns else [as_text(value)]
    return frozenset[str]().union(*map(terms, texts))


def _unwrap(records: list[Logged], name: str, template: PromptTemplate) -> None:
    """Takes the template's own text off logged messages, or the prompt would be put inside itself."""
    try:
        before, gap, after = template.render({name: _GAP}).strip().partition(_GAP)
    except SuiteError:  # It needs more than one text.
        return

    def bare(value: Any) -> Any:
        if isinstance(value, str) and (text := value.strip()).startswith(before) and text.endswith(after):
            return text.removeprefix(before).removesuffix(after)
        return value

    for record in records if gap and (before or after) else ():
        field, value = record.values[name]
        record.values[name] = field, bare(value)
        for turn in record.earlier:
            turn["content"] = bare(turn["content"])


def _entry(record: Logged, stand_ins: StandIns, target: Target | None) -> WrittenCase:
    # Either name may be the one that marks a bare number as a phone's.
    values = {
        name: stand_ins.clean(stand_ins.clean(value, field), name)
        for name, (field, value) in record.values.items()
    }
    expected = values.pop(_EXPECTED, None)
    asked = _with_earlier_turns(values, record.main, stand_ins.clean(record.earlier, "messages"), target)
    entry: WrittenCase = {"id": f"log-{fingerprint(*asked.values())[:8]}", **asked}
    return entry | ({} if expected in (None, "") else {_EXPECTED: expected}) | {"tags": [TAG]}


def _with_earlier_turns(
    values: dict[str, Any], main: str, earlier: list[Turn], target: Target | None
) -> WrittenCase:
    """A case's `vars` and any `steps`, with the turns before `main` wherever the target takes them."""
    if target and (history := next((name for name in HISTORIES if name in target.variables), None)):
        is_wanted = earlier or history not in target.optional_variables
        return {"vars": values | {history: values.get(history, earlier)} if is_wanted else values}
    if not earlier:
        return {"vars": values}
    turns = [*earlier, {"role": "user", "content": values[main]}]
    if target and not target.variant:
        return {"vars": values | {HISTORIES[0]: earlier}}
    prompt = target.variant.prompt if target and target.variant else None
    if main == "input" and not (
        prompt and prompt.placeholders and not prompt.parts[-1].template.lone_variable
    ):
        return {"vars": values | {main: turns}}
    first, *later = (turn["content"] for turn in turns if turn["role"] == "user")
    steps = [{"user": as_literal(text)} for text in later]
    return {"vars": values | {main: first}} | ({"steps": steps} if steps else {})
