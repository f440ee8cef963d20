"""The one retry policy: what a failed call means, and how long to wait before the next."""

import random
import re
import time
from collections.abc import Mapping
from typing import Any

import msgspec

from stillgood.core.errors import CallError, InvalidRequest, TooLong
from stillgood.text.privacy import keys
from stillgood.text.strings import as_text, shorten

LONGEST_WAIT = 120.0
CROWDED_STATUSES = (429, 503, 529)
_FIRST_PAUSE = 0.2
_LONGEST_PAUSE = 10.0

# The services put these codes and phrases in different fields, so the whole error is searched.
_SPENT = (
    r"insufficient_quota|credit_balance_exhausted|billing_not_active|spend_limit_(?:exceeded|reached)"
    r"|organization_usage_limit_exceeded|FAILED_PRECONDITION|\"quotaId\": ?\"[\w-]{0,80}PerDay"
    r"|credit balance is too low|reached your specified (?:workspace )?API usage limits"
)
_BAD_KEY = r"API_KEY_INVALID|invalid_api_key|authentication_error"
_NO_SUCH_MODEL = r"model_not_found|DeploymentNotFound|is not a valid model ID|model identifier is invalid"
_CROWDED = r"rate_limit|slow_down|overloaded|ramp_limit_exceeded|RESOURCE_EXHAUSTED"
_SERVER_FAULT = r"(?i)server_error|api_error|timeout|unavailable"
_RETRY_DELAY = r'"retryDelay": ?"([\d.]{1,20})s"'
_SEARCHED_CHARS = 20_000


def error_for(
    status: int, headers: Mapping[str, str], body: bytes, key_hint: str = "", *, has_guardrails: bool = False
) -> CallError:
    """What a reply that holds no answer means. `status` may be 200, where the body is an error.

    `key_hint` is the sentence to add if the key was refused. A service that `has_guardrails` answers 403
    to single requests.
    """
    error = error_in(body)
    whole = as_text(error)[:_SEARCHED_CHARS]
    said = shorten(keys.hide_in_error(_message(error)), 400)
    message = f"HTTP {status}" + (" with an error" if status < 300 else "") + (f": {said}" if said else "")
    if status < 300:
        status = _status_meant(error, whole)
    wait = _wait_asked(headers, whole)

    if status == 403 and has_guardrails:
        return CallError(_with_remedy(message, "Check the account's guardrails and limits."))
    if status in (401, 403) or re.search(_BAD_KEY, whole):
        return CallError(_with_remedy(message, key_hint), fatal=True)
    if re.search(_SPENT, whole) or (status == 402 and wait is None):
        return CallError(_with_remedy(message, "Check the account's quota and billing."), fatal=True)
    if status in (404, 405) or re.search(_NO_SUCH_MODEL, whole):
        return CallError(_with_remedy(message, "Check the model's name and the address."), fatal=True)

    if "too large to process" in whole:  # llama.cpp gives it a 500, which no retry would mend.
        return TooLong(message)

    told = headers.get("x-should-retry")
    retry = told == "true" or (told != "false" and (status in (402, 408, 409, 429) or status >= 500))
    if retry and wait is not None and wait > LONGEST_WAIT:
        message = _with_remedy(message, f"The service asks for a wait of {wait:,.0f} s. Run again later.")
        return CallError(message, wait=wait, fatal=True)
    if status in (400, 422) and not retry:
        return InvalidRequest(message)
    return CallError(message, retry=retry, wait=wait, crowded=status in CROWDED_STATUSES)


def pause_before_retry(error: CallError, attempt: int) -> float | None:
    """Seconds to wait after failed attempt number `attempt`, counted from 0. None means give up."""
    if not error.retry or error.fatal or (error.wait or 0) > LONGEST_WAIT:
        return None
    if error.wait:
        return error.wait * random.uniform(1, 1.1)
    return min(_FIRST_PAUSE * 2.0 ** min(attempt, 16), _LONGEST_PAUSE) * random.uniform(0.5, 1)


def error_in(body: bytes) -> Any:
    """The error that a body holds: a mapping, or text."""
    try:
        data = msgspec.json.decode(body)
    except (ValueError, RecursionError):
        return body.decode(errors="replace")
    if isinstance(data, list) and data:
        data = data[0]
    return (data.get("error") or data) if isinstance(data, dict) else data


def _message(error: Any) -> str:
    if isinstance(error, dict):
        return as_text(error.get("message") or error.get("detail") or error)
    return as_text(error)


def _status_meant(error: Any, whole: str) -> int:
    """The status that an error inside a 200 would have had, had it come sooner."""
    code = str(error.get("code")) if isinstance(error, dict) else ""
    if re.fullmatch(r"[45]\d\d", code):
        return int(code)
    return 429 if re.search(_CROWDED, whole) else 500 if re.search(_SERVER_FAULT, whole) else 400


def _wait_asked(headers: Mapping[str, str], whole: str) -> float | None:
    if (milliseconds := _number(headers.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    if after := headers.get("retry-after"):
        if (seconds := _number(after)) is not None:
            return seconds
        from email.utils import mktime_tz, parsedate_tz

        if date := parsedate_tz(after):
            return max(mktime_tz(date) - time.time(), 0)
    return _number(delay[1]) if (delay := re.search(_RETRY_DELAY, whole)) else None


def _number(text: str | None) -> float | None:
    return float(text) if text and re.fullmatch(r"\d+(\.\d+)?", text) else None


def _with_remedy(message: str, remedy: str) -> str:
    return f"{message.rstrip('.')}. {remedy}".rstrip()
