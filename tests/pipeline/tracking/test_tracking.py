from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ossa
from ossa.api.demo.simulate.gait import simulate_gait
from ossa.api.demo.simulate.lips import simulate_lips
from ossa.core.layout import Layout, Piece
from ossa.measurement import measure_annotation
from ossa.measurement.space import triangulate_labels
from ossa.measurement.spec import read_spec
from ossa.methods.base import Example, TrainingSet
from ossa.pipeline.chirality import frame_twins

GREY = {"method": "patches", "settings": {"features": "grey"}}


def renamed(annotation, names):
    return replace(annotation, shapes=[replace(s, name=names.get(s.name, s.name)) for s in annotation.shapes])


def test_every_frame_is_tracked_and_labels_come_back_exactly(gait):
    result = gait.track(labels=gait.labels)
    assert [(a.frame, a.view) for a in result] == [(a.frame, a.view) for a in gait.truth]
    errors, labelled = gait.errors(result), np.array([a.shapes[0].origin == "human" for a in result])
    assert labelled.sum() == len(gait.labels)
    assert errors[labelled].max() == 0
    assert errors[~labelled].mean() < 0.6
    radii = np.array([[s.error90[0] for s in a.shapes] for a in result])
    assert (errors <= radii)[~labelled].mean() > 0.8
    assert np.median(radii) < 2
    assert not any(a.flag for a in result)
    assert gait.model.warnings == ()


def test_a_landmarks_worst_direction_widens_its_angles_in_each_view_and_in_space(gait):
    result = gait.track(frames=range(8, 9))
    factors = np.array([shape.measure_factor for a in result for shape in a.shapes])
    assert 1 <= factors.min() < factors.max() <= 2**0.5

    def error90(factor):
        labels = [replace(a, shapes=[replace(s, measure_factor=np.array([factor])) for s in a.shapes]) for a in result]
        (space,) = triangulate_labels(ossa.Labels(labels), dict(zip(("side", "top"), gait.cameras, strict=True)))
        spec = {"angle": {"knee": {"between": ["hip_left", "knee_left", "ankle_left"]}}}
        return np.array(
            [measure_annotation(labels[0], read_spec(spec))[0].error90, space.points.covariances.max() ** 0.5]
        )

    assert_allclose(error90(1.4) / error90(1), [1.4, 1.4], rtol=0.02)
    assert_allclose(error90(0.5) / error90(1), [0.5, 1], rtol=0.02)


def test_a_model_follows_another_recording_at_another_depth(gait):
    other = simulate_gait(20, size=160, seed=5)
    arrays = {name: frames.astype(np.uint16) * 200 + 3000 for name, frames in other.arrays.items()}
    assert gait.errors(gait.track(arrays), other.labels).mean() < 1


@pytest.mark.parametrize("views", [("side.avi", "top.avi"), ("top.avi",)])
def test_covered_frames_are_flagged_and_tracking_resumes(gait, views):
    arrays = {name: frames.copy() for name, frames in gait.arrays.items()}
    cover = range(7, 37) if len(views) == 2 else range(7, 11)
    for name in views:
        arrays[name][cover.start : cover.stop] = np.random.default_rng(0).normal(60, 4, (len(cover), 160, 160))
    result = gait.track(arrays, frames=range(4, cover.stop + 5))
    assert {(a.frame, a.file.name) for a in result if "lost" in a.flag.codes} == {(f, v) for f in cover for v in views}
    assert gait.errors(a for a in result if not a.flag).max() < 3
    assert gait.errors(a for a in result if a.frame >= cover.stop).mean() < 0.8
    hidden = next(a for a in result if a.frame == 9 and a.view == "top")
    assert min(shape.error90[0] for shape in hidden.shapes) > 10


def test_points_and_whole_views_may_be_missing_from_labels(gait):
    labels = [replace(a, shapes=a.shapes[1:]) if a.frame == 5 else a for a in gait.labels]
    labels = [a for a in labels if (a.frame, a.view) != (22, "top")]
    labels = [replace(a, shapes=a.shapes[:-1]) if a.view == "top" else a for a in labels]
    result = ossa.track(labels, arrays=gait.arrays, frames=range(4, 24), **GREY)
    assert {(a.view, len(a.shapes)) for a in result} == {("side", 8), ("top", 7)}
    assert gait.errors(result[::2]).mean() < 0.8
    assert gait.errors(result[1::2]).mean() < 0.8


def test_one_landmark_in_one_view(gait):
    labels = [replace(a, view="", shapes=[a.shape("knee_left")]) for a in gait.labels if a.view == "top"]
    result = ossa.track(labels, arrays=gait.arrays, **GREY)
    assert gait.errors([replace(a, view="top") for a in result]).mean() < 1.5


def test_swapped_left_and_right_are_named(gait):
    swap = {"knee_left": "knee_right", "knee_right": "knee_left"}
    labels = [renamed(a, swap) if (a.frame, a.view) == (11, "top") else a for a in gait.labels]
    warnings = ossa.train(labels, arrays=gait.arrays, **GREY).warnings
    assert all("frame 11" in warning for warning in warnings)
    assert any("'knee_left' and 'knee_right'" in warning and "view top" in warning for warning in warnings)


def test_labelled_stills_can_teach_a_video(gait):
    own = [a for a in gait.labels if a.view == "top"]
    arrays = gait.arrays | {f"{a.frame}.png": gait.arrays["top.avi"][a.frame] for a in own}
    stills = [replace(a, file=f"{a.frame}.png", frame=None) for a in own]
    assert gait.errors(ossa.track(stills, "top.avi", arrays=arrays, frames=range(8), **GREY)).mean() < 1


def test_dragging_one_point_pins_it_and_leaves_the_rest_on_the_bird(gait):
    found = {a.view: a for a in gait.track(frames=range(8, 9))}
    place = tuple(found["side"].shape("knee_left").points[0] + 1.5)
    results = ossa.correct(gait.model, found.values(), {"side": {("knee_left", 0): place}}, arrays=gait.arrays)
    after = {a.view: a for a in results}
    assert_allclose(after["side"].shape("knee_left").points[0], place)
    assert gait.errors(after.values()).mean() < 1


def test_a_corrected_frame_keeps_its_earlier_pins_and_anchors_the_tracking(gait):
    top, side = reversed(gait.track(frames=range(8, 9)))
    knee, hip = side.shape("knee_left").points[0] + 1.5, top.shape("hip_left").points[0] + 1
    once = ossa.correct(gait.model, [top, side], {"side": {("knee_left", 0): knee}}, arrays=gait.arrays)
    top, side = twice = ossa.correct(gait.model, once, {"top": {("hip_left", 0): hip}}, arrays=gait.arrays)
    assert_allclose([side.shape("knee_left").points[0], top.shape("hip_left").points[0]], [knee, hip])
    assert twice.verified().names == ("hip_left", "knee_left")
    assert_allclose(gait.track(labels=twice, frames=range(8, 10))[0].shape("knee_left").points[0], knee)


def test_correcting_a_labelled_frame_moves_only_what_is_pinned(gait):
    before = gait.track(labels=gait.labels, frames=range(5, 6))
    after = ossa.correct(gait.model, before, {"side": {("knee_left", 0): (80, 80)}}, arrays=gait.arrays)
    pairs = [pair for a, b in zip(before, after, strict=True) for pair in zip(a.shapes, b.shapes, strict=True)]
    assert [new.points.tolist() for old, new in pairs if (old.points != new.points).any()] == [[[80, 80]]]


def test_a_correction_needs_one_whole_instant_and_its_pins_by_view(gait):
    found, pin = gait.track(frames=range(8, 10)), {("knee_left", 0): (80, 80)}
    for given, pins, cause in (
        (found[0], pin, "side and top together"),
        (found[1:3], {"side": pin}, "one frame"),
        (found[:2], pin, "go by view"),
        (found[:2], {"side": {("tail", 0): (1, 1)}}, "no 'tail'"),
    ):
        with pytest.raises(ossa.InputError, match=cause):
            ossa.correct(gait.model, given, pins, arrays=gait.arrays)


@pytest.mark.parametrize("method", [None, "asm"])
def test_lips_shut_to_one_line_and_part_again(method):
    lips = simulate_lips(48, size=128)
    result = ossa.track(lips.labels[::5], arrays=lips.arrays, method=method, settings={"landmarks": 16})

    def openings(labels):
        return np.array([np.abs(a.shape("lip").points - a.shape("lip:upper").points)[:, 1].max() for a in labels])

    found, true = openings(result), openings(lips.labels)
    assert np.abs(found - true).mean() < 1.2
    assert (found[true == 0] == 0).mean() > 0.6
    assert (found[true > 4] > 2).all()


def test_only_a_symmetric_contour_gets_mirror_twins():
    x = np.linspace(10, 50, 5)
    layout = Layout((Piece("edge", "open", np.arange(5)),))

    def twins(heights):
        points, image = np.c_[x, heights], np.tile(np.arange(80, dtype=np.float32), (60, 1))
        return frame_twins(TrainingSet({"": layout}, (Example("a", (image,), (points,)),)))

    arch = [30, 22, 20, 22, 30]
    (twin,) = twins(arch)
    assert_allclose(twin.points[0], np.c_[x, arch], atol=1e-9)
    assert_allclose(twin.images[0][20, [10, 30, 50]], [50, 30, 10], atol=1e-3)
    assert not twins([30, 10, 30, 50, 30])


def test_a_landmark_that_cannot_be_learned_is_named(gait):
    rng = np.random.default_rng(0)
    own = [a for a in gait.labels if a.view == "top"]
    anywhere = [replace(a.shapes[0], name="tail", points=rng.uniform(30, 130, (1, 2))) for a in own]
    labels = [replace(a, shapes=[*a.shapes, shape]) for a, shape in zip(own, anywhere, strict=True)]
    named = ossa.train(labels, arrays=gait.arrays, **GREY).warnings[0].partition(" by eye: ")[0]
    assert ("tail" in named, "hip" in named) == (True, False)
