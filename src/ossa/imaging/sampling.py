"""Reading a picture between its pixels."""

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
    limit = np.array(image.shape[::-1])
    margin = 2 + 2 * pose.scale
    low = np.clip(corners.min(0) - margin, 0, limit - 1).astype(int)
    high = np.clip(corners.max(0) + margin, low + 1, limit).astype(int)
    part: Image = image[low[1] : high[1], low[0] : high[0]].astype(np.float32)
    matrix = pose.matrix
    matrix[:, 2] -= low
    if pose.scale > 1.2:
        smaller = np.maximum(np.round((high - low) / pose.scale), 1).astype(int)
        part = cv2.resize(part, smaller.tolist(), interpolation=cv2.INTER_AREA)
        matrix[:, 2] += 0.5
        matrix *= (smaller / (high - low))[:, None]
        matrix[:, 2] -= 0.5
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(part, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
