"""Contours that border an opening, such as lips. What shows through it, teeth or tongue, does not move with them."""

from dataclasses import replace

import numpy as np

from ossa.core.arrays import Floats
from ossa.core.geometry.curves import normals
from ossa.core.geometry.pose import procrustes, radius
from ossa.core.layout import Layout
from ossa.shape.multiview import View

OPENS = 0.25  # a gap's standard deviation over its mean, from which it counts as opening and shutting
FACING = np.cos(np.radians(30))  # how squarely the far side must lie on a point's normal
SHUT = 0.05  # of the object's radius: a loop that is no higher than this looks like a shut one


def outward_directions(layout: Layout, shapes: Floats) -> Floats:
    """(n_points, 2): the unit normal that leads away from an opening, in the mean shape's frame; else zero."""
    mean, aligned = procrustes(shapes)
    contours = [piece for piece in layout.trunks_last if piece.kind != "point"]
    on_contours = np.isin(np.arange(len(mean)), [row for piece in contours for row in piece.rows])
    outward = np.zeros(mean.shape)
    for piece in contours:
        for row, normal in zip(piece.rows, normals(mean[piece.rows], closed=piece.closed), strict=True):
            gaps = (aligned[:, row, None] - aligned) @ normal
            distances = np.linalg.norm(mean[row] - mean, axis=1)
            facing = on_contours & (np.abs(gaps.mean(0)) > FACING * distances) & (distances < radius(mean))
            facing[row] = False
            if facing.any():
                gap = gaps[:, np.where(facing, distances, np.inf).argmin()]
                outward[row] = np.sign(gap.mean()) * normal * (gap.std() > OPENS * abs(gap.mean()))
    return outward


def shutting(view: View) -> View:
    """If the examples show the loops shut, the view whose results shut them once they are too low to be seen."""
    shape = view.shape
    if not len(shape.encoding.branch_rows):
        return view
    lowest = min(shape.encoding.separations(example).max() for example in shape.examples)
    height = SHUT * radius(shape.mean)
    least = max(height / shape.min_separation, shape.min_loop_height)
    return replace(view, shape=replace(shape, min_loop_height=least)) if lowest < height else view
