"""A fit looks only near its start. One that is suspect is tried again from elsewhere."""

from collections.abc import Iterator, Sequence

import numpy as np

from ossa.core.arrays import Floats, Image
from ossa.pipeline.tracking.observer import CLEARLY_BETTER, Observation, Observer, mostly

POOR_MATCH = 0.45  # of a landmark's usual one
LIMB = 0.35  # radii: landmarks that are never further apart than this move together
SAME_START = 0.1  # radii, within which two starts lead to one fit
MOST_LIMBS = 3  # that are moved, one after another


def better_restart(observer: Observer, images: Sequence[Image], followed: Observation) -> Observation:
    """`followed`, or a clearly better fit: from the mean shape, or with a limb at another of its candidates."""
    best, apart = followed, mostly(followed.disputed)
    if best.cost > observer.tracker.high_cost or _partly_disputed(best):
        best = _better(best, observer.fit(images, observer.usual_shape_at(best.points), near=False, apart=apart))
    for _ in range(MOST_LIMBS):
        before = best
        for start in _limb_starts(observer, images, before):
            best = _better(best, observer.fit(images, start, apart=apart))
        if best is before:
            break
    return best


def _partly_disputed(found: Observation) -> bool:
    return bool(found.disputed.any()) and not mostly(found.disputed)


def _better(followed: Observation, restarted: Observation) -> Observation:
    """A knee on the wrong leg can match as well as on its own, so the views' agreement counts before the cost."""
    if restarted.disputed.any() != followed.disputed.any():
        better = not restarted.disputed.any()
    else:
        better = restarted.cost < CLEARLY_BETTER * followed.cost
    return restarted if better and not restarted.lost.any() else followed


def _limb_starts(observer: Observer, images: Sequence[Image], found: Observation) -> Iterator[Floats]:
    """The points, with the limb of the landmark that matches worst at each other candidate, if it is suspect."""
    tracker = observer.tracker
    if tracker.usual_mismatch is None or not tracker.finders:
        return
    matches = found.mismatch / tracker.usual_mismatch
    finder = min(tracker.finders, key=lambda each: matches[each.rows].min())
    worst = matches[finder.rows].argmin()
    row, radius = finder.rows[worst], tracker.radii[finder.view]
    if matches[row] > POOR_MATCH and not _partly_disputed(found):
        return
    furthest = np.linalg.norm(tracker.shapes[:, finder.rows] - tracker.shapes[:, [row]], axis=2).max(0)
    limb = finder.rows[furthest < LIMB * radius]
    for place in finder(images[finder.view], found.points).places[worst, 1:]:
        if np.linalg.norm(move := place - found.points[row]) > SAME_START * radius:
            start = found.points.copy()
            start[limb] += move
            yield start
