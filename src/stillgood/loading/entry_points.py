"""The functions of a project that are likely to call a model, found by reading its source."""

import ast
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from msgspec import Struct

from stillgood.core.errors import SuiteError
from stillgood.store.files import read_bytes
from stillgood.targets.app.sources import python_files

MOST_FILES = 5_000
_MODEL_CALLS = {
    "openai|groq|together|cerebras": r"(completions|responses)\.(create|parse|stream)|ChatCompletion\.create",
    "anthropic": r"messages\.(create|parse|stream|tool_runner)",
    r"google\.gen(erative)?ai|vertexai": r"(generate_content|send_message)\w*|interactions\.create",
    "litellm": r"a?completion|batch_completion|litellm\.a?responses",
    "ollama": r"chat|generate",
    "mistralai|cohere": r"chat(\.(complete|stream)\w*)?",
    "boto3": r"(converse|invoke_model)\w*",
    r"langchain\w*|langgraph": r"a?(invoke|stream|batch)",
    "llama_index": r"a?(query|chat|complete)",
    "pydantic_ai|agents": r"(?<!asyncio\.)(?<!subprocess\.)(?<!uvicorn\.)run(_sync|_stream|_streamed)?",
}
"""By the packages that a project may import, how the name of a call to a model ends."""
_NOT_THE_APPLICATION = re.compile(
    r"(^|/)(tests?|docs|build|dist)/|(^|/)(test_\w*|\w*_test|conftest|setup)\.py"
)
_INPUT = re.compile(r"question|query|message|prompt|text|input")
_ROUTES = ("get", "post", "put", "route", "websocket", "command", "tool")

_Definition = ast.FunctionDef | ast.AsyncFunctionDef


class EntryPoint(Struct):
    """A function that leads to a model."""

    file: str
    name: str
    parameters: list[str]
    """Those that it must be given."""
    calls: set[str]
    owner: str = ""
    """Its class, if the module makes no instance of that for `name` to begin with."""
    is_awkward: bool = False
    """It is a framework's handler, or yields its answer."""
    is_private: bool = False
    is_positional: bool = False
    """It is JavaScript, and does not take its inputs as one object."""

    @property
    def bare_name(self) -> str:
        return self.name.rpartition(".")[2]


def entry_points(root: Path) -> list[EntryPoint]:
    """Those in Python, the likeliest first."""
    modules = dict(_modules(root))
    imported = {name for module in modules.values() for name in _imports(module)}
    endings = [
        calls
        for packages, calls in _MODEL_CALLS.items()
        if any(re.match(rf"({packages})(\.|$)", name) for name in imported)
    ]
    if not endings:
        return []
    model_call = re.compile(rf"(^|\.)({'|'.join(endings)})$")
    functions = [each for file, module in modules.items() for each in _functions(file, module)]
    return leading_to(model_call, functions)


def leading_to(model_call: re.Pattern[str], functions: list[EntryPoint]) -> list[EntryPoint]:
    """The likeliest first: one that takes an input, and that no other such function calls."""
    found = _with_callers([each for each in functions if any(map(model_call.search, each.calls))], functions)
    public = [each for each in found if not each.is_private]
    handy = [each for each in public if each.parameters and not each.is_awkward]
    inner = {name for each in handy for name in _called(each) - {each.bare_name}}

    def unlikeliness(each: EntryPoint) -> tuple[int, ...]:
        is_inner, takes_text = each.bare_name in inner, any(map(_INPUT.search, each.parameters))
        return each not in handy, is_inner, not takes_text, bool(each.owner), each.file.count("/")

    return sorted(public, key=unlikeliness)


def _with_callers(found: list[EntryPoint], functions: list[EntryPoint]) -> list[EntryPoint]:
    """`found`, and whatever calls a function of one of their names, however indirectly."""
    names = {each.bare_name for each in found}
    while callers := {each.bare_name for each in functions if _called(each) & names} - names:
        names |= callers
    return [each for each in functions if each in found or _called(each) & names]


def _called(function: EntryPoint) -> set[str]:
    return {call.rpartition(".")[2] for call in function.calls}


def _modules(root: Path) -> Iterator[tuple[str, ast.Module]]:
    for path in islice(python_files(root), MOST_FILES):
        if not _NOT_THE_APPLICATION.search(file := path.relative_to(root).as_posix()):
            try:
                with warnings.catch_warnings(action="ignore"):
                    module = ast.parse(read_bytes(path))
            except (SyntaxError, ValueError, RecursionError, SuiteError):
                continue
            yield file, module


def _imports(module: ast.Module) -> Iterator[str]:
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _functions(file: str, module: ast.Module) -> Iterator[EntryPoint]:
    instances = {}
    for node in module.body:
        match node:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name(kind))):
                instances[kind] = name
    for node in module.body:
        if isinstance(node, _Definition):
            yield _entry_point(file, node)
        elif isinstance(node, ast.ClassDef):
            for method in (each for each in node.body if isinstance(each, _Definition)):
                found = _entry_point(file, method)
                found.parameters = [name for name in found.parameters if name not in ("self", "cls")]
                if node.name in instances:
                    found.name = f"{instances[node.name]}.{found.name}"
                else:
                    found.owner = node.name
                yield found


def _entry_point(file: str, function: _Definition) -> EntryPoint:
    given, inside = function.args, [node for statement in function.body for node in ast.walk(statement)]
    positional = [*given.posonlyargs, *given.args]
    required = positional[: len(positional) - len(given.defaults)]
    required += [
        each for each, default in zip(given.kwonlyargs, given.kw_defaults, strict=True) if not default
    ]
    decorators = [_dotted(each).rpartition(".")[2] for each in function.decorator_list]
    return EntryPoint(
        file,
        function.name,
        [each.arg for each in required],
        {_dotted(node.func) for node in inside if isinstance(node, ast.Call)},
        is_awkward=any(name in _ROUTES for name in decorators)
        or any(isinstance(node, ast.Yield | ast.YieldFrom) for node in inside),
        is_private=bool(re.match(r"_(?!_call__)", function.name)),
    )


def _dotted(node: ast.expr) -> str:
    """`OpenAI.chat.create` for `OpenAI().chat.create`."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(value, name):
            return f"{_dotted(value)}.{name}"
        case ast.Call(called):
            return _dotted(called)
    return ""
