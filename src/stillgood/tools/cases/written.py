"""The parts of a case that was read, as a file would hold them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, structs

from stillgood.checks import options
from stillgood.checks.base import Check
from stillgood.core.case import Case
from stillgood.loading.suite_keys import as_list
from stillgood.loading.suites.extends import Lineage
from stillgood.store.files import Folder
from stillgood.text.templates import render_all


def as_written(value: Any) -> Any:
    """Checks, steps or mocks as they would be typed, without what is left at its default."""
    if isinstance(value, Check):
        return _written_check(value)
    if isinstance(value, Struct):
        return as_written(_given_fields(value))
    if isinstance(value, Mapping):
        return {key: as_written(item) for key, item in value.items()}
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return list(map(as_written, value))
    return msgspec.to_builtins(value, enc_hook=str)


def _given_fields(struct: Struct) -> dict[str, Any]:
    given = {}
    for field in structs.fields(struct):
        default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
        if (value := getattr(struct, field.name)) != default and field.name != "where":
            given[field.encode_name] = value
    return given


def _written_check(check: Check) -> Any:
    given = options.chosen(check) | {"name": check.name}
    if check.critical != structs.fields(check)[check.__struct_fields__.index("critical")].default:
        given["critical"] = check.critical
    first = next(iter(type(check).__match_args__), "")
    value = given.pop(first, None)
    names = {field.name: field.encode_name for field in structs.fields(check)}
    beside = {names[name]: item for name, item in given.items() if name != "negate" and item is not None}
    if value is None and not beside:
        return check.typed_key
    if value is None:
        value = {key: beside.pop(key) for key in list(beside) if key not in Check.__struct_fields__} or None
    return as_written({check.typed_key: value, **beside})


def with_references(variables: Mapping[str, Any], folder: Folder) -> dict[str, Any]:
    """With `file://` again where it was written, since a copy of the text would not follow the file."""
    return {
        name: folder.references.get((name, value), value) if isinstance(value, str) else value
        for name, value in variables.items()
    }


def own_images(case: Case, suite_file: Path | None) -> list[str]:
    """A case's images, less those of the suite's `images` and `files`, which a new case gets anyway."""
    if not case.images or suite_file is None:
        return list(case.images)
    keys = Lineage(Folder(suite_file.parent), suite_file.name).merged()
    shared = render_all(as_list(keys.get("images")) + as_list(keys.get("files")), case.vars)
    return [image for image in case.images if image not in shared]
