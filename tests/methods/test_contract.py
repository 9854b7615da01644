"""What the pipeline relies on in every method, for stills and for video."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ossa
from ossa.core.layout import Layout, Piece
from ossa.core.stored import stored
from ossa.io import model_file
from ossa.methods.base import Example, Fit, Method, TrainingSet, independent_folds
from ossa.methods.registry import METHODS, config_for, config_on
from ossa.pipeline.held_out import assign_folds
from ossa.shape import ShapeSettings
from ossa.shape.multiview import View

QUICK = {"effort": 0.05, "features": "grey", "levels": 2}
ARC = np.linspace(0.2, np.pi - 0.2, 9)
MEAN = np.r_[[[22.0, 42], [44, 46]], np.c_[32 - 18 * np.cos(ARC), 30 - 14 * np.sin(ARC)]]
LAYOUT = Layout(
    (Piece("a", "point", np.array([0])), Piece("b", "point", np.array([1])), Piece("arc", "open", np.arange(2, 11)))
)


def scene(rng):
    """Two spots under the edge of a bright dome, and the points of all three."""
    shift, height = rng.normal(0, 1.5, 2), rng.uniform(12, 16)
    spots = MEAN[:2] + shift + rng.normal(0, 1, (2, 2))
    arc = np.c_[32 - 18 * np.cos(ARC), 30 - height * np.sin(ARC)] + shift
    y, x = np.mgrid[:64, :64]
    dome = 1 / (1 + np.exp(20 * (np.hypot((x - 32 - shift[0]) / 18, (y - 30 - shift[1]) / height) - 1)))
    image = dome + sum(np.exp(-((x - a) ** 2 + (y - b) ** 2) / 8) for a, b in spots) + rng.normal(0, 0.01, x.shape)
    return image.astype(np.float32), np.r_[spots, arc]


def instant(seed, views):
    images, points = zip(*(scene(np.random.default_rng([seed, view])) for view in range(views)), strict=True)
    return Example(str(seed), images, points, filmed=views > 1, group=seed)


@cache
def trained(method, views):
    """From examples that lack a landmark, the contour, and with two cameras a whole view."""
    examples = [instant(seed, views) for seed in range(8)]
    examples[0].points[0][1] = examples[1].points[0][2:] = np.nan
    if views > 1:
        examples[2].points[1][:] = np.nan
    defaults = METHODS[method].defaults
    quick = replace(defaults, **{name: value for name, value in QUICK.items() if hasattr(defaults, name)})
    training_set = TrainingSet({str(view): LAYOUT for view in range(views)}, tuple(examples))
    return METHODS[method].trainer(training_set, quick).learn()


@pytest.fixture(params=[(method, views) for method in METHODS for views in (1, 2)], ids=str)
def case(request):
    """A fitter of stills or of two-view video, a new example, and a start that is 2.5 pixels off."""
    example = instant(99, request.param[1])
    return trained(*request.param), example, [points + np.array([2, -1.5]) for points in example.points]


def test_a_method_learns_from_incomplete_labels(case):
    fitter, example, start = case
    fit = fitter.refine(example.images, start)
    assert np.isfinite(fit.points).all()
    assert np.shape(fit.spread) == (len(start), LAYOUT.size)
    assert np.min(fit.spread) >= 0 and np.isfinite(fit.cost)


def test_a_method_at_least_halves_the_error_of_its_start(case):
    fitter, example, start = case
    errors = np.linalg.norm(np.subtract([start, fitter.refine(example.images, start).points], example.points), axis=3)
    assert errors[1].mean() < errors[0].mean() / 2


@pytest.mark.parametrize("near", [False, True])
def test_pins_come_back_exactly_and_the_start_is_left_alone(case, near):
    fitter, example, start = case
    pins, before = np.full(np.shape(start), np.nan), np.copy(start)
    pins[-1, [0, 6]] = example.points[-1][[0, 6]] + [1.3, 2.1]
    found = np.array(fitter.refine(example.images, start, pins=list(pins), near=near).points)
    assert_array_equal(found[-1, [0, 6]], pins[-1, [0, 6]])
    assert np.isfinite(found).all()
    assert_array_equal(start, before)


def test_a_saved_fitter_fits_as_before(case, tmp_path):
    fitter, example, start = case
    model_file.save(fitter, tmp_path / "fitter.ossa")
    loaded = model_file.load(tmp_path / "fitter.ossa", type(fitter))
    before, after = (each.refine(example.images, start) for each in (fitter, loaded))
    assert_array_equal(before.points, after.points)
    assert_array_equal(before.spread, after.spread)


@stored("test.idler")
@dataclass(frozen=True, eq=False)
class Idler:
    """The least that a fitter can be: it keeps its start."""

    views: tuple[View, ...]

    def refine(self, images, start, *, pins=None, near=False):
        points = start if pins is None else np.where(np.isnan(pins), start, pins)
        return Fit(tuple(points), tuple(np.ones(len(own)) for own in start), 0.0)


def labelled(video):
    images, points = zip(*(scene(np.random.default_rng(seed)) for seed in range(4)), strict=True)
    arrays = {"film": np.array(images)} if video else {f"{k}.png": image for k, image in enumerate(images)}
    shapes = ([ossa.Shape(piece.name, piece.kind, own[piece.rows]) for piece in LAYOUT.pieces] for own in points)
    labels = [ossa.Annotation(f"{k}.png", own) for k, own in enumerate(shapes)]
    return arrays, [replace(a, file="film", frame=k) for k, a in enumerate(labels)] if video else labels


@pytest.mark.parametrize("video", [False, True])
def test_a_new_method_needs_only_its_line_in_the_registry(video, monkeypatch, tmp_path):
    monkeypatch.setitem(METHODS, "idler", Method(ShapeSettings(), independent_folds(lambda views, *_: Idler(views))))
    arrays, labels = labelled(video)
    ossa.train(labels, tmp_path / "m.ossa", arrays=arrays, method="idler", settings={"correspondence": "given"})
    model = ossa.load_model(tmp_path / "m.ossa")
    found = ossa.track(model, ["film"], arrays=arrays) if video else ossa.fit(model, arrays["0.png"])
    assert_allclose(found[0].shape("a").points, labels[0].shape("a").points, atol=4)
    assert "a, b, arc" in model.card.description and model.card.data.startswith("4 labelled")
    assert list(model.card.held_out_error) == ["a", "b", "arc"]
    assert all(0 < error < 4 for error in model.card.held_out_error.values())


def test_a_group_and_its_twins_are_held_out_together():
    examples = tuple(replace(instant(seed, 1), group=seed // 2) for seed in range(8))
    training_set = TrainingSet({"": LAYOUT}, examples, twins=tuple(map(replace, examples)))
    fold_of = assign_folds(training_set, config_for("asm").trainer(training_set))
    for fold in range(4):
        groups = [example.group for example in training_set.subset(fold_of != fold).with_twins]
        assert len(groups) == 12 and fold not in groups


def test_stills_that_teach_a_model_for_video_take_the_settings_of_video():
    stills = ossa.Labels(labelled(video=False)[1])
    assert config_on(stills, "aam", None, {"background": "on"}, video=True).settings.background == "on"
    for method, setting in (("asm", {"start": "shafts"}), ("cascade", {"mirror": False})):
        assert not config_on(stills, method, None, setting).video
        with pytest.raises(ossa.InputError, match="would change nothing"):
            config_on(stills, method, None, setting, video=True)
