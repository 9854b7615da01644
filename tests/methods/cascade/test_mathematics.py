from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax

from ossa.core.imaging.sampling import sample
from ossa.core.layout import Layout, Piece
from ossa.core.network import Network, learn_network
from ossa.methods.augmentation import narrow_gap
from ossa.methods.cascade.beam_search import BeamSearch
from ossa.methods.cascade.edges import cross_entropy_gradient, marginals
from ossa.methods.cascade.global_regression import ridge
from ossa.methods.cascade.prior import learn_cascade_prior
from ossa.shape import ShapeSettings, learn_shape_model
from ossa.shape.gaps import gaps_of

SEARCH = BeamSearch()
PLACES = np.indices((30, 30)).reshape(2, -1).T * 2.0
X = np.linspace(10, 110, 21)
MARGINS = np.vstack([np.c_[X, 50 + 3 * np.sin(X / 15)], np.c_[X, 59 + 3 * np.sin(X / 15)]])
LAYOUT = Layout((Piece("upper", "open", np.arange(21)), Piece("lower", "open", np.arange(21, 42))))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def prior(rng):
    return learn_cascade_prior(
        learn_shape_model(LAYOUT, list(MARGINS + rng.normal(0, 0.5, (8, 42, 2))), ShapeSettings())
    )


def test_backpropagation_matches_central_differences(rng):
    shapes = [(5, 7), (7, 4), (4, 2)]
    network = Network(tuple(rng.normal(size=s) for s in shapes), tuple(rng.normal(size=s[1]) for s in shapes))
    inputs = rng.normal(size=(9, 5))
    gradients = network.gradients(inputs, lambda outputs: 2 * outputs)
    for value, gradient in zip(network.weights + network.biases, gradients, strict=True):
        step, losses = 1e-6 * rng.normal(size=value.shape), []
        for move in (step, -2 * step):
            value += move
            losses.append((network(inputs) ** 2).sum())
        value += step
        assert (losses[0] - losses[1]) / 2 == pytest.approx((gradient * step).sum(), rel=1e-5)


def test_the_gradient_of_the_edge_loss_matches_central_differences(rng):
    codes, bias, targets = rng.random((4, 3)), rng.normal(size=5), rng.dirichlet(np.ones(5), 4)
    outputs, step = rng.normal(size=(20, 3)), 1e-6 * rng.normal(size=(20, 3))

    def loss(outputs):
        return -(targets * log_softmax((outputs.reshape(4, 5, 3) * codes[:, None]).sum(2) + bias, axis=1)).sum()

    change = (loss(outputs + step) - loss(outputs - step)) / 2
    assert change == pytest.approx((cross_entropy_gradient(codes, bias, targets, outputs) * step).sum(), rel=1e-5)


def test_a_network_learns_what_no_line_can(rng):
    def draw():
        inputs = rng.uniform(-1, 1, (64, 2)).astype(np.float32)
        return inputs, lambda outputs: outputs - inputs.prod(1, keepdims=True)

    network = learn_network((2, 24, 1), draw, 600, rng, rate=0.03, decay=0)
    assert_allclose(network(np.float32([[0.7, 0.7], [0.7, -0.7], [-0.7, -0.7]]))[:, 0], [0.49, -0.49, 0.49], atol=0.06)


def test_left_out_predictions_equal_those_of_refitting(rng):
    features, targets = rng.normal(size=(30, 50)).astype("f"), rng.normal(size=(30, 3)).astype("f")
    groups, centred = np.arange(30) // 6, features - features.mean(0)
    weights, bias, predicted = ridge(features, targets, groups, 0.3)

    def solved(rows):
        penalty = 0.3 * (centred**2).sum(1).mean() * np.eye(50)
        return np.linalg.solve(centred[rows].T @ centred[rows] + penalty, centred[rows].T @ targets[rows])

    assert_allclose(features @ weights + bias, centred @ solved(groups >= 0), atol=1e-4)
    assert_allclose(predicted[groups == 2], centred[groups == 2] @ solved(groups != 2), atol=1e-4)


def test_marginals_along_a_chain_equal_those_of_every_path(rng):
    likelihood, transitions = rng.random((5, 3)), np.exp(-np.abs(np.subtract(*np.indices((3, 3)))))
    expected = np.zeros((5, 3))
    for path in product(range(3), repeat=5):
        expected[range(5), path] += likelihood[range(5), path].prod() * transitions[path[1:], path[:-1]].prod()
    assert_allclose(marginals(likelihood, transitions), expected / expected.sum(1, keepdims=True))


def test_the_beam_finds_the_best_combination(rng):
    candidates, heights = rng.normal(0, 3, (4, 3, 2)), -np.sort(rng.random((4, 3)) * 4)
    spreads = np.array([1.0, 4, 9, 2])
    scores = heights - (SEARCH.freedom + 2) / 2 * np.log1p((candidates**2).sum(2) / spreads[:, None] / SEARCH.freedom)
    covariance, no_clearances = np.diag(np.repeat(spreads, 2)), np.zeros((4, 4))
    chosen = SEARCH.best_combinations(candidates, heights, np.zeros((4, 2)), covariance, no_clearances)[0][0]
    assert_allclose(chosen, candidates[range(4), scores.argmax(1)])


def peak(x, y):
    return -((PLACES - [x, y]) ** 2).sum(1) / 4


def likeliest(scores, mean, covariance, clearance=0, pins=None):
    pins = np.full((2, 2), np.nan) if pins is None else pins
    return SEARCH.likeliest_places(PLACES, scores, mean, covariance, clearance * (1 - np.eye(2)), pins)[0]


def test_two_landmarks_share_a_peak_only_if_the_examples_let_them():
    scores = np.array([peak(30, 30), np.maximum(peak(30, 30) + 2, peak(44, 30))])
    mean, loose = np.full((2, 2), 34.0), 400 * np.eye(4)
    assert_allclose(likeliest(scores, mean, loose), [[30, 30], [30, 30]], atol=1)
    assert_allclose(likeliest(scores, mean, loose, clearance=5), [[30, 30], [44, 30]], atol=1)


def test_a_sure_or_pinned_landmark_decides_between_anothers_two_peaks():
    scores = np.array([peak(44, 10), np.maximum(peak(16, 40) + 1, peak(44, 40))])
    mean, together = np.array([[30.0, 10], [30, 40]]), np.kron([[101, 100], [100, 101]], np.eye(2))
    pinned = np.array([[16, 10], [np.nan, np.nan]])
    assert_allclose(likeliest(scores, mean, together), [[44, 10], [44, 40]], atol=0.3)
    assert_allclose(likeliest(scores, mean, together, pins=pinned), [[16, 10], [16, 40]], atol=0.3)


def test_a_pin_drags_its_neighbours_or_the_whole_shape(prior):
    pins = np.full((42, 2), np.nan)
    pins[2] = MARGINS[2] - [0, 4]
    local, whole = (
        np.linalg.norm(move(MARGINS, pins) - MARGINS, axis=1) for move in (prior.drag_neighbours, prior.drag_shape)
    )
    assert local[2] == pytest.approx(4) == whole[2]
    assert local[3] > 2
    assert local[12:].max() < 0.01 < 1 < whole[23]


@pytest.mark.parametrize("seed", range(8))
def test_narrowing_moves_the_picture_with_its_points_and_crosses_nothing(seed):
    depth = (np.arange(110)[:, None] - 3 * np.sin(np.arange(120) / 15)).astype(np.float32)
    gap = gaps_of(LAYOUT, MARGINS)[seed % 2]
    image, answer = narrow_gap(depth, MARGINS, gap, np.random.default_rng(seed))
    widths = answer[21:, 1] - answer[:21, 1]
    assert -0.1 < widths.min() < 5.5
    behind = answer + np.repeat([[0, -3], [0, 3]], 21, axis=0)
    deeper = (sample(image, behind) - np.repeat([47, 62], 21)) * np.repeat([-1, 1], 21)
    assert_allclose(deeper[np.tile(widths > 0.5, 2)], 0, atol=0.5)
    assert deeper.min() > -0.5  # in contact, the moving side is worn away
