"""From outlines as people draw them to landmarks that correspond."""

from collections.abc import Sequence
from dataclasses import dataclass

from ossa.arrays import Bools, Floats
from ossa.labels import Annotation
from ossa.layout import Layout


@dataclass(frozen=True, eq=False)
class Landmarked:
    layout: Layout
    points: Floats  # (n_examples, n_points, 2) in each picture's own pixels; NaN where not labelled
    mirrored: Bools  # (n_examples,) which examples must be mirrored to have the model's hand


def correspond(
    annotations: Sequence[Annotation], *, landmarks: int, correspondence: str, mirror: bool, warp: str
) -> Landmarked:
    """Place corresponding landmarks on the annotations of one view."""
    raise NotImplementedError
