"""How the error90 of widths and angles stands to that of their points, learned by measuring held-out examples.

The errors of points are neither independent nor Gaussian, so carrying them through a formula is only a first guess.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from ossa.core.arrays import Floats, Image
from ossa.core.geometry.pose import Pose
from ossa.core.imaging.reference_frame import extent
from ossa.core.imaging.sampling import shrunk
from ossa.core.labels import Annotation, Shape
from ossa.core.layout import Layout
from ossa.core.stored import stored
from ossa.measurement import Measurement, measure_annotation
from ossa.measurement.kinematics import wrapped
from ossa.measurement.spec import Spec, default_spec, read_spec
from ossa.pipeline.uncertainty import AIM
from ossa.shape.gaps import gaps_of

DRAWS = 12  # distances, and as many angles, between random landmarks in each example
FEWEST_VALUES = 10  # from which a factor is learned
# A retaken picture: limits on its turn in radians and on the logarithms of its scale and gamma,
# and its fresh noise as a share of the range of grey.
TURN, ZOOM, GAMMA, NOISE = np.radians(4), 0.1, 0.35, 0.01
SURROUNDINGS = 0.4  # how much about the object is retaken, as a share of its size


@stored("error_factors")
@dataclass(frozen=True)
class Factors:
    """What a point's error90 is multiplied by before it is carried through a measure. None if not known."""

    measure: float | None = None  # for the distance from the measure that the labels give
    repeat: float | None = None  # for the distance from the model's own measure of a retaken picture

    def on(self, shape: Shape) -> Shape:
        measure, repeat = (None if by is None else np.full(len(shape.points), by) for by in (self.measure, self.repeat))
        return replace(shape, measure_factor=measure, repeat_factor=repeat)


@dataclass(frozen=True, eq=False)
class Placed:
    points: Floats
    error90: Floats


Pair = tuple[Placed, Placed]  # two versions of one object, in one picture's pixels
Values = dict[tuple[int, str], Measurement]  # by the spec's number and the measure's name


def learn_width_factors(layout: Layout, mean: Floats, labelled: Sequence[Pair], retaken: Sequence[Pair]) -> Factors:
    """From the joint space between each two contours that face one another."""
    specs = _joint_spaces(layout, mean)
    widths = cache(partial(_measured, layout, specs))  # a fit is in several pairs
    return Factors(*(_factor(map(widths, pair) for pair in pairs) for pairs in (labelled, retaken)))


def learn_landmark_factors(layout: Layout, labelled: Sequence[Pair], retaken: Sequence[Pair]) -> Factors:
    """From distances and angles between random landmarks, since the user's own are not known yet."""
    names, rng = [piece.name for piece in layout.pieces if piece.kind == "point"], np.random.default_rng(0)

    def measured(pair: Pair) -> Iterable[Values]:
        return map(partial(_measured, layout, _random_measures(names, rng)), pair)

    return Factors(*(_factor(map(measured, pairs)) for pairs in (labelled, retaken)))


def retake(image: Image, points: Floats, rng: np.random.Generator) -> tuple[Image, Pose]:
    """The object's surroundings turned, rescaled, shifted, with a random gamma and noise; and the pose into them."""
    part, to_part = shrunk(image, 1, points, SURROUNDINGS * extent(points))
    turn, zoom, gamma, *shift = rng.uniform(-1, 1, 5)
    scale, centre = np.exp(ZOOM * zoom), points.mean(0)
    place = scale * complex(*to_part(centre)) + complex(*shift)
    pose = Pose(scale * np.exp(1j * TURN * turn), place) @ Pose(1, -complex(*centre))
    matrix = (pose @ Pose(1, -complex(*to_part(np.zeros(2))))).matrix
    size = np.ceil(scale * np.array(part.shape[::-1])).astype(int).tolist()
    moved = cv2.warpAffine(part, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    toned = ((moved - moved.min()) / (np.ptp(moved) or 1)) ** float(np.exp(GAMMA * gamma))
    return toned + NOISE * rng.standard_normal(toned.shape, np.float32), pose


def _measured(layout: Layout, specs: Sequence[Spec], placed: Placed) -> Values:
    annotation = Annotation(Path(), layout.shapes(placed.points, placed.error90))
    return {(k, each.name): each for k, spec in enumerate(specs) for each in measure_annotation(annotation, spec)}


def _factor(pairs: Iterable[Iterable[Values]]) -> float | None:
    """By how much the propagated error90 must grow or shrink to hold the differences within the pairs."""
    ratios = np.array([ratio for pair in pairs for ratio in _ratios(*pair)])
    ratios = ratios[np.isfinite(ratios)]
    return float(np.quantile(ratios, AIM)) if len(ratios) >= FEWEST_VALUES else None


def _ratios(first: Values, second: Values) -> Iterator[float]:
    """For each measure, the difference between the two over the error90 that their points give it."""
    for one, other in ((first[key], second[key]) for key in first if key in second):
        difference, error90 = one.value - other.value, np.hypot(one.error90, other.error90)
        if error90 > 0:
            yield float(abs(wrapped(np.array(difference)) if one.unit == "deg" else difference) / error90)


def _joint_spaces(layout: Layout, mean: Floats) -> list[Spec]:
    if (known := default_spec([piece.name for piece in layout.pieces])).contours:
        return [known]
    gaps = gaps_of(layout, mean)
    trunks = [piece for piece in layout.pieces if piece.kind != "point" and piece.trunk is None]
    return [
        read_spec({"joint_space": {"upper": upper.name, "lower": lower.name}})
        for upper, lower in combinations(sorted(trunks, key=lambda piece: mean[piece.rows, 1].mean()), 2)
        if any(gap.moving.piece is upper and gap.still.piece is lower for gap in gaps)
    ]


def _random_measures(names: Sequence[str], rng: np.random.Generator) -> list[Spec]:
    def tables(kind: str, count: int) -> dict[str, dict[str, list[str]]]:
        draws = range(DRAWS if len(names) >= count else 0)
        return {f"{kind}{k}": {"between": rng.choice(names, count, replace=False).tolist()} for k in draws}

    return [read_spec({"distance": tables("distance", 2), "angle": tables("angle", 3)})] if len(names) > 1 else []
