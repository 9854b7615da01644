"""One measured number."""

from dataclasses import dataclass, replace
from math import nan
from typing import Self

from ossa.arrays import Floats


@dataclass(frozen=True, eq=False)
class Measurement:
    name: str
    value: float  # NaN if it cannot be made; the flag says why
    unit: str
    error90: float = nan  # the truth lies within this of the value nine times in ten; NaN if the points do not say
    flag: str = ""
    segment: Floats | None = None  # (2, 2) pixels: where a length was taken

    def flagged(self, flag: str) -> Self:
        return replace(self, flag=joined(flag, self.flag)) if flag else self


def joined(*flags: str) -> str:
    """Flags as one, each reason once."""
    return "; ".join(dict.fromkeys(reason for flag in flags for reason in flag.split("; ") if reason))
