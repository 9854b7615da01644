"""Labels that disagree with what a model trained without them finds."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ossa.arrays import Floats
from ossa.geometry.curves import curve_distance, distances_to, looped
from ossa.layout import Layout, Piece

FAR = 4.0  # times a piece's usual error, at which a label is suspect
FAR_LANDMARK = 8.0  # one landmark's error has a much longer tail than a whole contour's mean


def errors_of(layout: Layout, found: Floats, labels: Floats) -> Floats:
    """(n_examples, n_points) distances from landmarks to their labels, and from contours to the labelled curve."""
    errors = np.linalg.norm(found - labels, axis=2)
    for piece in reversed(layout.pieces):  # a branch shares rows with its trunk, which comes first
        for example in np.flatnonzero(np.isfinite(errors[:, piece.rows]).all(1)) if piece.kind != "point" else ():
            curve = looped(labels[example, piece.rows], piece.closed)
            errors[example, piece.rows] = distances_to(curve, found[example, piece.rows])
    return errors


def suspects(layout: Layout, names: Sequence[str], found: Floats, labels: Floats) -> tuple[str, ...]:
    """A warning for each example whose labels (n_examples, n_points, 2) lie far from the held-out fit `found`."""
    pieces = layout.pieces
    misses = np.array([[_apart(a, a, fit, drawn) for a in pieces] for fit, drawn in zip(found, labels, strict=True)])
    known = np.isfinite(misses)
    usual = np.array(
        [np.quantile(own[seen], 0.7) if seen.any() else 0 for own, seen in zip(misses.T, known.T, strict=True)]
    )
    usual = np.maximum(usual, max(np.median(misses[known]), 0.3))
    warnings = []
    for name, fit, drawn, miss in zip(names, found, labels, misses, strict=True):
        ratios = np.nan_to_num(miss / usual)
        swaps = [
            f"'{pieces[a].name}' and '{pieces[b].name}'"
            for a, b in combinations(np.flatnonzero(ratios > FAR), 2)
            if max(_apart(pieces[a], pieces[b], fit, drawn), _apart(pieces[b], pieces[a], fit, drawn))
            < 0.35 * min(miss[a], miss[b])
        ]
        far = [
            f"'{piece.name}' by {distance:.1f} px"
            for piece, distance, ratio in zip(pieces, miss, ratios, strict=True)
            if ratio > (FAR_LANDMARK if piece.kind == "point" else FAR)
        ]
        if swaps:
            warnings.append(f"{name}: {'; '.join(swaps)} seem to have each other's names.")
        elif np.median(ratios[ratios > 0] if ratios.any() else 0) > FAR:
            warnings.append(f"{name}: the labels do not match the picture as the other examples' do.")
        elif far:
            warnings.append(f"{name}: a model of the other examples differs on {', '.join(far)}.")
    return tuple(warnings)


def _apart(a: Piece, b: Piece, fit: Floats, drawn: Floats) -> float:
    """From the fit's piece `a` to the labels' piece `b`."""
    if a.kind != b.kind or np.isnan(drawn[b.rows]).any():
        return np.inf if a is not b else np.nan
    if a.kind == "point":
        return float(np.linalg.norm(fit[a.rows] - drawn[b.rows]))
    return curve_distance(fit[a.rows], drawn[b.rows], closed=a.closed, samples=48)
