"""Direct linear transformation: eleven rows, and a column for each camera."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ossa.formats.calibration.calibrated import Calibrated, Size
from ossa.formats.conventions import Convention
from ossa.formats.documents import numbers_in, read_lines
from ossa.formats.named_file import NamedFile
from ossa.geometry.cameras import Camera


def read(file: NamedFile, views: Sequence[str], sizes: Mapping[str, Size]) -> list[Calibrated]:
    file.allow(("y", "first", "height"), "a DLT file")
    rows = [(number, numbers_in(line)) for number, line in read_lines(file.path)]
    while rows and rows[0][1] is None:  # a title, or the cameras' names
        del rows[0]
    for number, row in rows:
        if row is None or len(row) != len(rows[0][1] or ()):
            raise file.error(f"line {number} should hold one number for each camera.")
    if len(rows) != 11 and not (len(rows) == 12 and set(rows[11][1] or ()) == {1}):
        raise file.error(f"it has {len(rows)} rows of numbers. A DLT file has 11, and a MayaCam 1 file 5 rows of 3.")
    matrices = [np.append(column[:11], 1).reshape(3, 4) for column in np.array([row for _, row in rows]).T]
    if "y" not in file.options:
        _assume_own_pixels(file, matrices)
    heights = {height for view, (_, height) in sizes.items() if view in views}
    if len(heights) == 1:
        file = replace(file, options={"height": str(*heights), **file.options})
    # The programs whose y runs up are MATLAB's or copy them, and so count from 1.
    convention = Convention.of(file, None, first=int(file.choice("y", ("up", "down")) == "up"))
    origin, x, y = convention.read(np.array([[0, 0], [1, 0], [0, 1]]))
    to_own = np.vstack([np.c_[x - origin, y - origin, origin], [0, 0, 1]])
    return [Calibrated(Camera(to_own @ matrix), file, ordered=True) for matrix in matrices]


def _assume_own_pixels(file: NamedFile, matrices: list[np.ndarray]) -> None:
    """A camera that faces the origin of a right-handed world has a positive determinant only if y runs down."""
    choices = "::y=up (XMALab, DLTdv 5 to 7) or ::y=down::first=1 (DLTdv 8)"
    if any(np.linalg.det(matrix[:, :3]) < 0 for matrix in matrices):
        raise file.error(f"its y seems to run up. Say which, by adding {choices}, or ::y=down for ossa's own pixels.")
    if "first" not in file.options:
        file.note(f"read with y down and pixels counted from 0. If it is otherwise, add {choices}")
