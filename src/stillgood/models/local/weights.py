"""Which weights an id names, and what is already known about them on this machine."""

import hashlib
import re
import sys
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from stillgood.core.errors import SuiteError
from stillgood.models.local.worker import do_once
from stillgood.text.strings import fingerprint

FORMAT = 1
"""Raise it when a conversion would give other weights, too."""

_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@([\w./-]+))?(?::([\w./-]+))?")


class HubName(Struct, frozen=True):
    """`OWNER/REPOSITORY[@REVISION][:FILE]`, where a part of the file's name will do."""

    repository: str
    revision: str | None
    file: str | None

    @property
    def folder(self) -> Path:
        return cache_folder() / f"{self.repository.replace('/', '--')}-{fingerprint(self)}"

    @property
    def note(self) -> Path:
        """The file that says where the fetched weights are."""
        return self.folder / "weights.json"


class Weights(Struct, frozen=True):
    """A GGUF file that is ready to load."""

    path: str
    digest: str


def hub_name(name: str) -> HubName | None:
    """None where `name` is a file's path."""
    match = _HUB_NAME.fullmatch(name)
    if name.lower().endswith(".gguf") and not (match and match[3]):
        return None
    if match is None:
        raise SuiteError(
            f"`local:{name}` must name a .gguf file, or a hub repository such as "
            "`local:HuggingFaceTB/SmolLM2-360M-Instruct`."
        )
    return HubName(*match.groups())


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("stillgood", appauthor=False) / f"models-{FORMAT}"


def remembered(note: Path) -> Weights | None:
    with suppress(OSError, ValueError):
        weights = msgspec.json.decode(note.read_bytes(), type=Weights)
        return weights if Path(weights.path).is_file() else None
    return None


def remember(note: Path, weights: Weights) -> None:
    """A note that is lost or torn is only worked out again."""
    with suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_bytes(msgspec.json.encode(weights))


async def hub_digest(name: HubName, *, offline: bool) -> str | None:
    if weights := remembered(name.note):
        return weights.digest
    return None if offline else str(await do_once(("digest", name)))


async def hub_file(name: HubName, as_written: str) -> Path:
    """The weights, which are downloaded and converted if need be."""
    if (weights := remembered(name.note)) is None:
        print(f"Fetching {as_written}. This happens once.", file=sys.stderr)
        weights = Weights(**await do_once(("fetch", name)))
    return Path(weights.path)


def weights_in(file: Path) -> Weights:
    """A user's own file. It is read through once for each time that it is changed."""
    try:
        status = file.stat()
        version = fingerprint(file.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        note = cache_folder() / "files" / f"{version}.json"
        if known := remembered(note):
            return known
        with file.open("rb") as stream:
            if stream.read(4) != b"GGUF":
                raise SuiteError(
                    f"{file} is not a GGUF file. If it is a Git LFS pointer, run `git lfs pull`."
                )
            stream.seek(0)
            weights = Weights(str(file.resolve()), hashlib.file_digest(stream, "sha256").hexdigest())
    except OSError as error:
        raise SuiteError(f"cannot read the model {file}: {error.strerror}.") from None
    remember(note, weights)
    return weights
