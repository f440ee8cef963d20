"""List prices of hosted models, from the table that genai-prices ships. Nothing is fetched."""

import sys
import threading
from importlib import import_module

from stillgood.core.chat import Usage


def load_in_background() -> None:
    """The table takes 0.2 s to import, which can pass while the first answers are awaited."""
    if "genai_prices" not in sys.modules:
        threading.Thread(target=import_module, args=("genai_prices",)).start()


def list_price(provider: str, model: str, usage: Usage) -> float | None:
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
