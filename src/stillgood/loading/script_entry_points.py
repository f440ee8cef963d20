"""The JavaScript and TypeScript functions of a project that are likely to call a model."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from stillgood.core.errors import SuiteError
from stillgood.loading.entry_points import MOST_FILES, EntryPoint, leading_to
from stillgood.store.files import read_bytes
from stillgood.targets.app.javascript_sources import script_files

_SDK = re.compile(r"""["'](openai|ai|groq-sdk|@anthropic-ai/sdk|@google/genai|@langchain/[\w/-]+)["']""")
_MODEL_CALL = re.compile(
    r"(completions|responses|messages)\.(create|parse|stream)$|(generate|stream)(Text|Object)$"
    r"|\.(generateContent\w*|invoke)$"
)
_NOT_THE_APPLICATION = re.compile(r"(^|/)(tests?|__tests__|docs)/|\.(test|spec|d|min)\.\w+$")
_STATEMENT = re.compile(r"^(?=(?:export|async|function|const|let|class|import)\b)", re.MULTILINE)
_FUNCTION = re.compile(
    r"(?P<export>export\s+)?(?:(?:async\s+)?function\s*+\*?\s*(?P<name>\w+)|const\s+(?P<constant>\w+)\s*=\s*+"
    r"(?:async)?)\s*\((?P<parameters>[^()]*)\)"
)
_HANDLERS = ("GET", "POST", "PUT", "handler")


def script_entry_points(root: Path) -> list[EntryPoint]:
    """The exported ones, the likeliest first. Only those at the top of a module are seen."""
    sources = dict(_sources(root))
    if not any(map(_SDK.search, sources.values())):
        return []
    functions = [each for file, source in sources.items() for each in _functions(file, source)]
    return leading_to(_MODEL_CALL, functions)


def _sources(root: Path) -> Iterator[tuple[str, str]]:
    for path in islice(script_files(root), MOST_FILES):
        if not _NOT_THE_APPLICATION.search(file := path.relative_to(root).as_posix()):
            with suppress(SuiteError):
                yield file, read_bytes(path).decode("utf-8-sig", errors="replace")


def _functions(file: str, source: str) -> Iterator[EntryPoint]:
    for statement in _STATEMENT.split(source):
        if found := _FUNCTION.match(statement):
            name, written = found["name"] or found["constant"], found["parameters"].strip()
            takes_object = written.startswith("{")
            yield EntryPoint(
                file,
                name,
                _required(written[1:].partition("}")[0] if takes_object else written),
                set(re.findall(r"(?<![\w.])([\w.]+)\(", statement[found.end() :])),
                is_awkward=name in _HANDLERS,
                is_private=not found["export"],
                is_positional=bool(written) and not takes_object,
            )


def _required(parameters: str) -> list[str]:
    plain = re.sub(r"\{[^{}]*\}|<[^<>]*>", "", parameters)  # Types may hold commas.
    return re.findall(r"(?:^|,)\s*(\w+)\s*(?::[^,=]*)?(?=,|$)", plain)
