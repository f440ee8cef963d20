"""A case that is written out, in YAML or in Python."""

import re
from collections.abc import Iterable
from typing import Any

from stillgood.core.case import Case
from stillgood.core.errors import SuiteError, Where
from stillgood.loading.conversion import build
from stillgood.loading.suite_keys import CaseKeys, as_list
from stillgood.store.yaml_tree import as_data, place
from stillgood.text.strings import as_text, nearest, suggest

_KEYS = CaseKeys.__struct_fields__


def read_case(written: Any, where: Where | None) -> Case:
    for key in written if isinstance(written, dict) else ():
        if key not in _KEYS:
            raise SuiteError(f"unknown key `{key}` in a case. {_hint(str(key))}", place(written, key, where))
    keys = build(CaseKeys, written, where, "a case")
    if keys.steps == []:
        raise SuiteError("`steps` is empty. Add a step, or remove it.", place(written, "steps", where))
    return Case(
        id=keys.id,
        vars={name: as_data(value) for name, value in (keys.vars or {}).items()},
        expected=keys.expected,
        checks=keys.checks or (),
        tags=split_tags(keys.tags) if keys.tags else (),
        images=as_list(keys.images) + as_list(keys.files) or (),
        steps=keys.steps or (),
        mocks=keys.mocks,
        where=where,
    )


def split_tags(written: Any) -> list[str]:
    items: Iterable[Any] = (
        written if isinstance(written, list) else re.split(r"[,;|]", as_text(written).strip("[]"))
    )
    return [tag for item in items if (tag := as_text(item).strip(" \"'"))]


def _hint(unknown_key: str) -> str:
    is_typo = nearest(unknown_key.lower(), _KEYS)
    return suggest(unknown_key, _KEYS) + ("" if is_typo else " Variables go under `vars`.")
