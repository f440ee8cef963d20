"""Values that are written `file://PATH`, and stand for that file's text."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from stillgood.core.case import Case
from stillgood.core.errors import SuiteError, Where, errors_at
from stillgood.loading.cases.uses import Uses
from stillgood.store.files import Folder
from stillgood.store.yaml_tree import as_json, parse_yaml
from stillgood.targets.attachments import MEDIA_TYPES
from stillgood.targets.conversations import as_conversation
from stillgood.text.templates import map_texts, texts_in

SCHEME = "file://"

_encode = msgspec.json.Encoder(enc_hook=str).encode  # Far quicker than a walk through many cases.


def has_reference(value: Any) -> bool:
    return f'"{SCHEME}'.encode() in _encode(value) and any(
        text.startswith(SCHEME) for text in texts_in(value)
    )


def fill_references(cases: Sequence[Case], uses: Uses, beside: str = "") -> None:
    """A path is relative to the suite, or else to `beside`, the folder of the file that has the cases."""

    def filled(text: str) -> Any:
        return _content_of(text, uses.folder, beside) if text.startswith(SCHEME) else text

    if not has_reference([[case.vars for case in cases], [case.expected for case in cases]]):
        return
    for case in cases:
        for name, value in case.vars.items():
            if has_reference(value) and uses.with_those_of(case).reads(name):
                with errors_at(case.where):
                    case.vars[name] = content = map_texts(value, filled)
                if isinstance(content, str) and (uses.folder.path / _path_in(value)).exists():
                    uses.folder.references[name, content] = value
        if has_reference(case.expected):
            with errors_at(case.where):
                case.expected = map_texts(case.expected, filled)


def _path_in(reference: str) -> Path:
    return Path(reference.removeprefix(SCHEME).strip())


def _content_of(reference: str, folder: Folder, beside: str) -> Any:
    """The file's text; or its messages, if it lists them in YAML."""
    path = _path_in(reference)
    # Cases are often others' data, which must not send this machine's files to a model.
    if path.is_absolute():
        if not path.resolve().is_relative_to(folder.path.resolve()):
            return reference
        path = path.resolve().relative_to(folder.path.resolve())
    if any(part.startswith(".") and part != ".." for part in path.parts):
        raise SuiteError(f"`{reference}` is a hidden file, which may hold keys. Copy its text to another.")
    if path.suffix.lower() in MEDIA_TYPES:
        raise SuiteError(f"`{reference}` is no text. Attach it with `images` or `files`.")
    places = [path.as_posix(), str(PurePosixPath(beside, path.as_posix()))]
    found = next((place for place in places if folder.locate(place).exists()), places[0])
    text = folder.read(found).removesuffix("\n")
    if path.suffix.lower() in (".yaml", ".yml") and "role:" in text:
        with suppress(SuiteError):
            return as_conversation(as_json(parse_yaml(text, Where(found, 1)))) or text
    return text
