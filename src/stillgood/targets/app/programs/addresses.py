"""The environment variables that tell a program's SDKs where their services are."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from stillgood.calls.tap.relay import ANTHROPIC, by_way_of

_SERVICES: dict[tuple[str, ...], str] = {
    ("OPENAI_BASE_URL", "OPENAI_API_BASE", "AZURE_OPENAI_ENDPOINT"): "https://api.openai.com/v1",
    ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "ANTHROPIC_API_URL"): ANTHROPIC,
    ("GOOGLE_GEMINI_BASE_URL",): "https://generativelanguage.googleapis.com",
    ("OLLAMA_HOST", "OLLAMA_API_BASE", "OLLAMA_BASE_URL"): "http://127.0.0.1:11434",
    ("GROQ_BASE_URL",): "https://api.groq.com",
    ("OPENROUTER_BASE_URL", "OPENROUTER_API_BASE"): "https://openrouter.ai/api/v1",
    ("AZURE_API_BASE", "GEMINI_API_BASE", "GOOGLE_VERTEX_BASE_URL"): "",
}
"""The variables that name one service, and where the SDKs go when none of them is set."""
USUAL = {name: usual for names, usual in _SERVICES.items() for name in names if usual}
_NOWHERE = "http://127.0.0.1:0"


def unset_variables(own: Mapping[str, str]) -> list[str]:
    """Those of the services for which `own` has no address."""
    return [name for names, usual in _SERVICES.items() if usual and not _given(own, names) for name in names]


def relayed(own: Mapping[str, str], relay: str, unknown: Collection[str], *, offline: bool) -> dict[str, str]:
    """`own`, with the SDKs' addresses leading to `relay`, and on from there to where they led.

    The program finds an address of its own for the variables in `unknown`. To set one would send it
    elsewhere, so it is left alone unless nothing may be sent.
    """
    variables = dict(own)
    for names, usual in _SERVICES.items():
        chosen = _given(own, names)
        is_known = not any(name in unknown for name in names)
        if not chosen and usual and (is_known or offline):
            settable = (name for name in names if name in unknown or not name.startswith("AZURE"))
            chosen = dict.fromkeys(settable, usual if is_known else _NOWHERE)
        for name, address in chosen.items():
            variables[name] = by_way_of(relay, _ollama_url(address) if name == "OLLAMA_HOST" else address)
    for name in ("NO_PROXY", "no_proxy"):
        direct = own.get(name) or own.get(name.swapcase())
        variables[name] = direct if direct == "*" else ",".join(filter(None, (direct, "127.0.0.1")))
    return variables


def named_in_env_files(folder: Path) -> set[str]:
    """A program may load these files itself."""
    names: set[str] = set()
    for file in (file for place in (folder, *folder.resolve().parents) for file in place.glob(".env*")):
        with suppress(OSError):
            if file.is_file() and file.suffix not in (".example", ".sample", ".template"):
                names.update(re.findall(r"(?m)^[ \t]*(?:export\s+)?(\w+)\s*=", file.read_text("latin-1")))
    return names


def _given(own: Mapping[str, str], names: Collection[str]) -> dict[str, str]:
    return {name: own[name].strip() for name in names if own.get(name, "").strip()}


def _ollama_url(host: str) -> str:
    """Ollama's clients fill in the scheme and the port."""
    if "://" in host:
        return host
    if host.rstrip("/") == "ollama.com":
        return "https://ollama.com"
    name, slash, path = host.partition("/")
    return f"http://{name}{'' if re.search(r':[0-9]+$', name) else ':11434'}{slash}{path}"
