"""The check on an agent's tool calls."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from msgspec import UNSET

from stillgood.checks.answer import Answer, Missing
from stillgood.checks.base import Check, Finding, Setup
from stillgood.checks.builtin.calls_wanted import (
    Call,
    as_calls,
    bind,
    expected_calls,
    inner_keys,
    mismatch,
    pair_up,
    spell,
)
from stillgood.checks.plan import CheckPlan
from stillgood.checks.times import Times
from stillgood.core.case import Case
from stillgood.core.chat import ToolCall
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.core.turns import calls_made
from stillgood.text.strings import counted, quoted, shorten, some_of

__all__ = ["Call", "Calls"]


class _Wish:
    """One wanted call, and the places of the calls that fit it."""

    def __init__(self, call: Call) -> None:
        times = Times(call.times, call.times) if isinstance(call.times, int) else call.times
        self.call = call
        self.least, self.most = (times.min, times.max) if times else (1, None)
        self.fits: list[int] = []
        self.misses: dict[int, str] = {}
        """Why each other call of the same tool does not fit."""


class Calls(Check):
    """The agent made these tool calls.

    Each of `calls` is a tool's name, or `{name, args, exact_args, checks, times}`; the default is the case's
    `expected`. The arguments in `args` must be equal, and others may be present unless `exact_args` is true.
    `checks` look at the arguments as JSON. `times` is a count, or `{min, max}`. With `order: listed` other
    calls may come between, `any` lets the order differ, and `exact` allows no other call. `not_calls` means
    none of them. An answer that comes with no record of its calls is an error.

        - calls: [find_order, {name: refund, args: {order: 7}, times: 1}]
        - not_calls: [delete_account]
    """

    key = "calls"
    is_decisive = True
    kind = "Agents"
    compares = True

    calls: list[str | Call] | str | Call | dict[str, Any] | None = None
    order: Literal["listed", "any", "exact"] = "listed"

    def __post_init__(self) -> None:
        if isinstance(self.calls, list | tuple | dict):
            self.calls = list(as_calls(self.calls))

    @property
    def judge_calls(self) -> int:
        return sum(check.judge_calls for call in as_calls(self.calls or []) for check in call.checks)

    def prepare(self, setup: Setup) -> None:
        self._wanted, self._plan = as_calls(self.calls), CheckPlan((), setup, from_model=False)
        if self.negate and (self.order != "listed" or any(call.times is not None for call in self._wanted)):
            raise SuiteError("it means none of these calls, so it takes no `order` or `times`. Use `calls`.")
        for wish in map(_Wish, self._wanted):
            if not (isinstance(wish.call.name, str) and wish.call.name.strip()):
                raise SuiteError(f"{quoted(wish.call.name)} is not the name of a tool. Give it one.")
            if wish.least < 0 or (wish.most is not None and wish.most < wish.least):
                raise SuiteError(f"no count fits the `times` of {wish.call.name}. Correct it.")
            if not wish.least and wish.most is None and self.order != "exact":
                raise SuiteError(f"every count fits the `times` of {wish.call.name}. Give `min` or `max`.")

    def admit(self, case: Case) -> None:
        from_the_case = any(value in ([], "[]") for value in case.template_variables.values())
        if not (self._wanted or self.order == "exact" or from_the_case):
            raise SuiteError(
                "the list is empty, so it asks for nothing. For no calls at all, write `calls: []` "
                "with `order: exact`."
            )
        for call in self._wanted:
            if call.checks:
                bind(self._plan, call.checks, case)

    def identity(self, setup: Setup, case: Case) -> Any:
        return inner_keys(as_calls(self.calls), setup, case) or None

    async def test(self, answer: Answer) -> Finding:
        calls = _calls_of(answer)
        wishes = [_Wish(call) for call in self._wanted]
        for wish in wishes:
            checks = bind(self._plan, wish.call.checks, answer.case) if wish.call.checks else None
            for place, call in enumerate(calls):
                if call.name != wish.call.name:
                    continue
                if why := await mismatch(wish.call, checks, call, answer):
                    wish.misses[place] = why
                else:
                    wish.fits.append(place)
        if self.negate:
            return _forbidden(wishes, calls)
        if self.order == "exact":
            return _exactly(wishes, calls)
        arranged = _in_order if self.order == "listed" else _in_any_order
        faults = [*_too_many(wishes), *arranged(wishes, calls)]
        return min(faults, key=lambda fault: fault.call or 0, default=Finding(True))


def _calls_of(answer: Answer) -> Sequence[ToolCall]:
    output = answer.output
    if output.shows_calls and not answer.is_data:
        return calls_made(output.model_calls, output.calls)
    from stillgood.models.wire.transcripts import read_transcript

    try:
        if found := read_transcript(answer.json):
            return found.calls
    except Missing:
        pass
    is_prompt = answer.sent and not output.hides_calls
    remedy = "Give the suite `tools`." if is_prompt else "Give the messages, in OpenAI or Anthropic form."
    raise NoVerdict(f"{answer.subject} comes with no record of tool calls. {remedy}")


def _forbidden(wishes: list[_Wish], calls: Sequence[ToolCall]) -> Finding:
    if places := [place for wish in wishes for place in wish.fits]:
        return Finding(True, f"call {min(places) + 1} is {spell(calls[min(places)])}", call=min(places))
    for place in (place for wish in wishes for place in wish.misses):
        if not isinstance(calls[place].args, dict):
            raise NoVerdict(f"the arguments of call {place + 1} cannot be read: {spell(calls[place])}")
    return Finding(False)


def _fault(place: int, wish: _Wish | None, reason: str) -> Finding:
    """`wish` is what was due at `place`."""
    return Finding(False, reason, call=place, expected=expected_calls([wish.call]) if wish else UNSET)


def _missed(place: int, wish: _Wish) -> Finding:
    return _fault(place, wish, f"call {place + 1} is {wish.call.name}, but {wish.misses[place]}")


def _made(calls: Sequence[ToolCall]) -> str:
    names = [shorten(call.name) for call in calls]
    return f"the calls were {some_of(names, 12)}" if calls else "no tool was called"


def _miscounted(wish: _Wish, bound: str) -> str:
    wanted = wish.least if wish.least == wish.most else bound
    return f"{spell(wish.call)} was called {counted(len(wish.fits), 'time')}, not {wanted}"


def _too_many(wishes: list[_Wish]) -> Iterator[Finding]:
    for wish in wishes:
        if wish.most is not None and len(wish.fits) > wish.most:
            yield _fault(wish.fits[wish.most], None, _miscounted(wish, f"at most {wish.most}"))


def _too_few(wish: _Wish, due: int, wishes: list[_Wish], calls: Sequence[ToolCall]) -> Finding:
    """The first stray call of the same tool is at fault; or else whatever was done at `due`."""
    if wish.fits:
        return _fault(due, wish, _miscounted(wish, f"at least {wish.least}"))
    if not wish.misses:
        return _fault(due, wish, f"{wish.call.name} was never called; {_made(calls)}")
    strays = wish.misses.keys() - {place for other in wishes for place in other.fits}
    if strays:
        return _missed(min(strays), wish)
    return _fault(due, wish, f"{spell(wish.call)} was never called; {_made(calls)}")


def _in_order(wishes: list[_Wish], calls: Sequence[ToolCall]) -> Iterator[Finding]:
    """Taking the earliest call that fits never spoils a later wish."""
    start, earlier, taken = 0, None, set[int]()
    for wish in (wish for wish in wishes if wish.least):
        last = bisect_left(wish.fits, start) + wish.least - 1
        if len(wish.fits) < wish.least:
            yield _too_few(wish, max(start, wish.fits[-1] + 1 if wish.fits else 0), wishes, calls)
        elif last >= len(wish.fits):
            reason = f"{spell(wish.call)} must come after {calls[start - 1].name}; {_made(calls)}"
            if early := [place for place in wish.fits if place < start and place not in taken]:
                yield _fault(early[0], earlier, reason)
            else:
                yield _fault(start, wish, reason)
        else:
            taken.update(wish.fits[last + 1 - wish.least : last + 1])
            start, earlier = wish.fits[last] + 1, wish


def _in_any_order(wishes: list[_Wish], calls: Sequence[ToolCall]) -> Iterator[Finding]:
    each = [wish for wish in wishes for _ in range(min(wish.least, len(wish.fits) + 1))]
    places = pair_up([wish.fits for wish in each])
    due = min(set(range(len(calls) + 1)).difference(places))
    for wish in (wish for wish, place in zip(each, places, strict=True) if place is None):
        if len(wish.fits) < wish.least:
            yield _too_few(wish, due, wishes, calls)
        else:
            yield _fault(
                due, wish, f"no call is left for {spell(wish.call)}, as each counts once; {_made(calls)}"
            )


def _exactly(wishes: list[_Wish], calls: Sequence[ToolCall]) -> Finding:
    """`times` is a run of calls in a row. `ends` holds each place where the wishes so far can end."""
    ends = {0}
    for wish in wishes:
        fits, most = set(wish.fits), 1 if wish.call.times is None else wish.most
        reached: set[int] = set()
        stuck = 0
        for start in ends:
            end = start
            while end in fits and (most is None or end - start < most):
                end += 1
            reached.update(range(start + wish.least, end + 1))
            stuck = max(stuck, end)
        if not reached:
            if stuck in wish.misses:
                return _missed(stuck, wish)
            if stuck < len(calls):
                return _fault(stuck, wish, f"call {stuck + 1} is {spell(calls[stuck])}, not {wish.call.name}")
            return _fault(stuck, wish, f"{spell(wish.call)} should be call {stuck + 1}; {_made(calls)}")
        ends = reached
    if len(calls) in ends:
        return Finding(True)
    return _fault(extra := max(ends), None, f"call {extra + 1}, {spell(calls[extra])}, is one too many")
