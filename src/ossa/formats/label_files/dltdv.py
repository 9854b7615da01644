"""DLTdv's xypts, flat or sparse. Pixels count from 1; y runs up in versions 5 to 7 and down in version 8."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ossa.formats import limits
from ossa.formats.documents import numbers_in, read_lines
from ossa.formats.label_files.camera_columns import Track, annotations, read_tracks, write_tracks
from ossa.formats.label_files.recognising import CAMERA_COLUMN
from ossa.formats.named_file import NamedFile
from ossa.formats.tables import find_heading
from ossa.labels import Annotation, Labels

_WHICH_WAY = "Add ::y=up for DLTdv 5 to 7 or Argus, or ::y=down for DLTdv 8."


def read(file: NamedFile) -> Iterator[Annotation]:
    if find_heading(file.path, lambda cells: any(map(CAMERA_COLUMN.fullmatch, cells))):
        heading, tracks = read_tracks(file)
        says_down = any(cell.upper().endswith("_V") for cell in heading.cells)  # only version 8.4 and later do
    else:
        tracks, says_down = _sparse(file), False
    if "y" not in file.options and not says_down:
        raise file.error(f"the file does not say which way y runs. {_WHICH_WAY}")
    return annotations(file, _with_offsets(file, tracks), first=1)


def write(labels: list[Annotation], file: NamedFile) -> None:
    """With y given, the numbered columns that every version reads; without, the named ones of version 8.4."""
    if "y" not in file.options:
        file.note("written for DLTdv 8.4 or later. For an older version, add ::y=down (8) or ::y=up (5 to 7)")
        write_tracks(labels, file, 1, lambda _, name, camera, axis: f"{name}_cam{camera}_{'UV'[axis]}")
    else:
        file.note("the landmarks became pt1, pt2, ... in this order", *Labels(labels).names)
        write_tracks(labels, file, 1, lambda number, _, camera, axis: f"pt{number}_cam{camera}_{'XY'[axis]}")


def _sparse(file: NamedFile) -> dict[int, Track]:
    """A title, the numbers of rows, columns and values, then each value after its row and column."""
    lines = read_lines(file.path)[1:]
    rows = [numbers_in(line, 3) for _, line in lines]
    if not rows or None in rows:
        raise file.error(f"line {lines[rows.index(None)][0] if rows else 2} should hold three numbers.")
    (length, width, count), values = np.array(rows[0], int), np.array(rows[1:]).reshape(-1, 3)
    if count != len(values) or not ((values[:, :2] >= 1) & (values[:, :2] <= [length, width])).all():
        raise file.error(f"it should hold {count} values in {length} rows of {width}, and does not.")
    cameras = int(file.number("cameras") or sum(bool(re.fullmatch(r"cam\d+", name)) for name in file.options))
    if not cameras or width % (2 * cameras):
        raise file.error(f"its {width} columns do not say how many cameras there are. Add ::cameras=N.")
    frames, places = np.unique(values[:, 0].astype(int) - 1, return_inverse=True)
    limits.check(file.path, width, limits.COLUMNS, "columns")
    limits.check(file.path, len(frames) * width / 2, limits.ROWS, "points")
    flat = np.full((len(frames), width), np.nan)
    flat[places, values[:, 1].astype(int) - 1] = np.where(values[:, 2] == 0, np.nan, values[:, 2])
    points = flat.reshape(len(frames), -1, cameras, 2)
    names = [f"pt{number + 1}" for number in range(points.shape[1])]
    return {camera + 1: Track(names, frames, points[:, :, camera]) for camera in range(cameras)}


def _with_offsets(file: NamedFile, tracks: dict[int, Track]) -> dict[int, Track]:
    """Where cameras started at different times, a row is one instant but a different frame of each video."""
    path = file.path.with_name(re.sub(r"(?i)xypts\.\w+$", "offsets.csv", file.path.name))
    choice = file.choice("offsets", ("apply", "ignore"))
    if choice == "apply" and (path == file.path or not path.is_file()):
        raise file.error("there is no offsets.csv of the same name beside it.")
    if choice == "ignore" or path == file.path or not path.is_file():
        return tracks
    rows = [numbers_in(line, max(tracks)) for _, line in read_lines(path)[1:]]
    if not rows or None in rows:
        raise file.at(path).error("each row below the header should hold one number for each camera.")
    offsets = np.round(np.nan_to_num(np.array(rows))).astype(int)
    if not offsets.any():
        return tracks
    if not choice:
        raise file.error(
            f"{path.name} shifts the cameras' frames. Add ::offsets=apply to match each video's own frames, for "
            "training, or ::offsets=ignore to keep the cameras in step, for 3-D."
        )
    return {
        camera: replace(track, frames=track.frames + offsets[np.minimum(track.frames, len(offsets) - 1), camera - 1])
        for camera, track in tracks.items()
    }
