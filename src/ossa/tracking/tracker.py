"""What a model knows about video, beyond its fitter, and the fit of one instant.

Throughout tracking, the points of all views stand end to end in one (n_points, 2) array.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ossa.arrays import Bools, Floats, Image
from ossa.model import Fit, Fitter
from ossa.tracking.epipolar import Pair, Rig
from ossa.tracking.likeness import LOST_BELOW, Likeness

STARTS = 3  # labelled frames from which a search sets out
DISAGREEMENT = 4.0  # times the miss that the labels and the fit's own error allow


@dataclass(frozen=True, eq=False)
class Tracker:
    sizes: tuple[tuple[int, int], ...]  # each view's width and height
    radii: tuple[float, ...]  # the object's root mean square radius in each view
    shapes: Floats  # (n_examples, n_points, 2) the labels, with missing points filled in
    likenesses: tuple[Likeness, ...]
    pairs: tuple[Pair, ...]
    cross_view: bool  # whether views correct one another, or are only compared
    error90: Floats  # (n_points,) on held-out labelled frames
    spread: Floats  # (n_points,) the fitter's usual guess at its error there


@dataclass(frozen=True, eq=False)
class Sighting:
    """The object at one instant."""

    points: Floats
    error90: Floats
    cost: float
    lost: Bools  # (n_views,)
    disputed: Bools  # (n_points,) where the views disagree


@dataclass(frozen=True, eq=False)
class Observer:
    """Fits single instants."""

    fitter: Fitter
    tracker: Tracker
    rig: Rig

    @cached_property
    def rows(self) -> list[slice]:
        """Each view's share of the points."""
        return view_rows([view.shape.layout.size for view in self.fitter.views])

    def fit(self, images: Sequence[Image], start: Floats, pins: Floats | None = None, *, near: bool = True) -> Sighting:
        fit = self._refined(images, start, pins, near)
        points, error90 = np.concatenate(fit.points), self._error90(fit)
        pinned = np.zeros(len(points), bool) if pins is None else np.isfinite(pins[:, 0])
        variances = np.where(pinned, 0, error90**2 / 4)
        disputed = self._disputed(points, variances)
        if self.tracker.cross_view and disputed.any():
            again = self._refined(images, self.rig.reconciled(points, variances), pins, True)
            if (still := self._disputed(np.concatenate(again.points), variances)).sum() < disputed.sum():
                fit, points, disputed = again, np.concatenate(again.points), still
        # Where most landmarks disagree, the cameras have moved or the views are out of step, and no line holds.
        if self.tracker.cross_view and disputed.mean() < 0.5:
            points = self.rig.reconciled(points, variances)
        scores = [
            likeness.score(image, points[rows])
            for likeness, image, rows in zip(self.tracker.likenesses, images, self.rows, strict=True)
        ]
        labelled = np.array([pinned[rows].all() for rows in self.rows])
        return Sighting(points, error90, fit.cost, (np.array(scores) < LOST_BELOW) & ~labelled, disputed)

    def search(self, images: Sequence[Image], pins: Floats | None = None) -> Sighting:
        """Find the object with no guess, by starting from the labelled frames that match best."""
        scores, starts = np.zeros(len(self.tracker.shapes)), self.tracker.shapes.copy()
        for likeness, image, rows in zip(self.tracker.likenesses, images, self.rows, strict=True):
            matches, shifts = likeness.search(image)
            scores += matches
            starts[:, rows] += shifts[:, None]
        return best_of([self.fit(images, starts[k], pins, near=False) for k in np.argsort(-scores)[:STARTS]])

    def _refined(self, images: Sequence[Image], start: Floats, pins: Floats | None, near: bool) -> Fit:
        if pins is None:
            return self.fitter.refine(images, [start[rows] for rows in self.rows], near=near)
        start = np.where(np.isnan(pins), start, pins)
        return self.fitter.refine(images, [start[r] for r in self.rows], pins=[pins[r] for r in self.rows], near=near)

    def _error90(self, fit: Fit) -> Floats:
        return self.tracker.error90 * relative_doubt(np.concatenate(fit.spread), self.tracker.spread)

    def _disputed(self, points: Floats, variances: Floats) -> Bools:
        misses, gradients, noises = self.rig.misses(points)
        allowed = np.sqrt(noises**2 + np.minimum((gradients**2).sum(2) @ variances, 4 * noises**2))
        return gradients[np.abs(misses) > DISAGREEMENT * allowed].any((0, 2))


def view_rows(sizes: Sequence[int]) -> list[slice]:
    return [slice(end - size, end) for size, end in zip(sizes, np.cumsum(sizes).tolist(), strict=True)]


def relative_doubt(spread: Floats, usual: Floats) -> Floats:
    """By how much to widen a point's usual error90. A fitter's own guess is only partly believed."""
    return np.sqrt(np.clip(spread / usual, 0.25, 16))


def best_of(sightings: Sequence[Sighting]) -> Sighting:
    return min(sightings, key=lambda sighting: (sighting.lost.sum(), sighting.disputed.sum(), sighting.cost))
