"""Samples whose answers the cache may not hold, kept with their verdicts in place of those answers."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct, structs

from stillgood.calls.caller import Caller
from stillgood.calls.session import Session
from stillgood.core.run import Sample
from stillgood.engine.prepare import PreparedCase
from stillgood.store.cache import cache_key
from stillgood.store.environment import in_ci
from stillgood.store.git import working_state
from stillgood.targets.base import Target
from stillgood.text.privacy import hide_data, mask_data
from stillgood.text.strings import fingerprint

_ANY = cache_key("withheld", None, 0, b"")
"""An entry that says whether there are others, so that an ordinary run looks for none."""


class _Saved(Struct):
    sample: Sample
    entries: tuple[bytes, ...]
    """The cache's keys for the answers that it stands for."""


class WithheldSamples:
    """Those that hold a key; and under CI, where other jobs can read the cache, those that a check caught.

    A new draw might pass, so a rerun is given these. An edited request or check draws anew.
    """

    def __init__(self, session: Session) -> None:
        self._session, self._cache = session, session.cache
        self._in_ci = in_ci()
        self._any: bool | None = None
        self._code: str | None = None

    def screen(self, sample: Sample, target: Target, prepared: PreparedCase, caller: Caller) -> Sample:
        """`sample` less its keys, now that the checks have seen it as it came."""
        shown = hide_data(sample)
        if sample.leaked and self._in_ci:
            self._cache.erase(caller.entries, caller.caught)  # An unfinished `accept` has its own copy.
            if caller.entries:
                self._keep(mask_data(shown), self._key(target, prepared, sample.index), caller)
        # With no request to go by, as for an application, old verdicts could outlive an edit.
        elif shown is not sample and caller.entries and target.request_key(prepared.case):
            self._keep(shown, self._key(target, prepared, sample.index), caller)
        return shown

    async def screen_test(self, name: str, caller: Caller, caught: Sequence[str]) -> bool:
        """Erase a marked test's answers if it `caught` anything. Returns whether this code ever has."""
        key = cache_key("withheld test", None, caller.index, fingerprint(name, self._code_state()).encode())
        if caught:
            self._cache.erase(caller.entries, caught)
            self._cache.write(key, b"yes", pinned=False)
        elif self._session.options.fresh:
            self._cache.write(key, b"", pinned=False)
        return bool(self._cache.read(key))

    def _keep(self, sample: Sample, key: bytes, caller: Caller) -> None:
        if sample.outcome != "error":
            saved = _Saved(structs.replace(sample, cached=True), caller.entries)
            self._cache.write(key, msgspec.json.encode(saved), pinned=False)
            self._cache.write(_ANY, b"yes", pinned=False)

    def recall(self, target: Target, prepared: PreparedCase, index: int) -> Sample | None:
        """None where the answers themselves can be replayed: their key is known here, or they are newer."""
        if self._any is None:
            self._any = self._cache.exists and bool(self._cache.read(_ANY))
        if not (self._any and (found := self._cache.read(self._key(target, prepared, index)))):
            return None
        saved = msgspec.json.decode(found, type=_Saved)
        return None if all(map(self._cache.read, saved.entries)) else saved.sample

    def _key(self, target: Target, prepared: PreparedCase, index: int) -> bytes:
        case = prepared.case
        request = target.request_key(case) or [target.version(), self._code_state()]
        # The variables and `expected` stand for what the checks' templates are filled with.
        digest = fingerprint(request, case.vars, case.expected, sorted(prepared.keys))
        return cache_key("withheld", None, index, digest.encode())

    def _code_state(self) -> str:
        """An application may be mended by any edit, with no change to what it asks its model."""
        if self._code is None:
            self._code = working_state(self._session.folder)
        return self._code
