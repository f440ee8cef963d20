"""The embedded models behind `similar` and `means`, as the engine sees them."""

from base64 import b64decode
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from msgspec import structs

from stillgood.core.chat import Usage
from stillgood.core.errors import SuiteError, the_extra
from stillgood.core.model_spec import ModelSpec
from stillgood.models.encoders import Encoder, Purpose, Texts
from stillgood.models.http import Http
from stillgood.models.local.weights import HubName, hub_digest, hub_file, hub_name, remembered
from stillgood.models.local.worker import worker_for
from stillgood.text.strings import fingerprint

DEFAULTS = {
    "embedding": "local:Xenova/all-MiniLM-L6-v2",
    "entailment": "local:cross-encoder/nli-deberta-v3-xsmall",
}
_FILES = {"embedding": "onnx/model.onnx", "entailment": "model.safetensors"}
_EXTRAS = {
    "embedding": ("local", ("onnxruntime", "tokenizers", "huggingface_hub", "platformdirs")),
    "entailment": ("means", ("torch", "transformers", "platformdirs")),
}


class LocalEncoder(Encoder):
    """Its name is a folder, or else a hub repository."""

    def __init__(self, purpose: Purpose, spec: ModelSpec | None, folder: Path) -> None:
        self.spec = spec or ModelSpec(DEFAULTS[purpose])
        if self.spec != ModelSpec(self.spec.id):
            raise SuiteError(f"a local {purpose} model takes no settings. Give only its id.")
        extra, packages = _EXTRAS[purpose]
        if not all(map(find_spec, packages)):
            raise SuiteError(
                f"its model needs {the_extra(extra)} "
                + ("Or use `by: judge`." if purpose == "entailment" else "Or name a service's `model`.")
            )
        self.endpoint = f"{self.spec.id}#{purpose}"
        self.most_texts = 256 if purpose == "embedding" else 32
        self._purpose = purpose
        self._source = self._locate(folder / Path(self.spec.name).expanduser(), _FILES[purpose])

    def _locate(self, folder: Path, file: str) -> Path | HubName:
        if self.spec.name and (folder / file).is_file():
            return folder / file
        try:
            name = None if folder.is_dir() else hub_name(self.spec.name)
        except SuiteError:
            name = None
        if name is None:
            raise SuiteError(
                f"`{self.spec.id}` must name a folder or a hub repository that has {file}, "
                f"such as `{DEFAULTS[self._purpose]}`."
            )
        return structs.replace(name, file=name.file or file)

    async def weights_digest(self, http: Http, *, offline: bool) -> str | None:
        if isinstance(source := self._source, Path):
            status = source.stat()
            return fingerprint(source.resolve(), status.st_size, status.st_mtime_ns)
        return await hub_digest(source, offline=offline)

    async def warm_up(self, http: Http) -> None:
        if isinstance(source := self._source, Path):
            file, root = source, source.parents[_FILES[self._purpose].count("/")]
        else:
            file = await hub_file(source, self.spec.name)
            root = file.parents[(source.file or "").count("/")]
        self._worker = worker_for("load_encoder", file, self._purpose, str(root))
        await self._worker.do(None)

    @property
    def is_on_disk(self) -> bool:
        return isinstance(self._source, Path) or bool(remembered(self._source.note))

    async def encode(self, batch: Sequence[Texts], http: Http) -> tuple[list[bytes], Usage | None]:
        return [b64decode(numbers) for numbers in await self._worker.do(("encode", batch))], None
