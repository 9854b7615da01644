"""What a model knows about video, beyond its fitter.

Throughout tracking, the points of all views stand end to end in one (n_points, 2) array.
"""

from dataclasses import dataclass

from ossa.core.arrays import Floats, Image
from ossa.core.stored import changed, stored
from ossa.pipeline.tracking.appearance import FrameAppearance
from ossa.pipeline.tracking.candidates import CandidateFinder
from ossa.pipeline.uncertainty import ErrorModel
from ossa.shape.epipolar import ViewPair


@stored(
    "tracker",
    changed(renamed={"likenesses": "appearances", "calibration": "error_model"}),
    changed(added={"finders": (), "scenes": (), "usual_mismatch": None}),
    changed(added={"measure_factors": None}),
)
@dataclass(frozen=True, eq=False)
class Tracker:
    sizes: tuple[tuple[int, int], ...]  # each view's width and height
    radii: tuple[float, ...]  # the object's root mean square radius in each view
    shapes: Floats  # (n_examples, n_points, 2) the labels, with missing points filled in
    appearances: tuple[FrameAppearance, ...]  # one per view
    pairs: tuple[ViewPair, ...]
    cross_view: bool  # whether views correct one another, or are only compared
    error_model: ErrorModel  # from held-out labelled frames
    high_cost: float = 0.0  # a fit that costs more than this is also tried from further off
    novelty: float | None = None  # of a typical held-out frame, if error90 is to follow it
    finders: tuple[CandidateFinder, ...] = ()  # one for each view that has landmarks
    scenes: tuple[Image, ...] = ()  # a thumbnail of each view, where views are compared
    usual_mismatch: Floats | None = None  # (n_points,) of held-out fits, if the method judges points singly
    measure_factors: Floats | None = None  # (n_points,) times a landmark's error90: its part in that of a measure

    @property
    def error90(self) -> Floats:
        """(n_points,) in an ordinary frame."""
        return self.error_model.error90
