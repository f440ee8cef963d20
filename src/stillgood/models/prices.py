"""List prices of hosted models, from the table in the `prices` extra. Nothing is fetched."""

import sys
import threading
from functools import cache
from importlib import import_module
from importlib.util import find_spec

from stillgood.core.chat import Usage
from stillgood.core.errors import the_extra

_missed = threading.Event()


@cache
def _has_table() -> bool:
    return find_spec("genai_prices") is not None


def load_in_background() -> None:
    """The table takes 0.2 s to import, which can pass while the first answers are awaited."""
    if "genai_prices" not in sys.modules and _has_table():
        threading.Thread(target=import_module, args=("genai_prices",)).start()


def advice() -> str:
    """A sentence on how to get the table, if a price has been looked for without it."""
    return f"List prices need {the_extra('prices')}" if _missed.is_set() else ""


def list_price(provider: str, model: str, usage: Usage) -> float | None:
    if not _has_table():
        _missed.set()
        return None
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.input,
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
    )
    try:
        return float(genai_prices.calc_price(tokens, model, provider_id=provider).total_price)
    except (LookupError, ValueError):
        return None
