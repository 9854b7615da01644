"""Two landmarks that pass over one another."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ossa.pipeline.tracking.bridges import bridged, encounters
from ossa.pipeline.tracking.observer import DISTINCT, Observer
from ossa.pipeline.tracking.restarts import better_restart
from ossa.shape.epipolar import Rig

TIME = np.linspace(-1, 1, 120)
ERROR90, NEVER_LOST = np.full((len(TIME), 2), 2.0), np.zeros(len(TIME), bool)


def knees(across):
    """A tracker whose labels show two landmarks far apart, and their path when they are `across` apart in x."""
    path = np.stack([np.c_[across / 2, 5 * TIME**2], np.c_[-across / 2, 1 + 4 * TIME**2]], axis=1)
    finder = SimpleNamespace(view=0, rows=np.arange(2))
    return SimpleNamespace(finders=[finder], radii=[50], shapes=path[[0, -1]]), path


def jittered(path, deviation=0.2):
    return path + np.random.default_rng(0).normal(0, deviation, path.shape)


def test_fits_that_cling_together_are_put_back_on_their_courses():
    tracker, path = knees(60 * TIME)
    fits, clinging = jittered(path), np.abs(TIME) < 0.15
    fits[clinging] = fits[clinging].mean(1, keepdims=True)
    points, error90 = bridged(tracker, fits, ERROR90, NEVER_LOST)
    assert np.abs(points - path).max() < 1 < 4 < np.abs(fits - path).max()
    assert_array_equal(points[np.abs(TIME) > 0.2], fits[np.abs(TIME) > 0.2])
    assert (np.linalg.norm(points - fits, axis=2) <= DISTINCT * error90 + 1e-9).all()


def test_a_leap_on_to_the_other_landmark_in_the_last_frames_widens_error90():
    tracker, path = knees(60 * TIME)
    fits = jittered(path)[:66]
    fits[52:55, 0] = fits[52:55, 1]
    points, error90 = bridged(tracker, fits, ERROR90[:66], NEVER_LOST[:66])
    assert_array_equal(points, fits)
    errors = np.linalg.norm(points - path[:66], axis=2)
    assert errors.max() > 3 * ERROR90.max() and (errors < 2.2 * error90).all()


def test_a_crossing_that_has_barely_begun_at_the_end_of_a_block_reaches_into_the_next():
    tracker, path = knees(60 * TIME)
    assert [each.with_flanks.stop > 53 for each in encounters(tracker, path[:53])] == [True, True]


def test_points_that_wait_while_lost_are_no_course():
    tracker, fits = knees(60 * TIME)
    lost = np.abs(TIME) > 0.2
    fits[TIME < -0.2], fits[TIME > 0.2] = fits[~lost][[0, -1]]
    assert_array_equal(bridged(tracker, fits, ERROR90, lost)[0], fits)


def test_landmarks_that_really_turn_back_do_not_change_places():
    tracker, path = knees(2 + 120 * TIME**2)
    assert np.abs(bridged(tracker, jittered(path), ERROR90, NEVER_LOST)[0] - path).max() < 1


def test_a_crossing_between_rough_courses_is_left_as_it_was_fitted():
    tracker, path = knees(60 * TIME)
    fits = jittered(path, 1.5)
    assert_array_equal(bridged(tracker, fits, ERROR90, NEVER_LOST)[0], fits)


@pytest.mark.parametrize("frame", [2, 8, 14, 19, 25, 30])
def test_a_start_on_the_wrong_legs_is_undone(gait, frame):
    tracker = gait.model._tracker
    observer = Observer(gait.model._fitter, tracker, Rig(tracker.pairs))
    images = [gait.arrays[f"{view.name}.avi"][frame] for view in observer.views]
    true = {a.view: a for a in gait.truth if a.frame == frame}

    def points(swap):
        pieces = [(view.name, piece.name) for view in observer.views for piece in view.shape.layout.pieces]
        return np.concatenate([true[view].shape(swap.get(name, name)).points for view, name in pieces])

    swapped = observer.fit(images, points({"knee_left": "knee_right", "knee_right": "knee_left"}))
    assert np.abs(better_restart(observer, images, swapped).points - points({})).max() < 2
