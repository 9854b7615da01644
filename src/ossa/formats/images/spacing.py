"""The size of a pixel, from the several places where a DICOM header may give it."""

import math
from typing import NamedTuple, TypeAlias

from pydicom import Dataset
from pydicom.multival import MultiValue

Pair: TypeAlias = tuple[float, float]
LARGEST_MAGNIFICATION = 5
LARGEST_ASPECT = 10


class Spacing(NamedTuple):
    spacing: Pair | None
    source: str
    detector: Pair | None
    aspect: float


def spacing_of(data: Dataset) -> Spacing:
    """The spacing nearest to the patient's own scale that the header supports, and the words that say which it is."""
    stated, imager = _pair(data, "PixelSpacing"), _pair(data, "ImagerPixelSpacing")
    differs = (
        stated and imager and not all(math.isclose(a, b, rel_tol=1e-3) for a, b in zip(stated, imager, strict=True))
    )
    calibration = str(data.get("PixelSpacingCalibrationType") or "").lower()
    factor, basis = _magnification(data)
    spacing: Pair | None
    if stated and calibration in ("geometry", "fiducial"):
        spacing, source, detector = stated, f"DICOM PixelSpacing, calibrated by {calibration}", imager
    elif differs:
        spacing, source, detector = stated, "DICOM PixelSpacing, corrected by the device", imager
    elif imager and factor:
        spacing, detector = (imager[0] / factor, imager[1] / factor), imager
        source = f"DICOM ImagerPixelSpacing, corrected for magnification {factor:.4g} ({basis})"
    elif imager:
        spacing, source, detector = imager, "DICOM ImagerPixelSpacing, at the detector", imager
    elif stated:
        spacing, source, detector = stated, "DICOM PixelSpacing, magnification unknown", stated
    else:
        spacing = detector = _pair(data, "NominalScannedPixelSpacing")
        source = "DICOM NominalScannedPixelSpacing, on the film" if spacing else ""
    x, y = spacing or _pair(data, "PixelAspectRatio") or (1, 1)
    return Spacing(spacing, source, detector, y / x)


def _positive(data: Dataset, keyword: str) -> list[float]:
    """An element's numbers, or none unless all are positive: devices write 0 for a value they do not know."""
    holders = [
        data,
        *(group[0] for shared in data.get("SharedFunctionalGroupsSequence") or () for group in _groups(shared)),
    ]
    try:
        value = next((holder[keyword].value for holder in holders if keyword in holder), None)
        numbers = [float(item) for item in (value if isinstance(value, MultiValue) else [value or 0])]
    except ValueError:
        return []
    return numbers if all(0 < number < math.inf for number in numbers) else []


def _groups(shared: Dataset) -> list:
    """Where enhanced multi-frame files keep their spacing."""
    return list(filter(None, map(shared.get, ("PixelMeasuresSequence", "FramePixelDataPropertiesSequence"))))


def _pair(data: Dataset, keyword: str) -> Pair | None:
    """DICOM gives the spacing of rows first, which is y."""
    numbers = _positive(data, keyword)
    plausible = 1 <= len(numbers) <= 2 and max(numbers) <= LARGEST_ASPECT * min(numbers)
    return (numbers[-1], numbers[0]) if plausible else None


def _magnification(data: Dataset) -> tuple[float | None, str]:
    """A factor of exactly 1 is what devices write when nobody measured one."""
    estimated = _positive(data, "EstimatedRadiographicMagnificationFactor")
    far, near = _positive(data, "DistanceSourceToDetector"), _positive(data, "DistanceSourceToPatient")
    if estimated and 1 < estimated[0] <= LARGEST_MAGNIFICATION:
        return estimated[0], "the header's estimate"
    if far and near and 1 < far[0] / near[0] <= LARGEST_MAGNIFICATION:
        return far[0] / near[0], "the header's distances"
    return None, ""
