"""From branches as drawn to a separation at each landmark of their trunk: δ and θ of Seise et al., Eq. 4."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast, get_args

import numpy as np

from ossa.core.arrays import Bools, Floats, runs_of
from ossa.core.geometry.curves import arc_lengths, close_curve, distances_to, nearest_on, resample_curve
from ossa.core.geometry.pose import as_complex, fit_pose, procrustes
from ossa.core.layout import Warp, WarpKind

TOUCHING = 0.5  # pixels; a branch that never gets further than this from its trunk has not parted from it
SAMPLES = 200  # along a drawn part
CLEARLY_BETTER = 0.7  # the ratio of errors below which a later kind of warp is preferred
RING_GAP = 0.05  # a loop goes all round its trunk if its ends are within this share of its length,
RING_COVER = 0.9  # and it passes this share of the trunk


@dataclass(frozen=True, eq=False)
class Loop:
    """One stretch over which a branch parts from its trunk."""

    curve: Floats
    beside: Bools  # which of the trunk's landmarks it passes


@dataclass(frozen=True, eq=False)
class Branch:
    warp: Warp
    separations: Floats  # (n_examples, n)
    points: Floats  # (n_examples, n, 2)
    errors: Floats  # (n_examples,) mean distance in pixels from the loops as drawn to `points`


def find_loops(parts: Sequence[Floats], trunk: Floats, marks: Floats, closed: bool) -> list[Loop]:
    """The loops in a branch's drawn parts, given its trunk as drawn and the trunk's landmarks."""
    loops = []
    path = close_curve(marks, closed)
    for part in parts:
        curve = resample_curve(part, max(SAMPLES, 2 * len(part)))
        gaps = distances_to(close_curve(trunk, closed), curve)
        if closed and np.allclose(part[0], part[-1]):
            # Start where it is nearest the trunk, so that no loop is cut in two.
            curve, gaps = (np.roll(values[:-1], -gaps[:-1].argmin(), axis=0) for values in (curve, gaps))
        for first, stop in runs_of(gaps > TOUCHING / 2):
            if gaps[first:stop].max() > TOUCHING:
                stretch = curve[max(first - 1, 0) : stop + 1]
                loops.append(Loop(stretch, _landmarks_beside(stretch, path, closed)))
    return loops


def _landmarks_beside(curve: Floats, path: Floats, closed: bool) -> Bools:
    feet = nearest_on(path, curve)[1]
    low, high = sorted(feet[[0, -1]])
    index = np.arange(len(path) - closed)
    between = (index >= low) & (index <= high)
    if not closed:
        return between
    ends_meet = np.linalg.norm(curve[0] - curve[-1]) < RING_GAP * arc_lengths(curve)[-1]
    if ends_meet and np.ptp(feet) > RING_COVER * len(index):
        return np.ones(len(index), bool)
    mostly_between = ((feet >= low) & (feet <= high))[1:-1].mean() >= 0.5
    return between if mostly_between else ~between


def learn_branch(trunks: Floats, loops: Sequence[Sequence[Loop]], closed: bool, warp: str) -> Branch:
    """Describe each example's loops along the warp; "auto" takes the first kind that loses little of the drawing."""
    kinds = get_args(WarpKind) if warp == "auto" else (cast(WarpKind, warp),)
    reference, _ = procrustes(trunks)
    best = None
    for kind in kinds:
        branch = measure_separations(_orient_warp(kind, reference, trunks, loops, closed), trunks, loops, closed)
        if best is None or branch.errors.mean() < CLEARLY_BETTER * best.errors.mean():
            best = branch
        if best.errors.mean() < TOUCHING / 2:
            break
    assert best is not None
    return best


def _orient_warp(
    kind: WarpKind, reference: Floats, trunks: Floats, loops: Sequence[Sequence[Loop]], closed: bool
) -> Warp:
    """The warp of that kind, pointing from the trunks to their branches."""
    turn = _dominant_axis(reference, trunks, loops) if kind == "parallel" else 1 + 0j
    trial = Warp(kind, reference, turn)
    agreement = 0.0
    for trunk, own in zip(trunks, loops, strict=True):
        directions = trial.directions(trunk, closed)
        for loop in own:
            marks = trunk[loop.beside]
            agreement += ((nearest_on(loop.curve, marks)[0] - marks) * directions[loop.beside]).sum()
    return Warp(kind, reference, turn if agreement >= 0 else -turn)


def _dominant_axis(reference: Floats, trunks: Floats, loops: Sequence[Sequence[Loop]]) -> complex:
    """Seise et al.'s θ: square to the bisector of the median chords of the loops on either half of the trunk.

    Chords have no sense, so their angles are doubled.
    """
    chords, places = [], []
    for trunk, own in zip(trunks, loops, strict=True):
        factor = fit_pose(reference, trunk).factor
        for loop in own:
            if loop.beside.any():
                chords.append((as_complex(loop.curve[-1] - loop.curve[0]) / factor) ** 2)
                places.append(np.flatnonzero(loop.beside).mean())
    if not chords:
        return -1j  # up the picture
    mean_chord = np.exp(1j * np.angle(np.sum(chords)))
    angles = np.angle(np.array(chords) / mean_chord)
    later = np.array(places) > (min(places) + max(places)) / 2
    bisector = np.mean([np.median(angles[half]) for half in (later, ~later) if half.any()])
    return complex(1j * np.sqrt(mean_chord * np.exp(1j * bisector)))


def measure_separations(warp: Warp, trunks: Floats, loops: Sequence[Sequence[Loop]], closed: bool) -> Branch:
    """Each example's loops as distances along the warp from its trunk's landmarks (n_examples, n, 2)."""
    separations = np.zeros(trunks.shape[:2])
    points = trunks.copy()
    errors = np.zeros(len(trunks))
    for index, (trunk, own) in enumerate(zip(trunks, loops, strict=True)):
        directions = warp.directions(trunk, closed)
        for loop in own:
            reach = _cast_rays(trunk[loop.beside], directions[loop.beside], loop.curve)
            separations[index, loop.beside] = np.maximum(separations[index, loop.beside], reach)
        points[index] += separations[index, :, None] * directions
        if own:
            drawn = np.vstack([loop.curve for loop in own])
            errors[index] = distances_to(close_curve(points[index], closed), drawn).mean()
    return Branch(warp, separations, points, errors)


def _cast_rays(origins: Floats, directions: Floats, curve: Floats) -> Floats:
    """How far along each ray the curve is crossed nearest to its origin; for a miss, how far along it comes closest."""
    local = (as_complex(curve) - as_complex(origins)[:, None]) * as_complex(directions).conj()[:, None]
    along, aside = local.real, local.imag
    crosses = (aside[:, :-1] * aside[:, 1:] <= 0) & (aside[:, :-1] != aside[:, 1:])
    share = aside[:, :-1] / np.where(crosses, aside[:, :-1] - aside[:, 1:], 1)
    hits = np.where(crosses, along[:, :-1] + share * np.diff(along, axis=1), np.inf)
    rays = np.arange(len(origins))
    nearest = hits[rays, np.abs(hits).argmin(1)]
    return np.where(np.isfinite(nearest), nearest, along[rays, np.abs(local).argmin(1)])
