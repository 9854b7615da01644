"""Learning the tracker: its appearance from the labelled frames, and its errors from held-out fits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ossa.core.arrays import Floats, Ints
from ossa.methods.base import Example, Fit, Fitter, TrainingSet, labels_of, object_radii
from ossa.pipeline.held_out import HeldOut
from ossa.pipeline.label_checks import USUAL_QUANTILE, names_with
from ossa.pipeline.tracking.appearance import MOST_EXAMPLES, learn_frame_appearance
from ossa.pipeline.tracking.candidates import CandidateFinder, learn_candidate_finder
from ossa.pipeline.tracking.observer import ERROR90_PER_DEVIATION, Observer, along_contours, novelty, unaided
from ossa.pipeline.tracking.tracker import Tracker
from ossa.pipeline.tracking.trust import scene_of
from ossa.pipeline.uncertainty import ErrorModel, constant_error_model, elongations, learn_error_model
from ossa.shape.epipolar import Rig, learn_pairs
from ossa.shape.multiview import impute_labels, rows_of, spaced_indices

FIRST_ERRORS_PER_RADIUS = 30  # error90 is this many times less than the object's radius, until it has been learned
HIGH_COST_QUANTILE = 0.8
LEAST_MATCH = 0.01  # that a point is taken to have in an ordinary frame
POOR = 0.25  # held-out errors beyond this share of the object's radius earn a warning
# The labels' own scatter:
FEWEST_RESIDUALS = 20  # from which it is estimated
OUTLIER = 6  # times the median epipolar residual
EXACT = 0.5  # pixels: labels that scatter by less count as the truth
LEAST_OWN_SHARE = 0.4  # of the held-out variance, which stays with the model however the labels scatter


class TrackerTrainer:
    """`fit` a held-out frame as tracking would, and then `learn` the tracker from all such fits."""

    def __init__(self, fitter: Fitter, training_set: TrainingSet, fold_of: Ints, *, cross_view: bool) -> None:
        self._views, self._examples, self._fold_of = fitter.views, training_set.examples, fold_of
        self._labels = labels_of(self._examples)
        self._shapes = impute_labels(self._views, self._labels)
        self._keyframes = np.array(spaced_indices(len(self._examples), MOST_EXAMPLES))
        self._tracker = self._uncalibrated_tracker(cross_view)
        self.rig = Rig(self._tracker.pairs)

    def fit(self, fitter: Fitter, example: Example) -> Fit:
        images, labelled = example.images, self._shapes[self._examples.index(example)]
        observer = Observer(fitter, self._tracker, self.rig)
        from_mean = observer.fit(images, observer.usual_shape_at(labelled), near=False)  # blind to a label's slips
        from_labels = observer.fit(images, labelled)
        best = min(from_mean, from_labels, key=lambda each: each.cost)
        found = observer.fit(images, best.points).points
        points = tuple(found[rows] for rows in rows_of(self._views))
        at_rest = fitter.refine(images, points, near=True)
        return replace(at_rest, points=points, unaided=unaided(at_rest))

    def learn(self, held_out: HeldOut) -> tuple[Tracker, list[str]]:
        """The tracker, and a warning about the points that it follows poorly."""
        error_model = learn_error_model(held_out.layout, held_out.errors, held_out.spreads)
        label_variance = _label_variance(self.rig, self._labels, held_out.fits)
        tracker = replace(
            self._tracker,
            error_model=_without_label_scatter(error_model, label_variance),
            high_cost=float(np.quantile([fit.cost for fit in held_out.fits], HIGH_COST_QUANTILE)),
            # Unless the labels' scatter is taken out, it may be most of the error, which is then no less near a label.
            novelty=self._usual_novelty(held_out.found) if label_variance else None,
            finders=tuple(self._finders()),
            usual_mismatch=_usual_mismatch(held_out),
            measure_factors=elongations(held_out.found - self._labels),
        )
        return tracker, self._poor_warnings(held_out)

    def _uncalibrated_tracker(self, cross_view: bool) -> Tracker:
        keyframes = [self._examples[k] for k in self._keyframes]
        labels, shapes = self._labels[self._keyframes], self._shapes[self._keyframes]
        radii = object_radii(self._views, self._examples)
        appearances = tuple(
            learn_frame_appearance([each.images[v] for each in keyframes], labels[:, rows], shapes[:, rows], radii[v])
            for v, rows in enumerate(rows_of(self._views))
        )
        pairs = learn_pairs([view.shape.layout for view in self._views], self._labels, min(radii))
        return Tracker(
            sizes=tuple((image.shape[1], image.shape[0]) for image in keyframes[0].images),
            radii=radii,
            shapes=shapes,
            appearances=appearances,
            pairs=pairs,
            scenes=tuple(map(scene_of, zip(*(each.images for each in keyframes), strict=True))) if pairs else (),
            cross_view=cross_view,
            error_model=constant_error_model(np.full(shapes.shape[1], max(radii) / FIRST_ERRORS_PER_RADIUS)),
        )

    def _finders(self) -> Iterator[CandidateFinder]:
        for v, (view, own) in enumerate(zip(self._views, rows_of(self._views), strict=True)):
            rows = own.start + view.shape.layout.landmark_rows
            if len(rows):
                rows, images = np.sort(rows), [example.images[v] for example in self._examples]
                labels, whole = self._labels[:, rows], self._shapes[:, rows]
                yield learn_candidate_finder(v, rows, images, labels, whole, self._tracker.radii[v])

    def _usual_novelty(self, found: Floats) -> float:
        """How far a held-out fit usually is from the nearest keyframe that its fitter had seen."""
        keyframe_folds = self._fold_of[self._keyframes]
        novelties = [
            novelty(points, self._tracker.shapes[keyframe_folds != fold])
            for points, fold in zip(found, self._fold_of, strict=True)
        ]
        return float(np.median(novelties))

    def _poor_warnings(self, held_out: HeldOut) -> list[str]:
        usual = np.nanquantile(held_out.errors, USUAL_QUANTILE, axis=0)  # one bad frame has its own warning
        radii = np.repeat(self._tracker.radii, [view.shape.layout.size for view in self._views])
        poor = usual > POOR * radii
        if not poor.any():
            return []
        return [
            f"{names_with(held_out.layout, poor)} by eye: on labelled frames that it had not seen, the model often "
            f"missed by {usual[poor].max():.0f} px. Correct those labels, label more frames, or try another method."
        ]


def _usual_mismatch(held_out: HeldOut) -> Floats | None:
    known = [along_contours(held_out.layout, fit.mismatch) for fit in held_out.fits if fit.mismatch is not None]
    return np.minimum(np.median(known, axis=0), -LEAST_MATCH) if known else None


def _label_variance(rig: Rig, labels: Floats, fits: Sequence[Fit]) -> float:
    """The labels' own scatter, from their epipolar residuals. Lens distortion moves the fits' too, and cancels."""
    of_labels = np.concatenate([rig.residuals(points)[0] for points in labels])
    of_fits = np.concatenate([rig.residuals(unaided(fit))[0] for fit in fits])
    known = of_labels != 0
    if known.sum() < FEWEST_RESIDUALS:
        return 0.0
    of_labels, of_fits = of_labels[known], of_fits[known]
    inliers = np.maximum(np.abs(of_labels), np.abs(of_fits)) < OUTLIER * np.median(np.abs(of_labels))
    variance = float(np.mean((of_labels * (of_labels - of_fits))[inliers])) if inliers.any() else 0.0
    return variance if variance > EXACT**2 else 0.0


def _without_label_scatter(error_model: ErrorModel, label_variance: float) -> ErrorModel:
    """Held-out errors include the labels' scatter, but the distance to the truth does not."""
    labels_share = ERROR90_PER_DEVIATION**2 * label_variance / error_model.error90**2
    own_share = np.maximum(1 - labels_share, LEAST_OWN_SHARE)
    return replace(error_model, error90=error_model.error90 * np.sqrt(own_share))
