"""Landmarks along one contour, in every example that has it."""

from collections.abc import Sequence

import numpy as np

from ossa.arrays import Floats
from ossa.correspondence.orientation import Reading
from ossa.geometry.curves import arc_lengths, looped, points_at, resampled
from ossa.geometry.pose import procrustes, radius

FEW_POINTS = 16  # so few clicks are placed with care, even where they happen to be evenly spaced


def as_read(curve: Floats, reading: Reading, closed: bool) -> Floats:
    """The drawn points in the agreed direction and, if closed, from the one nearest the agreed start."""
    if not closed:
        return curve[::-1] if reading.backwards else curve
    along = arc_lengths(looped(curve))
    first = int(np.abs(along / along[-1] - reading.start).argmin())
    steps = np.arange(len(curve))
    return curve[(first - steps if reading.backwards else first + steps) % len(curve)]


def given_points(curves: Sequence[Floats], readings: Sequence[Reading], closed: bool) -> Floats:
    """The points as drawn. A closed contour keeps its first point unless that is far from the agreed start."""
    kept = (Reading(r.backwards, r.start if 0.1 < r.start < 0.9 else 0) for r in readings)
    return np.array([as_read(curve, reading, closed) for curve, reading in zip(curves, kept, strict=True)])


def already_correspond(points: Floats, closed: bool) -> bool:
    """Whether points (n_examples, n, 2) were placed on purpose, not merely spread along each outline."""
    steps = np.linalg.norm(np.diff(points, axis=1), axis=2)
    if points.shape[1] > FEW_POINTS and np.median(steps.std(1) / steps.mean(1)) < 0.1:
        return False
    even = np.array([resampled(curve, len(curve), closed=closed) for curve in points])
    return _disagreement(points) <= 1.5 * _disagreement(even) + 0.01


def _disagreement(shapes: Floats) -> float:
    mean, aligned = procrustes(shapes)
    return float(np.sqrt(((aligned - mean) ** 2).sum(2).mean())) / radius(mean)


def subdivided(points: Floats, intervals: int, closed: bool) -> Floats:
    """Points (n_examples, n, 2) with others spaced evenly between them, for about that many intervals in all."""
    paths = np.array([looped(curve, closed) for curve in points])
    each = max(intervals // (paths.shape[1] - 1), 1)
    between = paths[:, :-1, None] + np.diff(paths, axis=1)[:, :, None] * (np.arange(each) / each)[:, None]
    marks = between.reshape(len(points), -1, 2)
    return marks if closed else np.concatenate([marks, points[:, -1:]], axis=1)


def even_marks(curves: Sequence[Floats], readings: Sequence[Reading], intervals: int, closed: bool) -> Floats:
    """Evenly spaced points, in the agreed direction from the agreed start."""
    steps = np.linspace(0, 1, intervals + (not closed), endpoint=not closed)
    marks = []
    for curve, reading in zip(curves, readings, strict=True):
        fractions = 1 - steps if reading.backwards else steps
        marks.append(points_at(looped(curve, closed), (fractions + reading.start) % 1 if closed else fractions))
    return np.array(marks)
