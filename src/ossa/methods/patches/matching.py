"""How well the neighbourhood of each point matches the examples, at one scale."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Literal, Self, TypeAlias

import cv2
import numpy as np

from ossa.core.arrays import Floats, Image
from ossa.core.geometry.pose import Pose
from ossa.core.imaging.orientation_features import FILTERS, FORMAT_1_FILTERS, POOL, Filters, orientation_features
from ossa.core.imaging.sampling import warped
from ossa.core.stored import Fields, Part, changed, stored
from ossa.methods.patches.correlation import blend_correlations, correlate, cut_windows

Features: TypeAlias = Literal["grey", "gradients"]

REACH = 3  # samples searched each way
FINER = 3  # the matches are interpolated this many times more finely
MOST_TEMPLATES = 24
RIDGE = 0.4
EDGE_DEPTH, EDGE_SOFTNESS = 1.0, 0.7  # samples into the opening at which a patch fades, and over which it does
OUTWARD_SHIFT = 3.0  # samples by which a patch's weight moves away from the opening


@cache
def square_grid(count: int) -> Floats:
    return np.stack(np.meshgrid(*[np.arange(count) - (count - 1) / 2] * 2), axis=-1)


def _cubic_weights(count: int) -> Floats:
    """The matrix of Keys' cubic interpolation from `count` samples to FINER times as many, its ends kept straight."""
    gap = np.abs(np.linspace(0, count - 1, (count - 1) * FINER + 1)[:, None] - np.arange(-1, count + 1))
    weights = np.where(gap < 1, (1.5 * gap - 2.5) * gap**2 + 1, np.where(gap < 2, (1 - gap) * (2 - gap) ** 2 / 2, 0))
    return (weights @ np.pad(np.eye(count), ((1, 1), (0, 0)), "reflect", reflect_type="odd")).astype(np.float32)


_CUBIC = _cubic_weights(2 * REACH + 1)
_INTERPOLATION = np.kron(_CUBIC, _CUBIC).T  # from the whole samples within reach to OFFSETS
OFFSETS = square_grid(len(_CUBIC)).reshape(-1, 2) / FINER  # in samples


def value_at(maps: Floats, offsets: Floats) -> Floats:
    """Each of maps (n, len(OFFSETS)), at the nearest of OFFSETS to its own offset (n, 2)."""
    columns, rows = np.rint(FINER * (np.clip(offsets, -REACH, REACH) + REACH)).astype(int).T
    return maps[np.arange(len(maps)), rows * len(_CUBIC) + columns]


@stored("patches.grey")
@dataclass(frozen=True)
class GreyMaps:
    """Band-passed log grey, which suits X-rays, whose layers add in the logarithm."""

    band: tuple[float, float] = (0.6, 1.1)  # the two blurs whose difference is taken, in samples
    black_level: float = 0.25  # how far black lies below the darkest sample, as a share of the range

    def __call__(self, image: Image, pose: Pose, size: tuple[int, int]) -> Image:
        grey = warped(image, pose, size)
        darkest, brightest = cv2.minMaxLoc(grey)[:2]
        rounding = 1e-3 * abs(darkest)  # so that even a flat picture stays above black
        grey = np.log(grey - np.float32(darkest - self.black_level * (brightest - darkest) - rounding - 1e-12))
        fine, coarse = (cv2.GaussianBlur(grey, (0, 0), blur) for blur in self.band)
        return fine - coarse


@stored("patches.gradients")
@dataclass(frozen=True)
class GradientMaps:
    """Orientation features less their local mean, which suit changing surfaces."""

    filters: Filters = FILTERS
    mean_blur: float = 2.5  # samples
    mean_window: int = 13

    def __call__(self, image: Image, pose: Pose, size: tuple[int, int]) -> Image:
        finer = Pose(1 / POOL, (1 / POOL - 1) / 2 * (1 + 1j))
        maps = orientation_features(warped(image, pose @ finer, (POOL * size[0], POOL * size[1])), self.filters)
        return maps - cv2.GaussianBlur(maps, (self.mean_window,) * 2, self.mean_blur)


@stored("patches.cutter")
@dataclass(frozen=True)
class Cutter:
    """What a patch is: a tapered grid of cells on some feature maps."""

    maps: GreyMaps | GradientMaps
    cells: int  # across a patch
    stride: int  # samples between them
    taper: float = 0.3  # the Gaussian window's standard deviation, as a share of the patch
    margin: int = 4  # samples around the patches, for the maps' blurs

    @property
    def span(self) -> int:
        """Samples across a patch."""
        return (self.cells - 1) * self.stride + 1

    def patches(self, image: Image, points: Floats, factor: complex) -> Floats:
        """(n_points, length): the patch at each point, on a grid whose unit step is `factor`, in pixels."""
        cells = self.windows(image, points, factor, 0)[:, :: self.stride, :: self.stride]
        return self.tapered(cells.reshape(len(points), -1))

    def windows(self, image: Image, points: Floats, factor: complex, reach: int) -> Floats:
        """(n_points, side, side, n_maps): the samples that a patch covers as it moves `reach` each way."""
        beyond = self.span * abs(factor)
        local = Pose(factor).inverse(np.clip(points, -beyond, np.add(image.shape[::-1], beyond)))
        margin = self.span // 2 + reach + self.margin
        corner = local.min(0) - margin
        width, height = (np.ceil(local.max(0) - corner).astype(int) + margin + 1).tolist()
        maps = self.maps(image, Pose(factor) @ Pose(1, complex(*corner)), (width, height))
        return cut_windows(maps.reshape(height, width, -1), local - corner, self.span + 2 * reach)

    def tapered(self, patches: Floats) -> Floats:
        """Patches (..., length), weighted towards their middles."""
        return patches * self._window.repeat(patches.shape[-1] // len(self._window))

    @cached_property
    def _window(self) -> Floats:
        squares = (square_grid(self.cells) ** 2).sum(2).ravel()
        return np.exp(-squares / 2 / (self.taper * self.cells) ** 2).astype(np.float32)


CUTTERS = {"grey": Cutter(GreyMaps(), cells=21, stride=1), "gradients": Cutter(GradientMaps(), cells=7, stride=2)}


def _with_constants(fields: Fields) -> Fields:
    """Version 1 only named its features."""
    if fields["features"] == "grey":
        maps, cells, stride = Part("patches.grey", 1, {"band": (0.6, 1.3), "black_level": 0.25}), 15, 1
    else:
        gradients = {"filters": FORMAT_1_FILTERS, "mean_blur": 2.5, "mean_window": 13}
        maps, cells, stride = Part("patches.gradients", 1, gradients), 7, 2
    cutter = Part("patches.cutter", 1, {"maps": maps, "cells": cells, "stride": stride, "taper": 0.3, "margin": 4})
    kept = {name: value for name, value in fields.items() if name != "features"}
    return kept | {"cutter": cutter, "ridge": 0.4, "contrast_floor": 0.05, "best_match": 0.9}


@stored("patches.templates", _with_constants, changed(added={"masks": None}))
@dataclass(frozen=True, eq=False)
class Templates:
    """One view's patches at one scale."""

    cutter: Cutter
    step: float  # pixels per sample
    patches: Floats  # (n_sites, n_templates, length), of unit length, or zero where not labelled
    mixing: Floats  # (n_sites, n_templates, n_templates): from correlations to the weights of the best blend
    ridge: float  # the penalty on those weights
    contrast_floor: float = 0.05  # as a share of the mean energy of a site's patches, so that flat ones match nothing
    best_match: float = 0.9  # the share of a patch that even a perfect match is taken to explain
    masks: Floats | None = None  # (n_sites, n_cells) weights on each site's cells, if they do not all count alike

    def matches(self, image: Image, points: Floats, factor: complex) -> Floats:
        """(n_sites, len(OFFSETS)): minus the log of the share of each patch that no blend of templates explains."""
        windows = self.cutter.windows(image, points, self.step * factor, REACH)
        products, energy = correlate(windows, *self._filters, self.cutter.cells, self.cutter.stride)
        with_blend = blend_correlations(products, energy, self.mixing, self.ridge, self.contrast_floor)
        return -np.log(1 - self.best_match * np.clip(with_blend @ _INTERPOLATION, 0, 1) ** 2)

    def with_patches(self, patches: Floats, *, verified: bool) -> Self:
        """With further examples' patches (n_sites, n_examples, length).

        Those that are not `verified` only join the templates that are most like them, whose noise they average out.
        """
        if verified:
            patches = np.concatenate([self.patches, _distinct(patches, self.masks)], axis=1)
        else:
            patches = _unit(
                self.patches + np.array(list(map(_sums_by_nearest, self.patches, _unit(_masked(patches, self.masks)))))
            )
        return replace(self, patches=patches, mixing=_mixing(patches, self.ridge))

    @cached_property
    def _filters(self) -> tuple[Floats, Floats]:
        """The templates and the weights of a patch's energy, weighted as the picture's own patches are not."""
        weights = _masked(self.cutter.tapered(np.ones_like(self.patches[:, :1], np.float32)), self.masks)
        return np.ascontiguousarray(self.patches * weights, np.float32), np.ascontiguousarray(weights[:, 0] ** 2)


def learn_templates(cutter: Cutter, step: float, patches: Floats, outward: Floats | None = None) -> Templates:
    """From each example's patches (n_sites, n_examples, length), less the side opposite `outward` (n_sites, 2)."""
    masks = None
    if outward is not None and outward.any():
        grid = cutter.stride * square_grid(cutter.cells).reshape(-1, 2)
        masks = _one_sided(grid, outward, cutter.stride * cutter.taper * cutter.cells)
    patches = _distinct(patches, masks)
    return Templates(cutter, step, patches, _mixing(patches, RIDGE), RIDGE, masks=masks)


def _one_sided(grid: Floats, outward: Floats, taper_sd: float) -> Floats:
    """(n_sites, len(grid)) weights on a patch's cells (in samples) that leave out the opening at each site."""
    depths = outward @ grid.T
    weights = np.exp(OUTWARD_SHIFT * depths / taper_sd**2) / (1 + np.exp(-(depths + EDGE_DEPTH) / EDGE_SOFTNESS))
    return np.where(outward.any(1, keepdims=True), weights, 1).astype(np.float32)


def _masked(patches: Floats, masks: Floats | None) -> Floats:
    return patches if masks is None else patches * masks.repeat(patches.shape[2] // masks.shape[1], axis=1)[:, None]


def _distinct(patches: Floats, masks: Floats | None) -> Floats:
    """Masked, and of unit length. Beyond MOST_TEMPLATES, similar ones are averaged."""
    patches = _unit(_masked(patches, masks))
    return _unit(np.array([_cluster_sums(site) for site in patches])) if patches.shape[1] > MOST_TEMPLATES else patches


def _mixing(patches: Floats, ridge: float) -> Floats:
    return np.linalg.inv(patches @ patches.swapaxes(1, 2) + ridge * np.eye(patches.shape[1])).astype(np.float32)


def _unit(patches: Floats) -> Floats:
    return patches / np.maximum(np.linalg.norm(patches, axis=-1, keepdims=True), 1e-9)


def _cluster_sums(patches: Floats) -> Floats:
    """Sums of the patches nearest to each of MOST_TEMPLATES that are least like one another."""
    similarity = patches @ patches.T
    unlabelled = similarity.diagonal() < 0.5
    seeds = [int(similarity.sum(1).argmax())]
    while len(seeds) < MOST_TEMPLATES:
        seeds.append(int((similarity[seeds].max(0) + unlabelled).argmin()))
    return _sums_by_nearest(patches[seeds], patches)


def _sums_by_nearest(centres: Floats, patches: Floats) -> Floats:
    return ((centres @ patches.T).argmax(0) == np.arange(len(centres))[:, None]).astype(np.float32) @ patches
