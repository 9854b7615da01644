"""A picture as one level of the search sees it."""

from dataclasses import dataclass

import cv2
import numpy as np

from ossa.arrays import Bools, Floats, Image
from ossa.geometry.pose import Pose, fit_pose
from ossa.imaging.sampling import sample, warped

BLUR = 0.7


@dataclass(frozen=True, eq=False)
class Scene:
    """The object's surroundings, turned upright and brought to the level's size."""

    pixels: Image
    pose: Pose  # from these pixels to the picture's
    limit: Floats  # the picture's last pixel

    def strips(self, centres: Floats, directions: Floats, offsets: Floats, breadth: int) -> Floats:
        """Grey values (n, n_offsets) along lines, averaged over `breadth` parallel ones a pixel apart."""
        aside = (np.arange(breadth) - (breadth - 1) / 2)[:, None, None] * (directions[:, ::-1] * [1, -1])
        lines = (centres + aside).astype(np.float32)[:, :, None]
        return sample(self.pixels, lines + (offsets[:, None] * directions[:, None]).astype(np.float32)).mean(0)

    def shows(self, points: Floats) -> Bools:
        """Which points (..., 2) lie in the picture, give or take one of this level's pixels."""
        at, slack = self.pose(points), self.pose.scale
        return np.maximum(-at, at - self.limit).max(-1) <= slack


def scene_around(image: Image, mean: Floats, points: Floats, step: float, margin: int) -> Scene:
    """The scene in which `points` have the angle of `mean`, and its size divided by `step`."""
    pose = fit_pose(mean, points) @ Pose(step)
    upright = pose.inverse(points)
    low, high = np.nanmin(upright, axis=0) - margin, np.nanmax(upright, axis=0) + margin
    pose = pose @ Pose(1, complex(*low))
    width, height = np.ceil(high - low).astype(int).tolist()
    pixels = cv2.GaussianBlur(warped(image, pose, (width, height)), (0, 0), BLUR)
    return Scene(pixels, pose, np.array(image.shape[::-1]) - 1.0)
