import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ossa.core.geometry.pose import Pose, mirrored
from ossa.core.imaging.orientation_features import (
    INVERTED,
    MIRRORED,
    PatchDescriptor,
    descriptors,
    orientation_features,
)
from ossa.core.imaging.picture import Picture
from ossa.core.imaging.reference_frame import frame_around, spread_out
from ossa.core.imaging.sampling import sample, warped


@pytest.fixture
def texture():
    return cv2.GaussianBlur(np.random.default_rng(0).random((60, 80), np.float32), (0, 0), 2)


def ramp(height, width):
    return (np.arange(width) + 3 * np.arange(height)[:, None]).astype(np.float32)


@pytest.mark.parametrize("scale", [0.5, 1, 1.35, 2.1, 2.7, 6])
def test_a_warp_shows_the_picture_at_the_pose_at_any_scale(scale):
    pose = Pose(scale * np.exp(0.3j), 200 + 150j)
    places = pose(np.indices((20, 24))[::-1].transpose(1, 2, 0))
    assert_allclose(warped(ramp(400, 500), pose, (24, 20)), places @ [1, 3], atol=0.3 * max(scale, 1))


def test_sampling_is_bilinear_and_repeats_the_edge():
    assert_allclose(sample(ramp(10, 10), np.array([[2.5, 3.25], [-5, 1], [30, 30]])), [12.25, 3, 36])


def test_features_ignore_brightness_and_contrast(texture):
    assert_allclose(orientation_features(40 * texture + 7), orientation_features(texture), atol=5e-3)


def test_inverting_or_mirroring_a_picture_permutes_its_features(texture):
    assert_allclose(orientation_features(-texture), orientation_features(texture)[..., INVERTED], atol=1e-5)
    assert_allclose(
        orientation_features(texture[:, ::-1].copy()), orientation_features(texture)[:, ::-1][..., MIRRORED], atol=1e-5
    )


def test_descriptors_mirror_with_their_points(texture):
    points = np.array([[30.3, 25.1], [50, 31.7]])
    direct = descriptors(orientation_features(texture), points, 3).reshape(2, 3, 3, 8)
    flipped = descriptors(orientation_features(texture[:, ::-1].copy()), mirrored(points, 80), 3).reshape(2, 3, 3, 8)
    assert_allclose(flipped, direct[:, :, ::-1][..., MIRRORED], atol=1e-4)


def test_a_patch_turns_with_its_axes(texture):
    upright = PatchDescriptor()(texture, np.array([[[40.0, 30]]]), np.eye(2)[None])
    turned = PatchDescriptor()(np.rot90(texture).copy(), np.array([[[30.0, 39]]]), np.array([[[0, -1], [1, 0]]]))
    assert_allclose(turned, upright, atol=1e-3)


def test_a_single_landmark_fixes_only_a_frames_place():
    pose = frame_around(np.zeros((1, 2)), 0.5, 10).pose(np.array([[100.0, 50]]))
    assert (pose.factor, pose.shift) == (2, 80 + 30j)


def test_spread_out_points_keep_their_distance_and_cover_the_rest():
    points = np.random.default_rng(0).random((200, 2)) * 50
    apart = np.linalg.norm(points[:, None] - points[spread_out(points, 200, 8)], axis=2)
    assert apart.min(1).max() < 8
    assert np.sort(apart[spread_out(points, 200, 8)], axis=1)[:, 1].min() >= 8


def test_square_pixels_keep_each_place():
    picture, point = Picture(ramp(40, 60), spacing=(0.1, 0.25)), np.array([[31.5, 17.25]])
    assert picture.squared().shape == Picture(picture.pixels, aspect=2.5).squared().shape == (100, 60)
    assert_allclose(sample(picture.squared(), picture.to_square(point)), point @ [1, 3], atol=0.2)
    assert_allclose(picture.from_square(picture.to_square(point)), point)
