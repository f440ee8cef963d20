"""Rows from a Parquet file."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from stillgood.core.errors import SuiteError, Where, the_extra
from stillgood.loading.cases.tables import Row
from stillgood.store.files import read_bytes, shown


def read_parquet(path: Path) -> Iterator[Row]:
    """Each row as JSON would have it: a date is text, and NaN is null."""
    where = Where(shown(path))
    try:
        import pyarrow.parquet
    except ImportError:
        raise SuiteError(f"Parquet needs {the_extra('parquet')}", where) from None
    try:
        rows = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(read_bytes(path))).read().to_pylist()
    except (pyarrow.ArrowException, OSError) as error:
        raise SuiteError(f"this is no readable Parquet file ({error}). Export it again.", where) from None
    for number, row in enumerate(msgspec.json.decode(msgspec.json.encode(rows, enc_hook=str)), 1):
        row.pop("__index_level_0__", None)  # A data frame's index.
        yield Where(where.file, number), row
