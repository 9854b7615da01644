"""Settings that every method shares."""

from dataclasses import dataclass
from typing import Literal, Self

from ossa.errors import InputError


@dataclass(frozen=True)
class ShapeSettings:
    landmarks: int = 64  # intervals along each contour
    correspondence: Literal["auto", "mdl", "even", "given"] = "auto"
    ends: Literal["auto", "fixed", "free"] = "auto"  # whether open contours are cropped to the part that all show
    curvature: float = 1.0  # weight of the curvature term against the description length
    mirror: bool = True  # whether examples may be of either hand
    warp: Literal["auto", "parallel", "per-image", "radial", "normal"] = "auto"
    modes: int | None = None
    shape_variance: float = 0.995  # the share that the modes must hold, where `modes` is not given

    def __post_init__(self) -> None:
        self.check_range("landmarks", 4, 512)
        self.check_range("curvature", 0, 100)
        self.check_range("modes", 0, 1000)
        self.check_range("shape_variance", 0.1, 1)

    def for_checking(self) -> Self:
        """The settings of the further models that are trained only to be tried on held-out examples."""
        return self

    def check_range(self, name: str, low: float, high: float) -> None:
        value = getattr(self, name)
        if value is not None and not low <= value <= high:
            raise InputError(f"The setting {name} must be from {low:g} to {high:g}, not {value:g}.")
