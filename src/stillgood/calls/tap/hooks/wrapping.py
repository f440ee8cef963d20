"""What the hooks share."""

import asyncio
from collections.abc import Callable, Iterable
from functools import partial, update_wrapper
from inspect import iscoroutinefunction, signature
from typing import Any

from stillgood.calls.tap import workers
from stillgood.calls.tap.live import LiveCall
from stillgood.calls.tap.messages import Reply, model_request

_MARK = "stillgood_hook"


def wrap(owner: type, name: str, hook: Callable[..., Any]) -> None:
    """While a sample runs, have `hook` called in the method's place, with the method as its first argument.

    A user's mock must stay outermost, or its replies would be cached as a model's. So none is wrapped.
    """
    method = getattr(owner, name)
    if hasattr(method, _MARK):
        return
    library, source = (getattr(each, "__module__", "").partition(".")[0] for each in (owner, method))
    if source != library:
        return
    hooked = partial(hook, method)

    def call(*arguments: Any, **keywords: Any) -> Any:
        return (hooked if workers.is_tapped() else method)(*arguments, **keywords)

    async def call_async(*arguments: Any, **keywords: Any) -> Any:
        return await call(*arguments, **keywords)

    wrapper = update_wrapper(call_async if iscoroutinefunction(method) else call, method)
    vars(wrapper).update({_MARK: True, "__signature__": signature(method)})  # respx reads that.
    setattr(owner, name, wrapper)


def decide(url: str, headers: Iterable[tuple[str, str]], body: bytes) -> Reply | LiveCall | None:
    """What to do with a POST. None leaves it alone."""
    request = model_request(url, headers, body)
    decision = request and workers.begin(request)
    return decision.result() if decision else None


async def decide_async(url: str, headers: Iterable[tuple[str, str]], body: bytes) -> Reply | LiveCall | None:
    request = model_request(url, headers, body)
    if not (decision := request and workers.begin(request)):
        return None
    try:
        return await asyncio.shield(asyncio.wrap_future(decision))
    except asyncio.CancelledError:
        decision.add_done_callback(lambda done: _abandon(done.result()))
        raise


def _abandon(decided: Reply | LiveCall) -> None:
    if isinstance(decided, LiveCall):
        decided.end(error="it was cancelled")
