"""Widths, angles and distances from anyone's labels. Nothing here knows of a model."""

from ossa.measurement.annotation import measure_annotation
from ossa.measurement.value import Measurement

__all__ = ["Measurement", "measure_annotation"]
