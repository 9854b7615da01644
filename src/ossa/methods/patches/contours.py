"""Contours in video. Patches follow the landmarks and a few keypoints of each contour, and outlines do the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ossa.core.arrays import Floats, Image, Ints
from ossa.core.stored import stored
from ossa.methods.base import Example, Fit, TrainingSet, object_radii
from ossa.methods.patches.fitter import Patches
from ossa.methods.patches.learning import PatchSettings, PatchTrainer, Pyramid
from ossa.methods.patches.outline import Outline, OutlineTrainer
from ossa.shape.epipolar import Rig
from ossa.shape.multiview import View, rows_of, untangle
from ossa.shape.openings import shutting

KEYPOINT_INTERVALS = 12  # along each contour
SCALES = 3  # of patches, which then leave the edges within reach


@stored("patches.contours")
@dataclass(frozen=True, eq=False)
class Contours:
    views: tuple[View, ...]
    keypoints: tuple[Ints, ...]  # in each view, the points of `patches`
    patches: Patches
    outlines: tuple[tuple[Outline, ...], ...]  # by view

    @cached_property
    def _keypoint_rows(self) -> Ints:
        return np.concatenate([rows.start + own for rows, own in zip(rows_of(self.views), self.keypoints, strict=True)])

    def under(self, rig: Rig | None) -> Self:
        if rig is not None:
            pairs = (replace(pair, rows=np.searchsorted(self._keypoint_rows, pair.rows)) for pair in rig.pairs)
            rig = replace(rig, pairs=tuple(pairs))
        return replace(self, patches=self.patches.under(rig))

    def with_examples(self, examples: Sequence[Example], *, verified: bool = True) -> Self:
        def taught(outline: Outline, view: int) -> Outline:
            drawn = [example for example in examples if np.isfinite(example.points[view][outline.rows]).all()]
            shapes = np.array([example.points[view][outline.rows] for example in drawn])
            return outline.with_examples([example.images[view] for example in drawn], shapes) if drawn else outline

        sparse = [_at_keypoints(example, self.keypoints) for example in examples]
        fitter = replace(self, patches=self.patches.with_examples(sparse, verified=verified))
        if not verified:
            return fitter
        outlines = tuple(tuple(taught(each, view) for each in own) for view, own in enumerate(self.outlines))
        return replace(fitter, outlines=outlines)

    def refine(
        self,
        images: Sequence[Image],
        start: Sequence[Floats],
        *,
        pins: Sequence[Floats] | None = None,
        near: bool = False,
    ) -> Fit:
        pins = pins or [np.full(points.shape, np.nan) for points in start]
        rough = self.patches.refine(images, _rows(start, self.keypoints), pins=_rows(pins, self.keypoints), near=near)
        found, spreads = [], []
        for index, (view, image, pinned) in enumerate(zip(self.views, images, pins, strict=True)):
            points, spread = np.empty(pinned.shape), np.empty(len(pinned))
            points[self.keypoints[index]], spread[self.keypoints[index]] = rough.points[index], rough.spread[index]
            for outline in self.outlines[index]:
                rows = outline.rows
                points[rows], spread[rows] = outline.fit(image, points[rows[outline.keypoints]], pinned[rows])
            found.append(untangle(view, np.where(np.isnan(pinned), points, pinned), pinned))
            spreads.append(spread)
        unaided = np.concatenate(found)
        if rough.unaided is not None:
            unaided[self._keypoint_rows] += rough.unaided - np.concatenate(rough.points)
        mismatch = np.full(len(unaided), np.nan)
        mismatch[self._keypoint_rows] = rough.mismatch
        return Fit(tuple(found), tuple(spreads), rough.cost, unaided, mismatch)


class ContourTrainer:
    """Called with any of its examples, it gives the fitter that learns from those alone."""

    def __init__(self, views: tuple[View, ...], examples: Sequence[Example], settings: PatchSettings) -> None:
        self._views, self._examples = tuple(map(shutting, views)), list(examples)
        layouts = [view.shape.layout for view in views]
        sparse, self._keypoints = zip(*(each.subsample(each.size, KEYPOINT_INTERVALS) for each in layouts), strict=True)
        self._sparse = tuple(_at_keypoints(example, self._keypoints) for example in examples)
        training_set = TrainingSet({view.name: own for view, own in zip(views, sparse, strict=True)}, self._sparse)
        pyramid = Pyramid("gradients" if settings.features == "auto" else settings.features, 0, SCALES)
        self._patches = PatchTrainer(training_set.views(self._sparse, settings), self._sparse, settings, pyramid)
        self._outlines = [self._outline_trainers(*each) for each in enumerate(object_radii(views, examples))]

    def __call__(self, examples: Sequence[Example]) -> Contours:
        kept = np.array([example in examples for example in self._examples])
        patches = self._patches([self._sparse[k] for k in np.flatnonzero(kept)])
        outlines = tuple(tuple(learn(kept) for learn in own) for own in self._outlines)
        return Contours(self._views, self._keypoints, patches, outlines)

    def _outline_trainers(self, view: int, size: float) -> list[OutlineTrainer]:
        layout = self._views[view].shape.layout
        images = [example.images[view] for example in self._examples]
        labels = np.array([example.points[view] for example in self._examples])
        trunks = [piece for piece in layout.pieces if piece.kind != "point" and piece.trunk is None]
        return [OutlineTrainer(layout, trunk, self._keypoints[view], images, labels, size) for trunk in trunks]


def _rows(points: Sequence[Floats], rows: Sequence[Ints]) -> tuple[Floats, ...]:
    return tuple(own[kept] for own, kept in zip(points, rows, strict=True))


def _at_keypoints(example: Example, keypoints: Sequence[Ints]) -> Example:
    return replace(example, points=_rows(example.points, keypoints))
