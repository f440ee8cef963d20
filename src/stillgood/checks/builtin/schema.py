"""The JSON Schema check."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import unquote

import msgspec

from stillgood.checks.answer import Answer
from stillgood.checks.base import Check, Finding, Setup
from stillgood.checks.parts import spell_path
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError, Where
from stillgood.store.files import Folder, shown
from stillgood.text.json_text import NotJson, parse_json
from stillgood.text.strings import as_text, nearest, shorten

__all__ = ["Schema"]

_SHOWN = 3
_HOLD_SCHEMAS = (
    "additionalItems additionalProperties allOf anyOf contains else if items not oneOf prefixItems "
    "propertyNames then unevaluatedItems unevaluatedProperties"
)
_NAME_SCHEMAS = "$defs definitions dependencies dependentSchemas patternProperties properties"
_ASSERT = (
    "$dynamicRef $recursiveRef $ref const dependentRequired enum exclusiveMaximum exclusiveMinimum format "
    "maxContains maximum maxItems maxLength maxProperties minContains minimum minItems minLength "
    "minProperties multipleOf pattern required type uniqueItems"
)
_KEYWORDS = frozenset(f"{_HOLD_SCHEMAS} {_NAME_SCHEMAS} {_ASSERT}".split())
_NOTES = frozenset({"$schema", "$id", "id", "title", "description", "default", "examples", "$comment"})


class Schema(Check):
    """The answer's JSON fits a JSON Schema.

    `schema` is a JSON file, or the schema itself. The draft is the one that `$schema` names, or
    2020-12. `format` is enforced. A `$ref` may name another file, and is never fetched from the network.

        - schema: triage.schema.json
        - schema: {type: array, items: {type: string}}
          at: $.tags
    """

    key = "schema"
    kind = "Structure"
    formats: ClassVar[dict[str, Callable[[str], bool]]] = {}
    """In place of the standard's."""

    schema: bool | str | dict[str, Any]

    def prepare(self, setup: Setup) -> None:
        import jsonschema_rs

        (path, root), *others = self._documents(setup.folder).items()
        where = Where(shown(path)) if isinstance(self.schema, str) else None
        asked = root.keys() - {"$defs", "definitions"} if isinstance(root, dict) else ()
        if root is not False and _KEYWORDS.isdisjoint(asked):
            raise SuiteError("the schema asks for nothing, so any JSON fits it. Give it a `type`.", where)
        for document in (root, *(other for _, other in others)):
            _refuse_typos(document, where)
        files = {other.as_uri(): document for other, document in [(path, root), *others]}

        def retrieve(uri: str) -> Any:
            if uri not in files:
                raise LookupError("only files are read, so save a copy beside the schema and refer to that")
            return files[uri]

        try:
            self._validator = jsonschema_rs.validator_for(
                root, validate_formats=True, formats=self.formats, retriever=retrieve, base_uri=path.as_uri()
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            place = spell_path(getattr(error, "instance_path", ()))
            cause = shorten(getattr(error, "message", str(error)), 300)
            raise SuiteError(f"not a valid JSON Schema at {place}: {cause}.", where) from None
        self._root = root

    def identity(self, setup: Setup, case: Case) -> Any:
        return list(self._documents(setup.folder).values())

    def _documents(self, folder: Folder) -> dict[Path, Any]:
        """The schema, and after it each file that it refers to."""
        if isinstance(self.schema, str):
            path = folder.locate(self.schema).resolve()
            documents = {path: _read(folder, self.schema)}
        else:
            path = folder.path.resolve() / "inline"
            documents = {path: msgspec.json.decode(as_text(self.schema))}
        unread = [path]
        while unread:
            path = unread.pop()
            for reference in _references(documents[path]):
                if (other := (path.parent / reference).resolve()) not in documents and other.is_file():
                    documents[other] = _read(folder, str(other))
                    unread.append(other)
        return documents

    def test(self, answer: Answer) -> Finding:
        if self._validator.is_valid(answer.json):
            return self.finding(True, lambda: f"{answer.subject} fits the schema")
        return Finding(False) if self.negate else self._faults(answer)

    def _faults(self, answer: Answer) -> Finding:
        root = answer.subject if answer.is_data else "$"
        paths, faults = [], []
        for error in islice(self._validator.iter_errors(answer.json), _SHOWN + 1):
            # A message starts with the value, which may be long, and ends with the rule that it breaks.
            message = error.message
            if len(message) > 200:
                message = f"{shorten(message, 80)} {message[-80:].partition(' ')[2]}"
            paths.append(root + spell_path(error.instance_path)[1:])
            faults.append(f"{paths[-1]}: {message}")
        reason = "; ".join(faults[:_SHOWN]) + ("; and more" if len(faults) > _SHOWN else "")
        return Finding(False, reason, paths=tuple(paths))

    def in_words(self) -> str | None:
        return f"{self.subject} {self.must} be JSON that fits this JSON Schema: {as_text(self._root)}"


def _read(folder: Folder, file: str) -> Any:
    if file.lower().endswith((".yaml", ".yml")):
        from stillgood.store.yaml_tree import as_json, read_yaml

        return as_json(read_yaml(folder.locate(file)))
    try:
        return parse_json(folder.read(file))
    except NotJson as error:
        remedy = "Save it as JSON or YAML, or write it in the suite."
        raise SuiteError(f"the schema {error}. {remedy}", Where(shown(folder.path / file))) from None


def _references(value: Any) -> Iterator[str]:
    """The relative files that `$ref` names anywhere in `value`."""
    if isinstance(value, dict):
        target = value.get("$ref")
        if isinstance(target, str) and ":" not in (file := target.partition("#")[0]) and file:
            yield unquote(file)
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _references(item)


def _refuse_typos(schema: Any, where: Where | None) -> None:
    """A validator ignores a keyword that it does not know, so `requierd` would check nothing."""
    if isinstance(schema, list):
        for item in schema:
            _refuse_typos(item, where)
    if not isinstance(schema, dict):
        return
    for word, value in schema.items():
        if word in _HOLD_SCHEMAS.split():
            _refuse_typos(value, where)
        elif word in _NAME_SCHEMAS.split() and isinstance(value, dict):
            _refuse_typos(list(value.values()), where)
        elif word not in _KEYWORDS and word not in _NOTES and not word.startswith(("x-", "$")):
            near = nearest(word, _KEYWORDS, 0.75)
            if near and abs(len(near) - len(word)) <= 1:
                raise SuiteError(f"`{word}` is no JSON Schema keyword. Did you mean `{near}`?", where)
