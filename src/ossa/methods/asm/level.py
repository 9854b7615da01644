"""The search at one resolution: each point looks along its profile, and the shape model reconciles their answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ossa.core.arrays import Bools, Floats, Image, Ints
from ossa.core.geometry.pose import fit_pose, radius
from ossa.core.stored import Part, changed, stored
from ossa.methods.asm.cues import Cue, learn_cues
from ossa.methods.asm.experts.path import minimal_cost_path, subpixel_minima
from ossa.methods.asm.samples import Sample
from ossa.methods.asm.scene import Lines, Scene, scene_around
from ossa.methods.asm.settings import AsmSettings
from ossa.methods.asm.sites import Sites, steps_apart
from ossa.methods.asm.tuning import Tuning
from ossa.shape import ShapeModel
from ossa.shape.gaussian_prior import GaussianPrior, isotropic, seen_with

_FORMAT_1_TUNING = {
    "blur": 0.4,
    "max_cost": 10.0,
    "min_variance": 0.5,
    "slide_precision": 0.01,
    "pin_precision": 1e4,
    "evidence_weight": 0.5,
    "size_range": 1.2,
    "tolerance": 0.15,
    "free_steps": 2,
    "free_span": 2.0,
    "max_distance": 4.0,
    "unseen_distance": 3.0,
    "near_levels": 2,
}


@dataclass(frozen=True, eq=False)
class Targets:
    """Where the experts would put each point, and how sure they are."""

    points: Floats  # (n_points, 2)
    precisions: Floats  # (n_points, 2, 2)
    variances: Floats  # (n_points,) of the experts' answers


@stored(
    "asm.level",
    changed(added={"tuning": Part("asm.tuning", 1, _FORMAT_1_TUNING)}),
    changed(added={"leans": np.zeros(1)}),
)
@dataclass(frozen=True, eq=False)
class Level:
    settings: AsmSettings
    tuning: Tuning
    step: float  # one of its pixels, in those of the shape model
    rows: Ints  # which of the view's points it has
    shape: ShapeModel
    cues: tuple[Cue, ...]
    size_deviation: float  # of the logarithm of the training examples' sizes
    leans: Floats  # (n_sites,) 1 or -1 where profiles lie to one side, away from an opening; else 0

    @cached_property
    def sites(self) -> Sites:
        return Sites(self.shape, self.settings.end_profiles)

    def search(self, image: Image, start: Floats, pins: Floats, *, last: bool) -> tuple[Floats, Floats]:
        """Seise et al., Section II-B: the points found from `start`, and their spread, in the picture's pixels."""
        scene = self.scene(image, start)
        points, pins = scene.pose.inverse(start), scene.pose.inverse(pins)
        for _ in range(self.settings.iterations):
            before = points
            targets = self._find_targets(scene, points, pins)
            points = self._fit_shape(self._add_size_prior(targets, points, scene), pins)
            if np.linalg.norm(points - before, axis=1).mean() < self.tuning.tolerance:
                break
        if last and self.settings.freedom:
            for _ in range(self.tuning.free_steps):
                targets = self._find_targets(scene, points, pins)
                points = self._fit_shape(self._add_size_prior(targets, points, scene), pins)
                points = self._fit_residuals(points, targets)
        return scene.pose(points), self._spread(points, targets) * scene.pose.scale

    def scene(self, image: Image, points: Floats) -> Scene:
        return scene_around(image, self.shape.mean, points, self.step, self.settings, self.tuning.blur)

    def appearance_cost(self, image: Image, points: Floats) -> float:
        """The mean squared Mahalanobis distance per sample of the profiles at `points`: about 1 if they are typical."""
        scene = self.scene(image, points)
        local = scene.pose.inverse(points)
        along, _ = self.sites.directions(local)
        lines = Lines(scene, local[self.sites.rows], along, self.settings.breadth, self.leans)
        by_cue = [np.minimum(cue.squared_distances(lines), self.tuning.max_distance) for cue in self.cues]
        visible = self._usable(lines, reach=0)[:, 0]
        return float(np.where(visible, np.mean(by_cue, axis=0), self.tuning.unseen_distance).mean())

    def _usable(self, lines: Lines, reach: int) -> Bools:
        longest = self.cues[-1]
        return lines.usable(longest.feature, longest.length, reach)

    def _find_targets(self, scene: Scene, points: Floats, pins: Floats) -> Targets:
        sites = self.sites
        along, across = sites.directions(points)
        costs = self._offset_costs(Lines(scene, points[sites.rows], along, self.settings.breadth, self.leans))
        moves, variances, weights = self._choose_moves(costs)
        targets = points + sites.sum_by_point(moves[:, None] * along)
        precisions = sites.sum_by_point(weights[:, None, None] * across[:, :, None] * across[:, None])
        precisions += self.tuning.slide_precision * np.eye(2)
        pinned = np.isfinite(pins[:, 0])
        targets[pinned] = pins[pinned]
        precisions[pinned] = self.tuning.pin_precision * np.eye(2)
        return Targets(targets, precisions, np.where(pinned, 0, variances[: len(points)]))

    def _offset_costs(self, lines: Lines) -> Floats:
        """(n_sites, n_offsets) above each site's best. A site that sees nothing has no preference."""
        usable = self._usable(lines, self.settings.reach)
        costs = sum(cue.costs(lines, self.settings.reach) for cue in self.cues)
        best = np.where(usable, costs, 1e9).min(1, keepdims=True)
        return np.where(usable, costs - best, self.tuning.max_cost * usable.any(1, keepdims=True))

    def _choose_moves(self, costs: Floats) -> tuple[Floats, Floats, Floats]:
        """Each site's move along its line, the variance about it, and the precision that the picture adds."""
        reach = self.settings.reach
        offsets = np.arange(-reach, reach + 1)
        capped = np.minimum(costs, self.tuning.max_cost) + 1e-6 * np.abs(offsets)  # a tie stays put
        moves = subpixel_minima(costs, self._choose_offsets(capped)) - reach
        likelihoods = np.exp(-capped)
        scatter = (likelihoods * (offsets - moves[:, None]) ** 2).sum(1) / likelihoods.sum(1)
        variances = scatter + self.tuning.min_variance
        flat_variances = offsets.var() + moves**2 + self.tuning.min_variance  # if all offsets looked alike
        return moves, variances, np.maximum(1 / variances - 1 / flat_variances, 0)

    def _choose_offsets(self, costs: Floats) -> Ints:
        choices = costs.argmin(1)
        if self.settings.stiffness:
            for chain, closed in self.sites.chains:
                on_warp = self.sites.follows_warp(chain)
                linked = on_warp == np.roll(on_warp, 1)  # offsets along unlike directions are not comparable
                choices[chain] = minimal_cost_path(costs[chain], self.settings.stiffness * linked, closed=closed)
        return choices

    def _add_size_prior(self, targets: Targets, points: Floats, scene: Scene) -> Targets:
        """The targets with a prior on the training size, which is all that keeps a thin shape from shrinking."""
        size = fit_pose(self.shape.mean, points).scale * scene.pose.scale
        same_resolution = 1 / self.tuning.size_range < size < self.tuning.size_range
        if not same_resolution or self.settings.shape_fit == "projection":
            return targets
        centre = points.mean(0)
        at_mean_size = centre + (points - centre) / size
        variance = (self.size_deviation * max(radius(at_mean_size), 1)) ** 2
        precision = 1 / (self.tuning.evidence_weight * len(points) * variance)  # one observation, shared by all points
        precisions = targets.precisions + precision * np.eye(2)
        information = precision * (at_mean_size - targets.points)
        moves = np.linalg.solve(precisions, information[..., None])[..., 0]
        return Targets(targets.points + moves, precisions, targets.variances)

    def _fit_shape(self, targets: Targets, pins: Floats) -> Floats:
        if self.settings.shape_fit == "projection" and np.isnan(pins).all():
            return self.shape.project(targets.points)
        return self.shape.fit(targets.points, self.tuning.evidence_weight * targets.precisions, prior=True)

    @cached_property
    def _chain_kernel(self) -> Floats:
        """(n_points, n_points) a Gaussian kernel along each chain."""
        kernel = np.eye(self.shape.layout.size)
        for chain, closed in self.sites.chains:
            distances = steps_apart(len(chain), closed) / self.tuning.free_span
            kernel[np.ix_(chain, chain)] = np.exp(-(distances**2) / 2)
        return kernel

    @cached_property
    def _free_covariance(self) -> Floats:
        """Of departures from the shape model. Around a short closed chain, the kernel itself is not quite one."""
        variances, modes = np.linalg.eigh(self._chain_kernel)
        return self.settings.freedom**2 * isotropic((modes * np.maximum(variances, 0)) @ modes.T)

    def _fit_residuals(self, points: Floats, targets: Targets) -> Floats:
        """The points plus a Gaussian-process fit to what the shape model left unexplained."""
        information = (targets.precisions @ targets.points[..., None])[..., 0]
        seen = seen_with(np.arange(len(points)), targets.precisions, information)
        return self.shape.untangle(GaussianPrior(points, self._free_covariance).given(seen).mean)

    def _spread(self, points: Floats, targets: Targets) -> Floats:
        """Half the root of the experts' variances plus their squared residuals, averaged along the contour."""
        squares = targets.variances + ((targets.points - points) ** 2).sum(1)
        return np.sqrt(self._chain_kernel @ squares / self._chain_kernel.sum(1)) / 2


def learn_level(
    shape: ShapeModel,
    rows: Ints,
    step: float,
    samples: Sequence[Sample],
    size_deviation: float,
    outward: Floats,
    settings: AsmSettings,
) -> Level:
    """Learn from each sample's profiles at its points, of which this level has `rows`.

    `outward` (n_points, 2) leads away from an opening, and is zero where profiles are to be centred.
    """
    tuning = Tuning()
    sites = Sites(shape, settings.end_profiles)
    leans = np.rint((outward[rows[sites.rows]] * sites.directions(shape.mean)[0]).sum(1))
    lines = []
    for sample in samples:
        # Lines follow the model's smooth shape, as they will in a search.
        labelled = sample.points[rows]
        smooth = shape.fit(labelled)
        scene = scene_around(sample.image, shape.mean, smooth, step, settings, tuning.blur)
        centres = scene.pose.inverse(np.where(np.isnan(labelled), smooth, labelled))
        along, _ = sites.directions(scene.pose.inverse(smooth))
        lines.append(Lines(scene, centres[sites.rows], along, settings.breadth, leans))
    known = np.isfinite([sample.points[rows[sites.rows], 0] for sample in samples])
    sources = np.array([sample.source for sample in samples])
    cues = learn_cues(lines, known, sources, sites.pools(settings.window), settings)
    return Level(settings, tuning, step, rows, shape, cues, size_deviation, leans)
