"""A config's `providers`."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal

from stillgood.calls.tap.settings import split_model_flag
from stillgood.checks.promptfoo.scripts import reference_in
from stillgood.core.errors import SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.loading.promptfoo.models.spec import read_model
from stillgood.loading.promptfoo.nodes import Node
from stillgood.loading.promptfoo.reading import Reading
from stillgood.text.privacy import keys
from stillgood.text.strings import as_text, fingerprint

Kind = Literal["model", "http", "python", "javascript", "exec", "given"]

_KEYS = ("id", "label", "config", "prompts", "transform", "delay")
_OF_HTTP = (
    "url method headers body queryParams transformResponse responseParser validateStatus auth maxRetries"
)
_NOT_OF_HTTP = (
    "request multipart transformRequest session sessionParser signatureAuth tls tokenEstimation tools "
    "tool_choice transformToolsFormat"
)


@dataclass(frozen=True)
class Provider:
    id: str
    kind: Kind
    written: Node
    config: Node
    label: str = ""
    transform: str | None = None
    spec: ModelSpec | None = None

    @property
    def title(self) -> str:
        if self.kind == "http" and not self.label:
            return str(self.config.get("url").value or self.id).partition("?")[0].rpartition("@")[2]
        return self.label or self.id.removeprefix("file://").removeprefix("./")

    @property
    def runs_code(self) -> bool:
        return self.kind in ("python", "javascript", "exec")

    def with_config(self, settings: dict[str, Any], reading: Reading) -> "Provider":
        """With those of a prompt or a test laid over its own. Only a model takes them."""
        if not (settings and self.spec):
            return self
        config = Node((self.config.data or {}) | settings, self.config.where)
        return replace(self, config=config, spec=read_model(self.id, config, reading))


def distinct_titles(providers: list[Provider]) -> list[str]:
    """Those that share a title add the settings in which they differ, so that their order does not matter."""
    settings = [(one.written.get("config").data or {}) | {"transform": one.transform} for one in providers]
    titles = []
    for provider, own in zip(providers, settings, strict=True):
        twins = [some for one, some in zip(providers, settings, strict=True) if one.title == provider.title]
        differing = sorted(key for key in own if any(twin.get(key) != own[key] for twin in twins))
        # Any text may hold a key.
        told = [
            f"{key}={as_text(value) if isinstance(value, int | float) else fingerprint(value)[:6]}"
            for key in differing
            if (value := own[key]) is not None
        ]
        titles.append(" ".join([provider.title, *told]))
    return titles


def given_outputs(node: Node) -> Provider:
    return Provider("providerOutput", "given", node, Node(None, node.where))


def id_and_options(node: Node, reading: Reading) -> tuple[str, Node]:
    """A provider is its id; a mapping with `id`; or a mapping from the id to the rest."""
    if isinstance(node.value, dict) and "id" not in node.value and len(node.value) == 1:
        (name,) = node.value
        return reading.with_env(name), node.get(name)
    name = (node.get("id") if isinstance(node.value, dict) else node).text("a provider's `id`")
    if not name:
        raise SuiteError("this provider has no `id`. Add one, like `id: openai:gpt-5-mini`.", node.where)
    return reading.with_env(name), node if isinstance(node.value, dict) else Node(None, node.where)


def read_provider(node: Node, reading: Reading) -> Provider:
    name, options = id_and_options(node, reading)
    reading.check_keys(options, "a provider", _KEYS, ("env", "inputs"), strict=True)
    config, spec = options.get("config"), None
    config.entries("`config`")
    _learn_keys(reading.with_env(config.data))
    options.get("delay").number("`delay`")
    kind: Kind = "model"
    if re.match(r"https?(?::|$)", name):
        kind = "http"
        reading.check_keys(
            config, "the `config` of `http`", _OF_HTTP.split(), _NOT_OF_HTTP.split(), strict=False
        )
        for key in ("url", "method", "transformResponse", "validateStatus"):
            config.get(key).text(f"`{key}`")
        for key in ("headers", "queryParams", "auth"):
            config.get(key).entries(f"`{key}`")
    elif name.startswith("exec:"):
        kind = "exec"
    elif script := reference_in(name.removeprefix("python:"), bare=True):
        kind = "python" if script.is_python else "javascript"
        reading.folder.read(script.file)
    else:
        spec = read_model(name, config, reading)
    label, transform = (options.get(key).text(f"`{key}`") for key in ("label", "transform"))
    return Provider(name, kind, options, config, label or "", transform, spec)


def _learn_keys(data: Any, name: str = "") -> None:
    """One may be anywhere in a `config`: in a script's settings, a query or a body."""
    if isinstance(data, dict):
        for key, value in data.items():
            _learn_keys(value, key)
    elif isinstance(data, list):
        for value in data:
            _learn_keys(value, name)
    elif isinstance(data, str) and "{" not in data:
        keys.add_variables({name: data})


def flag_for(provider: Provider, providers: list[Provider], flag: str | None) -> str | None:
    """What of `--model` applies to one of a config's providers. Among several, it must say which."""
    if not flag or len({one.id for one in providers}) == 1:
        return flag
    old = split_model_flag(flag)[0]
    replaced = [one.id for one in providers if one.spec and old in (one.spec.id, one.spec.name)]
    if not replaced:
        raise SuiteError("the config has several providers. Say which model is replaced: --model OLD=NEW.")
    return flag if provider.id in replaced else None
