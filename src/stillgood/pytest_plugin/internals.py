"""All that the plugin uses of pytest's private names. These hold from pytest 8.0 to 9."""

from typing import Any

import pytest
from _pytest.runner import call_and_report, runtestprotocol
from _pytest.skipping import evaluate_skip_marks

__all__ = ["call_and_report", "evaluate_skip_marks", "runtestprotocol"]

FIXTURES_MODULE = "_pytest.fixtures"
CALLING_MODULE = "_pytest.python"


def forget_last_run(item: Any) -> None:
    """Clear what a run left on a test, so that the next has its own output, instance and fixtures."""
    item._report_sections.clear()
    if isinstance(item.parent, pytest.Class):
        vars(item).pop("_instance", None)
        item._obj = None


def open_request(item: Any) -> None:
    if getattr(item, "_request", None) is False:
        item._initrequest()


def close_request(item: Any) -> None:
    if hasattr(item, "_request"):
        item._request, item.funcargs = False, None


def tear_down_until(item: pytest.Item, nextitem: pytest.Item | None) -> None:
    """Tear down the fixtures that `nextitem` does not need."""
    item.session._setupstate.teardown_exact(nextitem)


def fixtures_of(item: Any) -> list[Any]:
    """The definitions of the fixtures that a running test uses, each after those that it builds on."""
    request = getattr(item, "_request", None)
    return list(request._fixture_defs.values()) if request else []


def result_of(fixture: Any) -> Any:
    return fixture.cached_result


def put_result(fixture: Any, result: Any) -> None:
    """Unless the fixture has been torn down."""
    if fixture.cached_result is not None:
        fixture.cached_result = result
