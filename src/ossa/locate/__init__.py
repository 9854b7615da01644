"""Finding the object in a still, and judging the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ossa.arrays import Floats, Image
from ossa.geometry.pose import Pose, fit_pose, mirrored
from ossa.model import Example, Fitter


@dataclass(frozen=True, eq=False)
class Finding:
    points: Floats
    error90: Floats | None
    mirrored: bool
    flags: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Locator:
    start: Floats  # the mean shape at its mean place, in picture widths from the centre
    either_hand: bool

    def find(self, fitter: Fitter, image: Image) -> list[Finding]:
        size = np.array(image.shape[::-1])
        start = self.start * size[0] + (size - 1) / 2
        hands = (False, True) if self.either_hand else (False,)
        fits = {
            flip: fitter.refine([np.ascontiguousarray(image[:, ::-1]) if flip else image], [start]) for flip in hands
        }
        flip = min(fits, key=lambda flip: fits[flip].cost)
        points = fits[flip].points[0]
        return [Finding(mirrored(points, size[0]) if flip else points, None, flip, ())]


def learn_locator(
    fitter: Fitter, examples: Sequence[Example], learn: Callable[[Sequence[Example]], Fitter], *, either_hand: bool
) -> Locator:
    mean = fitter.views[0].shape.mean
    poses = []
    for example in examples:
        size = np.array(example.images[0].shape[::-1])
        poses.append(fit_pose(mean, (example.points[0] - (size - 1) / 2) / size[0]))
    usual = Pose(complex(np.mean([p.factor for p in poses])), complex(np.mean([p.shift for p in poses])))
    return Locator(usual(mean), either_hand)
