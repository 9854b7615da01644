import json

import numpy as np
import pytest
from formats.made import first_point, png
from numpy.testing import assert_allclose

from ossa import InputError, InputWarning, read_labels


def document(*shapes, **about):
    shapes = [{"label": label, "shape_type": "linestrip", "points": [[x, y], [x + 9, y]]} for label, x, y in shapes]
    return json.dumps({"shapes": shapes, "imagePath": "..\\films\\a.png"} | about)


def test_two_knees_without_groups_are_told_apart_by_place(save):
    shapes = [("femur", 0, 0), ("femur", 50, 0), ("tibia", 50, 9), ("tibia", 0, 9), *[("tibia:outer", 51, 8)] * 2]
    with pytest.warns(InputWarning, match="grouped into objects"):
        left, right = read_labels(save("labels/a.json", document(*shapes)))
    assert [first_point(knee, "tibia") for knee in (left, right)] == [[-0.5, 8.5], [49.5, 8.5]]
    assert [(s.name, s.part) for s in right.shapes[2:]] == [("tibia:outer", 0), ("tibia:outer", 1)]


def test_labels_drawn_on_another_size_are_refused(save, tmp_path):
    picture = png(tmp_path / "films/a.png")
    path = save("labels/a.json", document(("rim", 1, 1), imageWidth=60, imageHeight=40))
    assert read_labels(path.parent)[0].file == picture.resolve()
    with pytest.raises(InputError, match="drawn on 40 x 60"):
        read_labels(save("labels/a.json", document(("rim", 1, 1), imageWidth=40, imageHeight=60)))


def test_a_real_file(samples):
    with pytest.warns(InputWarning, match="left out boxes.*: rectangle"):
        (labels,) = read_labels(samples / "labelme/primitives.json")
    assert (first_point(labels, "point"), first_point(labels, "polygon")) == ([344.5, 173.5], [68.5, 317.5])
    assert [(s.kind, len(s.points)) for s in map(labels.shape, ["polygon", "line_strip"])] == [
        ("closed", 4),
        ("open", 3),
    ]
    assert_allclose(np.linalg.norm(labels.shape("circle").points - [194.5, 83.5], axis=1), np.hypot(30, 41))
    assert_allclose(labels.shape("octagon").points.mean(axis=0), [466.5, 354.5], atol=3)
