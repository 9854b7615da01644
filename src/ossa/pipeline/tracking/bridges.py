"""Two landmarks that pass over each other share one patch, and their fits cling together or rebound.

In slow motion their courses before and after say more than those fits do, so a polynomial bridges the crossing.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ossa.core.arrays import Bools, Floats, runs_of
from ossa.pipeline.tracking.observer import DISTINCT
from ossa.pipeline.tracking.tracker import Tracker

NEAR = 0.2  # radii, within which two landmarks disturb each other's fits
OVER, APART = 0.7, 2  # times that: how close they come in a crossing, and how far apart some label must show them
SHORTEST, LONGEST = 12, 64  # frames in a crossing. Quicker limbs bend too much for a polynomial
FEWEST_BESIDE = 8  # frames, of the flanks that are otherwise each as long as the crossing
LONGEST_SPIKE = 2  # frames beside a crossing, in which a fit leaps off the course and back
DEGREE = 4
INNER_WEIGHT = 0.5  # of a fit during the crossing
ROUNDS = 8  # of reweighting
SMOOTH = 0.3  # of error90: the most by which the fits on either side may typically miss the polynomial


@dataclass(frozen=True)
class Encounter:
    """A run of frames in which a landmark is near another."""

    row: int
    frames: range
    crossing: bool  # whether it passes slowly over that one. At the edge of a block, the rest may show that it does

    @property
    def with_flanks(self) -> range:
        return range(self.frames.start - len(self.frames), self.frames.stop + len(self.frames))


def encounters(tracker: Tracker, points: Floats) -> Iterator[Encounter]:
    """Those of a path (n_frames, n_points, 2) that are short enough to bridge."""
    for finder in tracker.finders:
        near = NEAR * tracker.radii[finder.view]
        nearest = np.full(points.shape[:2], np.inf)
        for pair in map(list, combinations(finder.rows, 2)):
            if _distances(tracker.shapes[:, pair]).max() > APART * near:
                nearest[:, pair] = np.minimum(nearest[:, pair], _distances(points[:, pair])[:, None])
        for row in finder.rows:
            for run in _runs(nearest[:, row] < near):
                if len(run) <= LONGEST:
                    yield Encounter(row, run, len(run) >= SHORTEST and nearest[run, row].min() < OVER * near)


def bridged(tracker: Tracker, points: Floats, error90: Floats, lost: Bools) -> tuple[Floats, Floats]:
    """The path and its error90 (n_frames, n_points), with every crossing bridged that has smooth flanks.

    Points wait where they were while the object is `lost` (n_frames,), which is no course to go by.
    """
    points, error90 = points.copy(), error90.copy()
    for run in _runs(~lost):
        points[run], error90[run] = _bridged_run(tracker, points[run], error90[run])
    return points, error90


def _bridged_run(tracker: Tracker, points: Floats, error90: Floats) -> tuple[Floats, Floats]:
    new_points, new_error90 = points.copy(), error90.copy()
    for encounter in encounters(tracker, points):
        row, run, frames = encounter.row, encounter.frames, np.intersect1d(encounter.with_flanks, range(len(points)))
        shorter, longer = sorted([run[0] - frames[0], frames[-1] - run[-1]])
        if not encounter.crossing or longer < FEWEST_BESIDE:
            continue
        inner = np.isin(frames, run)
        course, scatter = _course(points[frames, row], inner)
        misses = np.linalg.norm(course - points[frames, row], axis=1)
        if scatter > SMOOTH * (usual := np.median(error90[frames, row])):
            continue
        spikes = [k for each in _runs(misses > usual) if len(each) <= LONGEST_SPIKE for k in each]
        taken = np.union1d(np.flatnonzero(inner), spikes).astype(int)
        if shorter >= FEWEST_BESIDE:  # one flank, as at the end of a recording, is enough only to cast doubt
            new_points[frames[taken], row] = course[taken]
        # Whichever of the fits and the course is right, it is not distinct from the result.
        new_error90[frames[taken], row] = np.maximum(error90[frames, row], misses / DISTINCT)[taken]
    return new_points, new_error90


def _course(path: Floats, inner: Bools) -> tuple[Floats, float]:
    """A robust polynomial through a path (n, 2), and the median miss of the frames that are not `inner`."""
    basis = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(path)), DEGREE)
    weights = prior = np.where(inner, INNER_WEIGHT, 1.0)
    for _ in range(ROUNDS):
        course = basis @ np.linalg.lstsq(basis * weights[:, None], path * weights[:, None], rcond=None)[0]
        misses = np.linalg.norm(course - path, axis=1)
        scatter = float(np.median(misses[~inner]))
        weights = prior / (1 + (misses / (2 * scatter + 1e-9)) ** 2)  # Geman and McClure's, once squared
    return course, scatter


def _distances(pairs: Floats) -> Floats:
    return np.linalg.norm(pairs[:, 0] - pairs[:, 1], axis=1)


def _runs(marked: Bools) -> list[range]:
    return [range(*ends) for ends in runs_of(marked)]
