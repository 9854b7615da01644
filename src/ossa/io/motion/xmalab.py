"""XMALab's wide tables in 3-D: points, which DLTdv shares, and rigid-body transformations for Maya."""

import re

import numpy as np
import pandas as pd

from ossa.core.arrays import Floats
from ossa.io.labels.common.camera_columns import read_rows
from ossa.io.motion.capture import by_frame, one_object, without_flagged
from ossa.io.motion.columns import ROTATION, SHIFT
from ossa.io.named_file import NamedFile
from ossa.io.tables.text import Heading, write_table

_WIDE = re.compile(r"(.+)_([xyz])", re.IGNORECASE | re.DOTALL)
_FILTERED = re.compile(r"_[\d.]+Hz$", re.IGNORECASE)
_UNSET_IN_XMALAB, _UNSET_IN_DLTDV = -1000, 0  # in all three coordinates
_MATRIX = ("R11", "R12", "R13", "01", "R21", "R22", "R23", "02", "R31", "R32", "R33", "03", "TX", "TY", "TZ", "1")


def read_wide_points(file: NamedFile, heading: Heading) -> pd.DataFrame:
    columns = [f"{found[1]}_{found[2].lower()}" if (found := _WIDE.fullmatch(cell)) else "" for cell in heading.cells]
    names = [column[:-2] for column in columns if column.endswith("_x")]
    if any(columns.count(f"{name}_{axis}") != 1 for name in names for axis in "xyz"):
        raise file.error("each marker needs one X, one Y and one Z column.")
    table = read_rows(file, heading, columns)
    points = table[[f"{name}_{axis}" for name in names for axis in "xyz"]].to_numpy().reshape(-1, 3)
    by_dltdv = "xyzpts" in file.path.name.lower() or all(re.fullmatch(r"pt\d+", name) for name in names)
    points = np.where((points == (_UNSET_IN_DLTDV if by_dltdv else _UNSET_IN_XMALAB)).all(1)[:, None], np.nan, points)
    about = {
        "recording": "",
        "frame": np.repeat(table.index, len(names)),
        "name": np.tile([_FILTERED.sub("", name) for name in names], len(table)),
    }
    return pd.DataFrame(about | dict(zip("xyz", points.T, strict=True)))


def write_wide_points(table: pd.DataFrame, file: NamedFile) -> None:
    file.allow(("flagged",), "writing 3-D points")
    table = without_flagged(one_object(table, file), file, "name", [*"xyz"], default="keep")
    names, positions = by_frame(table, file, "name", [*"xyz"])
    _write(file, [f"{name}_{axis}" for name in names for axis in "XYZ"], positions)


def write_transformations(table: pd.DataFrame, file: NamedFile) -> None:
    """From a table of poses. Maya multiplies a row by the matrix, so each of its rows is an axis of the body."""
    file.allow(("flagged",), "writing rigid-body transformations")
    numbers = [*ROTATION, *SHIFT]
    names, poses = by_frame(without_flagged(one_object(table, file), file, "body", numbers), file, "body", numbers)
    matrices = np.zeros((*poses.shape[:2], 4, 4))
    matrices[..., :3, :3] = poses[..., :9].reshape(*poses.shape[:2], 3, 3).mT
    matrices[..., 3, :3], matrices[..., 3, 3] = poses[..., 9:], 1
    matrices[np.isnan(poses).any(2)] = np.nan
    _write(file, [f"{name}_{cell}" for name in names for cell in _MATRIX], matrices)


def _write(file: NamedFile, columns: list[str], values: Floats) -> None:
    table = pd.DataFrame(values.reshape(len(values), -1), columns=columns)
    write_table(table.astype(object).mask(table.isna(), "NaN"), file.path, encoding="utf-8")
