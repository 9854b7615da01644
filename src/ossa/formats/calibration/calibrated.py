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
    ordered: bool = False  # whether only its place in the file tells which camera it is
