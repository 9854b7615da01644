"""Where a branch parts from its contour: the area that the two enclose, and the contour without it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ossa.core.arrays import Bools, Floats, runs_of
from ossa.core.geometry.curves import arc_lengths, close_curve, nearest_on, points_at
from ossa.core.geometry.pose import as_complex
from ossa.core.labels import Shape

TOUCHING = 0.05  # pixels: more than a table's rounding can part two copies of a line
SLIVER = 3e-4  # of a contour's length: a stretch that stays as close as this is the same line through other points
SAMPLES = 300  # along a branch as long as its contour, besides its own corners, to find where the two cross


@dataclass(frozen=True, eq=False)
class Loop:
    """A stretch of a branch that keeps to one side of its contour, running the same way."""

    path: Floats  # (n, 2), with both ends on the contour
    start: float  # where they are along it, as fractional indices
    stop: float
    polygon: Floats  # the path, and back along the contour
    inside: bool  # of the bone, so the contour goes round the outgrowth and the branch cuts across its base


def signed_area(polygon: Floats) -> float:
    x, y = (polygon - polygon[0]).T
    return float(x[:-1] @ y[1:] - y[:-1] @ x[1:]) / 2


def split_off(contour: Shape, piece: Shape) -> tuple[Shape, list[Floats]]:
    """The contour, cut back to a piece of its branch wherever that runs inside it; and the polygons of the piece.

    A closed piece is its own polygon. An open one encloses them with the contour.
    """
    opened = _opened(contour, piece)
    loops = _loops(opened, piece)
    if cuts := [loop for loop in loops if loop.inside]:
        points = opened.points
        for loop in sorted(cuts, key=lambda loop: -loop.start):
            points = np.vstack([points[: int(loop.start) + 1], loop.path, points[int(loop.stop) + 1 :]])
        along, rows = nearest_on(opened.points, points)[1], np.arange(len(opened.points))
        error90 = None if opened.error90 is None else np.interp(along, rows, opened.error90)
        contour = Shape(contour.name, contour.kind, points, contour.part, contour.origin, error90)
    return contour, [piece.points] if piece.kind == "closed" else [loop.polygon for loop in loops]


def _opened(contour: Shape, piece: Shape) -> Shape:
    """A closed contour begun at its furthest point from the piece, so that no loop spans its ends."""
    if contour.kind != "closed":
        return contour
    first = np.linalg.norm(contour.points - piece.points.mean(0), axis=1).argmax()
    order = (first + np.arange(len(contour.points) + 1)) % len(contour.points)
    error90 = None if contour.error90 is None else contour.error90[order]
    return replace(contour, points=contour.points[order], error90=error90)


def _loops(contour: Shape, piece: Shape) -> list[Loop]:
    """A hand that starts within the bone, or wavers, crosses the contour. An open piece counts on its main side."""
    line, path = contour.points, piece.points
    if not np.ptp(path, axis=0).any():
        return []
    if piece.kind == "closed":
        path = close_curve(np.roll(path, -_depths(line, path)[0].argmin(), axis=0))
    inner: list[Loop] = []
    outer: list[Loop] = []
    length = arc_lengths(line)[-1]
    for stretch in _own_stretches(line, path, length / SAMPLES):
        depths, along = _depths(line, stretch)
        if np.abs(depths).max() < SLIVER * length:
            continue
        inner += _loops_where(depths > TOUCHING, stretch, line, along, inside=True)
        outer += _loops_where(depths < -TOUCHING, stretch, line, along, inside=False)
    if piece.kind == "closed":
        return inner
    if not (inner and outer):
        return inner or outer
    return max(outer, inner, key=lambda loops: sum(abs(signed_area(loop.polygon)) for loop in loops))


def _own_stretches(line: Floats, path: Floats, spacing: float) -> Iterator[Floats]:
    """The path, finely sampled, without the segments that it shares with the line: most of a branch in full."""
    shared, own = (as_complex(curve[:-1] + curve[1:]) for curve in (line, path))
    for first, stop in runs_of(~np.isin(own, shared)):
        corners = arc_lengths(path[first : stop + 1])
        if corners[-1] > 0 and spacing > 0:
            yield points_at(
                path[first : stop + 1], np.union1d(corners, np.arange(0, corners[-1], spacing)) / corners[-1]
            )


def _depths(line: Floats, points: Floats) -> tuple[Floats, Floats]:
    """How far each point is inside the line, and its nearest place on it as a fractional index."""
    feet, along = nearest_on(line, points)
    steps = np.diff(line, axis=0)
    steps /= np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), 1e-12)
    # At a corner both of its segments have a say.
    before, after = (np.clip(at, 0, len(steps) - 1).astype(int) for at in (np.ceil(along) - 1, along))
    (dx, dy), (x, y) = (steps[before] + steps[after]).T, (points - feet).T
    return np.hypot(x, y) * np.sign(dx * y - dy * x) * np.copysign(1, signed_area(line)), along


def _loops_where(parted: Bools, path: Floats, line: Floats, along: Floats, *, inside: bool) -> list[Loop]:
    loops = []
    for first, stop in runs_of(parted):
        rows = np.arange(max(first - 1, 0), min(stop + 1, len(path)))
        rows = rows if along[rows[0]] <= along[rows[-1]] else rows[::-1]
        start, end = along[rows[[0, -1]]]
        feet = np.column_stack([np.interp([start, end], np.arange(len(line)), values) for values in line.T])
        stretch = np.vstack([feet[0], path[rows], feet[1]])
        loops.append(Loop(stretch, start, end, np.vstack([stretch, line[int(end) : int(start) : -1]]), inside))
    return loops
