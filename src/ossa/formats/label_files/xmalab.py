"""XMALab's 2D points. The file does not record the export's settings, so its defaults are assumed."""

from collections.abc import Iterator

from ossa.formats.label_files.camera_columns import annotations, read_tracks, write_tracks
from ossa.formats.named_file import NamedFile
from ossa.labels import Annotation, Labels


def read(file: NamedFile) -> Iterator[Annotation]:
    if "y" not in file.options:
        file.note("read as XMALab's default export: distorted, y down, from 0. If it is not, add ::y=up or ::first=1")
    return annotations(file, read_tracks(file)[1], first=0)


def write(labels: list[Annotation], file: NamedFile) -> None:
    if commas := [name for name in Labels(labels).names if "," in name]:
        file.note("XMALab will misread these names, which hold a comma", *commas)
    write_tracks(labels, file, 0, lambda _, name, camera, axis: f"{name}_cam{camera}_{'XY'[axis]}")
