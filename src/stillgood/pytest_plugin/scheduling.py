"""Under xdist, keeps each suite on one worker, where its calls overlap and its gate sees every case."""

from pathlib import PurePosixPath

from xdist.scheduler import LoadScopeScheduling  # type: ignore[import-untyped]

from stillgood.loading.suites.discovery import is_promptfoo_name, is_suite_file


class SuitesTogether(LoadScopeScheduling):  # type: ignore[misc]
    def _split_scope(self, nodeid: str) -> str:
        file = nodeid.partition("::")[0]
        name = PurePosixPath(file).name
        return file if is_suite_file(name) or is_promptfoo_name(name) else nodeid
