from dataclasses import asdict, replace

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ossa
from ossa import InputError
from ossa.api.demo.simulate.knees import simulate_knees
from ossa.api.demo.simulate.lips import simulate_lips
from ossa.core.geometry.curves import curve_distance, distances_to
from ossa.core.geometry.pose import Pose
from ossa.methods.asm import PRESETS, AsmSettings, learn_asm
from ossa.methods.asm.level import Targets
from ossa.methods.asm.shafts import JointFinder
from ossa.methods.asm.sites import Sites
from ossa.methods.base import Example
from ossa.pipeline.training_set import landmarked
from ossa.shape import learn_shape_model
from ossa.shape.multiview import View

SMALL = AsmSettings(landmarks=32, correspondence="even")
NUDGE = np.array([3.0, -3.0])


def trained(simulation, settings, chosen, labels=None):
    """A model of the chosen examples, and every example."""
    labels = simulation.labels if labels is None else labels
    marked = landmarked(labels, replace(settings, mirror=False))
    images = [simulation.arrays[a.file.name][() if a.frame is None else a.frame] for a in labels]
    filmed = labels[0].frame is not None
    examples = [Example("", (image,), (points,), filmed) for image, points in zip(images, marked.points, strict=True)]
    shape = learn_shape_model(marked.layout, marked.points[chosen], settings)
    return learn_asm((View("", shape),), examples[chosen], settings), examples


def error(model, found, truth):
    return np.mean(
        [curve_distance(found[piece.rows], truth[piece.rows]) for piece in model.views[0].shape.layout.pieces]
    )


def rough(model, example):
    return model.views[0].shape.mean + example.points[0].mean(0) + NUDGE


@pytest.fixture(scope="module")
def knees():
    return simulate_knees(13, size=112, sides=("right",))


@pytest.fixture(scope="module")
def plain(knees):
    model, examples = trained(knees, SMALL, slice(10))
    return model, examples[-1]


@pytest.mark.parametrize(
    "settings",
    [
        SMALL,
        replace(SMALL, stiffness=0.5, thinning=True),
        replace(SMALL, expert="rvm", feature="scaled-gradient", landmarks=20, window=0, profile=7, reach=3, levels=2),
        replace(
            SMALL, expert="rvm-fast", feature="scaled-gradient", landmarks=20, window=0, profile=7, reach=3, levels=2
        ),
        replace(PRESETS["paper"], landmarks=32),
    ],
    ids=["default", "path", "rvm", "rvm-fast", "paper"],
)
def test_unseen_knees_are_outlined_with_rims_that_never_cross(knees, settings):
    model, examples = trained(knees, settings, slice(10))
    for example in examples[10:]:
        start, truth = rough(model, example), example.points[0]
        found = model.refine(example.images, [start]).points[0]
        assert error(model, found, truth) < 0.9 < 2 < error(model, start, truth)
        separations = model.views[0].shape.encoding.separations(found)
        assert ((separations == 0) | (separations >= 0.5)).all()


def test_a_branch_that_never_parts_leaves_exactly_the_ordinary_model(knees):
    without = [replace(knee, shapes=knee.shapes[:2]) for knee in knees.labels]
    shut = [replace(k, shapes=(*k.shapes, replace(k.shapes[1], name="tibia:outer"))) for k in without]
    (ordinary, examples), (bifurcating, _) = (trained(knees, SMALL, slice(6), labels) for labels in (without, shut))
    fits = [model.refine(examples[-1].images, [rough(model, examples[-1])]) for model in (ordinary, bifurcating)]
    assert len(bifurcating.views[0].shape.layout.pieces) == 3
    assert_array_equal(fits[0].points, fits[1].points)
    assert fits[0].cost == fits[1].cost


def test_narrowed_copies_keep_a_worn_joint_from_being_held_open():
    healthy, worn = (simulate_knees(10, size=160, seed=n, sides=("right",), tilt=0, narrowing=n) for n in (0, 4))
    both = replace(healthy, arrays=healthy.arrays | {f"worn_{name}": image for name, image in worn.arrays.items()})
    labels = [*healthy.labels, *(replace(knee, file=f"worn_{knee.file}") for knee in worn.labels)]

    def opening(narrowing):
        model, examples = trained(both, replace(SMALL, narrowing=narrowing), slice(10), labels)
        layout = model.views[0].shape.layout
        femur, tibia = (layout.piece(name).rows for name in ("femur", "tibia"))
        pairs = [(model.refine(e.images, [rough(model, e)]).points[0], e.points[0]) for e in examples[10:]]
        found, true = np.transpose([[distances_to(p[tibia], p[femur]).min() for p in pair] for pair in pairs])
        return (found - true).mean()

    assert abs(opening(True)) < 0.6 * opening(False)


def test_size_angle_and_bit_depth_do_not_matter(plain):
    model, example = plain
    pose, start = Pose(3 * np.exp(0.5j), 190 + 20j), rough(model, example)
    deep = example.images[0].astype(np.uint16) * 200 + 1000
    moved = cv2.warpAffine(deep, pose.matrix, (520, 520), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    here, there = model.refine(example.images, [start]), model.refine([moved], [pose(start)])
    assert error(model, pose.inverse(there.points[0]), here.points[0]) < 0.15
    assert np.median(there.spread[0] / here.spread[0]) == pytest.approx(3, rel=0.2)


@pytest.mark.parametrize("zoom", [0.75, 1.3, 1.5])
def test_a_somewhat_finer_or_coarser_picture_is_not_pulled_to_the_examples_size(plain, zoom):
    model, example = plain
    level, pose = model.levels[0][-1], Pose(zoom)
    points = pose(example.points[0])
    scene = level.scene(example.images[0], points)
    local = scene.pose.inverse(points)
    targets = Targets(local, np.tile(np.eye(2), (len(local), 1, 1)), np.ones(len(local)))
    assert_array_equal(level._add_size_prior(targets, local, scene).points, local)


def test_a_pin_holds_and_its_neighbours_follow(plain):
    model, example = plain
    free = model.refine(example.images, [rough(model, example)]).points[0]
    pins = np.full_like(free, np.nan)
    pins[4] = free[4] - [3, 0]
    found = model.refine(example.images, [free], pins=[pins], near=True).points[0]
    assert_array_equal(found[4], pins[4])
    assert (free - found)[[3, 5], 0].min() > 0.5


def test_cost_and_spread_rise_where_the_picture_is_wrong(plain):
    model, example = plain
    image, start = example.images[0], example.points[0]
    covered = image.copy()
    covered[:, :40] = np.random.default_rng(0).integers(60, 120, (112, 40))
    good, hidden, inverted, blank = (model.refine([i], [start]) for i in (image, covered, 255 - image, 0 * image))
    assert good.cost < min(hidden.cost, inverted.cost, blank.cost) / 1.2
    under = start[:, 0] < 32
    assert hidden.spread[0][under].mean() > 1.3 * good.spread[0][under].mean()
    assert np.isfinite(blank.points).all()


def test_windows_are_clipped_at_open_ends_and_never_mix_a_trunk_with_its_branch(plain):
    shape = plain[0].views[0].shape
    pools, femur = Sites(shape, end_profiles=True).pools(2), shape.layout.piece("femur").rows
    assert pools[femur[[0, 1, 2, -1]]].sum(1).tolist() == [3, 4, 5, 3]
    assert not pools[np.ix_(shape.encoding.branch_rows, shape.encoding.free_rows)].any()


def test_lips_followed_from_frame_to_frame_shut_to_one_line_and_part_again():
    model, frames = trained(simulate_lips(48), replace(SMALL, correspondence="auto"), slice(0, None, 5))
    encoding, points, openings = model.views[0].shape.encoding, frames[0].points[0], []
    for frame in frames:
        points = model.refine(frame.images, [points], near=True).points[0]
        openings.append([encoding.separations(own).mean() for own in (points, frame.points[0])])
        assert error(model, points, frame.points[0]) < 1.5
    found, true = np.transpose(openings)
    assert np.abs(found - true).mean() < 0.5 < 4 < true.max()
    assert np.median(found[true == 0]) < 0.1


def test_what_shows_between_the_lips_does_not_draw_them():
    lips = simulate_lips(48)

    def error_with_teeth(openings):
        model, frames = trained(lips, replace(SMALL, correspondence="auto", openings=openings), slice(0, None, 5))
        errors = []
        for frame in frames[3:9]:
            (image,), (points,) = frame.images, frame.points
            lower, upper = (points[piece.rows] for piece in model.views[0].shape.layout.pieces)
            teeth = np.r_[0.85 * lower + 0.15 * upper, (0.35 * lower + 0.65 * upper)[::-1]]
            image = cv2.fillPoly(image.copy(), [teeth.round().astype(np.int32)], 200)
            errors.append(error(model, model.refine([image], [points], near=True).points[0], points))
        return np.mean(errors)

    assert error_with_teeth(True) < 1 < error_with_teeth(False)


def test_the_shaft_start_is_near_the_knee_wherever_it_is_and_at_any_resolution(knees, plain):
    model, examples = trained(knees, replace(SMALL, start="shafts"), slice(10))
    image, truth = np.pad(examples[-1].images[0], ((50, 10), (30, 0)), "edge"), examples[-1].points[0] + [30, 50]
    assert error(model, model.starts(image)[0], truth) < 3
    larger = cv2.resize(image, None, fx=3, fy=3)
    assert min(error(model, start / 3, truth) for start in model.starts(larger)) < 3
    assert plain[0].starts(image) is None


@pytest.mark.parametrize(("half", "centre"), [(0, (620, 915)), (1, (575, 900))])
def test_the_shafts_lead_to_the_joint_in_each_half_of_a_real_film(data, half, centre):
    film = cv2.imread(str(data / "films/bilateral.png"), cv2.IMREAD_GRAYSCALE)
    assert_allclose(JointFinder().find(np.array_split(film, 2, axis=1)[half]).centre, centre, atol=50)


@pytest.mark.parametrize("change", [{"reach": 1}, {"landmarks": 2}, {"freedom": "nan"}, {"feature": "edges"}])
def test_a_setting_out_of_range_is_refused_by_name(knees, change):
    with pytest.raises(InputError, match=f"The setting {next(iter(change))} "):
        ossa.train(knees.labels, arrays=knees.arrays, method="asm", settings=change)


def test_a_saved_model_is_inspected_and_fits_as_before(knees, tmp_path, run):
    file, page, settings = tmp_path / "knee.ossa", tmp_path / "knee.html", replace(SMALL, modes=2, expert="knn")
    fitter, examples = trained(knees, settings, slice(5))
    ossa.save_model(ossa.Model("asm", asdict(settings), tuple("abcde"), (), fitter), file)
    status, printed = run("inspect", file, "-o", page)
    assert status == 0 and "from 5 examples of femur, tibia, tibia:outer" in printed and "modes=2" in printed
    assert "along the parallel warp" in page.read_text(encoding="utf-8")
    table = ossa.inspect(file)
    assert table["kept"].tolist() == [True, True, False]
    assert table["movement"].is_monotonic_decreasing
    images, start = examples[-1].images, rough(fitter, examples[-1])
    assert_array_equal(*(each.refine(images, [start]).points for each in (fitter, ossa.load_model(file)._fitter)))
    assert run("inspect", file, "-o", file)[0] == 2
