"""One pass through frames, in either direction.

Flow carries the points from frame to frame and the model is fitted every few frames. Flow may bridge only a gap in
which little moved, and only if it arrives near the fit, so fast or difficult stretches are fitted at every frame.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ossa.core.arrays import Floats, Image
from ossa.pipeline.tracking.flow import Flow
from ossa.pipeline.tracking.observer import FAR_BETTER, Observation, Observer, best_of, distinct, mostly
from ossa.pipeline.tracking.recording import Instant
from ossa.pipeline.tracking.restarts import better_restart

LONGEST_HOP = 16  # frames between fits
SEARCH_EVERY = 4  # frames, while lost

# Distances are root mean squares over the points, in units of their error90 or of FINE, whichever is less.
FINE = 1 / 35  # of the object's radius
LONGEST_TRAVEL = 3.0  # along the flow, between fits
SLOW = 0.7  # in one frame: after a greater move, the fit starts from its coarsest scale
BRIDGED = 2.0  # between where the flow arrives and the fit

# Flow falls behind a bone that passes over others, so its lag over one hop is expected in the next.
LAG_GAIN = 0.7
LAG_HOP = 4  # the fewest frames over which it can be measured

# The flow's residual, in its own levels of grey, and the baseline that follows it down at once and up slowly.
ABRUPT_RATIO, ABRUPT_MARGIN = 1.5, 0.5
RISE_RATIO, RISE_MARGIN = 1.1, 0.1  # per frame


@dataclass(eq=False)
class Step:
    frame: int
    points: Floats
    motion: Floats  # from the frame visited before, by flow
    observation: Observation  # the fit at this frame, or at the end of the hop that passed over it
    fitted: bool = True
    jumped: bool = False  # whether `motion` fails to lead here


@dataclass(frozen=True, eq=False)
class _FlowFrame:
    frame: int
    images: tuple[Image, ...]
    motion: Floats
    abrupt: bool  # whether the picture changed by more than the motion explains


def sweep(observer: Observer, instants: Iterator[Instant], known: Observation | None = None) -> Iterator[Step]:
    """A step for each instant. The object is searched for in the first, unless it is `known` there."""
    if (first := next(instants, None)) is None:
        return
    frame, images = first
    last = known or observer.search(images)
    last = _hold_lost_views(observer, last, last)
    yield Step(frame, last.points, np.zeros_like(last.points), last)

    lookahead = _Lookahead(observer, instants, images, last.points)
    unit = np.minimum(observer.tracker.error90, FINE * max(observer.tracker.radii))
    # A landmark on the wrong limb can match as well as on its own. Unless another view tells, its candidates decide.
    restarts = observer.views_check_all or sum(len(each.rows) for each in observer.tracker.finders) < len(last.points)
    hop_length, frames_lost = 1, 0
    lag = np.zeros_like(last.points)  # per frame
    while hop := lookahead.peek(last.points, hop_length, unit):
        *between, end = hop
        path = last.points + np.cumsum([each.motion for each in hop], axis=0)
        slow = _distance(end.motion, unit) < SLOW and not end.abrupt
        found = observer.fit(end.images, path[-1] + lag * len(hop), near=slow, apart=mostly(last.disputed))
        bridged = _distance(found.points - path[-1], unit) < BRIDGED and not found.lost.any()
        if between and not bridged:
            hop_length = len(hop) // 2
            continue

        jumped = bool(last.lost.any() or found.lost.any())
        if found.lost.any():
            if frames_lost % SEARCH_EVERY == 0:
                found = best_of([found, observer.search(end.images)])
            found = _hold_lost_views(observer, found, last)
        else:
            followed = found
            if last.cost < FAR_BETTER * found.cost and end.abrupt:  # as when a camera is knocked
                found = observer.unless_misled(end.images, found)
            if restarts:
                found = better_restart(observer, end.images, found)
            jumped |= bool(distinct(found.points - followed.points, found.error90).any())

        for each, points in zip(between, path, strict=False):
            yield Step(each.frame, points, each.motion, found, fitted=False)
        yield Step(end.frame, found.points, end.motion, found, jumped=jumped)

        lookahead.drop(len(hop))
        lag_is_known = len(hop) >= LAG_HOP and not jumped
        lag = LAG_GAIN * (found.points - path[-1]) / len(hop) if lag_is_known else np.zeros_like(lag)
        hop_length = min(2 * hop_length, LONGEST_HOP) if bridged and not jumped else 1
        frames_lost = frames_lost + 1 if found.lost.any() else 0
        last = found


def _distance(moves: Floats, unit: Floats) -> float:
    return float(np.sqrt(((moves**2).sum(-1) / unit**2).mean()))


def _hold_lost_views(observer: Observer, found: Observation, last: Observation) -> Observation:
    """Where the object is lost, its points wait at their last place, and may be anywhere on it."""
    points, error90 = found.points.copy(), found.error90.copy()
    for view in np.flatnonzero(found.lost):
        rows = observer.rows[view]
        points[rows] = last.points[rows]
        error90[rows] = np.maximum(error90[rows], observer.tracker.radii[view])
    return replace(found, points=points, error90=error90)


class _Lookahead:
    """Runs the flow ahead of the fits, and keeps the frames in between."""

    def __init__(
        self, observer: Observer, instants: Iterator[Instant], images: tuple[Image, ...], points: Floats
    ) -> None:
        self._instants, self._rows = instants, observer.rows
        self._flows = list(map(Flow, images, [points[rows] for rows in self._rows], observer.tracker.radii))
        self._frames: list[_FlowFrame] = []
        self._baseline = np.full(len(images), np.nan)  # of each view's residual

    def peek(self, points: Floats, count: int, unit: Floats) -> list[_FlowFrame]:
        """Up to `count` frames that follow `points`, ending early where one must be fitted or too much has moved."""
        travel = 0.0
        for index in range(count):
            if index == len(self._frames) and not self._read(points):
                break
            ahead = self._frames[index]
            points = points + ahead.motion
            travel += _distance(ahead.motion, unit)
            if travel > LONGEST_TRAVEL:
                return self._frames[: max(index, 1)]
            if ahead.abrupt:
                return self._frames[: index + 1]
        return self._frames[:count]

    def drop(self, count: int) -> None:
        del self._frames[:count]

    def _read(self, points: Floats) -> bool:
        """Follow `points` into one more frame, if there is one."""
        if (instant := next(self._instants, None)) is None:
            return False
        frame, images = instant
        views = zip(self._flows, images, self._rows, strict=True)
        motions, residuals = zip(*(flow.advance(image, points[rows]) for flow, image, rows in views), strict=True)
        explained = np.array(residuals) < ABRUPT_RATIO * self._baseline + ABRUPT_MARGIN
        self._baseline = np.fmin(residuals, RISE_RATIO * self._baseline + RISE_MARGIN)
        self._frames.append(_FlowFrame(frame, images, np.concatenate(motions), abrupt=not explained.all()))
        return True
