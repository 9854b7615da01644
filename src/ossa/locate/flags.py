"""Reasons for a person to look at a fit. Each compares one sign with its range over held-out examples."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import cv2
import numpy as np

from ossa.arrays import Floats, Image
from ossa.geometry.pose import radius
from ossa.imaging.frame import extent
from ossa.layout import Layout
from ossa.locate.ends import outside
from ossa.locate.likeness import Looks

FREE_END = 0.12  # the share of an open contour, at each end, that may run off the picture
PLATEAUS = (0.55, 0.7, 0.85)  # the shares of the grey range at which a bright area's outline is tried
SMALLEST_PLATEAU = 0.02  # as a share of the object's area


@dataclass(frozen=True)
class Signs:
    """Each is larger when things are worse."""

    unlike: float  # one less the mean likeness
    unlike_in_part: float  # the same for the worst fifth of the object
    oddness: float  # the distance from the mean shape, as a share of its radius
    bright_step: float  # the step at the edge of the brightest area, as a share of the grey range
    dark_step: float
    clipped: float  # the share of the object at the brightest or the darkest grey
    beyond: float  # how far a point lies outside the picture, as a share of the object's size


def read_signs(looks: Looks, layout: Layout, image: Image, points: Floats) -> tuple[Signs, str]:
    """The signs, and the name of the piece that looks least as it should."""
    view, here = looks.frame.showing(image, points)
    frame, likeness = looks.frame, looks.likeness_in(view, here)
    apart = np.linalg.norm(frame.mean[looks.rows, None] - frame.mean[looks.rows], axis=-1)
    parts = likeness[np.argsort(apart, axis=1)[:, : max(len(likeness) // 5, min(len(likeness), 3))]].mean(1)
    worst = next(piece.name for piece in layout.pieces if looks.rows[parts.argmin()] in piece.rows)

    inside = np.zeros(frame.size[::-1], np.uint8)
    cv2.fillConvexPoly(inside, cv2.convexHull(np.clip(here, -1e3, 1e3).round().astype(np.int32)), 1)
    inside = cv2.dilate(inside, np.ones((9, 9), np.uint8))
    greys = view[inside > 0] if inside.any() else view.ravel()
    low, high = np.sort(greys)[[len(greys) // 200, -1 - len(greys) // 200]].tolist()
    unit = (view - low) / (high - low + 1e-12)
    signs = Signs(
        unlike=1 - float(likeness.mean()),
        unlike_in_part=1 - float(parts.min()),
        oddness=radius(here - frame.mean) / max(radius(frame.mean), 1),
        bright_step=_plateau_step(unit, inside),
        dark_step=_plateau_step(1 - unit, inside),
        clipped=float(((greys > high - 1e-3 * (high - low)) | (greys <= low + 1e-3 * (high - low))).mean()),
        beyond=_beyond(layout, points, image) / extent(points),
    )
    return signs, worst


def learn_limits(held_out: Sequence[Signs]) -> Signs:
    """Limits that good pictures seldom pass, with floors since a few examples understate any range."""

    def limit(name: str, deviations: float, least_margin: float) -> float:
        values = np.array([getattr(signs, name) for signs in held_out])
        middle, high = np.quantile(values, [0.5, 0.9])
        return float(middle + max(deviations * (high - middle) / 1.28, least_margin))

    oddness = float(np.median([signs.oddness for signs in held_out]))
    return Signs(
        unlike=limit("unlike", 3.2, 0.22),
        unlike_in_part=limit("unlike_in_part", 3.2, 0.4),
        oddness=limit("oddness", 4, 0.8 * oddness + 0.002),
        bright_step=limit("bright_step", 4, 0.11),
        dark_step=limit("dark_step", 4, 0.18),
        clipped=limit("clipped", 4, 0.15),
        beyond=max(limit("beyond", 2, 0), 0.015),
    )


def reasons(signs: Signs, limits: Signs, worst: str) -> list[str]:
    past = {field.name for field in fields(Signs) if getattr(signs, field.name) > getattr(limits, field.name)}
    found = []
    if "clipped" in past:
        found.append("saturated or blank: much of the object has no detail")
    if past & {"bright_step", "dark_step"}:
        found.append("a uniform area with a sharp edge, such as an implant")
    if "beyond" in past:
        found.append("cut off by the edge of the picture")
    if "unlike" in past:
        found.append("does not look like the examples: it may be another body part, view or stage of disease")
    elif "unlike_in_part" in past:
        found.append(f"does not look like the examples near '{worst}'")
    if "oddness" in past:
        found.append("a shape unlike any trained on")
    return found


def _plateau_step(unit: Image, inside: Image) -> float:
    """Metal is broad and bright and ends abruptly all round, while bright bone is thin or fades."""
    square = np.ones((3, 3), np.uint8)
    broad = cv2.morphologyEx(unit, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    slopes, steps = cv2.morphologyEx(broad, cv2.MORPH_GRADIENT, square), [0.0]
    for level in PLATEAUS:
        plateau = (broad > level).view(np.uint8)
        rim = np.sort(slopes[((plateau - cv2.erode(plateau, square)) & inside).view(bool)])
        if len(rim) and np.count_nonzero(plateau & inside) > SMALLEST_PLATEAU * np.count_nonzero(inside):
            steps.append(float(rim[int(0.3 * len(rim))]))
    return max(steps)


def _beyond(layout: Layout, points: Floats, image: Image) -> float:
    beyond = outside(points, image.shape)
    ends = {piece: round(FREE_END * len(piece.rows)) if piece.kind == "open" else 0 for piece in layout.pieces}
    return max(float(beyond[piece.rows[end : len(piece.rows) - end]].max()) for piece, end in ends.items())
