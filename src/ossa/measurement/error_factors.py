"""From the error90 of points to that of a measure, or of its change, by the factors that a model wrote beside them."""

from collections.abc import Sequence
from dataclasses import replace
from math import hypot, isnan, nan

import numpy as np

from ossa.core.arrays import Floats
from ossa.core.labels import Annotation, Shape
from ossa.measurement.value import Measurement


def with_measure_errors(annotation: Annotation) -> Annotation:
    """A copy in which each point's error90 is its part in the error90 of a width or angle."""
    if all(shape.measure_factor is None for shape in annotation.shapes):
        return annotation
    return replace(annotation, shapes=tuple(_scaled(shape, shape.measure_factor) for shape in annotation.shapes))


def with_triangulation_errors(annotation: Annotation) -> Annotation:
    """The same, but never less than the point's own, since a triangulated point is a result as well as a part."""
    if all(shape.measure_factor is None for shape in annotation.shapes):
        return annotation
    shapes = (s if s.measure_factor is None else _scaled(s, np.fmax(s.measure_factor, 1)) for s in annotation.shapes)
    return replace(annotation, shapes=tuple(shapes))


def with_repeat_errors(annotation: Annotation) -> Annotation:
    """The same for the error90 of a change. Only a model's own shape repeats as the model does."""

    def factor(shape: Shape) -> Floats | None:
        touched = shape.origin == "human" or (shape.by_hand is not None and shape.by_hand.any())
        return shape.measure_factor if touched or shape.repeat_factor is None else shape.repeat_factor

    return replace(annotation, shapes=tuple(_scaled(shape, factor(shape)) for shape in annotation.shapes))


def with_repeat90(values: Sequence[Measurement], repeats: Sequence[Measurement]) -> list[Measurement]:
    """`repeats` are the same measurements, made on `with_repeat_errors` of their annotation."""
    errors = {repeat.name: repeat.error90 for repeat in repeats}
    return [replace(value, repeat90=errors.get(value.name, nan)) for value in values]


def change_error90(now: Measurement, then: Measurement) -> float:
    """What a model gets wrong in one subject it mostly gets wrong at both visits, so only the rest counts."""
    return hypot(*(each.error90 if isnan(each.repeat90) else each.repeat90 for each in (now, then)))


def _scaled(shape: Shape, factor: Floats | None) -> Shape:
    if shape.error90 is None or factor is None:
        return shape
    error90 = shape.error90 * np.nan_to_num(factor, nan=1)
    return replace(shape, error90=error90, measure_factor=None, repeat_factor=None)
