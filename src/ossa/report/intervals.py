"""Intervals as a paper prints them."""

import numpy as np
import pandas as pd


def with_intervals(table: pd.DataFrame, digits: int = 2) -> pd.DataFrame:
    """The table with each NAME, NAME_low and NAME_high folded into one column, as in "1.20 (1.05 to 1.38)"."""

    def cell(value: float, low: float, high: float) -> str:
        interval = f" ({low:z.{digits}f}\N{NBSP}to\N{NBSP}{high:z.{digits}f})" if np.isfinite(low + high) else ""
        return f"{value:z.{digits}f}{interval}" if np.isfinite(value) else ""

    for name in [name for name in table.columns if f"{name}_low" in table]:
        ends = [f"{name}_low", f"{name}_high"]
        cells = [cell(*row) for row in table[[name, *ends]].to_numpy(float)]
        table = table.drop(columns=ends).assign(**{name: cells})
    return table.rename(columns=lambda name: name.replace("_", " "))
