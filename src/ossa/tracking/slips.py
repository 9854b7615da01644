"""Labelled frames that disagree with the rest: with what a model trained on the others sees, or between views."""

from collections.abc import Sequence

import numpy as np

from ossa.arrays import Floats
from ossa.mistakes import suspects
from ossa.model import Example, View
from ossa.patches.epipolar import Rig, view_rows

TIMES_USUAL = 6.0


def slips(views: Sequence[View], examples: Sequence[Example], found: Floats, rig: Rig) -> list[str]:
    """A warning for each such frame, given the held-out fits (n_examples, n_points, 2)."""
    labels = np.array([np.concatenate(example.points) for example in examples])
    warnings: list[str] = []
    for view, rows in zip(views, view_rows([view.shape.layout.size for view in views]), strict=True):
        names = [f"{example.where}, view {view.name}" if len(views) > 1 else example.where for example in examples]
        warnings += suspects(view.shape.layout, names, found[:, rows], labels[:, rows])
    for example, points in zip(examples, labels, strict=True):
        misses, gradients, noises = rig.misses(points)
        if (apart := np.abs(misses) > np.maximum(TIMES_USUAL * noises, 3)).any():
            about, most = named(views, gradients[apart].any((0, 2))), np.abs(misses[apart]).max()
            warnings.append(f"{example.where}: the views' labels disagree about {about}, by up to {most:.0f} px.")
    return warnings


def named(views: Sequence[View], chosen: np.ndarray) -> str:
    """The landmarks and contours that have any of the `chosen` (n_points,) points."""
    rows = view_rows([view.shape.layout.size for view in views])
    pieces = ((piece, own) for view, own in zip(views, rows, strict=True) for piece in view.shape.layout.pieces)
    return ", ".join(dict.fromkeys(piece.name for piece, own in pieces if chosen[own][piece.rows].any()))
