"""Between masks and outlines. An outline runs midway between the centres of pixels inside and outside."""

import cv2
import numpy as np
from contourpy import contour_generator

from ossa.arrays import Bools, Floats
from ossa.formats import limits
from ossa.formats.named_file import NamedFile
from ossa.labels import Shape

SPECK = 0.2  # a region smaller than this share of the largest is not an object


def outlines(name: str, mask: Bools, file: NamedFile) -> list[Shape]:
    """The outline of each large region, from left to right. It is open where the region runs off the picture."""
    count, regions, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=4)
    areas = stats[1:, cv2.CC_STAT_AREA]
    large = 1 + np.flatnonzero(areas >= SPECK * areas.max(initial=0))
    limits.check(file.path, len(large), limits.OBJECTS, "objects in one picture")
    if len(large) < count - 1:
        file.note("left out specks and holes of", name)
    shapes = []
    for region in sorted(large, key=lambda region: stats[region, cv2.CC_STAT_LEFT]):
        start = np.maximum(stats[region, :2] - 1, 0)
        stop = stats[region, :2] + stats[region, 2:4] + 1
        patch = regions[start[1] : stop[1], start[0] : stop[0]] == region
        lines = contour_generator(z=patch, line_type="Separate").lines(0.5) if min(patch.shape) > 1 else []
        edges = [np.asarray(line) for line in lines if not _is_hole(np.asarray(line))]
        if len(edges) < len(lines):
            file.note("left out specks and holes of", name)
        if len(edges) > 1:
            file.note("kept only the longest edge of a region that leaves the picture more than once", name)
        if edges:
            line = max(edges, key=len) + start
            shapes.append(Shape(name, "closed", line[:-1]) if _is_closed(line) else Shape(name, "open", line))
    return shapes


def _is_closed(line: Floats) -> bool:
    return bool((line[0] == line[-1]).all())


def _is_hole(line: Floats) -> bool:
    """Contours keep the inside on one hand, so a hole's runs the other way round."""
    return _is_closed(line) and cv2.contourArea(line.astype(np.float32), oriented=True) < 0


def filled(shape: Shape, size: tuple[int, int]) -> Bools | None:
    """The pixels whose centres the outline encloses; None if it is open and does not start and end at one edge."""
    points = shape.points
    if shape.kind == "open":
        ends, last = points[[0, -1]], np.array(size) - 1
        outward = (ends >= last - 1).all(axis=0).astype(int) - (ends <= 1).all(axis=0)
        if not outward.any():
            return None
        points = np.vstack([ends[0] + 2 * outward, points, ends[1] + 2 * outward])
    crossings = np.zeros((size[1], size[0] + 1), np.uint8)
    for (x0, y0), (x1, y1) in zip(points, np.roll(points, -1, axis=0), strict=True):
        rows = np.arange(*np.clip(np.ceil(sorted((y0, y1))), 0, size[1]), dtype=int)
        if len(rows):
            columns = np.ceil(x0 + (rows - y0) * (x1 - x0) / (y1 - y0))
            crossings[rows, np.clip(columns, 0, size[0]).astype(int)] ^= 1
    return np.bitwise_xor.accumulate(crossings, axis=1)[:, :-1] > 0
