import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ossa.pipeline.tracking.fusion import fuse, kalman_smooth, steadied


def test_the_smoother_solves_its_least_squares_problem():
    rng = np.random.default_rng(0)
    fits, motion = rng.normal(size=(2, 9, 1, 2))
    variances, drift = rng.uniform(0.1, 2, (2, 9, 1))
    variances[[2, 3, 8]] = np.inf
    rows = np.vstack([np.eye(9) / np.sqrt(variances), np.diff(np.eye(9), axis=0) / np.sqrt(drift[1:])])
    targets = np.vstack([fits[:, 0] / np.sqrt(variances), motion[1:, 0] / np.sqrt(drift[1:])])
    assert_allclose(kalman_smooth(fits, variances, motion, drift)[:, 0], np.linalg.lstsq(rows, targets)[0], atol=1e-9)


def test_the_better_witness_is_believed_and_fast_movement_survives():
    rng = np.random.default_rng(1)
    motion = rng.normal(0, 20, (300, 4, 2))
    truth, noise = motion.cumsum(0), rng.normal(size=motion.shape)
    doubts, cuts = np.ones((300, 4)), np.zeros(300, bool)
    assert (fuse(truth + noise, doubts, motion, cuts) - truth).std() < 0.6
    assert (fuse(truth, doubts, motion + noise, cuts) - truth).std() < 0.15


def test_nothing_is_carried_across_a_cut():
    fits = np.random.default_rng(2).normal(0, 0.1, (40, 1, 2))
    fits[20:] += 100
    result = fuse(fits, np.ones((40, 1)), np.zeros_like(fits), np.arange(40) == 20)
    assert np.abs(result - fits).max() < 0.5


def test_a_slow_point_is_steadied_and_a_quick_one_beside_it_is_left_alone():
    angles = 2 * np.pi * np.arange(140)[:, None] / [150, 10]
    truth = 20 * np.stack([np.cos(angles), np.sin(angles)], axis=2)
    path = truth + np.random.default_rng(3).normal(0, 0.3, truth.shape)
    result = steadied(path, np.full((140, 2), 2.5))
    assert (result - truth)[:, 0].std() < 0.15
    assert_array_equal(result[:, 1], path[:, 1])


SINCE = (np.arange(140) - 70).clip(0)


@pytest.mark.parametrize(
    "event",
    [3 * np.sin(SINCE), 3 * np.sin(SINCE) * np.exp(-SINCE / 6), 3 * np.sign(SINCE)],
    ids=["tremor", "impact", "slip"],
)
def test_a_quick_event_in_a_slow_movement_is_not_steadied_away(event):
    truth = (20 * np.sin(np.arange(140) / 24) + event)[:, None, None] * [1, 0]
    path = truth + np.random.default_rng(4).normal(0, 0.2, truth.shape)
    assert np.abs(steadied(path, np.full((140, 1), 1.5)) - truth).max() < 0.8
