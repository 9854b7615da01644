"""Reading a picture between its pixels."""

from collections.abc import Callable

import cv2
import numpy as np

from ossa.arrays import Floats, Image
from ossa.geometry.pose import Pose

REMAP_COLUMNS = 4096  # OpenCV's remap takes maps of fewer than 32,768 rows and columns


def sample(image: Image, points: Floats) -> Floats:
    """Bilinear values of a float32 picture at points (..., 2); beyond the edge, the edge's."""
    flat = points.reshape(-1, 2)
    columns = min(len(flat), REMAP_COLUMNS)
    grid = np.zeros((-(-len(flat) // columns), columns, 2), np.float32)
    grid.reshape(-1, 2)[: len(flat)] = flat
    values: Image = cv2.remap(image, grid, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    return values.reshape(-1, *image.shape[2:])[: len(flat)].reshape(points.shape[:-1] + image.shape[2:])


def warped(image: Image, pose: Pose, size: tuple[int, int]) -> Image:
    """A float32 picture of (width, height) whose pixel p shows `image` at pose(p).

    Only the part in view is read, and it is averaged down first where the pose would skip pixels.
    """
    width, height = size
    corners = pose(np.array([[0, 0], [width, 0], [0, height], [width, height]]))
    part, to_part = shrunk(image, pose.scale, corners, 2 + 2 * pose.scale)
    origin, *axes = to_part(pose(np.array([[0, 0], [1, 0], [0, 1]])))
    matrix = np.column_stack([*(axes - origin), origin])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(part, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def shrunk(image: Image, factor: float, around: Floats, margin: float) -> tuple[Image, Callable[[Floats], Floats]]:
    """A float32 copy of the part within `margin` of the points `around`, and the map from the picture to it.

    It is averaged down by about `factor`, where that is enough to matter.
    """
    limit = np.array(image.shape[::-1])
    low = np.clip(around.min(0) - margin, 0, limit - 1).astype(int)
    high = np.clip(around.max(0) + margin, low + 1, limit).astype(int)
    part: Image = image[low[1] : high[1], low[0] : high[0]].astype(np.float32)
    if factor <= 1.2:
        return part, lambda points: points - low
    smaller = np.maximum(np.round((high - low) / factor), 1).astype(int)
    part = cv2.resize(part, smaller.tolist(), interpolation=cv2.INTER_AREA)
    return part, lambda points: (points - low + 0.5) * smaller / (high - low) - 0.5
