"""Statistical shape models, bifurcating or plain."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ossa.arrays import Floats
from ossa.layout import Layout


@dataclass(frozen=True)
class ShapeSettings:
    """Settings that every method shares."""

    landmarks: int = 64  # intervals along each contour
    correspondence: Literal["auto", "mdl", "even", "given"] = "auto"
    mirror: bool = True  # whether examples may be of either hand
    warp: Literal["auto", "parallel", "per-image", "radial", "normal"] = "auto"
    modes: int | None = None


@dataclass(frozen=True, eq=False)
class ShapeModel:
    layout: Layout

    @property
    def mean(self) -> Floats:
        """(n_points, 2) mean shape, centred, at the training examples' mean size and angle."""
        raise NotImplementedError

    def fit(self, targets: Floats, precisions: Floats | None = None) -> Floats:
        """The plausible shape nearest to targets (n_points, 2), NaN if missing; precisions (n,) or (n, 2, 2)."""
        raise NotImplementedError

    def untangled(self, points: Floats) -> Floats:
        """Free points with each branch put on its warp from its trunk, at a separation of zero or more."""
        raise NotImplementedError


def learn_shape_model(layout: Layout, points: Sequence[Floats], settings: ShapeSettings) -> ShapeModel:
    raise NotImplementedError
