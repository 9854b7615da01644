import re
from dataclasses import dataclass
from typing import TypeAlias

from ossa.formats.named_file import NamedFile
from ossa.formats.paths import camera_number
from ossa.geometry.cameras import Camera

Size: TypeAlias = tuple[int, int]  # width and height


@dataclass(frozen=True, eq=False)
class Calibrated:
    """A camera as a file gives it, before it is matched to a view."""

    camera: Camera
    file: NamedFile
    size: Size | None = None
    from_dlt: bool = False  # then its matrix is still in the file's own pixels
    column: int | None = None  # from 1, in a DLT file of several cameras, whose name then says nothing of this one

    def is_called(self, view: str) -> bool:
        """Whether that is the camera's name or, if it has none, a word in the name of its file."""
        if self.camera.name or self.column:
            return bool(view) and self.camera.name.casefold() == view.casefold()
        return bool(re.search(rf"(?<![a-z\d]){re.escape(view)}(?![a-z\d])", self.file.path.stem, re.IGNORECASE))

    def has_number_of(self, view: str) -> bool:
        number = self.column or camera_number(self.camera.name or self.file.path.stem)
        return number is not None and number == camera_number(view)
