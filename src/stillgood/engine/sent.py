"""An application's prompts, as its requests show them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import json

from stillgood.calls.conversation_ids import without_ids
from stillgood.core.case import Case
from stillgood.core.run import Sample, Version
from stillgood.text.strings import as_text

_SENT = "sent "
_MOST_CASES = 200
_MOST_LINES = 1000
_SHORTEST_INSIDE_A_LINE = 4
_TOOLS = ("tools", "toolConfig", "functions")

_Message = tuple[str, list[str]]
"""A role, and the lines under it."""


def sent_version(version: Version, drawn: Sequence[tuple[Case, Sample]]) -> Version:
    """`version`, with the models and the lines that the cases' requests share. Give one sample a case."""
    seen = [(case, sample) for case, sample in drawn if sample.model_calls][:_MOST_CASES]
    calls = [call for _, sample in seen for call in sample.model_calls if not call.embeds]
    if version.prompts or not calls:
        return version
    settings: dict[str, set[str]] = defaultdict(set)
    for call in calls:
        for name, value in {"model": call.model, **call.settings}.items():
            if name not in _TOOLS:
                settings[name].add(without_ids(as_text(value)))
    # A setting that most cases have their own value of, such as a user's id, is part of the input.
    shared = {name: " | ".join(sorted(values)) for name, values in settings.items() if len(values) <= 3}
    texts = _shared_lines([list(_messages(case, sample)) for case, sample in seen])
    return Version(texts, version.model | {_SENT + name: text for name, text in shared.items()})


def less_sent(version: Version) -> Version:
    """`version` as it was before `sent_version`."""
    prompts, model = (
        {name: value for name, value in part.items() if not name.startswith(_SENT)}
        for part in (version.prompts, version.model)
    )
    return Version(prompts, model, version.changelog)


def _messages(case: Case, sample: Sample) -> Iterator[_Message]:
    """Those that the application wrote, with names in place of the variables and the earlier answers."""
    names = {as_text(value).strip(): name for name, value in case.vars.items()}
    names |= {one.content.strip(): "user" for one in sample.transcript if one.step}
    for call in (call for call in sample.model_calls if not call.embeds):
        for message in call.messages:
            if message.role in ("system", "user"):
                yield message.role, _with_names(without_ids(message.content), names).split("\n")
        for tools in filter(None, map(call.settings.get, _TOOLS)):
            yield (
                "tools",
                [json.encode(tool).decode() for tool in (tools if isinstance(tools, list) else [tools])],
            )
        names.setdefault(call.output.strip(), "answer")


def _with_names(text: str, names: dict[str, str]) -> str:
    if name := names.get(text.strip()):
        return f"{{{{ {name} }}}}"
    for value in sorted(names, key=len, reverse=True):
        if len(value) >= _SHORTEST_INSIDE_A_LINE:
            text = text.replace(value, f"{{{{ {names[value]} }}}}")
    return text


def _shared_lines(cases: list[list[_Message]]) -> dict[str, str]:
    """Messages with one role and first line are of a kind, which keeps the lines that most of them have."""
    kinds: dict[tuple[str, str], dict[int, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for place, messages in enumerate(cases):
        for role, lines in messages:
            kinds[role, lines[0]][place] |= dict.fromkeys(lines)
    lone: dict[str, dict[int, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    kept: dict[str, list[str]] = defaultdict(list)
    for (role, _), by_case in kinds.items():
        if len(by_case) > 1 or len(cases) == 1:
            kept[role] += _in_most(by_case.values())
        else:  # Its first line is the case's own.
            ((place, own),) = by_case.items()
            lone[role][place] |= own
    for role, by_case in lone.items():
        kept[role] += _in_most(by_case.values()) if len(by_case) > 1 else []
    return {f"{_SENT}as {role}": _text(role, lines) for role, lines in sorted(kept.items()) if lines}


def _in_most(messages: Iterable[Iterable[str]]) -> list[str]:
    every = list(messages)
    counts = Counter(line for lines in every for line in lines)
    return [line for line, count in counts.items() if 2 * count > len(every)]


def _text(role: str, lines: list[str]) -> str:
    text = "\n".join(json.format(line, indent=2) if role == "tools" else line for line in lines)
    return "\n".join(text.split("\n")[:_MOST_LINES])
