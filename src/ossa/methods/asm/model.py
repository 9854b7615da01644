"""The trained model, and its search from coarse to fine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ossa.core.arrays import Floats, Image
from ossa.core.geometry.pose import fit_pose, radius
from ossa.core.progress import steps
from ossa.core.stored import stored
from ossa.methods.asm.level import Level, learn_level
from ossa.methods.asm.samples import Sample, narrowed_copies
from ossa.methods.asm.settings import AsmSettings
from ossa.methods.asm.shafts import ShaftStart, learn_shaft_start
from ossa.methods.base import Example, Fit
from ossa.shape import ShapeModel, learn_shape_model
from ossa.shape.multiview import View
from ossa.shape.openings import outward_directions, shutting

COARSEST_RADIUS = 12  # pixels; unless `levels` is set, no level shows the object smaller than this
MIN_LEVELS = 2
MIN_INTERVALS = 12  # that thinning leaves on a contour
MIN_SIZE_DEVIATION = 0.03  # added in quadrature, as a few examples understate how much sizes vary


@stored("asm")
@dataclass(frozen=True, eq=False)
class Asm:
    views: tuple[View, ...]
    levels: tuple[tuple[Level, ...], ...]  # for each view, the coarsest first
    shafts: ShaftStart | None = None

    def starts(self, image: Image) -> list[Floats] | None:
        """Where the paper's initialiser would begin; None if the model does not use it."""
        return None if self.shafts is None else self.shafts.starts(image)

    def refine(
        self,
        images: Sequence[Image],
        start: Sequence[Floats],
        *,
        pins: Sequence[Floats] | None = None,
        near: bool = False,
    ) -> Fit:
        """See `Fitter.refine`. Each view is searched by itself."""
        found, spreads, costs = [], [], []
        for index, (view, levels, image) in enumerate(zip(self.views, self.levels, images, strict=True)):
            pinned = np.full(view.shape.mean.shape, np.nan) if pins is None else pins[index]
            searched = levels[-levels[-1].tuning.near_levels :] if near else levels
            points, spread = _search(view.shape, searched, image, start[index], pinned)
            found.append(points)
            spreads.append(spread)
            costs += [level.appearance_cost(image, points[level.rows]) for level in levels]
        return Fit(tuple(found), tuple(spreads), float(np.mean(costs)))


def _search(
    shape: ShapeModel, levels: Sequence[Level], image: Image, start: Floats, pins: Floats
) -> tuple[Floats, Floats]:
    held = np.isfinite(pins)
    points = start
    for level in levels:
        # This also supplies the points that the level before did not have.
        precisions = np.where(held[:, 0], level.tuning.pin_precision, 1)
        begin = shape.fit(np.where(held, pins, points), precisions)[level.rows]
        points = np.full(pins.shape, np.nan)
        points[level.rows], spread = level.search(image, begin, pins[level.rows], last=level is levels[-1])
    points = shape.untangle(np.where(held, pins, points), merge_below=shape.min_separation)
    return np.where(held, pins, points), spread


def learn_asm(views: tuple[View, ...], examples: Sequence[Example], settings: AsmSettings) -> Asm:
    settings = replace(settings, openings=settings.openings and all(example.filmed for example in examples))
    views = tuple(map(shutting, views)) if settings.openings else views
    levels = tuple(
        _learn_levels(view.shape, [e.images[index] for e in examples], [e.points[index] for e in examples], settings)
        for index, view in enumerate(views)
    )
    if settings.start == "search" or len(views) > 1:
        return Asm(views, levels)
    shape = views[0].shape
    images = [example.images[0] for example in examples]
    shapes = [shape.fit(example.points[0]) for example in examples]
    return Asm(views, levels, learn_shaft_start(shape.mean, images, shapes))


def _learn_levels(
    shape: ShapeModel, images: Sequence[Image], points: Sequence[Floats], settings: AsmSettings
) -> tuple[Level, ...]:
    """The pyramid of Seise et al., Section III-A. With `thinning`, each level has a shape model of its own."""
    size = max(radius(shape.mean), 1)
    finest = max(size / (settings.resolution or size), 1)  # the finest level's step
    count = settings.levels or max(1 + int(np.log2(size / finest / COARSEST_RADIUS)), MIN_LEVELS)
    labelled = [k for k, own in enumerate(points) if np.isfinite(own).any()]
    examples = [Sample(source, images[k], points[k]) for source, k in enumerate(labelled)]
    samples = examples + (narrowed_copies(shape, examples, finest) if settings.narrowing else [])
    sizes = [fit_pose(shape.mean, shape.fit(example.points)).scale for example in examples]
    size_deviation = float(np.hypot(np.log(sizes).std(), MIN_SIZE_DEVIATION))
    outward = outward_directions(shape.layout, shape.examples) if settings.openings else np.zeros(shape.mean.shape)
    levels = []
    for halvings in steps(range(count)[::-1], "Learning profiles", count):
        layout, rows = shape.layout.subsample(2**halvings if settings.thinning else 1, MIN_INTERVALS)
        thinned = len(rows) < shape.layout.size
        model = learn_shape_model(layout, [own[rows] for own in points], settings) if thinned else shape
        levels.append(learn_level(model, rows, finest * 2**halvings, samples, size_deviation, outward, settings))
    return tuple(levels)
