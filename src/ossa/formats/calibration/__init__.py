"""Cameras from other programs' calibration files: one module per format."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ossa.errors import InputError
from ossa.files import PathLike
from ossa.formats import limits
from ossa.formats.calibration import anipose, dlt, mayacam
from ossa.formats.calibration.calibrated import Calibrated, Size
from ossa.formats.named_file import NamedFile
from ossa.formats.paths import camera_number, natural_key
from ossa.geometry.cameras import Camera


def read_calibration(
    paths: PathLike | Sequence[PathLike], views: Sequence[str], *, sizes: Mapping[str, Size] | None = None
) -> tuple[Camera, ...]:
    """The camera of each view, in the order of `views`.

    `paths` is a DLT or Anipose file, or MayaCam files with any LUT files, or a folder of those.
    `sizes` holds the width and height of each view's video, where they are known.
    """
    files = [NamedFile.parse(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    members = [member for file in files for member in _members(file)]
    tables = [file for file in members if mayacam.is_lut(file.path)]
    found = [item for file in members if file not in tables for item in _read(file, views)]
    if not found:
        raise InputError("There is no camera among the calibration files. Give a DLT, MayaCam or Anipose file.")
    chosen = zip(views, _by_view(_with_tables(found, tables), views), strict=True)
    cameras = tuple(_for_view(item, view, (sizes or {}).get(view)) for view, item in chosen)
    for file in files:
        file.warn()
    return cameras


def _members(file: NamedFile) -> list[NamedFile]:
    if not file.path.is_dir():
        return [file]
    paths = sorted((path for path in file.path.iterdir() if not path.name.startswith(".")), key=natural_key)
    for ending in (r"mayacam.*\.txt", r"mayacam.*\.csv", r"calibration\.toml"):  # MayaCam 2 is more exact than 1
        if cameras := [path for path in paths if re.search(f"{ending}$", path.name.lower())]:
            return [file.at(path) for path in (*cameras, *filter(mayacam.is_lut, paths))]
    raise file.error("this folder has no MayaCam file or calibration.toml. Name the calibration files themselves.")


def _read(file: NamedFile, views: Sequence[str]) -> list[Calibrated]:
    if re.search(r"(INPTS|BSPTS)$", file.path.stem.upper()):
        raise file.error("this lists the undistortion grid. Give the _LUT.csv that XMALab exports with it.")
    with limits.reading(file.path, "a calibration"):
        if file.path.suffix.lower() == ".toml":
            return anipose.read(file)
        if (camera := mayacam.read(file)) is not None:
            return [camera]
        return dlt.read(file, views)


def _with_tables(cameras: list[Calibrated], tables: list[NamedFile]) -> list[Calibrated]:
    """Give each camera its undistortion table: by the camera numbers in the files' names, else in order."""
    if not tables:
        for item in cameras:
            if beside := [path.name for path in item.file.path.parent.iterdir() if mayacam.is_lut(path)]:
                item.file.note("distortion is not corrected, as these were not given", *beside)
        return cameras
    numbers = [camera_number(table.path.stem) for table in tables]
    if len(tables) != len(cameras) or (None not in numbers and len(set(numbers)) < len(numbers)):
        raise tables[0].error(
            f"there are {len(cameras)} cameras and {len(tables)} LUT files. Give one for each camera."
        )
    if None not in numbers:
        own = [camera_number(item.file.path.stem) for item in cameras]
        own = own if set(own) == set(numbers) else [*range(1, len(cameras) + 1)] if len(set(own)) == 1 else []
        if set(own) != set(numbers):
            raise tables[0].error("the camera numbers in the names of the LUT files are not those of the cameras.")
        tables = [tables[numbers.index(number)] for number in own]
    return [mayacam.with_lut(item, table) for item, table in zip(cameras, tables, strict=True)]


def _by_view(cameras: list[Calibrated], views: Sequence[str]) -> list[Calibrated]:
    """Match by name, else by number. Only cameras that have no names are taken in order."""
    by_name = [[item for item in cameras if item.is_called(view)] for view in views]
    by_number = [[item for item in cameras if item.has_number_of(view)] for view in views]
    for matches in (by_name, by_number):
        chosen = [found[0] for found in matches if len(found) == 1]
        if len(set(chosen)) == len(views):
            if matches is by_number and chosen[0].column and chosen != cameras[: len(views)]:
                chosen[0].file.note("its columns were taken by the numbers in the views' names", *views)
            return chosen
    first, listed = cameras[0].file, ", ".join(f"'{view}'" for view in views)
    if any(item.camera.name for item in cameras):
        names = ", ".join(f"'{item.camera.name}'" for item in cameras)
        raise first.error(f"its cameras are {names}, but the views are {listed}. Give the views the cameras' names.")
    if len(cameras) != len(views):
        raise first.error(f"the calibration has {len(cameras)} cameras, but there are {len(views)} views: {listed}.")
    first.note("its cameras have no names, and were taken in order as", *views)
    return cameras


def _for_view(item: Calibrated, view: str, size: Size | None) -> Camera:
    matrix = item.camera.matrix
    if not np.isfinite(matrix).all() or np.linalg.matrix_rank(matrix) < 3:
        raise item.file.error(f"the numbers for the view '{view}' do not describe a camera.")
    if size and item.size and tuple(size) != item.size:
        raise item.file.error(
            f"it is for pictures of {item.size[0]} x {item.size[1]}, but the view '{view}' is {size[0]} x {size[1]}."
        )
    if item.from_dlt:
        matrix = dlt.in_own_pixels(item, size or item.size)
    return replace(item.camera, matrix=matrix, name=view)
