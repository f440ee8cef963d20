"""An application's answers from an `accept` that ended without a verdict, kept for the next one."""

import os
import time

import msgspec

from stillgood.calls.caller import Caller
from stillgood.core.case import Case
from stillgood.core.run import Version
from stillgood.store.cache import Cache, cache_key
from stillgood.targets.base import Attempt, Target
from stillgood.text.strings import fingerprint

_KEPT_SECONDS = 6 * 3600
"""What an endpoint runs can change unseen, so a later `accept` starts afresh."""


class Resumable(Target):
    """`target`, whose answers are saved as they arrive and given again until `forget` is called."""

    def __init__(self, target: Target, place: str, cache: Cache) -> None:
        self._target, self._cache = target, cache
        self.from_model, self.models, self.tapping = target.from_model, target.models, target.tapping
        self._key = cache_key("unfinished accept", fingerprint(target.version()), 0, place.encode())
        self._effort = cache.read(self._key) or b""
        """When the first of these attempts began, and a name for them."""
        if not self._effort or time.time() - float(self._effort.split()[0]) > _KEPT_SECONDS:
            self._effort = f"{time.time()} {os.urandom(8).hex()}".encode()
            cache.write(self._key, self._effort, pinned=False)

    def version(self) -> Version:
        return self._target.version()

    async def answer(self, case: Case, caller: Caller) -> Attempt:
        if (known := self._target.likely_key(case)) is None or self._target.request_key(case):
            return await self._target.answer(case, caller)
        key = cache_key("unfinished accept", known, caller.index, self._effort + case.id.encode())
        if saved := self._cache.read(key):
            attempt = msgspec.json.decode(saved, type=Attempt)
            caller.session.progress.target.add(attempt.output, cached=True)
            return attempt
        attempt = await self._target.answer(case, caller)
        # The tap keeps these replies, and would notice an edit that `likely_key` does not.
        is_kept = (calls := attempt.output.model_calls) and all(call.id for call in calls)
        if not is_kept and all(verdict.outcome != "error" for verdict in attempt.verdicts):
            self._cache.write(key, msgspec.json.encode(attempt), pinned=False)
        return attempt

    def forget(self) -> None:
        self._cache.write(self._key, b"", pinned=False)
