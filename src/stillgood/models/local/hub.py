"""Fetching a model from the Hugging Face hub. Runs in the worker."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from huggingface_hub import HfApi, errors, hf_hub_download
from huggingface_hub.utils.tqdm import tqdm

from stillgood.core.errors import CallError, SuiteError
from stillgood.models.local.weights import FORMAT, HubName, Weights, remember, remembered
from stillgood.text.strings import describe, fingerprint, shorten, suggest

_DESCRIPTIONS = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")
_AS_THEY_ARE = (".onnx", ".safetensors")
_OF_ENCODERS = (
    "modules.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
    "special_tokens_map.json",
)
_PREFERRED = ("q4_k_m", "q8_0")
_PART = re.compile(r"-(\d{5})-of-\d{5}\.gguf$")
_USE_GGUF = "Name a repository of GGUF files instead; most models have one, called like theirs with `-GGUF`."


def digest_of(name: HubName) -> str:
    """What the weights' digest will be, without downloading them."""
    with _explained(name):
        return _digest(*_locate(name))


def fetch(name: HubName) -> Weights:
    """Download the model and convert it where need be. A second process waits for the first."""
    with _explained(name):
        name.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(name.folder / "lock"):
            if known := remembered(name.note):
                return known
            commit, files = _locate(name)
            if files[0].endswith((".gguf", *_AS_THEY_ARE)):
                path = _download(name, commit, files)
            else:
                path = _converted(name, commit, files)
            weights = Weights(str(path), _digest(commit, files))
            remember(name.note, weights)
            return weights


def choose_files(name: HubName, listing: list[str]) -> list[str]:
    """The parts of one GGUF model; or else the descriptions and the safetensors."""
    if name.file and name.file.endswith(_AS_THEY_ARE):
        if lacking := [file for file in (name.file, "tokenizer.json") if file not in listing]:
            raise SuiteError(f"{name.repository} has no {lacking[0]}. Name a repository that has.")
        return [name.file, *(file for file in (*_DESCRIPTIONS, *_OF_ENCODERS) if file in listing)]
    ggufs = [file for file in sorted(listing) if file.endswith(".gguf") and "mmproj" not in file.lower()]
    if not ggufs and not name.file:
        tensors = [file for file in sorted(listing) if re.fullmatch(r"model[\w-]*\.safetensors", file)]
        if not tensors or "config.json" not in listing:
            raise SuiteError(f"{name.repository} has neither GGUF nor safetensors weights. {_USE_GGUF}")
        return [file for file in _DESCRIPTIONS if file in listing] + tensors

    models = [file for file in ggufs if not (part := _PART.search(file)) or int(part[1]) == 1]
    for wanted in (name.file,) if name.file else ("", *_PREFERRED):
        found = [wanted] if wanted in models else [file for file in models if wanted.lower() in file.lower()]
        if len(found) == 1:
            return [file for file in ggufs if _PART.sub("", file) == _PART.sub("", found[0])]
    raise SuiteError(
        f"name one GGUF file of {name.repository}, as in `local:{name.repository}:FILE`. "
        + suggest(name.file or "", models)
    )


def _locate(name: HubName) -> tuple[str, list[str]]:
    info = HfApi().model_info(name.repository, revision=name.revision, timeout=60)
    return str(info.sha), choose_files(name, [sibling.rfilename for sibling in info.siblings or ()])


def _digest(commit: str, files: list[str]) -> str:
    return f"{commit}-{fingerprint(FORMAT, files)}"


def _download(name: HubName, commit: str, files: list[str]) -> Path:
    """The path of the first of `files`."""
    paths = [hf_hub_download(name.repository, file, revision=commit, tqdm_class=_Bar) for file in files]
    return Path(paths[0])


class _Bar(tqdm):
    """A bar for the large files only, and only on a terminal."""

    def __init__(self, *args: object, **options: object) -> None:
        total = options.get("total")
        small = isinstance(total, int) and total < 10_000_000
        options["disable"] = small or not sys.stderr.isatty()
        super().__init__(*args, **options)  # type: ignore[no-untyped-call]


def _converted(name: HubName, commit: str, files: list[str]) -> Path:
    from stillgood.models.local.convert import convert, obstacle

    source = _download(name, commit, [file for file in files if file in _DESCRIPTIONS]).parent
    if reason := obstacle(source):
        raise SuiteError(f"{name.repository} cannot be converted to GGUF here: {reason}. {_USE_GGUF}")
    _download(name, commit, files)
    print(f"Converting {name.repository} to GGUF, in {name.folder}", file=sys.stderr)
    draft, target = name.folder / "draft", name.folder / "model.gguf"
    try:
        convert(source, draft)
        return draft.replace(target)
    except (KeyError, TypeError, ValueError) as error:
        raise SuiteError(f"converting {name.repository} failed ({describe(error)}). {_USE_GGUF}") from None
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _explained(name: HubName) -> Iterator[None]:
    try:
        yield
    except SuiteError:
        raise
    except errors.RevisionNotFoundError:
        raise SuiteError(f"{name.repository} has no revision `{name.revision}`.") from None
    except errors.RepositoryNotFoundError:
        raise SuiteError(
            f"the hub has no model {name.repository} that you may read. Check the name; "
            "for a private or gated model, set HF_TOKEN."
        ) from None
    except Exception as error:
        raise CallError(
            f"cannot fetch {name.repository}: {shorten(describe(error), 300)}", fatal=True
        ) from None
