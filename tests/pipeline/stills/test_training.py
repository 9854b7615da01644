"""Training on other anatomy, on incomplete labels and on wrong ones."""

from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
from pipeline.stills.shells import shells

import ossa
from ossa.core.geometry.curves import curve_distance
from ossa.core.geometry.pose import mirrored
from ossa.core.layout import Layout, Piece
from ossa.io.media import Media
from ossa.pipeline.chirality import wrong_sides
from ossa.pipeline.training_set import read_drawn
from ossa.pipeline.uncertainty import elongations, learn_error_model

QUICK = {"effort": 0.1, "landmarks": 32}


def keeping(annotation, *names):
    return replace(annotation, shapes=[shape for shape in annotation.shapes if shape.name in names])


def worst_miss(found, truth):
    return max(
        curve_distance(shape.points, truth.shape(shape.name).points, closed=True)
        if shape.kind == "closed"
        else np.linalg.norm(shape.points - truth.shape(shape.name).points)
        for shape in found.shapes
    )


@pytest.fixture(scope="module")
def untidy():
    """A model from examples of which one is inverted, two are incomplete and one has two names swapped."""
    arrays, labels = shells(15)
    labels, other = list(labels), {"eye": "heart", "heart": "eye"}
    arrays["shell_0_1.png"] = 30_000 - arrays["shell_0_1.png"]
    labels[2], labels[3] = keeping(labels[2], "rim", "eye"), keeping(labels[3], "eye", "heart", "foot")
    labels[4] = replace(labels[4], shapes=[replace(s, name=other.get(s.name, s.name)) for s in labels[4].shapes])
    return ossa.train(labels, arrays=arrays, settings=QUICK | {"effort": 0.2})


def test_a_closed_outline_and_landmarks_share_one_model(untidy):
    arrays, labels = shells(5, seed=1)
    found = ossa.fit(untidy, arrays)
    assert [(each.mirrored, each.instance) for each in found] == [(False, 0)] * 5
    assert np.median([worst_miss(*pair) for pair in zip(found, labels, strict=True)]) < 1


def test_the_other_hand_is_served_by_mirroring(untidy):
    arrays, labels = shells(1, seed=2)
    (found,) = ossa.fit(untidy, arrays["shell_2_0.png"][:, ::-1])
    assert found.mirrored
    assert worst_miss(found, labels[0].moved(lambda points: mirrored(points, 112))) < 1.5


def test_an_example_with_swapped_names_is_left_out_and_named(untidy):
    (warning,) = untidy.warnings
    assert warning.startswith("shell_0_4.png: 'eye' and 'heart' seem to have each other's names. It was left out")
    assert len(untidy.examples) == 14 and "shell_0_4.png" not in untidy.examples


def test_a_pinned_landmark_stays_and_the_others_keep_to_the_picture(untidy):
    arrays, labels = shells(1, seed=3)
    (found,) = ossa.fit(untidy, arrays)
    pin = found.shape("eye").points[0] + [3, 2]
    moved = ossa.correct(untidy, found, {("eye", 0): pin}, arrays=arrays)
    assert moved.shape("eye").points[0] == pytest.approx(pin)
    assert worst_miss(keeping(moved, "rim", "heart", "foot"), labels[0]) < 1.5
    again = ossa.correct(untidy, moved, {("foot", 0): moved.shape("foot").points[0] + 1}, arrays=arrays)
    assert again.shape("eye").points[0] == pytest.approx(pin)


def test_two_objects_of_one_hand_get_no_sides(untidy):
    found = ossa.fit(untidy, np.hstack(list(shells(2, seed=4)[0].values())))
    assert [each.side for each in found] == ["", ""]


def test_pictures_of_one_name_are_told_apart_and_unchecked_results_are_left_out():
    arrays, labels = shells(4)
    names = [f"person_{number}/IM0001" for number in range(4)]
    labels = [replace(keeping(each, "eye"), file=name) for each, name in zip(labels, names, strict=True)]
    labels[2] = replace(labels[2], shapes=[replace(labels[2].shapes[0], origin="model")])
    model = ossa.train(labels, arrays=dict(zip(names, arrays.values(), strict=True)), settings={"effort": 0.1})
    assert model.examples == (*names[:2], names[3])
    assert model.warnings[-1].startswith("person_2/IM0001: a model's unchecked results were left out")


def test_an_info_table_squares_the_examples_pixels(tmp_path):
    arrays, labels = shells(5)
    for name, image in arrays.items():
        cv2.imwrite(str(tmp_path / name), cv2.resize(image, (112, 56), interpolation=cv2.INTER_AREA))
    flat = [replace(a.moved(lambda points: (points + 0.5) / [1, 2] - 0.5), file=tmp_path / a.file) for a in labels]
    info = pd.DataFrame({"file": [str(a.file) for a in flat], "pixel_size_x": 0.1, "pixel_size_y": 0.2})
    model = ossa.train(flat[:4], info=info, settings=QUICK)
    assert worst_miss(ossa.fit(model, arrays["shell_0_4.png"])[0], labels[4]) < 2


def test_three_examples_of_one_landmark_are_enough():
    arrays, labels = shells(4)
    model = ossa.train([keeping(each, "eye") for each in labels[:3]], arrays=arrays, settings={"effort": 0.1})
    assert worst_miss(ossa.fit(model, arrays["shell_0_3.png"])[0], labels[3]) < 2


def test_large_pictures_get_a_finer_edge_stage_and_the_same_model_every_time():
    arrays, labels = shells(5, size=720)
    rims, settings = [keeping(each, "rim") for each in labels[:4]], QUICK | {"landmarks": 96}
    models, usual = [], cv2.getNumThreads()
    for threads in (1, 4):  # OpenCV's warp rounds differently for each number of threads that it happens to get
        cv2.setNumThreads(threads)
        models.append(ossa.train(rims, arrays=arrays, settings=settings))
    cv2.setNumThreads(usual)
    first, second = models
    assert len(first._fitter.stages[0].edges) == 2
    found, again = (ossa.fit(model, arrays["shell_0_4.png"])[0] for model in (first, second))
    assert worst_miss(found, labels[4]) < 0.7
    assert (found.shape("rim").points == again.shape("rim").points).all()


def test_left_for_right_is_reported(knees):
    labels = list(knees.labels)
    assert wrong_sides(read_drawn(ossa.Labels(labels), Media(knees.arrays))) == []
    labels[4] = replace(labels[4], side="left")
    (warning,) = wrong_sides(read_drawn(ossa.Labels(labels), Media(knees.arrays)))
    assert warning.startswith("knee_004.png: its side is given as left")


def test_calibration_covers_nine_in_ten_and_follows_the_spread():
    rng, layout = np.random.default_rng(0), Layout(tuple(Piece(str(k), "point", np.array([k])) for k in range(12)))
    spreads = np.exp(rng.normal(0, 0.5, (4030, 12)))
    errors = np.linspace(1, 5, 12) * spreads * rng.rayleigh(size=spreads.shape)
    calibration = learn_error_model(layout, errors[:30], spreads[:30])
    inside, doubtful = errors[30:] < calibration.radii(spreads[30:]), spreads[30:] > 1.5
    assert inside.mean() == pytest.approx(0.91, abs=0.03)
    assert inside[doubtful].mean() > 0.8


def drawn(name, kind, *points):
    return ossa.Shape(name, kind, np.array(points))


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        (drawn("eye", "point", [300, 20]), "outside the picture of 112 x 112"),
        (drawn("rim", "closed", [1, 1], [9, 9]), "2 distinct points"),
        (drawn("shell:inner", "open", [1, 1], [9, 9], [20, 9]), "its contour 'shell' is not drawn"),
        (drawn("eey", "point", [30, 20]), "Is it misspelt"),
    ],
)
def test_bad_labels_get_one_line_and_no_model(run, tmp_path, shape, message):
    arrays, labels = shells(4)
    for name, image in arrays.items():
        cv2.imwrite(str(tmp_path / name), image)
    labels = [replace(each, file=tmp_path / each.file) for each in labels]
    labels[0] = replace(labels[0], shapes=[*(s for s in labels[0].shapes if s.name != shape.name), shape])
    ossa.write_labels(labels, tmp_path / "labels.csv")
    status, printed = run("train", tmp_path / "labels.csv", "-o", tmp_path / "model.ossa")
    assert (status, printed.count("\n")) == (2, 1)
    assert message in printed
    assert not list(tmp_path.glob("*.ossa"))


def test_too_few_examples_and_a_missing_picture_are_refused():
    arrays, labels = shells(3)
    with pytest.raises(ossa.InputError, match="at least 3 labelled examples, and there are 2"):
        ossa.train(labels[:2], arrays=arrays)
    with pytest.raises(ossa.InputError, match=r"shell_0_0\.png"):
        ossa.train(labels)


def test_a_model_never_replaces_another_kind_of_file(run, tmp_path):
    (labels := tmp_path / "labels.csv").write_text("file,name,x,y\n")
    status, printed = run("train", labels, "-o", labels)
    assert status == 2
    assert "is not a model" in printed
    assert labels.read_text() == "file,name,x,y\n"


def test_elongation_runs_from_a_round_scatter_to_a_line_at_any_angle():
    errors = np.random.default_rng(0).normal(size=(4000, 3, 2))
    errors[:, 1] = errors[:, 1, :1] * [0.6, 0.8]
    errors[:, 2] = np.nan
    np.testing.assert_allclose(elongations(errors), [1, 2**0.5, 1], atol=0.03)
