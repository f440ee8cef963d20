"""The recording of one test, or of one fixture that outlives its test."""

import re
from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path

from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.store.files import shown
from stillgood.store.recordings import Exchange, read_recording, write_recording
from stillgood.text.privacy import find_private, keys, mask, mask_by_looks, uncommittable
from stillgood.text.strings import fingerprint, shorten


class FileTape:
    """`mode` is `record`, `auto` or `replay`. A sample that runs keeps just the calls that it made."""

    def __init__(self, path: Path, mode: str) -> None:
        self.path, self._mode = path, mode
        self.fault = ""
        """Why a call of the latest sample could not be replayed."""
        self._index = 0
        self._used: dict[int, list[Exchange]] = {}
        self._answers: list[tuple[Exchange, str]] = []
        """The replies that were drawn, each with what it says."""

    def begin(self, index: int) -> None:
        self._index, self.fault = index, ""
        self._used[index] = []
        self._answers = [each for each in self._answers if each[0].sample != index]

    def play(self, request: str, about: Callable[[], str]) -> Exchange | None:
        if self._mode == "record":
            return None
        try:
            if found := self._unused(request):
                self._used[self._index].append(found)
            elif self._mode == "replay":
                raise SuiteError(
                    f"{shown(self.path)} has no answer for sample {self._index} of the request "
                    f'"{_gist(about())}". Record it with --stillgood-calls=auto.'
                )
        except SuiteError as error:
            self.fault = self.fault or str(error)
            raise NoVerdict(str(error)) from None
        return found

    def record(
        self, request: str, about: str, content_type: str, reply: bytes, answer: str, status: int = 200
    ) -> Exchange:
        """A reply that says what the recorded one does leaves that as it is."""
        digest, old = fingerprint(keys.hide(answer)), self._unused(request)
        if not (old and old.answer == digest):
            hidden = keys.hide_in_file(reply, is_json=False)
            old = Exchange.of(self._index, request, _gist(about), content_type, hidden, digest)
            old.status = status
        self._used[self._index].append(old)
        self._answers.append((old, answer))
        return old

    def drop_private(self) -> None:
        """Leave out the sample's new replies that hold personal data or a secret.

        Masked, they would pass the very check that they failed.
        """
        for exchange, answer in [each for each in self._answers if each[0].sample == self._index]:
            if find_private(answer) or find_private(exchange.reply):
                self._used[self._index].remove(exchange)
                self._answers.remove((exchange, answer))

    def holds_only(self, indices: Callable[[int], bool]) -> bool:
        try:
            return bool(self._saved) and all(indices(call.sample) for call in self._saved)
        except SuiteError:
            return False  # The first call reports it.

    def save(self, allowed: Collection[str], *, whole: bool) -> None:
        """A test that did not run `whole` loses none of its earlier calls. `allowed` has kinds of data."""
        if self._mode == "replay":
            return
        used = [call for calls in self._used.values() for call in calls]
        replaced = {(call.sample, call.request) for call in used}
        others = [
            call
            for call in self._saved
            if call.sample not in self._used or not (whole or (call.sample, call.request) in replaced)
        ]
        calls = sorted([*others, *used], key=_order)
        if calls != sorted(self._saved, key=_order):
            self._refuse_private(allowed)
            write_recording(self.path, calls)

    def _refuse_private(self, allowed: Collection[str]) -> None:
        refusal = f"{shown(self.path)} was not written, as a reply holds"
        for exchange, answer in self._answers:
            if keys.hide(answer) != answer and _is_a_stream(exchange):
                raise SuiteError(f"{refusal} a key, which cannot be hidden in a stream. Use a dummy key.")
            # A reply's own numbers are counts and times.
            text = keys.hide(answer) + "\n" + re.sub(r'":\s*-?\d[\d.]*', '":0', exchange.reply)
            if found := uncommittable(text, allowed):
                marker = f'@pytest.mark.stillgood(may_record="{found.kind}")'
                raise SuiteError(f"{refusal} {found.title}. If that is made up, say so with `{marker}`.")

    @cached_property
    def _saved(self) -> list[Exchange]:
        try:
            return read_recording(self.path)
        except SuiteError:
            if self._mode != "record":
                raise
            return []

    def _unused(self, request: str) -> Exchange | None:
        used = set(map(id, self._used[self._index]))
        alike = (each for each in self._saved if (each.sample, each.request) == (self._index, request))
        return next((each for each in alike if id(each) not in used), None)


def _order(call: Exchange) -> tuple[int, str]:
    """One that holds however calls that overlap come back. Repeats stay in turn."""
    return call.sample, call.request


def _is_a_stream(call: Exchange) -> bool:
    return call.base64 or not call.reply.lstrip().startswith("{") or "}\n{" in call.reply


def _gist(text: str) -> str:
    return shorten(mask(text), 120)


def path_for(module: Path, name: str) -> Path:
    """A name that is not safe everywhere as it stands, even where case is ignored, gets a digest."""
    safe = re.sub(r"[^a-z0-9_]+", "-", mask_by_looks(name).lower()).strip("-")[:80]
    file = safe if safe == name else f"{safe}-{fingerprint(name)}"
    return module.parent / "recordings" / module.stem / f"{file}.json"
