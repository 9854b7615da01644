import os

from ossa.errors import InputError
from ossa.files import PathLike
from ossa.formats import LabelSource, read_labels, write_labels
from ossa.formats.named_file import NamedFile
from ossa.formats.points3d import find_3d_heading, read_points3d, write_points3d


def convert(source: LabelSource, output: PathLike, *, to: str | None = None) -> int:
    """Write labels, or a table of 3-D points, in another format. Returns how many points were read.

    The format follows from the name of `output`, or is `to`: points, deeplabcut, xmalab, dltdv, labelme, imagej, pts,
    tps or masks. Options follow either path, as in "xypts.csv::y=up". Whatever is assumed or left out is reported
    as an `InputWarning`.
    """
    target = NamedFile.parse(output, {"format": to})
    if isinstance(source, str | os.PathLike):
        file = NamedFile.parse(source)
        if file.path.is_file() and target.path.exists() and file.path.samefile(target.path):
            raise InputError(f"{target.path} is the input too. Give another name to write to.")
        if heading := find_3d_heading(file):
            write_points3d(table := read_points3d(file, heading), target)
            return len(table)
    labels = read_labels(source)
    write_labels(labels, output, format=to)
    return sum(len(shape.points) for annotation in labels for shape in annotation.shapes)
