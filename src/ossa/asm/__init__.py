"""The active shape model for bifurcating contours (Seise et al.)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ossa.arrays import Floats, Image
from ossa.geometry.curves import normals
from ossa.geometry.pose import Pose, fit_pose, radius
from ossa.imaging.sampling import sample, warped
from ossa.model import Example, Fit, View
from ossa.shape import ShapeModel, ShapeSettings

HALF, REACH = 5, 4


@dataclass(frozen=True)
class AsmSettings(ShapeSettings):
    pass


PRESETS: dict[str, AsmSettings] = {}


@dataclass(frozen=True, eq=False)
class Level:
    step: float
    means: Floats
    precisions: Floats


@dataclass(frozen=True, eq=False)
class Asm:
    views: tuple[View, ...]
    levels: tuple[tuple[Level, ...], ...]

    def starts(self, image: Image) -> list[Floats] | None:
        """Where the paper's initialiser would begin; None if the model does not use it."""
        return None

    def refine(
        self,
        images: Sequence[Image],
        start: Sequence[Floats],
        *,
        pins: Sequence[Floats] | None = None,
        near: bool = False,
    ) -> Fit:
        found, spreads, total = [], [], 0.0
        for index, (view, image, points) in enumerate(zip(self.views, images, start, strict=True)):
            pinned = np.full_like(points, np.nan) if pins is None else pins[index]
            held = np.isfinite(pinned)
            points = view.shape.fit(points)
            for level in self.levels[index][int(near) :]:
                for turn in range(6):
                    profiles, moves = _profiles(view.shape, image, points, level.step, REACH)
                    miss = profiles - level.means[:, None]
                    costs = ((miss @ level.precisions) * miss).sum(2)
                    targets = points + (costs.argmin(1) - REACH)[:, None] * moves[:, turn % 2]
                    points = view.shape.fit(np.where(held, pinned, targets), np.where(held[:, 0], 1e4, 1))
            found.append(np.where(held, pinned, points))
            spreads.append(0.5 + np.linalg.norm(targets - points, axis=1))
            total += float(costs[:, REACH].mean())
        return Fit(tuple(found), tuple(spreads), total / len(found))


def _profiles(shape: ShapeModel, image: Image, points: Floats, step: float, reach: int) -> tuple[Floats, Floats]:
    half = np.abs(shape.mean).max() / step + 2 * (HALF + REACH)
    pose = fit_pose(shape.mean, points) @ Pose(step, -half * step * (1 + 1j))
    picture, local = warped(image, pose, (int(2 * half), int(2 * half))), pose.inverse(points)
    directions = np.tile([0.0, 1.0], (len(points), 1))
    for piece in reversed(shape.layout.pieces):
        if piece.kind != "point":
            directions[piece.rows] = normals(local[piece.rows], closed=piece.closed)
    offsets = np.arange(-HALF - reach, HALF + reach + 1)[:, None]
    strips = np.diff(sample(picture, np.nan_to_num(local[:, None] + offsets * directions[:, None])))
    windows = np.lib.stride_tricks.sliding_window_view(strips, 2 * HALF, axis=1)
    moves = Pose(pose.factor)(directions)
    return windows / (np.abs(windows).sum(2, keepdims=True) + 1e-6), np.stack([moves, moves], 1)


def learn_asm(views: tuple[View, ...], examples: Sequence[Example], settings: AsmSettings) -> Asm:
    def level(index: int, step: float) -> Level:
        shape = views[index].shape
        rows = np.array([_profiles(shape, e.images[index], shape.fit(e.points[index]), step, 0)[0] for e in examples])
        miss = (rows - rows.mean(0))[:, :, 0]
        covariances = np.einsum("snj,snk->njk", miss, miss) / len(miss) + 2e-3 * np.eye(2 * HALF)
        return Level(step, rows.mean(0)[:, 0], np.linalg.inv(covariances))

    finest = [max(radius(view.shape.mean) / 100, 1) for view in views]
    return Asm(views, tuple(tuple(level(i, step * k) for k in (4, 2, 1)) for i, step in enumerate(finest)))
