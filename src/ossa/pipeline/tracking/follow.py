"""One stretch of frames: forwards, backwards from each recovery, a choice among candidates, and then one trajectory."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np

from ossa.pipeline.tracking.crossings import choose, crossing_errors, landmark_rows, same_place
from ossa.pipeline.tracking.fusion import fuse, steadied
from ossa.pipeline.tracking.observer import Observation, Observer, distinct, mostly
from ossa.pipeline.tracking.reader import Reader
from ossa.pipeline.tracking.recording import Instant
from ossa.pipeline.tracking.sweep import Step, sweep

MOSTLY_FLOW = 0.5  # the share of frames with a fit, below which the landmarks are steadied


def follow(
    observer: Observer, reader: Reader, instants: Iterator[Instant], known: Observation | None = None
) -> list[Observation]:
    """A result for each of `instants`, which are a run of the recording's. `known` is the object at the first."""
    steps: list[Step] = []
    for step in sweep(observer, instants, known):
        steps.append(step)
        if step.jumped and not step.observation.lost.any():
            _revise(observer, reader, steps)
    if steps and observer.tracker.finders and _may_be_tangled(observer, steps):
        _untangle(observer, reader, steps)
    return _trajectory(observer, steps) if steps else []


def _may_be_tangled(observer: Observer, steps: Sequence[Step]) -> bool:
    """Where the views check every point, the restarts have settled all that is not still disputed."""
    return not observer.views_check_all or any(step.observation.disputed.any() for step in steps)


def _revise(observer: Observer, reader: Reader, steps: list[Step]) -> None:
    """Track back from the last step until the two passes meet, and put the backward one in the forward one's place.

    If it gets there without a jump, which the forward one needed, all of it is kept; else as far as it is the better.
    """
    backward, met = _track_back(observer, reader, steps)
    unbroken = met and not any(step.jumped for step in backward)
    count = len(backward) if unbroken else _length_of_better_run(backward, steps[-2::-1])
    for index, step in enumerate(backward[:count], 2):
        later = steps[1 - index]
        later.motion = -step.motion
        later.jumped = step.jumped
        steps[-index] = replace(step, motion=steps[-index].motion)
    if not unbroken and 0 < count < len(steps) - 1:
        before, seam = steps[-2 - count], steps[-1 - count]
        gap = seam.points - before.points - seam.motion
        seam.jumped = bool(before.observation.lost.any() or distinct(gap, seam.observation.error90).any())
    steps[0].fitted = True


def _track_back(observer: Observer, reader: Reader, steps: Sequence[Step]) -> tuple[list[Step], bool]:
    """Steps for the frames before the last of `steps`, latest first, and whether they end by meeting those."""
    end = steps[-1]
    backward: list[Step] = []
    with closing(reader.backwards(range(steps[0].frame, end.frame + 1))) as instants:
        for step in islice(sweep(observer, instants, end.observation), 1, None):
            if step.observation.lost.any():
                break
            backward.append(step)
            forward = steps[-1 - len(backward)]
            close = not distinct(step.points - forward.points, step.observation.error90).any()
            if step.fitted and close and not forward.observation.lost.any():
                return backward, True
    return backward, False


def _length_of_better_run(backward: Sequence[Step], forward: Sequence[Step]) -> int:
    """How many of the backward steps to keep for the greatest total gain; the most, in a tie. Both run latest first."""
    gains = [_gain(back.observation, forth.observation) for back, forth in zip(backward, forward, strict=False)]
    totals = np.cumsum([0.0, *gains])
    return len(backward) - int(totals[::-1].argmax())


def _gain(backward: Observation, forward: Observation) -> float:
    """From -1 to 1: how much better the backward pass's result is."""
    if forward.lost.any():
        return 1.0
    if backward.disputed.any() != forward.disputed.any():
        return 1.0 if forward.disputed.any() else -1.0
    return (forward.cost - backward.cost) / (abs(forward.cost) + abs(backward.cost) + 1e-12)


def _untangle(observer: Observer, reader: Reader, steps: Sequence[Step]) -> None:
    """Put each landmark on the path that its candidates bear out, and fit again where that is not the one followed."""
    if not (judged := [step for step in steps if step.fitted and not step.observation.lost.any()]):
        return
    frames = [step.frame for step in judged]
    candidates = [
        [finder(images[finder.view], step.points) for finder in observer.tracker.finders]
        for step, images in zip(judged, reader.at(frames), strict=True)
    ]
    choice = choose(
        observer,
        np.array(frames),
        np.array([np.concatenate([each.places for each in own]) for own in candidates]),
        np.array([np.concatenate([each.log_odds for each in own]) for own in candidates]),
        np.array([not mostly(step.observation.disputed) for step in judged]),
    )
    rows, within = landmark_rows(observer), same_place(observer)
    again = np.flatnonzero(choice.moved.any(1))
    for k, images in zip(again, reader.at([judged[k].frame for k in again]), strict=True):
        step, start = judged[k], judged[k].points.copy()
        start[rows] = choice.places[k]
        fit = observer.fit(images, start, apart=mostly(step.observation.disputed))
        # The fit's prior, which knows only the labelled postures, may draw a landmark back to the wrong limb.
        slid = np.linalg.norm(fit.points[rows] - start[rows], axis=1) > within
        fit.points[rows[slid]] = start[rows[slid]]
        fit.error90[rows[slid]] = np.maximum(fit.error90[rows], within)[slid]
        step.points, step.observation = fit.points, replace(fit, lost=step.observation.lost)

    for step, doubt in zip(judged, choice.doubt, strict=True):
        doubts = np.zeros(len(step.points))
        doubts[rows] = doubt
        step.observation = replace(
            step.observation, error90=np.maximum(step.observation.error90, doubts), doubtful=doubts > 0
        )
    for (before, moved_before), (after, moved_after) in pairwise(zip(judged, choice.moved, strict=True)):
        hop = steps[before.frame + 1 - steps[0].frame : after.frame + 1 - steps[0].frame]
        if not any(step.fitted for step in hop[:-1]):
            astray = rows[moved_before | moved_after]  # the flow followed something else
            for step in hop:
                step.motion[astray] = (after.points - before.points)[astray] / len(hop)
                step.observation = after.observation


def _trajectory(observer: Observer, steps: Sequence[Step]) -> list[Observation]:
    """The fits, smoothed along the flow."""
    fits = np.array([step.points for step in steps])
    motion = np.array([step.motion for step in steps])
    error90 = np.array([step.observation.error90 for step in steps])
    if observer.tracker.finders:
        rows = landmark_rows(observer)
        error90[:, rows] = np.maximum(error90[:, rows], crossing_errors(observer, fits[:, rows]))
    cuts = np.array([step.jumped for step in steps])
    fitted = np.array([step.fitted for step in steps]) | cuts
    variances = np.where(fitted[:, None], (error90 / observer.tracker.error90) ** 2, np.inf)
    points = fuse(fits, variances, motion, cuts)
    if observer.tracker.finders and fitted.mean() < MOSTLY_FLOW:
        rows = landmark_rows(observer)
        for run in np.split(np.arange(len(steps)), np.flatnonzero(cuts)):
            own = np.ix_(run, rows)
            points[own] = steadied(points[own], error90[own])
    found = zip(steps, points, error90, strict=True)
    return [replace(step.observation, points=own, error90=radii) for step, own, radii in found]
