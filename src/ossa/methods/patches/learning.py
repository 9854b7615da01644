"""Training is little more than cutting patches, so the features and scales can be chosen by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from ossa.core.arrays import Floats, Ints
from ossa.core.geometry.pose import fit_pose
from ossa.core.labels import Labels
from ossa.core.progress import steps
from ossa.methods.base import Example, labels_of, object_radii
from ossa.methods.patches.fitter import Patches, cut_examples
from ossa.methods.patches.matching import CUTTERS, Features, learn_templates
from ossa.shape import ShapeSettings, learn_subspace
from ossa.shape.epipolar import Rig, learn_pairs
from ossa.shape.gaussian_prior import GaussianPrior, seen_at
from ossa.shape.joint_prior import MOST_HELD_OUT, JointPrior, learn_joint_prior, learn_mix, without_pose
from ossa.shape.multiview import View, impute_labels, joined_layout, rows_of, sites_of, spaced_indices
from ossa.shape.openings import outward_directions
from ossa.shape.residuals import point_to_contour_errors
from ossa.shape.settings import reasons

SAMPLES_PER_RADIUS = (6, 12, 24, 48, 96, 192)  # coarse to fine
FINEST_STEP = {"grey": 0.7, "gradients": 1.0}  # pixels
LATEST_START = 2  # of those scales
PER_SCALE = 1.02  # a finer scale takes time, and must gain this much
SHORT_REACH = 1.08  # the handicap for skipping the coarse scales, since the held-out starts flatter that
LEAST_OWN_SHARE = 0.15
SPARE_MODES = 8  # of the prior, beyond one for each coordinate that is looked at
LABEL_VARIANCE = 1.0  # squared pixels
START_DEFORMATION, START_SHIFT = 1 / 15, 1 / 30  # of a held-out start, as shares of the object's radius


@dataclass(frozen=True)
class PatchSettings(ShapeSettings):
    features: Literal["auto", "grey", "gradients"] = "auto"
    cross_view: bool = True  # whether views constrain one another

    def unused(self, labels: Labels) -> dict[str, str]:
        return super().unused(labels) | reasons(
            (True, "this method keeps every mode unless modes is set", "shape_variance"),
            (len(labels.views) < 2, "there is one view", "cross_view"),
        )


@dataclass(frozen=True)
class Pyramid:
    features: Features
    first_near: int  # the scale at which a fit from a good start begins
    count: int  # of scales

    @property
    def handicap(self) -> float:
        return PER_SCALE**self.count * (SHORT_REACH if self.first_near else 1)

    @property
    def is_sound(self) -> bool:
        """Coarse scales take limbs that cross for one another, which the few labelled frames seldom show.

        So a fit from a good start skips them wherever that leaves it the two scales that it needs.
        """
        return self.count - self.first_near >= 2 and (self.first_near > 0 or self.count < LATEST_START + 2)


class PatchTrainer:
    """Called with any of its examples, it gives the fitter that learns from those alone."""

    def __init__(
        self,
        views: tuple[View, ...],
        examples: Sequence[Example],
        settings: PatchSettings,
        pyramid: Pyramid | None = None,
    ) -> None:
        """Without a `pyramid`, the best is chosen by cross-validation."""
        self._views, self._examples, self._filmed = views, list(examples), all(e.filmed for e in examples)
        self._rows, self._modes = rows_of(views), settings.modes
        self._labels = labels_of(examples)
        self._radii = object_radii(views, examples)
        self._sites = tuple(map(sites_of, views, self._radii))
        self._rig = None
        if settings.cross_view:
            self._rig = Rig(learn_pairs([view.shape.layout for view in views], self._labels, min(self._radii)))
        self._filled = impute_labels(views, self._labels)
        self._learn_shapes()
        self._cache: dict[tuple[Features, int], list[Floats]] = {}
        self._outward = [
            outward_directions(view.shape.layout, self._shapes[:, rows])[sites] if self._filmed else None
            for view, rows, sites in zip(views, self._rows, self._sites, strict=True)
        ]
        offered = get_args(Features) if settings.features == "auto" else [settings.features]
        self._pyramid = pyramid or self._best_pyramid(offered)

    def __call__(self, examples: Sequence[Example]) -> Patches:
        kept = np.flatnonzero([example in examples for example in self._examples])
        return self._fitter(kept, self._prior(kept), self._pyramid)

    def _learn_shapes(self) -> None:
        self._view_of = np.concatenate([np.full(r.stop - r.start, view) for view, r in enumerate(self._rows)])
        means, everyone = [view.shape.mean for view in self._views], np.arange(len(self._labels))
        sites = np.concatenate([rows.start + own for rows, own in zip(self._rows, self._sites, strict=True)])
        self._shapes, self._travel = without_pose(self._filled, means, self._rows, self._filmed)
        self._mix = learn_mix(self._shapes, self._view_of, sites, float(np.mean(self._radii)))
        # A whole view that is not labelled is best guessed from the others.
        for k in np.flatnonzero(np.isnan(self._labels).any((1, 2))) if len(self._views) > 1 else ():
            others = self._prior(everyone[everyone != k])
            seen = seen_at(np.where(np.isnan(self._labels[k]), np.nan, self._shapes[k]), LABEL_VARIANCE)
            guess = GaussianPrior(others.mean, others.covariance).given(seen).mean
            self._shapes[k] = np.where(np.isnan(self._labels[k]), guess, self._shapes[k])

    def _prior(self, kept: Ints) -> JointPrior:
        shapes, modes = self._shapes[kept], 2 * sum(map(len, self._sites)) + SPARE_MODES
        if self._modes is not None:
            subspace = learn_subspace(rows := shapes.reshape(len(shapes), -1), modes=self._modes)
            shapes = subspace.reconstruct(subspace.project(rows)).reshape(shapes.shape)
        return learn_joint_prior(shapes, self._view_of, float(np.mean(self._radii)), self._mix, self._travel, modes)

    def _fitter(self, kept: Ints, prior: JointPrior, pyramid: Pyramid) -> Patches:
        cutter, views = CUTTERS[pyramid.features], list(zip(self._radii, self._outward, strict=True))
        scales = tuple(
            tuple(
                learn_templates(cutter, size / SAMPLES_PER_RADIUS[scale], patches[:, kept], outward)
                for (size, outward), patches in zip(views, self._patches(pyramid.features, scale), strict=True)
            )
            for scale in range(pyramid.count)
        )
        near_scales = pyramid.count - pyramid.first_near
        return Patches(self._views, self._sites, scales, pyramid.first_near, near_scales, prior, self._rig)

    def _patches(self, features: Features, scale: int) -> list[Floats]:
        """For each view, (n_sites, n_examples, length)."""
        if (features, scale) not in self._cache:
            self._cache[features, scale] = [self._cut_view(view, features, scale) for view in range(len(self._views))]
        return self._cache[features, scale]

    def _cut_view(self, view: int, features: Features, scale: int) -> Floats:
        rows, sites, step = self._rows[view], self._sites[view], self._radii[view] / SAMPLES_PER_RADIUS[scale]
        shapes, mean = self._filled[:, rows], self._shapes[:, rows].mean(0)
        return cut_examples(self._examples, view, shapes, mean, sites, CUTTERS[features], step, filmed=self._filmed)

    def _best_pyramid(self, offered: Sequence[Features]) -> Pyramid:
        """The features and scales with the least held-out error."""
        rng, everyone = np.random.default_rng(0), np.arange(len(self._examples))
        layout, errors = joined_layout(self._views), dict[Pyramid, list[float]]()
        held_out = spaced_indices(len(everyone), MOST_HELD_OUT)
        for k in steps(held_out, "Choosing scales", len(held_out)):
            kept = everyone[everyone != k]
            prior, start = self._prior(kept), self._rough_start(k, rng)
            for features in offered:
                count = max(2, sum(max(self._radii) / n >= FINEST_STEP[features] for n in SAMPLES_PER_RADIUS))
                fitter = self._fitter(kept, prior, Pyramid(features, 0, count))
                for first in {0, min(LATEST_START, count - 2)}:
                    descents = fitter.descend(self._examples[k].images, start, first, np.full_like(start, np.nan))
                    for last, descent in enumerate(descents, first + 1):
                        error = np.nanmean(
                            point_to_contour_errors(layout, descent.posterior.mean[None], self._labels[[k]])
                        )
                        errors.setdefault(Pyramid(features, first, last), []).append(float(error))
        means = {pyramid: np.mean(own) for pyramid, own in errors.items() if pyramid.is_sound}
        share = self._own_share(float(min(means.values())))
        return min(means, key=lambda own: means[own] * own.handicap**share)

    def _own_share(self, error: float) -> float:
        """Of the square of a mean held-out error. The rest is the labels' scatter, which hides part of any gain."""
        noises = [pair.noise for pair in self._rig.pairs if pair.fundamental is not None] if self._rig else []
        return max(1 - np.pi / 2 * (min(noises, default=0) / max(error, 1e-9)) ** 2, LEAST_OWN_SHARE)

    def _rough_start(self, k: int, rng: np.random.Generator) -> Floats:
        """A start as rough as the last frame's result might be: part of the way to the mean, and a little off."""
        start = self._filled[k].copy()
        for view, rows, size in zip(self._views, self._rows, self._radii, strict=True):
            to_mean = fit_pose(view.shape.mean, start[rows])(view.shape.mean) - start[rows]
            share = min(1, START_DEFORMATION * size / (np.abs(to_mean).max() + 1e-9))
            start[rows] += share * to_mean + rng.normal(0, START_SHIFT * size, 2)
        return start
