"""What changed since the reference, as small edits that can each be made or left out."""

import re
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any, cast

from msgspec import Struct, ValidationError, convert, structs

from stillgood.core.chat import Role
from stillgood.core.errors import SuiteError
from stillgood.core.findings import Edit
from stillgood.core.model_spec import ModelSpec
from stillgood.core.run import Version
from stillgood.models.base import Model
from stillgood.models.registry import open_model
from stillgood.targets.base import Variant, Wording
from stillgood.targets.messages import INCLUDED, MessageTemplate, Prompt, placeholder_template
from stillgood.targets.prompt import describe_model
from stillgood.text.strings import as_text
from stillgood.text.syntax.template import PromptTemplate
from stillgood.tools.blame.alignment import align

_CONTRACT = "{{ contract }}"
_MESSAGE = re.compile(r".*\[(\d+)\] (system|developer|user|assistant|tool|placeholder)")
_ADDRESS = ("id", "base_url", "api_key_env", "api_version", "chat_template")
"""Settings that make sense only together. Mixing them could send one service's key to another."""


class _Line(Struct):
    old: str | None
    new: str | None
    change: int | None = None


class _Message(Struct):
    old: MessageTemplate | None
    new: MessageTemplate | None
    lines: list[_Line] = []
    change: int | None = None
    """The one that adds it, removes it or gives it another role."""


def is_message(part: MessageTemplate) -> bool:
    """Whether it is one of a message list, and not a file of its own."""
    return _MESSAGE.fullmatch(part.name) is not None


def rebuilt(version: Version, now: Variant) -> Variant:
    """The variant that a baseline describes. What a baseline does not keep is taken from `now`."""
    roles = {part.name: part.role for part in now.prompt.parts}
    names = [name for name in version.prompts if not (name.startswith("{{") or name.endswith(INCLUDED))]
    messages = sorted(
        (int(found[1]), found[0], found[2]) for found in map(_MESSAGE.fullmatch, names) if found
    )
    # There is at most a system file, and then either a text prompt or a message list.
    files = sorted(
        (name for name in names if not _MESSAGE.fullmatch(name)),
        key=lambda name: (name in roles and roles[name] is None) - (roles.get(name) == "system"),
    )
    order = [(name, "system" if messages or name != files[-1] else None) for name in files]
    order += [(name, role) for _, name, role in messages]
    if not order:
        raise SuiteError("the reference has no prompt.")
    parts = [_earlier_part(name, role, version, now.prompt) for name, role in order]
    try:
        spec = convert(version.model, ModelSpec)
    except ValidationError as error:
        raise SuiteError(f"the reference's model cannot be read ({error}).") from None
    today, described = now.model.spec, describe_model(now.model)
    same: dict[str, Any] = {
        k: getattr(today, k) for k, value in version.model.items() if described.get(k) == value
    }
    if spec.service == today.service and version.model.get("base_url") == described.get("base_url"):
        same |= {"headers": today.headers, "price": today.price if spec.id == today.id else None}
    model = open_model(structs.replace(spec, **same), now.model.folder)
    prompt = now.prompt.with_parts(parts, version.prompts.get(_CONTRACT))
    texts = {name: version.prompts.get(f"{{{{ {name} }}}}") for name in now.wording}
    wording = {name: Wording(text) for name, text in texts.items() if text is not None}
    return Variant(prompt.fitted(now.prompt.variables), model, wording)


def _earlier_part(name: str, role: str | None, version: Version, now: Prompt) -> MessageTemplate:
    """It is taken to be in the format of today's part of that name, or else of today's last."""
    text = version.prompts[name]
    if role == "placeholder":
        return MessageTemplate(name, "placeholder", placeholder_template(text))
    others = [part for part in now.parts if part.role != "placeholder"] or now.parts
    like = next((part for part in others if part.name == name), others[-1])
    texts = version.prompts.items()
    included = {key.removesuffix(INCLUDED): text for key, text in texts if key.endswith(INCLUDED)}
    template = PromptTemplate(text, None, structs.replace(like.template.syntax, included=included))
    return MessageTemplate(name, cast("Role | None", role), template, like.defaults)


class Difference:
    """`edits[n]` is made or left out as a whole. It holds several changes only where one needs another."""

    def __init__(self, old: Variant, new: Variant) -> None:
        self._old, self._new = old, new
        self._changes: list[Edit] = []
        self._messages: list[_Message] = []
        self._included: dict[str, list[_Line]] = {}
        self._wording: dict[str, list[_Line]] = {}
        self._settings: dict[str, int] = {}
        self._contract: int | None = None
        self._models: dict[tuple[str, ...], Model] = {(): new.model}
        self._compare_prompts()
        self._compare_wording()
        self._compare_models()
        self._groups = self._grouped()
        self.edits = [[self._changes[change] for change in group] for group in self._groups]

    def variant(self, made: Iterable[int]) -> Variant:
        """The reference with just these edits. Raises `SuiteError` if they do not go together."""
        changes = {change for edit in made for change in self._groups[edit]}
        edited = {name: Wording(_text(lines, changes)) for name, lines in self._wording.items()}
        return Variant(self._prompt(changes), self._model(changes), self._old.wording | edited)

    def _note(self, place: str, removed: str | None, added: str | None) -> int:
        before, after = ([] if text is None else text.split("\n") for text in (removed, added))
        self._changes.append(Edit(place, before, after))
        return len(self._changes) - 1

    def _compare_prompts(self) -> None:
        old, new = self._old.prompt, self._new.prompt
        olds, news = ([f"{part.role} {part.template.source}" for part in one.parts] for one in (old, new))
        pairs = list(align(olds, news))
        if [part.role for part in old.parts] == [part.role for part in new.parts]:
            pairs = [(number, number) for number in range(len(olds))]
        for i, j in pairs:
            message = _Message(None if i is None else old.parts[i], None if j is None else new.parts[j])
            if message.old and message.new and message.old.role == message.new.role:
                message.lines = self._compare_lines(
                    message.old.template.source, message.new.template.source, partial(_place, message.new)
                )
            else:
                part = message.new or message.old
                assert part
                texts = (
                    each.template.source.rstrip("\n") if each else None for each in (message.old, message.new)
                )
                message.change = self._note(_place(part, 0), *texts)
            self._messages.append(message)
        for path in sorted(old.included.keys() & new.included.keys()):
            place = partial(_place_in_file, path)
            self._included[path] = self._compare_lines(old.included[path], new.included[path], place)
        if None not in (old.contract, new.contract) and old.contract != new.contract:
            self._contract = self._note(_CONTRACT, old.contract, new.contract)

    def _compare_wording(self) -> None:
        for name, new in self._new.wording.items():
            if old := self._old.wording.get(name):
                place = partial(_place_in_variable, name, new)
                self._wording[name] = self._compare_lines(old.text, new.text, place)

    def _compare_lines(self, old: str, new: str, place: Callable[[int], str]) -> list[_Line]:
        olds, news = old.split("\n"), new.split("\n")
        lines, number = [], 0
        for i, j in align(olds, news):
            line = _Line(None if i is None else olds[i], None if j is None else news[j])
            if line.old != line.new:
                line.change = self._note(place(number), line.old, line.new)
            number += j is not None
            lines.append(line)
        return lines

    def _compare_models(self) -> None:
        old, new = describe_model(self._old.model), describe_model(self._new.model)
        changed = [name for name in ModelSpec.__struct_fields__ if old.get(name) != new.get(name)]
        address = [name for name in changed if name in _ADDRESS]
        for names in filter(None, [address, *([name] for name in changed if name not in address)]):
            texts = ("\n".join(f"{k}: {as_text(side[k])}" for k in names if k in side) for side in (old, new))
            self._settings |= dict.fromkeys(names, self._note("model", *(text or None for text in texts)))

    def _grouped(self) -> list[list[int]]:
        """Joins the two ends of a move, the two turns of an example, and template logic that spans lines."""
        every = set(range(len(self._changes)))
        leader = list(range(len(self._changes)))

        def join(changes: Collection[int]) -> None:
            leaders = {leader[change] for change in changes}
            first = min(leaders, default=0)
            leader[:] = [first if each in leaders else each for each in leader]

        removals = {tuple(edit.removed): n for n, edit in enumerate(self._changes) if not edit.added}
        for number, edit in enumerate(self._changes):
            if not edit.removed and "".join(edit.added).strip() and tuple(edit.added) in removals:
                join((number, removals.pop(tuple(edit.added))))
        turns = [each for each in self._messages if each.change is None or not (each.old and each.new)]
        while len(turns) > 1:
            one, other = turns.pop(0), turns[0]
            roles = {part.role for each in (one, other) for part in (each.old, each.new) if part}
            alike = (one.old is None, one.new is None) == (other.old is None, other.new is None)
            is_example = alike and roles == {"user", "assistant"}
            if is_example and one.change is not None and other.change is not None:
                join((one.change, other.change))
                turns.pop(0)
        logic = [
            n for n, edit in enumerate(self._changes) if re.search("[{}$]", str([edit.removed, edit.added]))
        ]
        groups = {n: {other for other in every if leader[other] == leader[n]} for n in logic}
        join([n for n, group in groups.items() if not (self._stands(group) and self._stands(every - group))])
        return [[n for n in sorted(every) if leader[n] == first] for first in sorted(set(leader))]

    def _stands(self, changes: set[int]) -> bool:
        old, new = self._old.prompt.placeholders, self._new.prompt.placeholders
        try:
            placeholders = self._prompt(changes).placeholders
        except SuiteError:
            return False
        return old & new <= placeholders <= old | new and bool(placeholders or not (old and new))

    def _prompt(self, changes: set[int]) -> Prompt:
        parts = []
        included = self._old.prompt.included | self._new.prompt.included
        included |= {path: _text(lines, changes) for path, lines in self._included.items()}
        for message in self._messages:
            if message.change is not None:
                part = message.new if message.change in changes else message.old
                part = part and part.edited(part.template.source, included)
            else:
                assert message.new
                part = message.new.edited(_text(message.lines, changes), included)
            parts += [part] if part else []
        if not parts:
            raise SuiteError("no message is left.")
        old, new = self._old.prompt.contract, self._new.prompt.contract
        return self._new.prompt.with_parts(parts, new if old is None or self._contract in changes else old)

    def _model(self, changes: set[int]) -> Model:
        undone = tuple(name for name, change in self._settings.items() if change not in changes)
        if undone not in self._models:
            names = (*undone, "headers", "price") if set(undone) & set(_ADDRESS) else undone
            earlier = {name: getattr(self._old.model.spec, name) for name in names}
            spec = structs.replace(self._new.model.spec, **earlier)
            self._models[undone] = open_model(spec, self._new.model.folder)
        return self._models[undone]


def _text(lines: list[_Line], changes: set[int]) -> str:
    chosen = (line.new if line.change in changes else line.old for line in lines)
    return "\n".join(line for line in chosen if line is not None)


def _place_in_file(path: str, line: int) -> str:
    return f"{path}:{line + 1}"


def _place_in_variable(name: str, wording: Wording, line: int) -> str:
    return _place_in_file(wording.file, line) if wording.file else f"{{{{ {name} }}}}, line {line + 1}"


def _place(part: MessageTemplate, line: int) -> str:
    where = part.template.where
    if is_message(part) or where is None:
        return f"{part.name}, line {line + 1}" if "\n" in part.template.source.strip() else part.name
    return f"{where.file}:{(where.line or 1) + line}"
