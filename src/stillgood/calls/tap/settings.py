"""What the tap does with an application's requests."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from stillgood.core.model_spec import ModelSpec


class Swap(Struct, frozen=True):
    """Another model for the requests that name `old`, or for all but embeddings."""

    spec: ModelSpec
    folder: Path
    old: str = ""


class Edit(Struct, frozen=True):
    """A change to each text of the system's and the user's messages."""

    name: str
    apply: Callable[[str], str]


class Tapping(Struct, frozen=True):
    """How one application's calls are treated."""

    mode: Literal["cache", "live"] = "cache"
    swap: Swap | None = None
    edit: Edit | None = None

    @property
    def changes(self) -> list[Any]:
        """As data, for a fingerprint."""
        swap = self.swap and (self.swap.old, self.swap.spec)
        return [change for change in (swap, self.edit and self.edit.name) if change]


def split_model_flag(flag: str) -> tuple[str, str]:
    """The old name, if any, and the new id, in `--model ID` or `--model OLD=NEW`."""
    old, found, new = flag.partition("=")
    # A local model's path may hold the sign.
    return (old, new) if found and not (old.startswith("local:") and ":" not in new) else ("", flag)
