"""Landmarks in 3-D, from calibrated views."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import TypeAlias

import numpy as np

from ossa.core.arrays import Bools, Floats
from ossa.core.errors import InputError
from ossa.core.flags import NO_FLAGS, Flag, Flags, joined
from ossa.core.geometry.cameras import Camera
from ossa.core.labels import Annotation, Labels
from ossa.io.media import Media
from ossa.io.scale import Scale
from ossa.measurement.error_factors import with_triangulation_errors
from ossa.measurement.scene import SPACE
from ossa.measurement.series import (
    SIGMAS_2D,
    Series,
    Trajectories,
    flagged_landmarks,
    landmark_arrays,
    origin_of,
    with_landmark_flag,
    with_outside_flags,
)
from ossa.measurement.triangulation import Sightings, triangulate_robustly

Instants: TypeAlias = dict[int | None, dict[str, Annotation]]  # one object's annotations, by tick and view

DISAGREEMENT = 3.0  # pixels of reprojection error beyond which a point is flagged, unless its error90 allows more
FEWEST_ALONE = 60  # points. Smaller recordings, such as pairs of stills, are pooled to judge the cameras and errors

ONE_VIEW = Flag("one_view", "seen in fewer than two views")
UNCORRECTED = Flag("beyond_calibration", "outside the part of the picture that the calibration can undistort")
VIEWS_DISAGREE = Flag("views_disagree", "the views disagree")
BAD_CAMERA = Flag("bad_camera", "placed with a camera that disagrees with the others")

_NOT_FILMED = Annotation(Path(), ())


def triangulate_labels(
    labels: Labels, cameras: Mapping[str, Camera], unit: str = "", media: Media | None = None
) -> list[Series]:
    """Each object's landmarks through each recording. Views are matched by when they were filmed."""
    names = list(dict.fromkeys(shape.name for each in labels for shape in each.shapes if shape.kind == "point"))
    objects = _group_by_instant(labels, media or Media())
    batches = defaultdict(list)
    for number, instants in enumerate(objects):
        batches[number if len(instants) * len(names) >= FEWEST_ALONE else None].append(number)
    scale = Scale(unit=unit, source="calibration")
    found: dict[int, Series] = {}
    for numbers in batches.values():
        batch = _triangulate([objects[number] for number in numbers], names, cameras, scale)
        found |= dict(zip(numbers, batch, strict=True))
    return [found[number] for number in range(len(objects))]


def camera_warnings(spaces: Sequence[Series]) -> Iterator[str]:
    """What a person should know of the calibration."""
    sighted = [(series, series.sightings) for series in spaces if series.sightings]
    errors = np.concatenate([[], *(sightings.reprojection.ravel() for _, sightings in sighted)])
    if np.isfinite(errors).any() and (median := np.nanmedian(errors)) > DISAGREEMENT:
        yield f"The median reprojection error is {median:.1f} px. Is the calibration this recording's?"
    for series, sightings in sighted:
        where = f" in {series.title}" * (len(sighted) > 1)
        for view in sightings.bad_cameras:
            miss = np.nanmedian(sightings.residuals[..., sightings.views.index(view)])
            yield (
                f"The camera '{view}' disagrees with the others by {miss:.1f} px{where}, and is left out wherever two "
                "others show a point. Check its calibration, and that it is in step."
            )
        if sightings.suspects:
            suspects = " or ".join(map(repr, sightings.suspects))
            yield f"The camera {suspects} disagrees with the others{where}. It is unclear which, so all are used."


def _group_by_instant(labels: Labels, media: Media) -> list[Instants]:
    objects: dict[tuple, Instants] = defaultdict(lambda: defaultdict(dict))
    files: dict[tuple[str, str], Path] = {}
    for each in labels:
        if (other := files.setdefault((each.recording, each.view), each.file)) != each.file:
            raise InputError(
                f"{other} and {each.file} are both the view '{each.view}'. "
                "Add a 'recording' column that says which files were filmed together."
            )
        tick = None if each.frame is None else media.tick(each.file, each.frame)
        objects[each.recording, each.instance, each.rater][tick][each.view] = each
    if all(len(views) < 2 for instants in objects.values() for views in instants.values()):
        raise InputError("3-D needs two views of one instant, and no recording and frame of the points has two.")
    return [dict(sorted(instants.items(), key=lambda item: item[0] or 0)) for instants in objects.values()]


def _triangulate(
    objects: Sequence[Instants], names: Sequence[str], cameras: Mapping[str, Camera], scale: Scale
) -> Iterator[Series]:
    instants = [views for each in objects for views in each.values()]
    by_view = [[with_triangulation_errors(views.get(view, _NOT_FILMED)) for views in instants] for view in cameras]
    arrays = zip(*(landmark_arrays(annotations, names) for annotations in by_view), strict=True)
    pixels, sigmas, states = (np.stack(array, axis=2) for array in arrays)  # (n, n_landmarks, n_views, ...)
    flagged = np.stack([flagged_landmarks([each.flag for each in own], names) for own in by_view], axis=2)
    flat = (array.reshape(-1, *array.shape[2:]) for array in (pixels, sigmas, flagged | (states != "seen")))
    world, covariances, sightings = triangulate_robustly(list(cameras.values()), list(cameras), *flat)

    points = np.arange(len(world)).reshape(len(instants), len(names))
    used = sightings.used[points]
    inferred = (used & (states != "seen")).any(2)
    flags = [_inherited_flags(views, names, own) for views, own in zip(zip(*by_view, strict=True), used, strict=True)]
    flags = _with_own_flags(flags, names, sightings[points], np.isfinite(pixels[..., 0]), sigmas)
    flags = list(with_outside_flags(flags, (used & (states == "outside")).any(2), names))
    start = 0
    for each in objects:
        rows, start = slice(start, start + len(each)), start + len(each)
        first = next(iter(instants[rows.start].values()))
        first = replace(first, file=Path(), shapes=(), view=SPACE, flag=NO_FLAGS)
        found = Trajectories(tuple(names), world[points[rows]], covariances[points[rows]], inferred[rows])
        ticks = np.array([tick or 0 for tick in each])
        origins = [origin_of(s for view in views.values() for s in view.shapes) for views in each.values()]
        files = list(dict.fromkeys(view.file for views in each.values() for view in views.values()))
        yield Series(first, scale, ticks, flags[rows], found, (), origins, files, sightings[points[rows]])


def _inherited_flags(views: Sequence[Annotation], names: Sequence[str], used: Bools) -> Flags:
    """The views' flags at one instant, except on landmarks that were placed without that view."""
    flags: list[Flag | Flags] = []
    for number, view in enumerate(views):
        if view.flag:
            touched = list(compress(names, used[:, number] | (used.sum(1) < 2)))
            for flag in view.flag.items:
                if flag.name in touched or (not flag.name and len(touched) == len(names)):
                    flags.append(flag)
                elif not flag.name:
                    flags.append(flag.about(*touched))
    return joined(*flags)


def _with_own_flags(
    flags: list[Flags], names: Sequence[str], sightings: Sightings, shown: Bools, sigmas: Floats
) -> list[Flags]:
    errors = sightings.reprojection
    limits = np.fmax(DISAGREEMENT, SIGMAS_2D * np.fmax.reduce(np.where(sightings.used, sigmas, np.nan), axis=2))
    from_bad_camera = sightings.used[..., np.isin(sightings.views, sightings.bad_cameras)].any(2)
    for where, flag in (
        (shown.sum(2) < 2, ONE_VIEW),
        (np.isnan(errors) & (shown.sum(2) >= 2), UNCORRECTED),
        (errors > limits, VIEWS_DISAGREE),
        (np.isfinite(errors) & from_bad_camera, BAD_CAMERA),
    ):
        flags = with_landmark_flag(flags, where, flag, names)
    return flags
