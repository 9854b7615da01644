"""A picture as one level of the search sees it."""

from dataclasses import dataclass

import cv2
import numpy as np

from ossa.core.arrays import Bools, Floats, Image
from ossa.core.geometry.pose import Pose, fit_pose
from ossa.core.imaging.sampling import sample, warped
from ossa.methods.asm.experts.features import Feature, is_flat, profiles, strip_offsets
from ossa.methods.asm.settings import AsmSettings


@dataclass(frozen=True, eq=False)
class Scene:
    """The object's surroundings, turned upright and brought to the level's size."""

    pixels: Image
    pose: Pose  # from these pixels to the picture's
    limit: Floats  # the picture's last pixel


def scene_around(image: Image, mean: Floats, points: Floats, step: float, settings: AsmSettings, blur: float) -> Scene:
    """The scene in which `points` have the angle of `mean`, and its size divided by `step`."""
    pose = fit_pose(mean, points) @ Pose(step)
    margin = settings.profile + 2 * settings.reach + settings.breadth
    upright = pose.inverse(points)
    low, high = upright.min(0) - margin, upright.max(0) + margin
    pose = pose @ Pose(1, complex(*low))
    width, height = np.ceil(high - low).astype(int).tolist()
    pixels = cv2.GaussianBlur(warped(image, pose, (width, height)), (0, 0), blur)
    if settings.feature == "mixed":
        # Exposure and bit depth must not matter. The paper's own features are left as it defines them.
        rounding = 1e-5 * np.abs(pixels).max()
        pixels = (pixels - pixels.mean()) / max(pixels.std(), rounding, 1e-30)
    return Scene(pixels, pose, np.array(image.shape[::-1]) - 1.0)


class Lines:
    """Lines through a scene, each the mean of `breadth` parallel ones a pixel apart.

    Profiles are centred on their places. Where a line `leans` by 1 or -1, all but one sample lie on that side.
    """

    def __init__(self, scene: Scene, centres: Floats, directions: Floats, breadth: int, leans: Floats) -> None:
        self._leans = leans
        self._scene, self._centres, self._directions = scene, centres, directions
        sideways = directions[:, ::-1] * [1, -1]
        aside = (np.arange(breadth) - (breadth - 1) / 2)[:, None, None] * sideways
        self._origins = (centres + aside).astype(np.float32)[:, :, None]
        self._strips: dict[bytes, Floats] = {}

    def profiles(self, feature: Feature, length: int, reach: int) -> Floats:
        """(n_lines, 2 * reach + 1, length)."""
        return profiles(self._strip(feature, length, reach), feature, length)

    def usable(self, feature: Feature, length: int, reach: int) -> Bools:
        """Which of those profiles show something, and are centred in the picture to within a pixel of the scene."""
        pose = self._scene.pose
        offsets = np.arange(-reach, reach + 1)[:, None]
        places = pose(self._centres[:, None] + offsets * self._directions[:, None])
        inside = np.maximum(-places, places - self._scene.limit).max(-1) <= pose.scale
        return inside & ~is_flat(self._strip(feature, length, reach), len(offsets))

    def _strip(self, feature: Feature, length: int, reach: int) -> Floats:
        offsets = strip_offsets(feature, length, reach) + self._leans[:, None] * (length // 2 - 1)
        if (key := offsets.tobytes()) not in self._strips:
            steps = (offsets[..., None] * self._directions[:, None]).astype(np.float32)
            self._strips[key] = sample(self._scene.pixels, self._origins + steps).mean(0)
        return self._strips[key]
