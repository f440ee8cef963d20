"""What Python code does, apart from how it is written."""

import ast
from functools import lru_cache
from typing import Any


def parse_source(source: str) -> ast.Module:
    """A file's source, or one definition's. The `if` lets an indented one parse."""
    return ast.parse(f"if True:\n{source}" if source[:1] in (" ", "\t") else source)


@lru_cache(maxsize=64)
def meaning_of(source: str, name: str | None = None) -> Any:
    """`source` without comments, docstrings or layout; and for a `name`, without what that cannot reach."""
    try:
        tree = parse_source(source)
    except (SyntaxError, ValueError):
        return source
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            node.body = node.body[ast.get_docstring(node) is not None :]
    return _as_data(_reachable(tree.body, name) if name else tree.body)


def _as_data(node: Any) -> Any:
    """Unlike `ast.dump` and `ast.unparse`, the same in every version of Python."""
    if isinstance(node, list):
        return [_as_data(item) for item in node]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = ((name, value) for name, value in ast.iter_fields(node) if value is not None and value != [])
    return {type(node).__name__: {name: _as_data(value) for name, value in fields}}


def _reachable(statements: list[ast.stmt], name: str) -> list[ast.stmt]:
    """A statement that does more than define a name may bear on anything, so it is always kept."""
    defined = [_defined_by(statement) for statement in statements]
    wanted, kept = {name}, set[int]()
    while new := [at for at, names in enumerate(defined) if at not in kept and (not names or names & wanted)]:
        kept.update(new)
        wanted |= {node.id for at in new for node in ast.walk(statements[at]) if isinstance(node, ast.Name)}
    return [statements[at] for at in sorted(kept)]


def _defined_by(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() if not statement.decorator_list:
            return {statement.name}
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return {name}
        case ast.Import() | ast.ImportFrom():
            return {(alias.asname or alias.name).partition(".")[0] for alias in statement.names} - {"*"}
    return set()
