"""The active shape model's settings, and those of the paper."""

from dataclasses import dataclass, replace
from typing import Literal

from ossa.core.labels import Labels
from ossa.core.stored import changed, stored
from ossa.methods.asm.experts.features import Feature
from ossa.shape import ShapeSettings
from ossa.shape.settings import reasons


@stored("asm.settings", changed(added={"keep_swapped": False}), changed(added={"openings": False}))
@dataclass(frozen=True)
class AsmSettings(ShapeSettings):
    """Lengths are in pixels of the level being searched."""

    feature: Literal["mixed", Feature] = "mixed"
    expert: Literal["mahalanobis", "knn", "rvm", "rvm-fast"] = "mahalanobis"
    profile: int = 11  # samples in a profile
    breadth: int = 3  # parallel lines averaged into one profile
    window: int = 2  # landmarks on each side whose profiles are pooled in training: the paper's W
    narrowing: bool = True  # whether to learn also from each example with a gap between two contours narrowed
    openings: bool = True  # whether profiles in video leave out what shows between contours that open and shut
    neighbours: int = 10  # for knn: K
    kernel_width: float | None = None  # for rvm; None adapts it to the profiles
    reach: int = 4  # how far a point may move in one step; for rvm, T
    stiffness: float = 0.0  # of the minimal-cost path; 0 lets each point choose alone
    end_profiles: bool = True  # whether the ends of an open contour also search along it
    shape_fit: Literal["weighted", "projection"] = "weighted"
    freedom: float = 2.0  # how far the last steps may stray from the shape model
    levels: int | None = None
    thinning: bool = False  # whether each coarser level keeps only every second landmark
    resolution: int | None = 128  # larger objects are searched at this RMS radius; None keeps the training pixels
    iterations: int = 6  # at most, per level
    start: Literal["search", "shafts"] = "search"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_range("profile", 3, 65)
        self.check_range("breadth", 1, 15)
        self.check_range("window", 0, 64)
        self.check_range("neighbours", 1, 1000)
        self.check_range("kernel_width", 1e-3, 1e6)
        self.check_range("reach", 2, 32)
        self.check_range("stiffness", 0, 100)
        self.check_range("freedom", 0, 100)
        self.check_range("levels", 1, 8)
        self.check_range("resolution", 16, 2000)
        self.check_range("iterations", 1, 100)

    def unused(self, labels: Labels) -> dict[str, str]:
        trunks = {s.name: s.kind for annotation in labels for s in annotation.shapes if s.trunk is None}
        contours = [kind for kind in trunks.values() if kind != "point"]
        return super().unused(labels) | reasons(
            (self.expert != "knn", f"the expert is {self.expert}", "neighbours"),
            (not self.expert.startswith("rvm"), f"the expert is {self.expert}", "kernel_width"),
            (self.levels == 1, "there is one level", "thinning"),
            (len(contours) < 2, "the labels have no two contours", "narrowing"),
            ("open" not in contours, "the labels have no open contour", "end_profiles"),
            (not contours, "the labels have no contour", "window stiffness thinning openings"),
        )


# Seise et al., Section IV-A: the best settings for the tibia.
_PAPER = AsmSettings(
    correspondence="mdl",
    ends="free",
    warp="parallel",
    modes=17,
    feature="g-scaled-gradient",
    expert="knn",
    breadth=1,
    window=6,
    narrowing=False,
    openings=False,
    neighbours=5,
    kernel_width=0.5,
    reach=7,
    end_profiles=False,
    shape_fit="projection",
    freedom=0.0,
    thinning=True,
    resolution=None,
    start="shafts",
)
PRESETS = {
    "paper": _PAPER,
    "paper-lips": replace(  # Section IV-B
        _PAPER,
        ends="fixed",
        curvature=0.0,
        warp="per-image",
        modes=6,
        feature="normalised-gradient",
        expert="mahalanobis",
        window=0,
        start="search",
    ),
}
