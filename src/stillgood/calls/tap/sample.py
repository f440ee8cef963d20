"""Runs an application under a tap, and adds what was seen to its answer."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack

from stillgood.calls.caller import Caller
from stillgood.calls.tap import hooks, workers
from stillgood.calls.tap.replies import replies_for
from stillgood.calls.tap.settings import Tapping
from stillgood.calls.tap.tap import Tap
from stillgood.calls.user_code import carry_into_threads
from stillgood.core.chat import ModelCall, Output, Usage
from stillgood.core.errors import CallError, NoVerdict
from stillgood.models.http import Http
from stillgood.text.privacy import keys


async def run_tapped(
    send: Callable[[Http], Awaitable[Output]], caller: Caller, tapping: Tapping, case: str, http: Http
) -> Output:
    """Raises `NoVerdict` where a call was refused or the last one failed, whatever was made of that."""
    session = caller.session
    tap = Tap(caller, tapping, replies_for(caller, tapping), case)
    hooks.install()
    carry_into_threads(workers.current_tap.ticket)
    try:
        with ExitStack() as running:
            running.enter_context(workers.current_tap.holding(tap))
            if session.options.concurrency == 1:
                running.enter_context(workers.running_alone(tap))
            output = await send(http)
    except NoVerdict as error:
        await _close(tap, str(error))
        # An application that breaks on a model's unfinished turn has that turn for its outcome.
        if type(error) is not NoVerdict or not _unfinished(tap):
            raise
        output = Output()
    except BaseException:
        await tap.close()
        raise
    else:
        await _close(tap)
    if tap.exchanges:
        add_calls(output, tap)
        # A replay is as slow as the call was, or a limit on time could not fail.
        spared = sum(each.kept.output.seconds or 0 for each in tap.exchanges if each.kept and each.cached)
        output.seconds = round((output.seconds or 0) + spared, 4)
    return output


async def _close(tap: Tap, raised: str = "") -> None:
    await tap.close()
    failure = tap.failure
    tap.disown_shared_workers()
    if tap.refused:
        raise tap.refused
    if failure:
        ending = f"Then {keys.hide_in_error(raised)}" if raised else "The application hid that"
        raise CallError(f"{failure.rstrip('.')}. {ending}", crowded=tap.is_crowded_out)


def add_calls(output: Output, tap: Tap) -> None:
    """Give `output` the tap's calls, their tokens and cost, and the end of a last one that was cut off."""
    output.model_calls = calls = tap.model_calls()
    answered = [call for call in calls if not call.error]
    # Embeddings are shared, and an index that one sample happens to build is no part of its size.
    counted = [call for call in answered if not call.embeds] or answered
    if counted:
        output.usage, output.usd = _total_usage(counted), _total_cost(counted)
        output.served = counted[-1].served
    if output.end == "finished" and (last := _unfinished(tap)):
        output.end, output.end_detail = last.end, f"made from a model call that was {last.end_detail}"


def _unfinished(tap: Tap) -> Output | None:
    """A last turn that was cut off, blocked or malformed."""
    turns = (each.kept.output for each in tap.last if each.kept)
    return next((turn for turn in turns if turn.end != "finished"), None)


def _total_usage(calls: Sequence[ModelCall]) -> Usage | None:
    known = [call.usage for call in calls if call.usage]
    return sum(known, Usage()) if len(known) == len(calls) else None


def _total_cost(calls: Sequence[ModelCall]) -> float | None:
    known = [call.usd for call in calls if call.usd is not None]
    return sum(known) if len(known) == len(calls) else None
