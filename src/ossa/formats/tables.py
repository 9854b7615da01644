"""CSV tables, in and out."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from ossa.files import replacing


def read_table(path: Path, required: Collection[str], numeric: Collection[str] = ()) -> pd.DataFrame:
    """A table with lower-case column names, indexed by row number; `numeric` columns are floats, the rest text."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False, encoding="utf-8-sig").rename(columns=str.lower)
    table.index += 2
    for column in set(numeric) & set(table):
        table[column] = pd.to_numeric(table[column])
    return table


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write atomically, so that a spreadsheet takes no text for a formula."""
    with replacing(path) as scratch:
        table.to_csv(scratch, index=False, lineterminator="\n")
