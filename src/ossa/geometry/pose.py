"""Similarity transforms. Points are taken as complex numbers, so a pose is z -> factor * z + shift."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ossa.arrays import Floats


def as_complex(points: Floats) -> NDArray[np.complexfloating[Any, Any]]:
    return points[..., 0] + 1j * points[..., 1]


def as_points(numbers: NDArray[np.complexfloating[Any, Any]]) -> Floats:
    return np.stack([numbers.real, numbers.imag], axis=-1)


@dataclass(frozen=True)
class Pose:
    factor: complex = 1
    shift: complex = 0

    @property
    def scale(self) -> float:
        return abs(self.factor)

    @property
    def angle(self) -> float:
        """Radians, clockwise on screen."""
        return float(np.angle(self.factor))

    @property
    def matrix(self) -> Floats:
        """The 2 x 3 affine form."""
        a, t = complex(self.factor), complex(self.shift)
        return np.array([[a.real, -a.imag, t.real], [a.imag, a.real, t.imag]])

    @property
    def inverse(self) -> "Pose":
        return Pose(1 / self.factor, -self.shift / self.factor)

    def __call__(self, points: Floats) -> Floats:
        return as_points(self.factor * as_complex(points) + self.shift)

    def __matmul__(self, first: "Pose") -> "Pose":
        return Pose(self.factor * first.factor, self.factor * first.shift + self.shift)


def fit_pose(source: Floats, target: Floats, weights: Floats | None = None) -> Pose:
    """The least-squares pose that takes `source` (n, 2) onto `target`, ignoring points that are NaN in either.

    One point fixes only a shift.
    """
    a, b = as_complex(source), as_complex(target)
    known = np.isfinite(a + b)
    a, b = a[known], b[known]
    w = np.ones(len(a)) if weights is None else weights[known]
    a_centre, b_centre = w @ a / w.sum(), w @ b / w.sum()
    size = w @ np.abs(a - a_centre) ** 2
    factor = w @ (np.conj(a - a_centre) * (b - b_centre)) / size if size > 1e-12 * w.sum() else 1
    return Pose(complex(factor), complex(b_centre - factor * a_centre))


def mirrored(points: Floats, width: int) -> Floats:
    """Where points lie once a picture of that width is flipped left to right."""
    return points * [-1, 1] + [width - 1, 0]
