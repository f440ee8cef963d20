"""Gathers the texts that many samples want encoded into few calls, and encodes each only once."""

import asyncio
from array import array
from collections.abc import Awaitable, Callable, Sequence

import msgspec

from stillgood.core.errors import CallError, NoVerdict
from stillgood.models.encoders import Encoder, Texts
from stillgood.store.cache import Cache, cache_key


class _Batch:
    def __init__(self) -> None:
        self.wanted: dict[bytes, Texts] = {}
        self.results: dict[bytes, bytes | NoVerdict] = {}


class Batches:
    """While one batch is being encoded the next one fills. The first to need it then sends it."""

    def __init__(
        self,
        encoder: Encoder,
        weights: str | None,
        cache: Cache,
        send: Callable[[list[Texts]], Awaitable[list[bytes]]],
    ) -> None:
        self._encoder, self._weights, self._cache, self._send = encoder, weights, cache, send
        self._filling = _Batch()
        self._turn = asyncio.Lock()

    async def encode(self, items: Sequence[Texts]) -> list[Sequence[float]]:
        keys = [cache_key(self._encoder.endpoint, self._weights, 0, msgspec.json.encode(i)) for i in items]
        found: dict[bytes, bytes | NoVerdict | None] = {key: self._cache.read(key) for key in keys}
        if missing := {key: item for key, item in zip(keys, items, strict=True) if found[key] is None}:
            batch = self._filling
            batch.wanted |= missing
            async with self._turn:
                if batch is self._filling:
                    await asyncio.sleep(0)
                    self._filling = _Batch()
                    await self._fill(batch)
            found |= {key: batch.results.get(key) for key in missing}
        numbers: list[Sequence[float]] = []
        for key in keys:
            if not isinstance(result := found[key], bytes):
                raise NoVerdict(str(result or f"{self._encoder.spec.id} gave no result"))
            numbers.append(array("f", result))
        return numbers

    async def _fill(self, batch: _Batch) -> None:
        # The batch before may have had some of the same texts.
        batch.results = {key: saved for key in batch.wanted if (saved := self._cache.read(key))}
        keys = [key for key in batch.wanted if key not in batch.results]
        for start in range(0, len(keys), self._encoder.most_texts):
            await self._fill_part(batch, keys[start : start + self._encoder.most_texts])

    async def _fill_part(self, batch: _Batch, keys: list[bytes]) -> None:
        try:
            results = await self._send([batch.wanted[key] for key in keys])
        except Exception as error:
            if isinstance(error, CallError) and not (error.retry or error.fatal) and len(keys) > 1:
                # One text that is refused must not cost the others their verdicts.
                await self._fill_part(batch, keys[: len(keys) // 2])
                await self._fill_part(batch, keys[len(keys) // 2 :])
            else:
                batch.results |= dict.fromkeys(keys, NoVerdict(str(error)))
            return
        for key, result in zip(keys, results, strict=True):
            batch.results[key] = result
            self._cache.write(key, result, pinned=self._weights is not None)
