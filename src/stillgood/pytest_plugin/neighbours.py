"""What pytest-timeout and pytest-rerunfailures mean for a test that is run many times."""

import time
from typing import Any

import pytest

from stillgood.pytest_plugin import masking, showing

_TIMER = pytest.StashKey[Any]()
_NOT_RERUN = (
    "pytest-rerunfailures reruns a marked test only after an error, since a wrong answer is evidence. "
    "To forgive some, use a marker such as `stillgood(samples=3, passes=1)`, a pass rate or a baseline."
)


class Timers:
    """A plugin that notes the settings of each timer that pytest-timeout starts."""

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, item: pytest.Item, settings: Any) -> None:
        item.stash[_TIMER] = settings


def restart_timer(item: pytest.Item, *, in_call: bool) -> None:
    """Give the next sample the whole of the test's timeout."""
    settings = item.stash.get(_TIMER, None)
    if settings and (in_call or not settings.func_only):
        item.config.hook.pytest_timeout_cancel_timer(item=item)
        item.config.hook.pytest_timeout_set_timer(item=item, settings=settings)


class Reruns:
    """Those that pytest-rerunfailures grants one test, for all its samples together."""

    def __init__(self, item: pytest.Item) -> None:
        self.taken = 0
        self._item = item
        find = item.config.pluginmanager.get_plugin
        self._plugin: Any = find("rerunfailures") or find("pytest_rerunfailures")
        self._most = (self._plugin and self._plugin.get_reruns_count(item)) or 0

    def grants_one(self) -> bool:
        """For the run that has just broken, by `only_rerun`, `rerun_except` and `condition`."""
        if self.taken >= self._most or any(getattr(self._item, "_terminal_errors", {}).values()):
            return False
        # Later versions show the exceptions to a condition.
        failures = getattr(self._plugin, "_get_reruns_condition_failures", None)
        return bool(
            self._plugin.get_reruns_condition(self._item, *[failures(self._item)] if failures else [])
        )

    def take(self, broken: pytest.TestReport) -> None:
        masking.mask_report(broken, self._item.config, ours=True)
        vars(broken).update(outcome="rerun", rerun=self.taken)
        self._item.ihook.pytest_runtest_logreport(report=broken)
        self.taken += 1
        time.sleep(self._plugin.get_reruns_delay(self._item))

    def explain(self, failure: pytest.TestReport) -> None:
        """Say why a wrong answer was not rerun."""
        if self._most:
            showing.add_section(failure, "stillgood", _NOT_RERUN)
