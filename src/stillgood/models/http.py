"""The one HTTP client of a run."""


class Http:
    """Opens its client on first use, so that a cached run never pays for it."""

    async def close(self) -> None:
        """Release the connections."""
