"""The `prompts` of a test or a provider, and the `providers` of a test."""

from functools import partial
from typing import Any

from stillgood.core.errors import SuiteError
from stillgood.loading.promptfoo.nodes import Node
from stillgood.loading.promptfoo.prompts import PromptSource
from stillgood.loading.promptfoo.providers import (
    Provider,
)
from stillgood.text.strings import suggest


def chosen_prompts(among: list[PromptSource], wanted: Node) -> list[PromptSource]:
    return _chosen(among, wanted, lambda one: [one.label, one.name, one.text])


def chosen_providers(among: list[Provider], wanted: Node) -> list[Provider]:
    return _chosen(among, wanted, lambda one: [one.label, one.id])


def _chosen(among: list[Any], wanted: Node, names_of: Any) -> list[Any]:
    """Those that a filter names: in full, up to a colon, or up to a `*`."""
    if wanted.value is None or not among:
        return among

    def is_named(one: Any, name: str) -> bool:
        start = name.removesuffix("*") if name.endswith("*") else f"{name}:"
        return any(its == name or its.startswith(start) for its in filter(None, names_of(one)))

    names = [str(item.value).removeprefix("file://") for item in wanted.items()]
    for name in names or [""]:
        if not any(map(partial(is_named, name=name), among)):
            hint = suggest(name, (one.title for one in among))
            raise SuiteError(f"`{name}` selects nothing, and promptfoo would pass. {hint}", wanted.where)
    return [one for one in among if any(is_named(one, name) for name in names)]
