"""A model's results on a recording, as annotations."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ossa.core.arrays import Bools, Floats
from ossa.core.errors import InputError
from ossa.core.flags import Flag, Flags, joined
from ossa.core.geometry.cameras import Camera
from ossa.core.labels import Annotation, Labels, Shape
from ossa.core.layout import Piece
from ossa.core.process import single_threaded
from ossa.core.progress import steps
from ossa.measurement.space import VIEWS_DISAGREE
from ossa.methods.base import Fitter
from ossa.pipeline.labelled_frames import check_one_object
from ossa.pipeline.tracking.anchors import anchor_points
from ossa.pipeline.tracking.blocks import Blocks, Store
from ossa.pipeline.tracking.corrections import corrected
from ossa.pipeline.tracking.observer import Observation, Observer, mostly
from ossa.pipeline.tracking.reader import Reader
from ossa.pipeline.tracking.recording import Recording
from ossa.pipeline.tracking.states import States, state_names
from ossa.pipeline.tracking.survey import Survey, sample_pictures, survey
from ossa.pipeline.tracking.tracker import Tracker
from ossa.pipeline.training_set import check_shapes
from ossa.shape.epipolar import Rig

UNLABELLED_WIDENING = 1.1  # of error90: another recording is less like the labelled frames than a held-out frame is
EPIPOLAR_NOISES, EPIPOLAR_PIXELS = 3, 3  # labels that miss by more than both contradict the calibration

LOST = Flag("lost", "lost, as the picture is unlike the labelled frames")
OUTSIDE = Flag("outside_picture", "outside the picture or its field of view")
AMBIGUOUS = Flag("ambiguous", "another place is about as likely, as where limbs cross")
ODD_LABEL = Flag("odd_label", "the picture and the other labels contradict this label, so no other frame follows it")
UNPAIRED = Flag("unpaired", "another camera dropped this frame, so its last picture stood in")


@dataclass(frozen=True, eq=False)
class Tracking:
    """A model and a recording that have been checked against each other. Iterate over it to track."""

    observer: Observer  # as the model and any calibration have it, before the recording has had its say
    recording: Recording
    frames: range
    drawn: dict[tuple[int, str], tuple[Shape, ...]]  # labels, by instant and view
    anchors: dict[int, Floats]  # the same as the model's points

    def __iter__(self) -> Iterator[tuple[Annotation, ...]]:
        return self.instants(self.observations())

    @cached_property
    def survey(self) -> Survey:
        with single_threaded():
            return survey(self.observer, list(sample_pictures(self.recording).values()))

    def observations(self, store: Store | None = None) -> Iterator[Observation]:
        """Each frame's result. Blocks that `store` holds are not tracked again, whatever the labels and the frames."""
        return steps(self._observations(store), "Tracking", len(self.frames))

    def instants(self, observations: Iterable[Observation]) -> Iterator[tuple[Annotation, ...]]:
        """For each observation as it comes, an annotation of every view that filmed it."""
        for instant, observation in enumerate(observations, self.frames.start):
            yield tuple(self._annotations(instant, observation))

    def preview(self) -> Labels:
        """A few frames, each view by itself, to test a calibration on where labels are few."""
        found: list[Annotation] = []
        for instant, images in sample_pictures(self.recording).items():
            alone = self.survey.observer.search(self.survey.warp(images), apart=True)
            found += self._annotations(instant, self.survey.to_pictures(replace(alone, disputed=alone.doubtful)))
        return Labels(found)

    def _observations(self, store: Store | None) -> Iterator[Observation]:
        observer, states = self.survey.observer, States(self.survey.observer, self.survey.fields)
        # Beyond the field, a label has no picture to teach but the field's rim.
        anchors = {frame: states.in_field(self.survey.to_model(points)) for frame, points in self.anchors.items()}
        widening = 1 if anchors else UNLABELLED_WIDENING
        with closing(Reader(self.recording, self.survey.warp)) as reader, single_threaded():
            for observation in corrected(observer, reader, Blocks(observer, reader, store), anchors, self.frames):
                found = self.survey.to_pictures(states(observation))
                yield replace(found, error90=widening * found.error90)

    def _annotations(self, instant: int, observation: Observation) -> Iterator[Annotation]:
        frames = self.recording.frames_at(instant)
        for view, (name, file) in enumerate(self.recording.files.items()):
            if name not in frames:
                continue
            shapes = view_shapes(self.observer, view, observation)
            if labels := self.drawn.get((instant, name), ()):
                shapes = _with_labels(shapes, labels)
            flag = view_flags(self.observer, view, observation, {label.name for label in labels})
            if len(frames) < len(self.recording.files):
                flag = joined(flag, UNPAIRED.about(*(shape.name for shape in shapes if not shape.verified)))
            yield Annotation(file, shapes, frames[name], name, self.recording.name, flag=flag)


def start_tracking(
    fitter: Fitter,
    tracker: Tracker,
    recording: Recording,
    labels: Labels,
    frames: range | None,
    cameras: Mapping[str, Camera] | None,
) -> Tracking:
    """Check the recording, its labels and its cameras against the model, and turn the labels into anchors."""
    views = tuple(view.name for view in fitter.views)
    check_views(views, recording.files)
    recording = recording.in_order(views)
    frames = range(len(recording)) if frames is None else frames
    _check_frames(frames, len(recording))
    labels = labels.verified()
    rig = Rig(tracker.pairs)
    observer = Observer(fitter, tracker, rig.calibrated([cameras[view] for view in views]) if cameras else rig)
    check_one_object(labels)
    drawn, anchors = {}, dict[int, Floats]()
    for label in labels:
        instant, view = recording.instant_of(label.frame or 0, label.view), views.index(label.view)
        rows, shape_model = observer.rows[view], observer.views[view].shape
        known = tracked_in_view(label, observer, view)
        check_shapes(label, recording.videos[label.view].size)
        drawn[instant, label.view] = label.shapes
        if known:
            anchor = anchors.setdefault(instant, np.full_like(tracker.shapes[0], np.nan))
            anchor[rows] = anchor_points(known, shape_model, tracker.shapes[:, rows])
    if cameras:
        _check_calibration(observer, anchors.values())
    return Tracking(observer, recording, frames, drawn, anchors)


def check_views(views: Sequence[str], files: Mapping[str, Path]) -> None:
    """Refuse videos, given by view, that are not of the model's `views`."""
    known = ", ".join(f"'{view}'" for view in views if view) or "one unnamed view"
    for view, file in files.items():
        if view not in views:
            raise InputError(f"{file.name} is given as the view '{view}', which the model lacks. It has {known}.")
    for view in views:
        if view not in files:
            raise InputError(f"The model needs a video of each of {known}. Add {view}=VIDEO.")


def _check_frames(frames: range, count: int) -> None:
    if frames.step != 1 or not 0 <= frames.start < frames.stop <= count:
        raise InputError(
            f"Frames {frames.start} to {frames.stop - 1} were asked for, and only an unbroken run of frames "
            f"from 0 to {count - 1} can be tracked."
        )


def _check_calibration(observer: Observer, anchors: Iterable[Floats]) -> None:
    """A calibration that contradicts the recording's own labels would pull every point off its place."""
    residuals = np.abs([observer.rig.residuals(anchor)[0] for anchor in anchors]).ravel()
    noise = max((pair.noise for pair in observer.rig.pairs), default=1)
    if not residuals.any():
        return
    if (median := np.median(residuals[residuals > 0])) > max(EPIPOLAR_NOISES * noise, EPIPOLAR_PIXELS):
        raise InputError(
            f"The labels miss the calibration's epipolar lines by {median:.0f} px. Check that it is this recording's, "
            "and that the videos are in step."
        )


def tracked_in_view(label: Annotation, observer: Observer, view: int) -> list[Shape]:
    """The label's shapes that the model has in this view. The others must be in another of its views."""
    kinds = {piece.name: piece.kind for piece in observer.layout.pieces}
    own = {piece.name: piece.kind for piece in observer.views[view].shape.layout.pieces}
    for shape in label.shapes:
        if (kind := (kinds | own).get(shape.name)) is None:
            raise InputError(f"{label.where}: the model has no '{shape.name}' in this view. It has {', '.join(own)}.")
        if not shape.trunk and shape.kind != kind:
            raise InputError(f"{label.where}: '{shape.name}' is {shape.kind} here and {kind} in the model.")
    return [shape for shape in label.shapes if shape.name in own]


def view_shapes(observer: Observer, view: int, observation: Observation) -> tuple[Shape, ...]:
    model, rows = observer.views[view].shape, observer.rows[view]
    points: Floats = observation.points[rows]
    if any(piece.trunk for piece in model.layout.pieces):
        points = model.untangle(points, merge_below=model.min_separation)
    shapes = model.layout.shapes(points, observation.error90[rows], state_names(observation)[rows])
    if (factors := observer.tracker.measure_factors) is None:
        return shapes
    of_landmarks = {piece.name: factors[rows][piece.rows] for piece in model.layout.pieces if piece.kind == "point"}
    return tuple(replace(s, measure_factor=of_landmarks[s.name]) if s.name in of_landmarks else s for s in shapes)


def _with_labels(found: Sequence[Shape], drawn: Sequence[Shape]) -> tuple[Shape, ...]:
    """Labels come back as they were drawn. They keep the model's error90, which includes the labels' own."""
    shapes, tracked = [], {shape.name: shape for shape in found}
    for name in dict.fromkeys([*tracked, *(label.name for label in drawn)]):
        labels = [label for label in drawn if label.name == name]
        shapes += [_as_result(label, tracked.get(name)) for label in labels] or [tracked[name]]
    return tuple(shapes)


def _as_result(label: Shape, tracked: Shape | None) -> Shape:
    count = len(label.points)
    error90 = None if tracked is None or tracked.error90 is None else np.full(count, np.median(tracked.error90))
    return replace(label, origin=label.origin or "human", error90=error90, state=np.full(count, "seen"))


def view_flags(observer: Observer, view: int, observation: Observation, labelled: Collection[str] = ()) -> Flags:
    """The flags of one view. What a person `labelled` in it is neither lost nor out of place."""
    pieces, rows = observer.views[view].shape.layout.pieces, observer.rows[view]
    found = [piece for piece in pieces if piece.name not in labelled]
    if observation.lost[view]:
        return LOST.about(*(piece.name for piece in found)) if labelled else joined(LOST)
    # A view that is lost disagrees with this one, but has not pulled it if they were fitted apart.
    fitted_apart = mostly(observation.disputed)
    disputed = observation.disputed & (not (observation.lost.any() and fitted_apart))

    def names(marked: Bools, among: Sequence[Piece]) -> list[str]:
        return [piece.name for piece in among if marked[rows][piece.rows].any()] if marked.any() else []

    return joined(
        VIEWS_DISAGREE.about(*names(disputed, pieces)),
        OUTSIDE.about(*names(observation.outside, found)),
        AMBIGUOUS.about(*names(observation.doubtful, found)),
        ODD_LABEL.about(*(name for name in names(observation.doubtful, pieces) if name in labelled)),
    )
