"""Labelled frames that disagree with the rest: with what a model trained on the others sees, or between views."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from ossa.arrays import Floats
from ossa.model import Example, View
from ossa.patches.epipolar import Rig, view_rows

TIMES_USUAL = 5.0
LEAST_SHARE = 0.25  # of the object's radius: a smaller disagreement is not worth a person's time


def slips(
    views: Sequence[View], examples: Sequence[Example], found: Floats, errors: Floats, rig: Rig, radii: Sequence[float]
) -> list[str]:
    """A warning for each such frame, given held-out fits (n_examples, n_points, 2) and their errors."""
    rows = view_rows([view.shape.layout.size for view in views])
    names = np.empty(found.shape[1], object)
    for view, own in zip(views, rows, strict=True):
        for piece in reversed(view.shape.layout.pieces):
            names[own][piece.rows] = f"'{piece.name}'"
    usual = np.maximum(np.nanmedian(errors, axis=0), np.nanmedian(errors))
    warnings = []
    for example, fit, error in zip(examples, found, errors, strict=True):
        labels, notes = np.concatenate(example.points), []
        for view, own, radius in zip(views, rows, radii, strict=True):
            far = error[own] > np.maximum(TIMES_USUAL * usual[own], LEAST_SHARE * radius)
            place = f" in {view.name}" if view.name else ""
            if swaps := [f"{a} and {b}" for a, b in _swapped(names[own], labels[own], fit[own], np.flatnonzero(far))]:
                notes.append(f"{', '.join(dict.fromkeys(swaps))} seem swapped{place}")
            elif far.any():
                listed = ", ".join(dict.fromkeys(names[own][far]))
                notes.append(f"the other frames put {listed} up to {error[own][far].max():.0f} px away{place}")
        misses, gradients, noises = rig.misses(labels)
        apart = np.abs(misses) > np.maximum(TIMES_USUAL * noises, LEAST_SHARE / 6 * min(radii))
        if apart.any():
            listed = ", ".join(dict.fromkeys(names[gradients[apart].any((0, 2))]))
            notes.append(f"the views disagree about {listed} by up to {np.abs(misses[apart]).max():.0f} px")
        if notes:
            warnings.append(f"{example.where}: {'; '.join(notes)}.")
    return warnings


def _swapped(names: np.ndarray, labels: Floats, fit: Floats, suspects: np.ndarray) -> Iterator[tuple[str, str]]:
    """Pairs of names, each of whose labels lies much nearer to the other's fit than to its own."""
    taken: set[int] = set()

    def ratio(pair: tuple[int, int]) -> float:
        crossed, straight = (
            np.linalg.norm(labels[list(pair)] - fit[list(o)], axis=1).sum() for o in (pair[::-1], pair)
        )
        return float(crossed / straight)

    for a, b in sorted(combinations(suspects, 2), key=ratio):
        if ratio((a, b)) < 0.4 and names[a] != names[b] and not taken & {a, b}:
            taken |= {a, b}
            yield names[a], names[b]
