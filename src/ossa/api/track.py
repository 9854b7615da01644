import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path

import numpy as np

from ossa import store
from ossa.api import models
from ossa.api.recordings import Entry, Videos, labelled_entries, listed_entries, relocated, video_files, with_labels
from ossa.arrays import Image
from ossa.batch import Failure, Journal, Task, file_stamp, fingerprint, resumable, run_tasks
from ossa.errors import InputError
from ossa.files import PathLike
from ossa.formats import LabelSource, read_labels, write_labels
from ossa.formats.media import Media
from ossa.labels import Annotation, Labels
from ossa.tracking.recording import open_recording
from ossa.tracking.tracker import Sighting
from ossa.training.learn import learn_model
from ossa.training.methods import recipe_for
from ossa.training.model import Model
from ossa.training.video import vouched_for
from ossa.training.video_results import Assignment, assigned


class Tracks(Labels):
    """What `track` returns: labels, with the recordings that `failures` cut short and the model's `warnings`."""

    def __init__(self, annotations: Iterable[Annotation], failures: Sequence[Failure], warnings: Sequence[str]) -> None:
        super().__init__(annotations)
        self.failures, self.warnings = tuple(failures), tuple(warnings)


def track(
    source: Model | LabelSource,
    videos: Videos | None = None,
    output: PathLike | None = None,
    *,
    labels: LabelSource | None = None,
    arrays: Mapping[str, Image] | None = None,
    recordings: PathLike | None = None,
    frames: range | None = None,
    calibration: PathLike | Sequence[PathLike] | None = None,
    method: str | None = None,
    preset: str | None = None,
    settings: Mapping[str, object] | None = None,
    save_model: PathLike | None = None,
    report: PathLike | None = None,
    spec: PathLike | None = None,
    overlay: PathLike | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
) -> Tracks:
    """Follow landmarks and contours through video: one annotation per frame and view, in order of frame.

    `source` is labelled frames to learn from, or a model. `videos` is one recording, as a path, a list of them or
    {view: path}; without it, the videos that the labels name are tracked. `recordings` is a table of many.
    Labelled frames, of `source` or of `labels`, come back exactly as given and steer their neighbours.
    `arrays` holds videos (frames, height, width) under the names used as paths. `frames` limits the work to a range.

    If a lone recording fails part of the way, the frames before the fault are written and InputError is raised.
    Of many recordings, those that fail are listed in the result's `failures`.
    """
    media = Media(arrays or {})
    outputs = Outputs(output, report, spec, overlay)
    training = Training(method, preset, settings, save_model)
    run = planned(source, videos, labels, recordings, frames, calibration, training, media)
    annotations: list[Annotation] = []
    run.execute(outputs, jobs, scheduler, annotations)
    if run.failures and not run.many:
        raise InputError(str(run.failures[0]))
    return Tracks(annotations, run.failures, run.model.warnings)


@dataclass(frozen=True)
class Training:
    method: str | None
    preset: str | None
    settings: Mapping[str, object] | None
    save_to: PathLike | None


@dataclass(frozen=True)
class Outputs:
    table: PathLike | None
    report: PathLike | None
    spec: PathLike | None
    overlay: PathLike | None


@dataclass(frozen=True, eq=False)
class Tracked:
    """One recording's sightings, stacked, as a worker sends them back."""

    stacked: Sighting
    fault: str


@dataclass(eq=False)
class Run:
    model: Model
    entries: list[Entry]
    frames: range | None
    media: Media
    many: bool
    failures: list[Failure] = field(default_factory=list)
    frames_done: int = 0
    frames_flagged: int = 0

    def execute(self, outputs: Outputs, jobs: int, scheduler: str | None, kept: list[Annotation] | None = None) -> None:
        """Track and write. Results stay in memory only if a list is given to keep them in."""
        with ExitStack() as stack:
            if self.many:
                identity = fingerprint(self.model, str(self.frames))
                annotations = self._many(
                    jobs, scheduler, stack.enter_context(resumable(outputs.table, identity, Tracked))
                )
            else:
                annotations = self._one(_assignment(self.model, self.frames, self.media, self.entries[0]))
            annotations = self._counted(annotations, kept)
            if outputs.table is None:
                for _ in annotations:
                    pass
            else:
                write_labels(annotations, outputs.table)

    def _one(self, assignment: Assignment) -> Iterator[Annotation]:
        try:
            yield from assignment.annotations(assignment.sightings())
        except InputError as fault:
            if not self.frames_done:
                raise
            self.failures.append(Failure(f"Tracked {self.frames_done} frames only", str(fault)))

    def _many(self, jobs: int, scheduler: str | None, journal: Journal | None) -> Iterator[Annotation]:
        tasks = [Task(entry.name, entry, _stamp(entry)) for entry in self.entries]
        work = partial(_tracked, self.model, self.frames, self.media)
        outcomes = run_tasks(work, tasks, title="Recordings", jobs=jobs, scheduler=scheduler, journal=journal)
        for outcome, entry in zip(outcomes, self.entries, strict=True):
            if isinstance(outcome, Failure):
                self.failures.append(outcome)
                continue
            if outcome.fault:
                self.failures.append(Failure(entry.name, outcome.fault))
            sightings = map(Sighting, *(getattr(outcome.stacked, part.name) for part in fields(Sighting)))
            yield from _assignment(self.model, self.frames, self.media, entry).annotations(sightings)

    def _counted(self, annotations: Iterable[Annotation], kept: list[Annotation] | None) -> Iterator[Annotation]:
        for annotation in annotations:
            if annotation.view == self.model.views[0]:
                self.frames_done += 1
                self.frames_flagged += bool(annotation.flag)
            if kept is not None:
                kept.append(annotation)
            yield annotation


def planned(
    source: Model | LabelSource,
    videos: Videos | None,
    labels: LabelSource | None,
    recordings: PathLike | None,
    frames: range | None,
    calibration: PathLike | Sequence[PathLike] | None,
    training: Training,
    media: Media,
) -> Run:
    """Check the request, and train if it needs that."""
    if videos and recordings is not None:
        raise InputError("Give either videos or --recordings, not both.")
    entries = [Entry("", video_files(videos, media))] if videos else []
    entries += [] if recordings is None else listed_entries(Path(recordings))
    anchors = Labels() if labels is None else relocated(read_labels(labels), entries)
    model = _given_model(source)
    if model is None:
        anchors = Labels([*relocated(read_labels(source), entries), *anchors])  # type: ignore[arg-type]
    elif training.method or training.preset or training.settings:
        raise InputError("A saved model keeps its own method and settings. To change them, track from the labels.")
    anchors = vouched_for(anchors)
    entries = entries or labelled_entries(anchors, media)
    if not entries:
        raise InputError("There is nothing to track. Give videos, or labels that a person placed or accepted.")
    cameras = [calibration] if isinstance(calibration, str | os.PathLike) else calibration or ()
    views = anchors.views if model is None else model.views
    entries = [with_labels(replace(e, calibration=e.calibration or tuple(cameras)), anchors, views) for e in entries]
    if model is not None and anchors and not any(entry.labels for entry in entries):
        raise InputError(f"The labels are of {anchors[0].file}, which is not among the videos to track.")
    many = recordings is not None or len(entries) > 1
    if not many:
        open_recording(entries[0].files, media)  # so that a fault is found before training
    if model is None:
        model = learn_model(anchors, media, recipe_for(training.method, training.preset, training.settings))
    if training.save_to is not None:
        models.save_model(model, training.save_to)
    return Run(model, entries, frames, media, many)


def _given_model(source: Model | LabelSource) -> Model | None:
    if isinstance(source, Model) or (isinstance(source, str | os.PathLike) and store.is_model_file(Path(source))):
        return models.load_model(source)
    return None


def _assignment(model: Model, frames: range | None, media: Media, entry: Entry) -> Assignment:
    recording, cameras = open_recording(entry.files, media, entry.name), None
    if entry.calibration:
        from ossa.formats.calibration import read_calibration

        views, sizes = list(entry.files), {view: video.size for view, video in recording.videos.items()}
        cameras = dict(zip(views, read_calibration(entry.calibration, views, sizes=sizes), strict=True))
    return assigned(model, recording, entry.labels, frames, cameras)


def _tracked(model: Model, frames: range | None, media: Media, entry: Entry) -> Tracked:
    sightings, fault = [], ""
    try:
        for sighting in _assignment(model, frames, media, entry).sightings():
            sightings.append(sighting)
    except InputError as problem:
        if not sightings:
            raise
        fault = f"{problem} The {len(sightings)} frames before that are kept."
    return Tracked(
        Sighting(*(np.array([getattr(s, part.name) for s in sightings]) for part in fields(Sighting))), fault
    )


def _stamp(entry: Entry) -> str:
    files = [*entry.files.values(), *map(Path, entry.calibration)]
    return f"{file_stamp(*files)} {fingerprint(entry.files, tuple(entry.labels))}"
