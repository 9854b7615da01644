"""Names for arrays, and runs in them. Points are (x, y), y down, with (0, 0) at the centre of the top-left pixel."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Image: TypeAlias = NDArray[Any]  # (height, width) grey at its own depth: uint8, uint16 or float32


def runs_of(marked: Bools) -> Ints:
    """(n, 2): where each run of True starts and stops."""
    return np.flatnonzero(np.diff(np.concatenate([[False], marked, [False]]))).reshape(-1, 2)
