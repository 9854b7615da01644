"""Which frames to label next: active learning from a recording's pictures, or from its tracks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ossa.core.arrays import Floats, runs_of
from ossa.core.errors import InputError
from ossa.core.flags import Flags, joined
from ossa.core.geometry.curves import resample_curve
from ossa.core.labels import Annotation, Labels
from ossa.core.progress import steps
from ossa.io.media import Media
from ossa.pipeline.batch.recordings import Entry, relocate_labels
from ossa.pipeline.tracking.active_learning import most_informative, postures
from ossa.pipeline.tracking.recording import open_recording
from ossa.pipeline.video_results import LOST
from ossa.shape.multiview import spaced_indices

MOST_CANDIDATES = 400  # frames, evenly spaced; flagged stretches and labelled frames come on top
CONTOUR_POINTS = 7  # stand for a contour when postures are compared
NOTABLE_ERROR = 1.2  # times the usual error90, from which it is given as the reason


@dataclass(frozen=True)
class Suggestion:
    recording: str
    frame: int
    reason: str


def suggest_from_videos(files: dict[str, Path], media: Media, labels: Labels, count: int) -> list[Suggestion]:
    recording = open_recording(files, media)
    own = [label for label in relocate_labels(labels, [Entry("", files)]) if label.file in files.values()]
    view_of = {file: view for view, file in files.items()}
    known = sorted({recording.instant_of(label.frame or 0, view_of[label.file]) for label in own})
    instants = sorted({*recording.complete[spaced_indices(len(recording.complete), MOST_CANDIDATES)].tolist(), *known})
    views = [postures(steps(recording.pictures(view, instants), "Reading frames", len(instants))) for view in files]
    chosen = most_informative(np.hstack(views), np.ones(len(instants)), [instants.index(each) for each in known], count)
    return [Suggestion("", instants[index], "unlike the frames chosen before it") for index in chosen]


def suggest_from_tracks(result: Labels, media: Media, labels: Labels, count: int) -> list[Suggestion]:
    by_instant: dict[tuple[str, int], list[Annotation]] = defaultdict(list)
    for annotation in result:
        if annotation.frame is None:
            raise InputError(f"{annotation.where} is a still. Frames are suggested from videos or from `ossa track`.")
        by_instant[annotation.recording, media.tick(annotation.file, annotation.frame)].append(annotation)
    instants = sorted(by_instant)
    done = {(label.file, label.frame) for label in [*labels, *result.verified()]}
    known = [k for k, key in enumerate(instants) if any((a.file, a.frame) in done for a in by_instant[key])]
    if len(known) == len(instants):
        raise InputError("Every frame in these points is labelled. Give the videos, or a result of `ossa track`.")
    flags = [joined(*(a.flag for a in by_instant[key])) for key in instants]
    flagged = [k for k in _middles_of_stretches(flags)[: max(1, count // 2)] if k not in known]

    sound = [k for k in range(len(instants)) if LOST.code not in flags[k].codes] or [0]
    taken = [*(known[k] for k in spaced_indices(len(known), MOST_CANDIDATES)), *flagged]
    offered = [
        k for k in (sound[k] for k in spaced_indices(len(sound), MOST_CANDIDATES)) if k not in {*known, *flagged}
    ]
    shapes, errors = _postures_and_errors([by_instant[instants[k]] for k in [*taken, *offered]])
    chosen = most_informative(shapes, errors**2, range(len(taken)), count - len(flagged))
    reasons = {k: str(flags[k]) for k in flagged}
    for row in chosen:
        unsure = f"error90 is {errors[row]:.1f} times the usual" if errors[row] >= NOTABLE_ERROR else ""
        reasons[offered[row - len(taken)]] = unsure or "a posture unlike the labelled ones"
    return [Suggestion(*instants[k], reason) for k, reason in reasons.items()]


def _middles_of_stretches(flags: Sequence[Flags]) -> list[int]:
    """The middle of each run of flagged instants, the longest run first."""
    edges = runs_of(np.array([bool(each) for each in flags], bool))
    stretches = sorted(edges.tolist(), key=lambda ends: ends[0] - ends[1])
    return [(start + stop - 1) // 2 for start, stop in stretches]


def _postures_and_errors(instants: list[list[Annotation]]) -> tuple[Floats, Floats]:
    """Each instant's shapes about their view's centre, and its error90 over the usual."""
    places: dict[tuple[str, str], Floats] = {}
    errors = np.full(len(instants), np.nan)
    for row, annotations in enumerate(instants):
        for annotation in (a for a in annotations if a.shapes):
            own = {
                s.name: resample_curve(s.points, 1 if s.kind == "point" else CONTOUR_POINTS) for s in annotation.shapes
            }
            centre = np.concatenate(list(own.values())).mean(0) * (len(own) > 1)
            for name, points in own.items():
                column = places.setdefault((annotation.view, name), np.full((len(instants), points.size), np.nan))
                column[row] = (points - centre).ravel()
        if error90 := [s.error90 for a in annotations for s in a.shapes if s.error90 is not None]:
            errors[row] = np.concatenate(error90).mean()
    shapes = np.hstack(list(places.values()))
    usual = np.nanmedian(errors) if np.isfinite(errors).any() else 1
    return np.nan_to_num(shapes - np.nanmean(shapes, 0)), np.nan_to_num(errors / usual, nan=1)
