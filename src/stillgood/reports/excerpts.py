"""Users' and models' text as a posted report shows it: masked, then cut, then made inert."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import get_args

from msgspec import structs

from stillgood.core.findings import Coverage, Passage
from stillgood.core.run import CaseResult, Sample, Version
from stillgood.reports.inert import defused, visible
from stillgood.reports.summary import Problem, answer_text, input_parts, named_lines
from stillgood.reports.transcripts import Turn, turns_of, window
from stillgood.text.privacy import Kind, find_private, keys, mask, mask_data
from stillgood.text.strings import as_text

_MARGIN = 500
_MOST_PROBLEMS = 10


def excerpt(text: str, most: int, key: str = "", *, masked: bool = True) -> str:
    """About `most` characters of `text`, saying so if there are more. `key` is the name that it goes by."""
    shown, cut = text, is_cut(text, most)
    if cut:
        shown = text[: most + _MARGIN] + "…"
    shown = mask(shown, key) if masked else keys.hide(shown)
    if cut:
        # Only the start was masked, and its ragged end may be half a secret.
        shown = f"{shown[: -_MARGIN - 1]}… ({len(text):,} characters in all)"
    shown = visible(shown.replace("\r\n", "\n"))
    return defused(shown) if masked else shown


def is_cut(text: str, most: int) -> bool:
    return len(text) > most + _MARGIN


def masks_in(text: str, masked: str) -> list[tuple[str, str]]:
    """Each private part of `text` with its mask, for the kinds of mask that `masked` holds."""
    if not any(f"[{kind}]" in masked for kind in get_args(Kind)):
        return []
    found = ((text[span.start : span.end], f"[{span.kind}]") for span in find_private(text))
    return [(part, sign) for part, sign in dict(found).items() if sign in masked and part not in masked]


def one_line(text: str, most: int = 200) -> str:
    line = " ".join(excerpt(text, most).split())
    return line if len(line) <= most else line[: most - 1] + "…"


name_of = lru_cache(maxsize=1024)(one_line)
"""`one_line` for the names of checks, files and tags, which most cases share."""


def shown_input(case: CaseResult, sample: Sample | None, most: int) -> str:
    parts = input_parts(case, sample)
    if len(parts) == 1:
        ((name, text),) = parts.items()
        return excerpt(text, most, name)
    # A long variable must not push the others out of sight.
    return excerpt(named_lines({name: excerpt(text, most // 3, name) for name, text in parts.items()}), most)


def shown_reasons(problem: Problem, most: int) -> str:
    """What the checks held against the sample, the main thing first."""
    verdicts = problem.verdicts
    lines = [f"{name_of(each.name)}: {excerpt(each.reason, most)}" for each in verdicts[:_MOST_PROBLEMS]]
    if len(verdicts) > _MOST_PROBLEMS:
        lines.append(f"and {len(verdicts) - _MOST_PROBLEMS:,} more")
    return "\n".join(lines)


def evidence(problem: Problem, most: int) -> Iterator[tuple[str, str]]:
    """Labelled texts that let a reader judge a case."""
    case, sample = problem.case, problem.sample
    if text := shown_input(case, sample, most):
        yield "input", text
    if case.expected is not None:
        yield "expected", excerpt(as_text(case.expected), most)
    if case.answer_before is not None:
        yield "before", excerpt(case.answer_before, most)
    if sample and (turns := turns_of(sample)):
        yield from _turns(turns, most // 3)
    elif sample and not sample.error:
        yield "answer" if case.answer_before is None else "now", excerpt(answer_text(sample), most)
    if text := shown_reasons(problem, most):
        yield "why", text


def _turns(turns: list[Turn], most: int) -> Iterator[tuple[str, str]]:
    start, _, stop = window(turns)
    for turn in turns[start:stop]:
        if turn.message.chain_step:
            yield "step", name_of(turn.message.chain_step)
        yield turn.label, excerpt("\n".join(turn.parts(5)), most)
        yield from (("expected", excerpt(text, most)) for text in turn.expected)


def labelled(fields: Iterable[tuple[str, str]]) -> str:
    """Each text beside its label, with a margin that no line of it can leave."""
    return "\n".join(
        f"{label:>8} │ " + (text.strip("\n") or "(empty)").replace("\n", f"\n{'':8} │ ")
        for label, text in fields
    )


def masked_version(version: Version) -> Version:
    """A version with private text masked. This comes before a diff, which would part a key from its name."""
    prompts = {name: mask(text) for name, text in version.prompts.items()}
    return structs.replace(version, prompts=prompts, model=mask_data(version.model))


def masked_passages(coverage: Coverage) -> list[Passage]:
    """The passages with private text masked. They are searched as one text, since a key may span two."""
    spans = find_private("".join(passage.text for passage in coverage.passages))
    passages, start = [], 0
    for passage in coverage.passages:
        text, end = passage.text, start + len(passage.text)
        for span in reversed(spans):
            if span.start < end and span.end > start:
                first, last = max(span.start, start) - start, min(span.end, end) - start
                text = f"{text[:first]}[{span.kind}]{text[last:]}"
        passages.append(structs.replace(passage, text=text))
        start = end
    return passages


class UniqueNames:
    """Numbers the names that cutting and masking have made alike."""

    def __init__(self) -> None:
        self._uses: dict[str, int] = {}

    def take(self, name: str) -> str:
        unique = name
        while unique in self._uses:
            self._uses[name] += 1
            unique = f"{name} ({self._uses[name]})"
        self._uses[unique] = 1
        return unique
