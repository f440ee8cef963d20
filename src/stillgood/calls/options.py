"""How one run is carried out."""

from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec import Struct

from stillgood.calls.wallet import Wallet
from stillgood.core import limits
from stillgood.core.errors import SuiteError
from stillgood.core.progress import Meter
from stillgood.core.settings import Budget

DEFAULT_TIMEOUT = 180.0


class Options(Struct, kw_only=True, frozen=True):
    """The flags that select cases and govern calls."""

    keywords: Sequence[str] = ()
    """Only the cases whose id holds one of these."""
    tags: Sequence[str] = ()
    ids: Collection[str] | None = None
    shard: tuple[int, int] | None = None
    """Only part I of N, counted from 1."""
    first: Collection[str] = ()
    """The ids of cases to draw before the others."""
    samples: int | None = None
    fresh: bool = False
    offline: bool = False
    update: bool = False
    """Write the goldens that are missing or no longer match."""
    prune: bool = False
    """Remove the goldens that belong to no case."""
    accepting: bool = False
    """The baseline is about to be written, so a merge conflict in it is mended."""
    outputs: Sequence[Path] = ()
    """The files that the command will write, none of which may be an input."""
    concurrency: int | None = None
    """Calls at once to each endpoint. Left alone, it adapts."""
    timeout: float = DEFAULT_TIMEOUT
    retries: int | None = None

    def __post_init__(self) -> None:
        if self.fresh and self.offline:
            raise SuiteError("`fresh` ignores the cache and `offline` uses nothing else. Choose one.")
        if self.prune and (self.keywords or self.tags or self.ids is not None or self.shard):
            raise SuiteError("`prune` needs a full run. Remove -k, --tag and --shard.")
        if self.samples is not None and not 1 <= self.samples <= limits.SAMPLES:
            raise SuiteError(f"`samples` must lie between 1 and {limits.SAMPLES:,}.")
        if self.shard and not 1 <= self.shard[0] <= self.shard[1]:
            raise SuiteError("`shard` must be I/N, with I from 1 to N.")
        if self.concurrency is not None and self.concurrency < 1:
            raise SuiteError("`concurrency` must be at least 1.")
        if not self.timeout > 0:
            raise SuiteError("`timeout` must be above 0 seconds.")
        if self.retries is not None and self.retries < 0:
            raise SuiteError("`retries` cannot be negative.")


class OnImport(Struct):
    """Applications are imported before a command has its session, and may call a model even then."""

    options: Options = Options()
    spent: list[Meter] = []
    """What the command's session is yet to count."""
    wallets: list[Wallet] = []
    """What imports have spent of budgets whose suites are yet to run."""

    def wallet_of(self, budget: Budget) -> Wallet | None:
        """Another suite's budget may be equal."""
        return next((wallet for wallet in self.wallets if wallet.budget is budget), None)


ON_IMPORT = OnImport()
