"""How the runs of an application are counted."""

from stillgood.calls.wallet import Wallet
from stillgood.core.progress import Meter, Progress
from stillgood.store.cache import Cache, cache_key


class Application:
    """Each run counts as one call, until the application is seen to call a model. Then those calls count.

    With a `name`, the cache remembers that it does.
    """

    def __init__(self, name: str, wallet: Wallet, cache: Cache, progress: Progress) -> None:
        self.runs, self._progress = Meter(), progress
        progress.runs.append(self.runs)
        self._key = cache_key("calls models", None, 0, name.encode()) if name else None
        self._wallet, self._cache, self._charged = wallet, cache, 0
        self._seen_now = False
        self.calls_models = bool(self._key and cache.read(self._key))
        """It did so in this run or in an earlier one."""

    def charge_run(self) -> None:
        """Raises `NoVerdict` where the budget allows no more."""
        if not self.calls_models:
            self._wallet.count_call()
            self._charged += 1

    def saw_model_call(self) -> None:
        if not self._seen_now:
            self._seen_now = self.calls_models = True
            self._progress.runs = [meter for meter in self._progress.runs if meter is not self.runs]
            self._wallet.refund_calls(self._charged)
            if self._key:
                self._cache.write(self._key, b"yes", pinned=False)
