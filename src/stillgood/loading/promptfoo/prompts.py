"""A config's `prompts`."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct

from stillgood.checks.promptfoo.messages import is_plain
from stillgood.checks.promptfoo.scripts import FILE, Reference, reference_in
from stillgood.core.errors import SuiteError, Where
from stillgood.loading.promptfoo.nodes import Node
from stillgood.loading.promptfoo.reading import DATA_SUFFIXES, Reading
from stillgood.targets.messages import MessageTemplate, Prompt
from stillgood.text.json_text import NotJson, parse_json, unpacked
from stillgood.text.syntax.nunjucks import stringified
from stillgood.text.syntax.template import PromptTemplate, Syntax

_KEYS = ("id", "raw", "label", "config", "display")
_IDLE_KEYS = ("description", "name", "provider")
"""promptfoo ignores these, and no less is tested for that."""
_TEXT_SUFFIXES = (".md", ".j2")
_A_PATH = r"[^\n{]*\.(?:[cm]?[jt]s|j2|jsonl?|md|py|txt|ya?ml|csv|sh|rb)(?::[\w.]+)?|[^\s{]*/\*+"
_ELSEWHERE = r"exec:|(?:portkey|langfuse|helicone)://"


class PromptSource(Struct):
    """One prompt as it is written. That of a `function` has no text."""

    name: str
    """Its file, or its place among the inline prompts."""
    text: str
    where: Where
    label: str = ""
    """What the config calls it."""
    function: Reference | None = None
    config: dict[str, Any] = {}
    is_implied: bool = False
    """The config has no `prompts`."""
    variables: frozenset[str] = frozenset()
    """Those that its text reads."""

    @property
    def title(self) -> str:
        return self.label or self.name

    def as_prompt(self, *, by_message: bool) -> Prompt:
        """A list of plain messages is taken `by_message` if it can be, so that `blame` sees their lines."""
        messages = unpacked(self.text) if by_message else None
        is_chat = isinstance(messages, list) and all(map(is_plain, messages))
        if messages and is_chat and messages[-1]["role"] == "user":
            return Prompt([self._message(index, one) for index, one in enumerate(messages)])
        template = PromptTemplate(self.text, self.where, Syntax(style="promptfoo", declared=True))
        return Prompt([MessageTemplate(self.name, None, template)])

    def _message(self, index: int, message: dict[str, Any]) -> MessageTemplate:
        template = PromptTemplate(message["content"], self.where, Syntax(style="nunjucks", declared=True))
        return MessageTemplate(f"{self.name}[{index}] {message['role']}", message["role"], template)


def read_prompts(node: Node, reading: Reading) -> list[PromptSource]:
    if node.value is None:
        return [PromptSource("prompt", "{{prompt}}", node.where, is_implied=True)]
    items = node.items()
    if isinstance(node.value, dict):  # From each file to its label.
        entries = node.entries("`prompts`").items()
        items = [Node({"id": raw, "label": label.value}, label.where) for raw, label in entries]
    prompts = []
    for number, item in enumerate(items, 1):
        with reading.at(item):
            prompts += _read(item, f"prompt {number}" if len(items) > 1 else "prompt", reading)
    for prompt in prompts:
        with reading.at(Node(None, prompt.where)):
            prompt.text = reading.with_env(prompt.text, reading.env)
            prompt.variables = prompt.as_prompt(by_message=True).variables
    if not items:
        reading.refuse("`prompts` is empty, so nothing would be tested. Add one.", node.where)
    return prompts


def _read(item: Node, name: str, reading: Reading) -> list[PromptSource]:
    raw, label, config = item, "", {}
    if isinstance(item.value, dict):
        reading.check_keys(item, "a prompt", (*_KEYS, *_IDLE_KEYS), strict=True)
        for key in sorted(item.value.keys() & _IDLE_KEYS):
            reading.unused(key, item.get(key).where)
        raw = item.get("raw" if "raw" in item.value else "id")
        label = (
            item.get("label").text("`label`") or ("raw" in item.value and item.get("id").text("`id`")) or ""
        )
        config = {key: entry.data for key, entry in item.get("config").entries("`config`").items()}
    if not (text := raw.text("a prompt")):
        raise SuiteError("this prompt is empty. Give it text, or a `file://`.")
    if re.match(_ELSEWHERE, text):
        raise SuiteError(f"a prompt from `{text.partition(':')[0]}:` is not supported. Save it as a file.")
    # Words that merely end like a file's name are a prompt.
    is_path = re.fullmatch(_A_PATH, text) and (" " not in text or os.path.lexists(reading.folder.path / text))
    if not (text.startswith(FILE) or is_path):
        where = raw.where.below(1) if "\n" in text else raw.where
        return [PromptSource(name, text, where, label, config=config)]
    found = [one for file in reading.files(text) for one in _in_file(os.path.normpath(file), reading)]
    if not found:
        raise SuiteError(f"{text} holds no prompt. Write one in it.")
    for prompt in found:
        prompt.config = config
        prompt.label = label and (label if len(found) == 1 else f"{label}: {prompt.name}")
    return found


def _in_file(file: str, reading: Reading) -> list[PromptSource]:
    file = file.replace(os.sep, "/")
    if function := reference_in(file, bare=True):
        if function.is_python and not function.name:
            raise SuiteError(f"a Python prompt needs its function's name, like file://{file}:write.")
        return [PromptSource(file, "", reading.place_of(function.file), function=function)]
    where, text = reading.place_of(file), reading.folder.read(file)
    if file.lower().endswith(DATA_SUFFIXES):
        with suppress(SuiteError):  # It may be data only once it is filled in.
            text = stringified(reading.read(file).data)
        with suppress(NotJson):
            text = stringified(reading.with_files(parse_json(text)), 2)
    if file.lower().endswith((*DATA_SUFFIXES, *_TEXT_SUFFIXES)):
        return [PromptSource(file, text, where)]
    if file.lower().endswith(".txt"):
        pieces = list(_parted(text, reading.setting("PROMPTFOO_PROMPT_SEPARATOR") or "---"))
    elif file.lower().endswith(".jsonl"):
        pieces = [(number, line) for number, line in enumerate(text.split("\n")) if line]
    else:
        raise SuiteError(f"a prompt in a file like {file} is not supported. Use .txt, .md, .json or .yaml.")
    names = [file] if len(pieces) == 1 else [f"{file} {number}" for number in range(1, len(pieces) + 1)]
    return [PromptSource(name, one, where.below(at)) for name, (at, one) in zip(names, pieces, strict=True)]


def _parted(text: str, separator: str) -> Iterator[tuple[int, str]]:
    """Each prompt, after the number of lines above it."""
    above = 0
    for piece in re.split(rf"(?m)^[^\S\n]*{re.escape(separator)}[^\S\n]*$", text):
        if stripped := piece.strip():
            yield above + piece.count("\n", 0, piece.index(stripped)), stripped
        above += piece.count("\n")
