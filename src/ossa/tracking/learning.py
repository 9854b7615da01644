"""Learning the tracker's own part of a model, and its errors on labelled frames that it has not seen."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ossa.arrays import Floats
from ossa.geometry.curves import distances_to, looped
from ossa.model import Example, Fitter, View
from ossa.progress import steps
from ossa.tracking.epipolar import Rig, learn_pairs
from ossa.tracking.likeness import MOST_EXAMPLES, learn_likeness
from ossa.tracking.tracker import Observer, Tracker, relative_doubt, view_rows

FOLDS = 5
LEAST_ERROR = 0.1  # pixels


def learn_tracker(
    fitter: Fitter, examples: Sequence[Example], learn: Callable[[Sequence[Example]], Fitter], *, cross_view: bool
) -> tuple[Tracker, Floats]:
    """The tracker, and its held-out error (n_examples, n_points) at each labelled point."""
    views = fitter.views
    labels = np.array([np.concatenate(example.points) for example in examples])
    rows = view_rows([view.shape.layout.size for view in views])
    whole = np.concatenate([_filled(view, labels[:, r]) for view, r in zip(views, rows, strict=True)], axis=1)
    radii = tuple(max(float(np.sqrt((view.shape.mean**2).sum(1).mean())), 8.0) for view in views)
    kept = np.unique(np.linspace(0, len(examples) - 1, MOST_EXAMPLES).round().astype(int))
    tracker = Tracker(
        sizes=tuple((image.shape[1], image.shape[0]) for image in examples[0].images),
        radii=radii,
        shapes=whole[kept],
        likenesses=tuple(
            learn_likeness([examples[k].images[v] for k in kept], labels[kept, r], whole[kept, r], radii[v])
            for v, r in enumerate(rows)
        ),
        pairs=learn_pairs([view.shape.layout for view in views], labels, min(radii)),
        cross_view=cross_view,
        error90=np.full(labels.shape[1], max(radii) / 30),
        spread=np.ones(labels.shape[1]),
    )

    found, doubts = np.empty_like(labels), np.empty(labels.shape[:2])
    folds = np.arange(len(examples)) % FOLDS
    for fold in steps(np.unique(folds), "Checking on held-out frames", folds.max() + 1):
        other = learn([example for example, f in zip(examples, folds, strict=True) if f != fold])
        for k in np.flatnonzero(folds == fold):
            start = [view.shape.fit(whole[k, r]) for view, r in zip(other.views, rows, strict=True)]
            doubts[k] = np.concatenate(other.refine(examples[k].images, start).spread)
            observer = Observer(other, replace(tracker, spread=np.maximum(doubts[k], 1e-9)), Rig(tracker.pairs))
            sighting = observer.fit(examples[k].images, np.concatenate(start), near=False)
            found[k] = observer.fit(examples[k].images, sighting.points).points
    errors = np.concatenate([_errors(v, found[:, r], labels[:, r]) for v, r in zip(views, rows, strict=True)], axis=1)
    spread = np.maximum(np.median(doubts, axis=0), 1e-9)
    return replace(tracker, error90=_error90(errors / relative_doubt(doubts, spread)), spread=spread), errors


def _filled(view: View, labels: Floats) -> Floats:
    """Labels (n_examples, n_points, 2) with the shape model's guess at each missing point."""
    seen = np.isfinite(labels[..., 0]).any(1)
    usual = view.shape.fit(np.nanmean(labels, axis=0))
    guesses = [view.shape.fit(points) if any_ else usual for points, any_ in zip(labels, seen, strict=True)]
    return np.where(np.isnan(labels), guesses, labels)


def _errors(view: View, found: Floats, labels: Floats) -> Floats:
    """Distances from landmarks to their labels, and from contours' points to the labelled curve."""
    errors = np.linalg.norm(found - labels, axis=2)
    for piece in view.shape.layout.pieces[::-1]:
        for k in np.flatnonzero(np.isfinite(errors[:, piece.rows]).all(1)) if piece.kind != "point" else ():
            curve = looped(labels[k, piece.rows], piece.kind == "closed")
            errors[k, piece.rows] = distances_to(curve, found[k, piece.rows])
    return errors


def _error90(errors: Floats) -> Floats:
    """Ten frames are too few for each point's own quantile: take its size from them, and the tail from all points."""
    counts, overall = np.isfinite(errors).sum(0), np.nanmean(errors)
    totals = np.nansum(errors, axis=0) + 3 * overall + 1e-9
    without_own = (totals - errors) / (counts + 2)
    return np.maximum(totals / (counts + 3) * np.nanquantile(errors / without_own, 0.9), LEAST_ERROR)
