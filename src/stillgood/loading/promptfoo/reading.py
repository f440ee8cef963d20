"""The files and environment of a config, and the faults that are found in it."""

import glob
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from stillgood.checks.promptfoo.scripts import FILE
from stillgood.core.errors import SuiteError, Where
from stillgood.loading.json_data import parse_json_file
from stillgood.loading.promptfoo.nodes import Node
from stillgood.loading.promptfoo.references import References
from stillgood.store import yaml_tree
from stillgood.store.files import Folder, shown
from stillgood.text.strings import counted, nearest, suggest
from stillgood.text.syntax.nunjucks import filled
from stillgood.text.templates import map_texts

DATA_SUFFIXES = (".yaml", ".yml", ".json")
_MOST_FAULTS_SHOWN = 100
_ENV_TAG = r"""\{\{-?\s*env(?:\.(\w+)|\[["'](\w+)["']\])\s*((?:\|[^}]*)?)-?\}\}"""


class Reading:
    """One reading of a config. It goes on past a fault, so that all of them can be told at once."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.env: dict[str, str] = {}
        """The config's own `env`."""
        self._faults: dict[str, list[Where]] = {}
        self._unused: dict[str, Where] = {}

    def refuse(self, message: str, where: Where) -> None:
        if where not in (places := self._faults.setdefault(message, []))[-3:]:
            places.append(where)

    def unsupported(self, what: str, where: Where, remedy: str = "") -> None:
        self.refuse(f"{what} is not supported. {remedy}".strip(), where)

    @contextmanager
    def at(self, node: Node) -> Iterator[None]:
        """A block whose `SuiteError` is noted."""
        try:
            yield
        except SuiteError as error:
            self.refuse(error.message, error.where or node.where)

    def check_keys(
        self,
        node: Node,
        what: str,
        known: Collection[str],
        unsupported: Collection[str] = (),
        *,
        strict: bool,
    ) -> None:
        """promptfoo ignores an unknown key. Unless `strict`, one that is no misspelling is only noted."""
        for key, entry in node.entries(what).items():
            if key in known:
                continue
            if key in unsupported:
                self.unsupported(f"`{key}` in {what}", entry.where)
            elif key == "$ref":
                self.refuse(f"`$ref` finds nothing at {entry.value}.", entry.where)
            elif strict or is_misspelt(key, [*known, *unsupported]):
                self.unknown(key, what, [*known, *unsupported], entry.where)
            elif not key.startswith(("x-", "_", ".")):  # These are there to hold anchors.
                self.unused(key, entry.where)

    def unknown(self, key: str, what: str, known: Collection[str], where: Where) -> None:
        self.refuse(f"{what} has no key `{key}`, and promptfoo would ignore it. {suggest(key, known)}", where)

    def unused(self, key: str, where: Where) -> None:
        self._unused.setdefault(key, where)

    def finish(self, config: Where) -> list[str]:
        """Raises `SuiteError` with every fault. Returns the notes."""
        faults = sorted(self._faults.items(), key=lambda fault: (fault[1][0].file, fault[1][0].line or 0))
        if len(faults) == 1:
            raise SuiteError(faults[0][0], Where(_places(faults[0][1])))
        if faults:
            lines = [f"{_places(places)}: {message}" for message, places in faults[:_MOST_FAULTS_SHOWN]]
            lead = f"nothing was run, because of {counted(len(faults), 'problem')}:"
            raise SuiteError("\n  ".join([lead, *lines]), config)
        unused = ", ".join(f"`{key}` ({where})" for key, where in self._unused.items())
        return [f"These keys have no effect, here or in promptfoo: {unused}."] if unused else []

    def setting(self, *names: str) -> str | None:
        """The first of these environment variables that is set."""
        return next(filter(None, (self.env.get(name) or os.environ.get(name) for name in names)), None)

    def with_env(self, value: Any, only: Mapping[str, str] | None = None) -> Any:
        """With each `{{ env.NAME }}` filled in. An unset one becomes `${env:NAME}`, an error once it is sent.

        Given `only`, the others are left as they are.
        """

        def fill(tag: re.Match[str]) -> str:
            name, known = tag[1] or tag[2], {**os.environ, **self.env} if only is None else only
            if name in known or (only is None and "default" in tag[3]):
                return str(filled(tag[0], {"env": dict(known)}))
            return f"${{env:{name}}}" if only is None else tag[0]

        return map_texts(value, lambda text: re.sub(_ENV_TAG, fill, text) if "env" in text else text)

    def files(self, pattern: str) -> list[str]:
        """The paths that a `file://` reference matches, in order."""
        path = self.with_env(pattern).removeprefix(FILE)
        if re.match(r"[a-z][\w+]+://", path):
            raise SuiteError(f"{path} is not fetched. Save it as a file beside the config.")
        if not glob.has_magic(path):
            return [path]
        top = re.split(r"[^/]*[*?[]", path)[0]
        root = self.folder.locate(top or ".")
        if not (found := sorted(glob.glob(path.removeprefix(top), root_dir=root, recursive=True))):  # noqa: PTH207
            raise SuiteError(f"no file matches {path}. Check the pattern.")
        return [top + Path(one).as_posix() for one in found if (root / one).is_file()]

    def read(self, file: str) -> Node:
        """A YAML or JSON file, with each `$ref` replaced by what it points to."""
        text, node = self._parse(file)
        if "$ref" not in text:
            return node
        references = References(lambda other: self._parse(other)[1], self.place_of)
        return Node(references.resolved(node.value, file, node.value, 0), node.where)

    def opened(self, node: Node) -> list[Node]:
        """The items of a list, with those of the data files that it names in their place."""
        nodes = []
        for item in node.items():
            with self.at(item):
                is_file = isinstance(item.value, str) and item.value.lower().endswith(DATA_SUFFIXES)
                files = self.files(item.value) if is_file else None
                nodes += (
                    [item] if files is None else [one for file in files for one in self.read(file).items()]
                )
        return nodes

    def with_files(self, value: Any) -> Any:
        """Data, with what each `file://` in it holds."""

        def content(text: str) -> Any:
            if not text.startswith(FILE):
                return text
            if re.search(r"\.(?:[cm]?[jt]s|py)(?::\w+)?$", text):
                raise SuiteError(f"{text} is code, which is not supported here. Save its result as JSON.")
            file = text.removeprefix(FILE)
            return self.read(file).data if file.lower().endswith(DATA_SUFFIXES) else self.folder.read(file)

        return map_texts(value, content)

    def place_of(self, file: str) -> Where:
        return Where(shown(self.folder.path / file), 1)

    def _parse(self, file: str) -> tuple[str, Node]:
        text, where = self.folder.read(file), self.place_of(file)
        if not file.lower().endswith(".json"):
            return text, Node(yaml_tree.parse_yaml(text, where), where)
        data = parse_json_file(text, where)
        with suppress(SuiteError):  # Nearly all JSON is YAML too, and that reader knows the lines.
            if yaml_tree.as_json(with_lines := yaml_tree.parse_yaml(text, where)) == data:
                data = with_lines
        return text, Node(data, where)


def is_misspelt(key: str, known: Collection[str]) -> bool:
    def plain(name: str) -> str:
        return re.sub("[-_]", "", name.lower())

    return key not in known and nearest(plain(key), map(plain, known), 0.85) is not None


def _places(places: list[Where]) -> str:
    more = len(set(places)) - 1
    return f"{places[0]} and {more:,} more" if more else str(places[0])
