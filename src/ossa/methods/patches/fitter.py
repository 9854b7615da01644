"""Fitting: coarse to fine, each scale adds its evidence to one posterior over the points of all views."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from ossa.core.arrays import Floats, Image, Ints
from ossa.core.geometry.pose import Pose, fit_pose
from ossa.core.stored import changed, stored
from ossa.methods.base import Example, Fit
from ossa.methods.patches.matching import Cutter, Templates, value_at
from ossa.methods.patches.propagation import Estimate, no_evidence, propagate
from ossa.shape.epipolar import Rig
from ossa.shape.gaussian_prior import GaussianPrior, seen_at
from ossa.shape.joint_prior import JointPrior
from ossa.shape.multiview import View, impute_labels, rows_of, untangle


@dataclass(frozen=True, eq=False)
class Descent:
    """A fit after some of the scales."""

    estimate: Estimate
    mismatches: tuple[Floats, ...]  # (n_sites,) by scale: the log of the share of each patch that is unexplained

    @property
    def posterior(self) -> GaussianPrior:
        return self.estimate.posterior


_FORMAT_1 = {"match_weight": 5.0, "pin_variance": 0.01, "last_posed": 2, "shape_weight": 0.125, "worst_shape": 5.0}


@stored("patches", changed(added=_FORMAT_1), changed(added={"costed_scales": 1}))
@dataclass(frozen=True, eq=False)
class Patches:
    views: tuple[View, ...]
    sites: tuple[Ints, ...]  # in each view, the points that are looked at
    scales: tuple[tuple[Templates, ...], ...]  # coarse to fine, then by view
    first_near: int  # the scale at which a fit from a good start begins
    costed_scales: int  # the finest ones. The last alone is mostly noise, and cannot tell a knee from a shank
    prior: JointPrior
    rig: Rig | None = None
    match_weight: float = 5.0  # how many independent samples a patch is taken to hold
    pin_variance: float = 0.01
    last_posed: int = 2  # the last scale that is coarse enough to move the object far
    shape_weight: float = 0.125  # in a fit's cost, of an unlikely shape against a poor match
    worst_shape: float = 5.0  # the most that it adds to the cost's logarithm

    @cached_property
    def rows(self) -> list[slice]:
        return rows_of(self.views)

    @cached_property
    def _site_rows(self) -> Ints:
        return np.concatenate([rows.start + own for rows, own in zip(self.rows, self.sites, strict=True)])

    def under(self, rig: Rig | None) -> Self:
        return replace(self, rig=rig)

    def with_examples(self, examples: Sequence[Example], *, verified: bool = True) -> Self:
        by_view = (self._with_examples_in(view, examples, verified) for view in range(len(self.views)))
        return replace(self, scales=tuple(zip(*by_view, strict=True)))

    def _with_examples_in(self, view: int, examples: Sequence[Example], verified: bool) -> list[Templates]:
        """One view's templates at each scale."""
        scales, mean = [scale[view] for scale in self.scales], self.prior.mean[self.rows[view]]
        if not (seen := [example for example in examples if np.isfinite(example.points[view]).any()]):
            return scales
        shapes = impute_labels([self.views[view]], np.array([example.points[view] for example in seen]))
        cut = partial(cut_examples, seen, view, shapes, mean, self.sites[view], filmed=self.prior.travel is not None)
        return [each.with_patches(cut(each.cutter, each.step), verified=verified) for each in scales]

    def refine(
        self,
        images: Sequence[Image],
        start: Sequence[Floats],
        *,
        pins: Sequence[Floats] | None = None,
        near: bool = False,
    ) -> Fit:
        points = np.concatenate(start)
        pinned = np.full_like(points, np.nan) if pins is None else np.concatenate(pins)
        # Coarse scales reach further, but may drag a limb along with the body behind it. The cost decides.
        firsts = sorted({self.first_near if near else 0, self.first_near})
        best = min(([*self.descend(images, points, first, pinned)][-1] for first in firsts), key=self._cost)
        points = np.where(np.isnan(pinned), best.posterior.mean, pinned)
        variances = np.trace(best.posterior.point_covariances(np.arange(len(points))), axis1=1, axis2=2)
        unaided = points
        if self.rig is not None and len(self.views) > 1:
            unaided = replace(best.estimate, prior=self._prior_at(points, pinned, None)).posterior.mean
        found = tuple(untangle(view, points[r], pinned[r]) for view, r in zip(self.views, self.rows, strict=True))
        mismatch = np.full(len(points), np.nan)
        mismatch[self._site_rows] = np.mean(best.mismatches[self.first_near - len(self.scales) :], axis=0)
        return Fit(found, tuple(np.sqrt(variances[rows]) for rows in self.rows), self._cost(best), unaided, mismatch)

    def descend(self, images: Sequence[Image], points: Floats, first: int, pins: Floats) -> Iterator[Descent]:
        """The fit after each scale from `first` on."""
        sites, mismatches = self._site_rows, tuple[Floats, ...]()
        evidence = no_evidence(sites)
        filmed = self.prior.travel is not None
        for number, scale in enumerate(self.scales[first:], first):
            # The prior's pose and the epipolar lines follow the object while it may still move far.
            if number <= max(first, self.last_posed):
                factors = [patch_frame(self.prior.mean[rows], points[rows], filmed=filmed) for rows in self.rows]
                estimate = Estimate(self._prior_at(points, pins, self.rig), evidence)
            matches, axes = self._matches(scale, images, points, factors)
            centres = points[sites]
            estimate = propagate(estimate, self.match_weight * matches, centres, axes, first=number == first)
            points, evidence = estimate.posterior.mean, estimate.evidence
            moves = np.linalg.solve(axes, (points[sites] - centres)[..., None])[..., 0]
            mismatches += (-value_at(matches, moves),)
            yield Descent(estimate, mismatches)

    def _matches(
        self, scale: Sequence[Templates], images: Sequence[Image], points: Floats, factors: Sequence[complex]
    ) -> tuple[Floats, Floats]:
        """Each site's matches at OFFSETS, and the axes (n_sites, 2, 2) that take those offsets to pixels."""
        matches, axes = [], []
        for templates, image, rows, own, factor in zip(scale, images, self.rows, self.sites, factors, strict=True):
            matches.append(templates.matches(image, points[rows][own], factor))
            axes.append(Pose(factor * templates.step).matrix[None, :, :2].repeat(len(own), axis=0))
        return np.concatenate(matches), np.concatenate(axes)

    def _prior_at(self, points: Floats, pins: Floats, rig: Rig | None) -> GaussianPrior:
        """All that is known without the pictures, of an object near `points`."""
        prior = self.prior.at(points, self.rows, views_apart=rig is None).given(seen_at(pins, self.pin_variance))
        return prior.given(rig.agreement(points)) if rig is not None and rig.pairs else prior

    def _cost(self, descent: Descent) -> float:
        mismatch = np.mean(descent.mismatches[-self.costed_scales :])
        per_sample = descent.posterior.squared_mahalanobis / (self.match_weight * len(self._site_rows))
        return float(np.exp(mismatch + min(self.shape_weight * per_sample, self.worst_shape)))


def cut_examples(
    examples: Sequence[Example],
    view: int,
    shapes: Floats,
    mean: Floats,
    sites: Ints,
    cutter: Cutter,
    step: float,
    *,
    filmed: bool,
) -> Floats:
    """(n_sites, n_examples, length) patches, zero where not labelled. `shapes` are the view's labels, filled in."""
    patches = []
    for example, points in zip(examples, shapes, strict=True):
        factor = step * patch_frame(mean, points, filmed=filmed)
        labelled = np.isfinite(example.points[view][sites, :1])
        patches.append(labelled * cutter.patches(example.images[view], points[sites], factor))
    return np.stack(patches, axis=1)


def patch_frame(mean: Floats, points: Floats, *, filmed: bool) -> complex:
    """How patches turn and scale with the object. Before a fixed camera, a change of size is a change of shape."""
    factor = fit_pose(mean, points).factor or 1
    return factor / abs(factor) if filmed else factor
