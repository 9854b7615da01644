from dataclasses import dataclass
from typing import TypeAlias

from ossa.formats.named_file import NamedFile
from ossa.geometry.cameras import Camera

Size: TypeAlias = tuple[int, int]  # width and height


@dataclass(frozen=True, eq=False)
class Calibrated:
    """A camera as a file gives it, before it is matched to a view."""

    camera: Camera
    file: NamedFile
    size: Size | None = None
    from_dlt: bool = False  # then its place tells its number, and its matrix is still in the file's pixels
