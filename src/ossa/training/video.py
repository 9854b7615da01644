"""Training on labelled frames of any number of views."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path

import numpy as np

from ossa.correspondence import correspond
from ossa.errors import InputError
from ossa.formats.media import Media
from ossa.labels import Annotation, Labels
from ossa.model import Example, Fitter
from ossa.patches import PatchSettings, PatchTeacher
from ossa.shape import ShapeSettings
from ossa.tracking.learning import learn_tracker
from ossa.tracking.recording import Recording, open_recording
from ossa.training.examples import Lesson, check_count, read_drawn
from ossa.training.methods import METHODS, Recipe
from ossa.training.model import Model

VIDEO_METHOD = "patches"


def train_on_video(labels: Labels, media: Media, recipe: Recipe) -> Model:
    if not recipe.named:
        shared = {field.name: getattr(recipe.settings, field.name) for field in fields(ShapeSettings)}
        recipe = Recipe(VIDEO_METHOD, PatchSettings(**shared))
    settings = recipe.settings
    lesson, warnings = video_lesson(vouched_for(labels), media, settings)

    def afresh(examples: Sequence[Example]) -> Fitter:
        return METHODS[recipe.method].learn(lesson.views(examples, settings), examples, settings)

    learn: Callable[[Sequence[Example]], Fitter] = afresh
    folds = 5
    if isinstance(settings, PatchSettings):  # its folds share their patches, so more of them cost little
        learn, folds = PatchTeacher(lesson.views(lesson.examples, settings), lesson.examples, settings), 12
    fitter = learn(lesson.examples)
    cross_view = getattr(settings, "cross_view", True)
    tracker, slips = learn_tracker(fitter, lesson.examples, learn, folds=folds, cross_view=cross_view)
    names = tuple(example.where for example in lesson.examples)
    return Model(recipe.method, asdict(settings), names, (*warnings, *slips), fitter, _tracker=tracker)  # type: ignore[arg-type]


def vouched_for(labels: Labels) -> Labels:
    """The shapes that a person drew, corrected or accepted. A model's unchecked results are not labels."""
    kept = (
        replace(
            a, shapes=tuple(s for s in a.shapes if s.origin != "model" or (s.by_hand is not None and s.by_hand.any()))
        )
        for a in labels
    )
    return Labels(annotation for annotation in kept if annotation.shapes)


def labelled_recordings(labels: Labels, media: Media) -> list[tuple[Recording, Labels]]:
    """The recordings that the labels name, each with its own labels."""
    groups: dict[tuple[str, Path | None], list[Annotation]] = defaultdict(list)
    for annotation in labels:
        if annotation.frame is None:
            raise InputError(f"{annotation.where} is labelled with no frame, but other labels are frames of video.")
        groups[annotation.recording, annotation.file if len(labels.views) == 1 else None].append(annotation)
    recordings = []
    for (name, _), group in groups.items():
        files: dict[str, Path] = {}
        for annotation in group:
            if files.setdefault(annotation.view, annotation.file) != annotation.file:
                raise InputError(
                    f"The view '{annotation.view}' has two videos, {files[annotation.view].name} and "
                    f"{annotation.file.name}. Say which videos belong together in the column 'recording'."
                )
        recording = open_recording(files, media, name)
        for annotation in group:
            recording.check_frame(annotation.frame or 0, annotation.view)
        recordings.append((recording, Labels(group)))
    return recordings


def video_lesson(labels: Labels, media: Media, settings: ShapeSettings) -> tuple[Lesson, list[str]]:
    """One example per labelled instant. A view that is not labelled there has its picture and no points."""
    check_one_object(labels)
    recordings = labelled_recordings(labels, media)
    instants = [(r, frame, own) for r, own in recordings for frame in sorted({a.frame or 0 for a in own})]
    check_count(len(instants))
    drawn = read_drawn(labels, media, square=False)
    layouts, columns, warnings = {}, [], list[str]()
    for view in labels.views:
        own = [item for item in drawn if item.annotation.view == view]
        if len(own) < 3:
            raise InputError(f"Each view needs at least 3 labelled frames, and '{view}' has {len(own)}.")
        _check_sizes([recording for recording, _ in recordings if view in recording.files], view)
        marked = correspond(
            [item.annotation for item in own],
            landmarks=settings.landmarks,
            correspondence=settings.correspondence,
            mirror=False,
            warp=settings.warp,
            ends=settings.ends,
            curvature=settings.curvature,
        )
        layouts[view] = marked.layout
        warnings += marked.warnings
        known = {(i.annotation.file, i.annotation.frame): (i.image, p) for i, p in zip(own, marked.points, strict=True)}
        column = []
        for recording, frame, _ in instants:
            file, nowhere = recording.files.get(view), np.full_like(marked.points[0], np.nan)
            if file is None:
                column.append((np.zeros_like(own[0].image), nowhere))
            else:
                column.append(known.get((file, frame)) or (media.picture(file, frame).pixels, nowhere))
        columns.append(column)
    examples = []
    for (recording, frame, _), row in zip(instants, zip(*columns, strict=True), strict=True):
        where = f"{' and '.join(file.name for file in recording.files.values())}, frame {frame}"
        examples.append(Example(where, tuple(image for image, _ in row), tuple(points for _, points in row), True))
    return Lesson(layouts, tuple(examples)), warnings


def check_one_object(labels: Labels) -> None:
    seen: dict[tuple[Path, int | None, str], Annotation] = {}
    for annotation in labels:
        other = seen.setdefault((annotation.file, annotation.frame, annotation.view), annotation)
        if other.rater != annotation.rater:
            raise InputError(
                f"{annotation.where} is labelled by both '{other.rater}' and '{annotation.rater}'. "
                "Tracking takes one label for each frame."
            )
        if other is not annotation:
            raise InputError(f"{other.where} is labelled twice. Tracking follows one object, with one label a frame.")


def _check_sizes(recordings: Sequence[Recording], view: str) -> None:
    first = recordings[0]
    for other in recordings:
        if other.videos[view].size != first.videos[view].size:
            sizes = (
                f"{r.files[view].name} is {r.videos[view].size[0]} x {r.videos[view].size[1]}" for r in (first, other)
            )
            raise InputError(f"{' and '.join(sizes)} pixels. One view's videos must be of one size.")
