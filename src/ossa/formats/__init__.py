"""Reading and writing users' files: one module per format."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from ossa.files import PathLike
from ossa.formats.points_rows import write_points_table
from ossa.labels import Annotation, Labels

LabelSource: TypeAlias = PathLike | Annotation | Iterable["LabelSource"]


def read_labels(source: LabelSource) -> Labels:
    """The labels in a file, in memory, or in several of either."""
    if isinstance(source, Annotation):
        return Labels([source])
    if isinstance(source, Iterable) and not isinstance(source, str):
        return Labels(annotation for item in source for annotation in read_labels(item))
    from ossa.formats.points_table import read_points_table

    return read_points_table(Path(source))


def write_labels(labels: Iterable[Annotation], path: PathLike) -> None:
    """Write a points table, atomically, without holding `labels` in memory."""
    write_points_table(labels, Path(path))
