"""Where a sample's replies are kept, and looked for."""

import asyncio
import re
from functools import partial
from hashlib import blake2b
from os import urandom
from urllib.parse import parse_qsl

import msgspec
from msgspec import Struct

from stillgood.calls.caller import Caller
from stillgood.calls.conversation_ids import without_ids
from stillgood.calls.tap.messages import ModelRequest, Reply
from stillgood.calls.tap.reading import answer_in, list_price_of, messages_of
from stillgood.calls.tap.settings import Tapping
from stillgood.calls.tapes import Tape, tapes
from stillgood.core.chat import Output
from stillgood.core.errors import NoVerdict
from stillgood.models.http import origin
from stillgood.models.secrets import is_only_a_credential
from stillgood.store.cache import cache_key
from stillgood.text.privacy import hide_data
from stillgood.text.strings import as_text, fingerprint
from stillgood.text.templates import map_texts

_INCIDENTAL = re.compile(
    # Of the connection, and of the library and the machine that send it.
    r"^(host|connection|keep-alive|te|expect|transfer-encoding|accept(-encoding)?|content-(length|type))$"
    r"|user-?agent|^x-stainless-|^x-goog-api-client$|^amz-sdk-|^x-amz-content-sha256$|^x-forwarded-"
    # Of one request, for retries and tracing.
    r"|(^|-)(date|timestamp|nonce|timeout)$|idempotency|(request|correlation|call|trace|span)[-_]?id$"
    r"|^(traceparent|tracestate|baggage|b3|newrelic)$|-trace$|^x-(b3|datadog)-|^x-cloud-trace-context$"
)
"""The headers that leave the answer as it is. Any other may choose what answers, as a tenant's name does."""


class Kept(Struct):
    """A reply, and what was read in it. `id` tells it from any other, even one with the same text."""

    reply: Reply
    output: Output
    id: str = ""


class Slot(Struct, frozen=True):
    """The place of one reply."""

    request: bytes
    """A digest of all that shapes the answer."""
    repeat: int
    """How many times the sample has had an answer to this request before."""
    shared: bool
    weights: str | None = None


class Replies:
    """Keeps nothing, so every call is live. Its methods are called on the engine's loop."""

    async def find(self, slot: Slot, request: ModelRequest) -> Kept | None:
        """After None, `settle` must follow. Raises `NoVerdict` where a miss may not be sent."""
        return None

    def settle(self, slot: Slot, request: ModelRequest, kept: Kept | None) -> None:
        """Keep a reply, and give it an id. None stands for a call that failed."""


class CachedReplies(Replies):
    """Those in the session's cache, for one sample index."""

    def __init__(self, caller: Caller) -> None:
        self._caller, self._session = caller, caller.session

    async def find(self, slot: Slot, request: ModelRequest) -> Kept | None:
        session, key = self._session, self._key(slot)
        self._caller.entries += (key,)
        try:
            # The application may be blocking the very loop that the twin's reply is to be read on.
            async with asyncio.timeout(session.options.timeout):
                while twin := session.twin_of(key):
                    await twin.wait()
        except TimeoutError:
            raise NoVerdict("another sample sent the same request, and has had no answer") from None
        try:
            return _decode(session.cache.read(key) or b"")
        except msgspec.DecodeError:
            session.claim(key)
            return None

    def settle(self, slot: Slot, request: ModelRequest, kept: Kept | None) -> None:
        key = self._key(slot)
        if kept:
            kept.id = urandom(4).hex()
            # A stream gives a key in pieces, which the cache could not take out.
            is_unsafe = request.streams and hide_data(kept.output) is not kept.output
            saved = b"" if is_unsafe else msgspec.msgpack.encode(kept)
            self._session.cache.write(key, saved, pinned=slot.weights is not None)
        else:
            self._caller.entries = tuple(each for each in self._caller.entries if each != key)
        self._session.release(key)

    def _key(self, slot: Slot) -> bytes:
        index = 0 if slot.shared else self._caller.index
        return cache_key(f"tap {slot.repeat}", slot.weights, index, slot.request)


class RecordedReplies(Replies):
    """Those of the running test's recording."""

    def __init__(self) -> None:
        self._tapes: dict[Slot, Tape] = {}

    async def find(self, slot: Slot, request: ModelRequest) -> Kept | None:
        tape = self._tapes[slot] = tapes[-1]
        if (found := tape.play(_name_of(request), partial(_last_words, request))) is None:
            return None
        reply = Reply(found.status, found.content_type, found.body)
        output = answer_in(request, reply)
        output.usd = list_price_of(request, output)
        return Kept(reply, output, fingerprint(found.reply))

    def settle(self, slot: Slot, request: ModelRequest, kept: Kept | None) -> None:
        if kept:
            reply, output = kept.reply, kept.output
            said = [output.text, [(call.name, call.args) for call in output.calls], output.end]
            answer = as_text(said) if output.text or output.calls else fingerprint(reply.body)
            tape, name = self._tapes[slot], _name_of(request)
            recorded = tape.record(
                name, _last_words(request), reply.content_type, reply.body, answer, reply.status
            )
            kept.id = fingerprint(recorded.reply)


def replies_for(caller: Caller, tapping: Tapping) -> Replies:
    if tapes:
        return RecordedReplies()
    return CachedReplies(caller) if tapping.mode == "cache" else Replies()


def _name_of(request: ModelRequest) -> str:
    """A recording serves whatever the host is."""
    return fingerprint(request.parts.path, map_texts(request.fields, without_ids))


def _last_words(request: ModelRequest) -> str:
    return "".join(message.content for message in messages_of(request)[-1:])


_decode = msgspec.msgpack.Decoder(Kept).decode


def digest_of(request: ModelRequest, endpoint: str = "") -> bytes:
    """Of the request less its credentials. `endpoint` is where it goes, if not to its own address."""
    parts = request.parts
    headers = sorted(pair for pair in request.headers.items() if not _INCIDENTAL.search(pair[0]))
    settings = [pair for pair in (*parse_qsl(parts.query), *headers) if not is_only_a_credential(pair[0])]
    # Deeper keys stay in their order, which a model may follow.
    data = endpoint or origin(request.url), parts.path, settings, sorted(request.fields.items())
    return blake2b(without_ids(msgspec.json.encode(data)), digest_size=16).digest()


def is_repeatable(request: ModelRequest) -> bool:
    """Not so a file's upload, whose boundary is random, or a job whose result is fetched later."""
    return bool(request.fields) and not request.fields.get("background")
