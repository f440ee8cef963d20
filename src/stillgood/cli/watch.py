"""`run --watch`."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path

from stillgood.calls.node.references import SCRIPT_SUFFIXES
from stillgood.calls.node.runner import close_nodes
from stillgood.cli import common
from stillgood.cli.saves import Saves
from stillgood.core.errors import SuiteError
from stillgood.core.run import Run
from stillgood.engine.suite import Suite
from stillgood.loading.suites.discovery import find_suites, is_suite_file
from stillgood.loading.suites.extends import bases_of
from stillgood.store.files import shown
from stillgood.store.user_code import forget_modules

RunSuites = Callable[[Sequence[Suite], Collection[str]], Run]

_LANGUAGES = ((".py",), SCRIPT_SUFFIXES)


class FileWatcher:
    """Reruns the suites that a saved file belongs to. The cache spares the cases that did not change."""

    def __init__(
        self, paths: Sequence[Path], load: Callable[[Sequence[Path]], list[Suite]], run: RunSuites
    ) -> None:
        self._paths, self._load, self._run = paths, load, run
        self._used: dict[Path, set[Path] | None] = {file.resolve(): None for file in find_suites(paths)}
        """The files and folders of each suite; None for one that did not load, which any save may mend."""
        self._failed: dict[Path, set[str]] = {}
        self._screen = common.screen()
        self.exit_code = 3

    def watch(self, ignored: Collection[Path]) -> None:
        """Until Ctrl-C. Changes to `ignored`, which a run itself writes, start no other run."""
        own = {path.resolve() for path in ignored}
        with suppress(KeyboardInterrupt):
            # The watch is set first, so that no save during the first run is missed.
            saves, files = Saves(self._roots()), list(self._used)
            while not files or self._rerun(files):
                if saves.folders != self._roots():
                    saves = Saves(self._roots())
                files = self._affected(saves.wait() - own)

    def _roots(self) -> set[Path]:
        """The outermost of this folder and those of the suites and of the files that they extend."""
        files = [*self._used, *(base for file in self._used for base in bases_of(file))]
        folders = {Path.cwd().resolve(), *(file.parent for file in files if file.parent.is_dir())}
        return {folder for folder in folders if folders.isdisjoint(folder.parents)}

    def _affected(self, saved: set[Path]) -> list[Path]:
        if any(is_suite_file(path.name) for path in saved):
            try:
                self._used = {
                    file.resolve(): self._used.get(file.resolve()) for file in find_suites(self._paths)
                }
            except SuiteError as error:
                self._screen.line(("error: ", "bad"), str(error))
                return []
        if any(path.suffix == ".py" for path in saved):
            forget_modules(Path.cwd(), *(file.parent for file in self._used))
        # Any module may be imported by any other.
        languages = [each for each in _LANGUAGES if any(path.suffix in each for path in saved)]
        suffixes = {suffix for language in languages for suffix in language}
        touched = {parent for path in saved for parent in (path, *path.parents)}
        return [
            file
            for file, used in self._used.items()
            if saved and (used is None or used & touched or any(path.suffix in suffixes for path in used))
        ]

    def _rerun(self, files: list[Path]) -> bool:
        """False if it was interrupted."""
        files.sort(key=lambda file: not self._failed.get(file))
        if self._screen.live:
            self._screen.write("\x1b[H\x1b[2J")
        close_nodes()
        try:
            suites = self._load(files)
            run = self._run(suites, {name for file in files for name in self._failed.get(file, ())})
        except SuiteError as error:
            self._screen.line(("error: ", "bad"), str(error))
            self._used |= dict.fromkeys(files)
            self.exit_code = 2
        else:
            for file in files:
                own = (suite for suite in suites if suite.file and suite.file.resolve() == file)
                used = (path for suite in own for path in (*suite.folder.used, suite.baseline))
                self._used[file] = {path.resolve() for path in used if path}
                cases = (case for result in run.suites if result.file == shown(file) for case in result.cases)
                self._failed[file] = {case.id for case in cases if case.status != "pass"}
            self.exit_code = run.exit_code
            if run.stopped == "interrupted":
                return False
        self._screen.line(("Watching for changes. Ctrl-C stops.", "dim"))
        return True
