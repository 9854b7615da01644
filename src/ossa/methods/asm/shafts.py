"""The start of Seise et al., Section IV-A, for one upright knee: threshold, find the shafts, and the gap between them.

The paper gives only that outline. The thresholds are ours, as is the second guess at size, from the width of the bone,
which lets a model serve films of another resolution.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import scipy

from ossa.core.arrays import Floats, Image, runs_of
from ossa.core.imaging.sampling import sample
from ossa.core.stored import Part, changed, stored


@dataclass(frozen=True, eq=False)
class Joint:
    centre: Floats  # where the shafts' centre lines meet the gap
    width: float  # of the bone beside the gap


@stored("asm.joint_finder")
@dataclass(frozen=True)
class JointFinder:
    """Lengths are in pixels of the shrunken picture; those of the gap are in widths of the bone."""

    width: int = 160  # at which a picture is examined
    heights: tuple[int, int] = (32, 1280)  # the least and the most
    blur: float = 0.8
    box: tuple[int, int] = (3, 9)  # a further blur before the threshold, longer down the shaft
    percentiles: tuple[int, int] = (2, 95)  # a row's dark and its bright
    threshold: float = 0.4  # of the way from one to the other
    min_bone_width: int = 8
    axis_blend: float = 0.25  # the share of the rows over which the femur's axis gives way to the tibia's
    samples_across: int = 41
    gap_height: float = 0.2  # the most
    gap_blur: float = 0.03
    gap_surroundings: float = 0.3  # on each side, where the joint's centre and width are measured
    size_range: float = 1.3  # a bone this much wider or narrower than in training suggests another resolution
    size_trials: tuple[float, ...] = (1.0, 0.84, 0.7)  # shares of that size to try, as soft tissue may pass for bone

    def find(self, image: Image) -> Joint:
        """Where the joint would be, if the picture shows one knee with bright bone."""
        height = int(np.clip(round(self.width * image.shape[0] / image.shape[1]), *self.heights))
        small = cv2.resize(image.astype(np.float32), (self.width, height), interpolation=cv2.INTER_AREA)
        small = cv2.GaussianBlur(small, (0, 0), self.blur)
        centres, widths = self._bone_runs(small)
        bone_width = max(float(np.median(widths)), self.min_bone_width)
        gap = self._gap_row(small, self._leg_axis(centres), bone_width)

        beside = np.abs(np.arange(height) - gap) <= self.gap_surroundings * bone_width
        centre = np.array([np.median(centres[beside]), gap])
        width = max(np.median(widths[beside]), self.min_bone_width)
        zoom = np.array(image.shape[::-1]) / [self.width, height]
        return Joint((centre + 0.5) * zoom - 0.5, float(width * zoom[0]))

    def _bone_runs(self, picture: Image) -> tuple[Floats, Floats]:
        """The centre and width of each row's heaviest run of bone. Exposure varies, so each has its own threshold."""
        smooth = cv2.blur(picture, self.box)
        dark, bright = np.percentile(smooth, self.percentiles, axis=1, keepdims=True)
        excess = smooth - (dark + self.threshold * (bright - dark))
        centres, widths = np.full(len(picture), self.width / 2), np.zeros(len(picture))
        for row, values in enumerate(excess):
            runs = runs_of(values > 0)
            if len(runs):
                first, stop = max(runs, key=lambda run: values[run[0] : run[1]].sum())
                centres[row], widths[row] = (first + stop - 1) / 2, stop - first
        return centres, widths

    def _leg_axis(self, centres: Floats) -> Floats:
        """For each row, x on a robust line through the upper half's centres, which gives way to the lower half's."""
        rows = np.arange(len(centres))
        lines = [scipy.stats.siegelslopes(centres[half], half) for half in np.array_split(rows, 2)]
        femur, tibia = (line.intercept + line.slope * rows for line in lines)
        above_middle = np.clip((1 - 2 * rows / len(rows)) / self.axis_blend, -1, 1)
        return (femur + tibia) / 2 + (femur - tibia) / 2 * above_middle

    def _gap_row(self, picture: Image, axis: Floats, bone_width: float) -> int:
        """The darkest thin band across the leg, favouring the middle of the picture."""
        rows = np.arange(len(picture))
        across = np.linspace(-0.5, 0.5, self.samples_across) * bone_width
        leg = sample(picture, np.stack(np.broadcast_arrays(axis[:, None] + across, rows[:, None]), axis=-1))
        element = np.ones((int(self.gap_height * bone_width) | 1, 1), np.uint8)
        darkness = cv2.morphologyEx(leg, cv2.MORPH_BLACKHAT, element).mean(1, keepdims=True)
        bands = cv2.GaussianBlur(darkness, (0, 0), self.gap_blur * bone_width)[:, 0]
        centrality = np.sin(np.pi * (rows + 0.5) / len(rows))
        return int((bands * centrality).argmax())


_FORMAT_1_FINDER = {
    "width": 160,
    "heights": (32, 1280),
    "blur": 0.8,
    "box": (3, 9),
    "percentiles": (2, 95),
    "threshold": 0.4,
    "min_bone_width": 8,
    "axis_blend": 0.25,
    "samples_across": 41,
    "gap_height": 0.2,
    "gap_blur": 0.03,
    "gap_surroundings": 0.3,
    "size_range": 1.3,
    "size_trials": (1.0, 0.84, 0.7),
}


@stored("asm.shaft_start", changed(added={"finder": Part("asm.joint_finder", 1, _FORMAT_1_FINDER)}))
@dataclass(frozen=True, eq=False)
class ShaftStart:
    finder: JointFinder
    shape: Floats  # the mean shape at the mean size and angle, about the joint's centre
    width: float  # the joint's median width, as the finder measures it

    def starts(self, image: Image) -> list[Floats]:
        joint = self.finder.find(image)
        ratio = joint.width / self.width
        scales = [1.0]
        if not 1 / self.finder.size_range < ratio < self.finder.size_range:
            scales += [ratio * share for share in self.finder.size_trials]
        return [joint.centre + scale * self.shape for scale in scales]


def learn_shaft_start(mean: Floats, images: Sequence[Image], shapes: Sequence[Floats]) -> ShaftStart:
    finder = JointFinder()
    joints = [finder.find(image) for image in images]
    offsets = [shape.mean(0) - joint.centre for shape, joint in zip(shapes, joints, strict=True)]
    width = float(np.median([joint.width for joint in joints]))
    return ShaftStart(finder, mean + np.median(offsets, axis=0), width)
