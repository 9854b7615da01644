"""One pass through frames, in either direction.

Flow carries the points from frame to frame and the model is fitted every few frames. Flow may bridge a gap only if it
arrives where the fit does, so fast or difficult stretches are fitted at every frame.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ossa.arrays import Floats, Image
from ossa.tracking.flow import Flow
from ossa.tracking.recording import Instant
from ossa.tracking.tracker import Observer, Sighting, best_of

LONGEST_HOP = 8  # frames between fits
AGREEMENT = 0.35  # of error90: the root mean square distance within which two results count as the same
SEARCH_EVERY = 4  # frames, while lost


@dataclass(eq=False)
class Step:
    frame: int
    points: Floats
    motion: Floats  # from the frame visited before, by flow
    sighting: Sighting  # the fit at this frame, or at the end of the hop that passed over it
    fitted: bool = True
    jumped: bool = False  # whether `motion` fails to lead here


@dataclass(frozen=True, eq=False)
class _Passed:
    frame: int
    images: tuple[Image, ...]
    motion: Floats
    must_fit: bool


def separation(sighting: Sighting, points: Floats) -> float:
    return float(np.sqrt((((sighting.points - points) ** 2).sum(1) / sighting.error90**2).mean()))


def sweep(
    observer: Observer, instants: Iterator[Instant], anchors: Mapping[int, Floats], start: Sighting | None = None
) -> Iterator[Step]:
    """A step for each instant. `start` is the object at the first, if it is known."""
    if (first := next(instants, None)) is None:
        return
    frame, images = first
    last = start or observer.search(images, anchors.get(frame))
    yield Step(frame, _unpinned(observer, images, last, anchors.get(frame)), np.zeros_like(last.points), last)

    scout = _Scout(observer, instants, anchors, images, last.points)
    hop, frames_lost = 1, 0
    while passed := scout.ahead(last.points, hop):
        path = last.points + np.cumsum([item.motion for item in passed], axis=0)
        frame, images, pins = passed[-1].frame, passed[-1].images, anchors.get(passed[-1].frame)
        sighting = observer.fit(images, path[-1], pins)
        smooth = separation(sighting, path[-1]) < AGREEMENT and not sighting.lost.any()
        if len(passed) > 1 and not smooth:
            hop = len(passed) // 2
            continue
        if not smooth and sighting.cost > observer.tracker.high_cost and not last.lost.any():
            sighting = best_of([sighting, observer.fit(images, path[-1], pins, near=False)])
        jumped = last.lost.any()
        if sighting.lost.any():
            if frames_lost % SEARCH_EVERY == 0:
                sighting = best_of([sighting, observer.search(images, pins)])
            sighting, jumped = _held(observer, sighting, last, pins), True
        frames_lost = frames_lost + 1 if sighting.lost.any() else 0
        for item, points in zip(passed[:-1], path, strict=False):
            yield Step(item.frame, points, item.motion, sighting, fitted=False)
        yield Step(frame, _unpinned(observer, images, sighting, pins), passed[-1].motion, sighting, jumped=bool(jumped))
        scout.drop(len(passed))
        last, hop = sighting, min(2 * hop, LONGEST_HOP) if smooth and not sighting.disputed.any() else 1


def _unpinned(observer: Observer, images: tuple[Image, ...], sighting: Sighting, pins: Floats | None) -> Floats:
    """What the model makes of a labelled frame by itself, which shows how it errs in the frames nearby."""
    if pins is None or (free := observer.fit(images, sighting.points)).lost.any():
        return sighting.points
    return free.points


def _held(observer: Observer, sighting: Sighting, last: Sighting, pins: Floats | None) -> Sighting:
    """Where the object is lost, its points wait at their last place, and may be anywhere on it."""
    points, error90 = sighting.points.copy(), sighting.error90.copy()
    for view in np.flatnonzero(sighting.lost):
        rows = observer.rows[view]
        points[rows], error90[rows] = last.points[rows], np.maximum(error90[rows], observer.tracker.radii[view])
    return replace(sighting, points=points if pins is None else np.where(np.isnan(pins), points, pins), error90=error90)


class _Scout:
    """Runs the flow ahead of the fits, and keeps the frames in between."""

    def __init__(
        self,
        observer: Observer,
        instants: Iterator[Instant],
        anchors: Mapping[int, Floats],
        images: tuple[Image, ...],
        points: Floats,
    ) -> None:
        self._instants, self._anchors, self._rows = instants, anchors, observer.rows
        self._flows = list(map(Flow, images, [points[rows] for rows in self._rows], observer.tracker.radii))
        self._passed: list[_Passed] = []
        self._usual_change = np.full(len(images), np.nan)

    def ahead(self, points: Floats, count: int) -> list[_Passed]:
        """Up to `count` frames that follow `points`, ending early at one that must be fitted."""
        for index in range(count):
            if index == len(self._passed) and not self._read(points):
                break
            if self._passed[index].must_fit:
                return self._passed[: index + 1]
            points = points + self._passed[index].motion
        return self._passed[:count]

    def drop(self, count: int) -> None:
        del self._passed[:count]

    def _read(self, points: Floats) -> bool:
        if (instant := next(self._instants, None)) is None:
            return False
        frame, images = instant
        flowed = [f.advance(i, points[r]) for f, i, r in zip(self._flows, images, self._rows, strict=True)]
        change = np.array([change for _, change in flowed])
        upset = not (change < 1.5 * self._usual_change + 0.5).all()
        self._usual_change = np.fmin(change, 1.1 * self._usual_change + 0.1)
        motion = np.concatenate([motion for motion, _ in flowed])
        self._passed.append(_Passed(frame, images, motion, upset or frame in self._anchors))
        return True
