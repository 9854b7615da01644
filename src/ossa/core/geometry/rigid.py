"""Rigid motions in 3-D, many frames at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from ossa.core.arrays import Bools, Floats, Ints

REFINEMENT_STEPS = 3
DIFFERENCE_STEP = 1e-6  # radians, or units of length


@dataclass(frozen=True, eq=False)
class Poses:
    """Where a body is in each frame: its point p lies at rotation @ p + origin. NaN where that is not known."""

    rotation: Floats  # (n, 3, 3), whose columns are the body's axes
    origin: Floats  # (n, 3)
    covariance: Floats  # (n, 6, 6) of a small turn about the origin, in radians, and a shift. Both in the outer axes

    @classmethod
    def unknown(cls, count: int) -> Self:
        return cls(np.full((count, 3, 3), np.nan), np.full((count, 3), np.nan), np.full((count, 6, 6), np.nan))

    @classmethod
    def scattered(cls, known: Bools, poses: Self) -> Self:
        """`poses` in the frames that are `known`, and NaN in the rest."""
        whole = cls.unknown(len(known))
        whole.rotation[known], whole.origin[known], whole.covariance[known] = vars(poses).values()
        return whole

    def __getitem__(self, rows: Ints | Bools | list[int]) -> "Poses":
        return Poses(self.rotation[rows], self.origin[rows], self.covariance[rows])

    @property
    def known(self) -> Bools:
        return np.isfinite(self.origin[:, 0])

    def to_world(self, points: Floats) -> Floats:
        """Where points of the body (k, 3) are in each frame: (n, k, 3)."""
        return points @ self.rotation.mT + self.origin[:, None]

    def to_body(self, points: Floats) -> Floats:
        """Points (n, k, 3) of the world, in the body's axes."""
        return (points - self.origin[:, None]) @ self.rotation

    def covariances_at(self, points: Floats) -> Floats:
        """(n, k, 3, 3): the covariance of `to_world`."""
        jacobians = _point_jacobians(points @ self.rotation.mT)
        return jacobians @ self.covariance[:, None] @ jacobians.mT

    def turns_alone(self) -> "Poses":
        """Without the shifts and their errors, for what has a direction and no place."""
        is_turn = np.arange(6) < 3
        return Poses(self.rotation, 0 * self.origin, self.covariance * np.outer(is_turn, is_turn))

    def with_axes(self, axes: Floats, origin: Floats) -> "Poses":
        """The same motion, of other `axes` (3, 3) at another `origin` (3,), both given in the present ones."""
        arms = self.rotation @ origin
        jacobians = np.concatenate([np.broadcast_to(np.eye(3, 6), (len(arms), 3, 6)), _point_jacobians(arms)], axis=1)
        return Poses(self.rotation @ axes, self.origin + arms, jacobians @ self.covariance @ jacobians.mT)


def align(shape: Floats, points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The rotations (n, 3, 3) and origins (n, 3) that best lay `shape` (k, 3) on `points` (n, k, 3), after Kabsch.

    `weights` is (n, k). A point that is NaN, in either, must have none.
    """
    shares = (weights / weights.sum(1, keepdims=True))[..., None]
    shape, points = np.nan_to_num(shape), np.nan_to_num(points)
    own_centre, centre = (shares * shape).sum(1, keepdims=True), (shares * points).sum(1, keepdims=True)
    left, _, right = np.linalg.svd((shares * (points - centre)).mT @ (shape - own_centre))
    left[..., 2] *= np.linalg.det(left @ right)[:, None]  # never a mirror image
    rotation = left @ right
    return rotation, (centre - own_centre @ rotation.mT)[:, 0]


def fit_poses(shape: Floats, points: Floats, precisions: Floats) -> tuple[Poses, Floats]:
    """The likeliest poses, given each point's inverse covariance (n, k, 3, 3), and their chi-squares (n,).

    The points with any precision must span a plane in every frame.
    """
    shape, points = np.nan_to_num(shape), np.nan_to_num(points)
    rotation, origin = align(shape, points, np.trace(precisions, axis1=2, axis2=3))
    for _ in range(REFINEMENT_STEPS):  # Gauss-Newton, as errors that differ by direction have no closed form
        arms = shape @ rotation.mT
        jacobians = _point_jacobians(arms)
        weighted = (precisions @ jacobians).reshape(len(points), 3 * len(shape), 6).mT
        covariance = np.linalg.inv(weighted @ jacobians.reshape(weighted.mT.shape))
        residuals = (points - arms - origin[:, None]).reshape(len(points), 3 * len(shape), 1)
        step = (covariance @ (weighted @ residuals))[..., 0]
        rotation, origin = rotation_of(step[:, :3]) @ rotation, origin + step[:, 3:]
    poses = Poses(rotation, origin, covariance)
    residuals = (points - poses.to_world(shape))[..., None]
    return poses, (residuals * (precisions @ residuals)).sum((1, 2, 3))


def compose(formula: Callable[..., tuple[Floats, Floats]], parts: Sequence[Poses]) -> Poses:
    """The rotations and origins that `formula` makes of `parts`, with their independent errors carried through."""
    rotation, origin = formula(*parts)
    covariance = np.zeros((len(origin), 6, 6))
    for place, part in enumerate(parts):
        columns = []
        for step in DIFFERENCE_STEP * np.eye(6):
            nudged = replace(part, rotation=rotation_of(step[:3]) @ part.rotation, origin=part.origin + step[3:])
            turned, moved = formula(*parts[:place], nudged, *parts[place + 1 :])
            turn = (turned @ rotation.mT)[:, [2, 0, 1], [1, 2, 0]]
            columns.append(np.c_[turn, moved - origin] / DIFFERENCE_STEP)
        jacobians = np.stack(columns, axis=-1)
        covariance += jacobians @ part.covariance @ jacobians.mT
    return Poses(rotation, origin, covariance)


def rotation_of(vectors: Floats) -> Floats:
    """Matrices (..., 3, 3) that turn about `vectors` (..., 3) by their lengths, in radians."""
    if not vectors.size:  # which SciPy 1.13 refuses
        return np.empty((*vectors.shape, 3))
    matrices = scipy.spatial.transform.Rotation.from_rotvec(vectors.reshape(-1, 3)).as_matrix()
    return matrices.reshape(*vectors.shape, 3)


def extents(points: Floats) -> Floats:
    """The root-mean-square spread of points (k, 3) along their principal axes, the longest first."""
    return np.sqrt(np.linalg.eigvalsh(np.cov(points.T, bias=True)).clip(0))[::-1]


def _point_jacobians(arms: Floats) -> Floats:
    """(..., 3, 6): how the points at the ends of `arms` (..., 3) move with a small turn and a shift."""
    jacobians = np.zeros((*arms.shape, 6))
    jacobians[..., [1, 2, 0], [2, 0, 1]] = arms
    jacobians[..., [2, 0, 1], [1, 2, 0]] = -arms
    jacobians[..., 3:] = np.eye(3)
    return jacobians
