"""Reasons for a person to look at a fit. Each check compares one statistic with its range over held-out examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

import numpy as np

from ossa.core.arrays import Bools, Floats, Image
from ossa.core.flags import Flag, Flags, joined
from ossa.core.geometry.pose import fit_pose, radius
from ossa.core.imaging.reference_frame import extent
from ossa.core.layout import Layout
from ossa.core.stored import changed, stored
from ossa.pipeline.detection.appearance import AppearanceScore
from ossa.pipeline.detection.ends import outside
from ossa.pipeline.detection.image_quality import blur, coarseness, exposure, missing_shares
from ossa.shape import ShapeModel

FREE_END = 0.12  # the share of an open contour, at each end, that may run off the picture
PARTS, SMALLEST_PART = 5, 3  # a part is a fifth of the scored points, and at least three
SHUT, OPEN = 0.3, 0.8  # a gap, over its usual width, at which the look of its sides counts for nothing, and in full

FAILED = Flag("fit_failed", "the fit has probably failed, so correct it before using its numbers")
SATURATED = Flag("saturated", "saturated or blank: much of the object has no detail")
IMPLANT = Flag("implant", "a uniform area with a sharp edge, such as an implant")
CUT_OFF = Flag("cut_off", "cut off by the edge of the picture")
UNLIKE = Flag("unlike_examples", "does not look like the examples: it may be another body part or view")
UNLIKE_IN_PART = Flag("unlike_in_part", "does not look like the examples in one part")
ODD_SHAPE = Flag("odd_shape", "a shape unlike any trained on")
COARSE = Flag("coarse", "far fewer pixels across than the examples")
BLURRED = Flag("blurred", "far more blurred than the examples")
MISSING = Flag("missing_pixels", "pixels are missing or covered")
AMBIGUOUS = Flag("ambiguous", "another place in the picture looks almost as much like the examples")
UNCERTAIN = Flag("uncertain", "much less certain than usual")


class Tolerance(NamedTuple):
    """How far above the held-out median a limit lies."""

    deviations: float  # robust standard deviations
    least_margin: float  # since a few examples understate any range


TOLERANCES = {
    "dissimilarity": Tolerance(2.6, 0.22),
    "dissimilarity_in_part": Tolerance(3.2, 0.4),
    "shape_distance": Tolerance(4, 0.002),
    "bright_step": Tolerance(4, 0.15),
    "dark_step": Tolerance(4, 0.18),
    "clipped": Tolerance(4, 0.15),
    "overhang": Tolerance(2, 0),
    "missing": Tolerance(4, 0.02),
    "missing_in_part": Tolerance(4, 0.05),
    "uncertainty": Tolerance(2.5, 0.6),
}
HOPELESS = 0.5  # a dissimilarity at which a fit has failed, if that is also past its limit
LOST = 1.4  # times the limit on uncertainty, at which a fit that looks unlike the examples has failed
LONE_UNCERTAINTY = 2.0  # times its usual error90, beyond which a landmark is flagged by itself
DEVIATIONS_TO_90 = 1.28  # from a Gaussian's median to its 90th percentile
SHAPE_MARGIN = 0.8  # of the median shape distance, added to that check's least margin
LEAST_OVERHANG = 0.015  # the lowest limit on it
# Resolution and blur are not faults in the examples themselves, so their limits start from the worst of those.
WORST = 0.98  # the quantile that stands for it
BEYOND_WORST = 1.25
COARSEST = 2.5  # times fewer pixels than the examples, up to which widths hold
BLUR_OF_MEDIAN, BLUR_OF_WORST = 0.5, 0.85  # blur is negative, so these shares are more blurred
SHARP_ENOUGH = -0.27  # the blur of an edge about two pixels wide; noisy examples seem much sharper than any edge is


@stored(
    "detector.checks",
    changed(
        renamed={
            "unlike": "dissimilarity",
            "unlike_in_part": "dissimilarity_in_part",
            "oddness": "shape_distance",
            "beyond": "overhang",
        },
        added={"coarseness": 2.5, "blur": np.inf, "missing": 0.02, "missing_in_part": 0.05},
    ),
    changed(added={"uncertainty": 2.5}),
)
@dataclass(frozen=True)
class QualityChecks:
    """One fit's statistics, or the limits on them. Each is larger when things are worse."""

    dissimilarity: float  # one less the mean appearance score
    dissimilarity_in_part: float  # the same for the worst part of the object
    shape_distance: float  # the Procrustes distance from the mean shape, as a share of its radius
    bright_step: float  # the step at the edge of the brightest area, as a share of the grey range
    dark_step: float
    clipped: float  # the share of the object at the brightest or the darkest grey
    overhang: float  # how far a point lies outside the picture, as a share of the object's size
    coarseness: float  # times fewer pixels across than the examples
    blur: float
    missing: float  # the share of the object's pixels
    missing_in_part: float  # the same about the worst point
    uncertainty: float  # the mean error90 over its usual size


@dataclass(frozen=True, eq=False)
class PointChecks:
    """The statistics that belong to a place, each (n_points,). `QualityChecks` sums each up."""

    dissimilarity_in_part: Floats
    overhang: Floats
    missing_in_part: Floats
    uncertainty: Floats


def run_checks(
    appearance: AppearanceScore, shape: ShapeModel, image: Image, points: Floats, error90: Floats, usual_error90: Floats
) -> tuple[QualityChecks, PointChecks, float]:
    """The statistics, and the plain mean of the appearance scores, by which fits are ranked."""
    frame, layout = appearance.frame, shape.layout
    view, in_view = frame.showing(image, points)
    plain_scores = appearance.scores_in_view(view, in_view)
    scores = _excuse_shut_gaps(plain_scores, _openness(shape, frame.mean, in_view)[appearance.rows])
    required = _must_be_in_view(layout)
    missing_in_part = np.zeros(len(points))
    missing, missing_in_part[required] = missing_shares(image, points[required])
    by_point = PointChecks(
        dissimilarity_in_part=_dissimilarity_in_part(appearance, scores),
        overhang=np.where(required, outside(points, image.shape) / extent(points), -np.inf),
        missing_in_part=missing_in_part,
        uncertainty=error90 / usual_error90,
    )
    greys = exposure(view, in_view)
    checks = QualityChecks(
        dissimilarity=1 - float(scores.mean()),
        dissimilarity_in_part=float(by_point.dissimilarity_in_part.max()),
        shape_distance=_shape_distance(shape, frame.mean, in_view),
        bright_step=greys.bright_step,
        dark_step=greys.dark_step,
        clipped=greys.clipped,
        overhang=float(by_point.overhang.max()),
        coarseness=coarseness(frame, points),
        blur=blur(frame, image, points),
        missing=missing,
        missing_in_part=float(missing_in_part.max()),
        uncertainty=float(error90.mean() / usual_error90.mean()),
    )
    return checks, by_point, float(plain_scores.mean())


def learn_limits(held_out: Sequence[QualityChecks]) -> QualityChecks:
    """Limits that good pictures seldom pass."""

    def quantile(name: str, share: float) -> float:
        return float(np.quantile([getattr(checks, name) for checks in held_out], share))

    limits = {}
    for name, (deviations, least_margin) in TOLERANCES.items():
        median = quantile(name, 0.5)
        if name == "shape_distance":
            least_margin += SHAPE_MARGIN * median
        margin = deviations * (quantile(name, 0.9) - median) / DEVIATIONS_TO_90
        limits[name] = median + max(margin, least_margin)
    limits["overhang"] = max(limits["overhang"], LEAST_OVERHANG)
    for name in ("bright_step", "dark_step"):  # what some examples show is no implant, however rare
        if shown := [step for checks in held_out if (step := getattr(checks, name))]:
            limits[name] = max(limits[name], BEYOND_WORST * float(np.quantile(shown, WORST)))
    limits["coarseness"] = max(BEYOND_WORST * quantile("coarseness", WORST), COARSEST)
    limits["blur"] = max(BLUR_OF_MEDIAN * quantile("blur", 0.5), BLUR_OF_WORST * quantile("blur", WORST), SHARP_ENOUGH)
    return QualityChecks(**limits)


def flags_of(checks: QualityChecks, by_point: PointChecks, limits: QualityChecks, layout: Layout) -> Flags:
    """A flag for each check past its limit. One that has a place flags only the landmarks and contours there."""

    def names(failed: Bools) -> list[str]:
        return [piece.name for piece in layout.pieces if failed[piece.rows].any()]

    blurred = BLURRED if checks.blur > limits.blur else None
    unlike_in_part = UNLIKE_IN_PART.about(*names(by_point.dissimilarity_in_part > limits.dissimilarity_in_part))
    missing_in_part = MISSING.about(*names(by_point.missing_in_part > limits.missing_in_part))
    unlike = UNLIKE if checks.dissimilarity > limits.dissimilarity else unlike_in_part
    is_lost = bool(unlike) and checks.uncertainty > LOST * limits.uncertainty
    flags = joined(
        FAILED if is_lost or checks.dissimilarity > max(limits.dissimilarity, HOPELESS) else None,
        COARSE if checks.coarseness > limits.coarseness else blurred,
        MISSING if checks.missing > limits.missing else missing_in_part,
        SATURATED if checks.clipped > limits.clipped else None,
        IMPLANT if checks.bright_step > limits.bright_step or checks.dark_step > limits.dark_step else None,
        CUT_OFF.about(*names(by_point.overhang > limits.overhang)),
        unlike,
        ODD_SHAPE if checks.shape_distance > limits.shape_distance else None,
    )
    if flags.on():
        return flags
    is_landmark = np.isin(np.arange(layout.size), layout.landmark_rows)
    lone = UNCERTAIN.about(*names(is_landmark & (by_point.uncertainty > LONE_UNCERTAINTY)))
    as_a_whole = checks.uncertainty > limits.uncertainty and (layout.has_contours or not lone)
    return joined(flags, UNCERTAIN if as_a_whole else lone)


def _openness(shape: ShapeModel, mean: Floats, points: Floats) -> Floats:
    """(n_points,) the gap to a facing contour over that in the mean shape, and at most 1."""
    openness = np.ones(len(points))
    for contact in shape.contacts:
        if contact.first.piece.trunk is None:
            for one, other in permutations((contact.first, contact.second)):
                usual, gaps = (other.clearances(each, one.rows)[0] for each in (mean, points))
                facing = np.isfinite(usual) & (usual > 0)
                rows = one.rows[facing]
                openness[rows] = np.minimum(openness[rows], gaps[facing] / usual[facing])
    openness[shape.encoding.branch_rows] = openness[shape.encoding.trunk_rows]
    return openness


def _excuse_shut_gaps(scores: Floats, openness: Floats) -> Floats:
    """Bone on bone shows no edge, however well it is fitted, so such points score at least as the others do."""
    weights = np.clip((openness - SHUT) / (OPEN - SHUT), 0, 1)
    others = scores @ weights / max(weights.sum(), len(scores) / 2)  # a fit cannot excuse itself by collapsing
    return np.maximum(scores, weights * scores + (1 - weights) * others)


def _shape_distance(shape: ShapeModel, mean: Floats, points: Floats) -> float:
    """Bones that meet at a joint may tilt and slide on it, so each is aligned by itself."""
    aligned = points.copy()
    for name in {s.piece.trunk or s.piece.name for each in shape.contacts for s in (each.first, each.second)}:
        rows = np.concatenate([piece.rows for piece in shape.layout.pieces if name in (piece.name, piece.trunk)])
        aligned[rows] = fit_pose(points[rows], mean[rows])(points[rows])
    return radius(aligned - mean) / max(radius(mean), 1)


def _dissimilarity_in_part(appearance: AppearanceScore, scores: Floats) -> Floats:
    """For each point, the dissimilarity of the worst part that holds the scored point nearest to it."""
    mean = appearance.frame.mean
    to_scored = np.linalg.norm(mean[:, None] - mean[appearance.rows], axis=-1)
    part_size = max(len(scores) // PARTS, SMALLEST_PART)
    parts = np.argsort(to_scored[appearance.rows], axis=1)[:, :part_size]  # each scored point with its neighbours
    worst = np.full(len(scores), -np.inf)
    np.maximum.at(worst, parts, 1 - scores[parts].mean(1, keepdims=True))
    return worst[to_scored.argmin(1)]


def _must_be_in_view(layout: Layout) -> Bools:
    """All points but the free ends of open contours."""
    required = np.zeros(layout.size, bool)
    for piece in layout.pieces:
        end = round(FREE_END * len(piece.rows)) if piece.kind == "open" else 0
        required[piece.rows[end : len(piece.rows) - end]] = True
    return required
