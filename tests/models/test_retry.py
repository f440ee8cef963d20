import json
import time
from email.utils import formatdate

import pytest

from stillgood.core.errors import CallError
from stillgood.models.retry import error_for, pause_before_retry


def failure(status, error="Oops", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return error_for(status, headers, json.dumps({"error": error}).encode())


def quota(period):
    return {
        "status": "RESOURCE_EXHAUSTED",
        "details": [{"violations": [{"quotaId": f"RequestsPer{period}"}]}],
    }


@pytest.mark.parametrize(
    ("error", "meaning"),
    [
        *[(failure(status), "retry") for status in (408, 409, 500, 502)],
        *[(failure(status), "retry crowded") for status in (429, 503, 529)],
        *[(failure(status), "") for status in (400, 413, 422)],
        *[(failure(status), "fatal") for status in (401, 402, 403, 404)],
        (failure(402, retry_after="1"), "retry"),
        (failure(500, x_should_retry="false"), ""),
        (failure(400, x_should_retry="true"), "retry"),
        (failure(429, {"code": "rate_limit_exceeded"}), "retry crowded"),
        (failure(429, {"type": "insufficient_quota"}, x_should_retry="true"), "fatal"),
        (failure(429, {"code": "project_spend_limit_exceeded"}), "fatal"),
        (failure(429, {"details": {"error_code": "enforced_spend_limit_reached"}}), "fatal"),
        (failure(400, {"message": "Your credit balance is too low"}), "fatal"),
        (failure(400, {"details": [{"reason": "API_KEY_INVALID"}]}), "fatal"),
        (failure(429, quota("Day")), "fatal"),
        (failure(429, quota("Minute")), "retry crowded"),
        (failure(429, retry_after="3600"), "fatal"),
        (failure(200, {"code": 401}), "fatal"),
        (failure(200, {"type": "rate_limit_error"}), "retry crowded"),
    ],
)
def test_what_a_failure_means(error, meaning):
    assert [flag for flag in ("retry", "crowded", "fatal") if getattr(error, flag)] == meaning.split()
    assert (pause_before_retry(error, 0) is not None) == error.retry


def test_each_way_of_asking_for_a_wait():
    assert failure(429, retry_after="1.5").wait == 1.5
    assert failure(429, retry_after="9", retry_after_ms="20").wait == 0.02
    assert failure(429, retry_after=formatdate(time.time() + 60, usegmt=True)).wait == pytest.approx(
        50, abs=10
    )
    assert failure(429, {"details": [{"retryDelay": "34s"}]}).wait == 34
    assert [failure(429, retry_after=odd).wait for odd in ("soon", "-1", "nan", "")] == [None] * 4


def test_pauses_obey_the_server_or_else_grow_from_small_with_jitter():
    assert all(2 <= pause_before_retry(CallError("", retry=True, wait=2), 9) <= 2.2 for _ in range(50))
    first, fourth, last = (
        {pause_before_retry(CallError("", retry=True), attempt) for _ in range(50)}
        for attempt in (0, 3, 5000)
    )
    assert len(first) > 1 and max(first) <= 0.2 < min(fourth) and max(last) <= 10
