import cv2
import numpy as np
import pytest
from skimage.morphology import disk, reconstruction, remove_small_holes

from exudask.features.morphology import (
    dilate_by_disc,
    disc_kernel,
    distances_to,
    erode_by_disc,
    reconstruct,
    without_holes,
)


@pytest.mark.parametrize("radius", [0, 1, 4, 11])
def test_disc_is_scikit_images(radius):
    np.testing.assert_array_equal(disc_kernel(radius), disk(radius))


@pytest.mark.parametrize("radius", [0, 1, 8, 23])
def test_erosion_and_dilation_are_opencvs(radius):
    noise = np.random.default_rng(0).integers(0, 256, (70, 40), np.uint8)
    picture, disc = cv2.blur(noise, (5, 5)).T, disc_kernel(radius)
    np.testing.assert_array_equal(erode_by_disc(picture, radius), cv2.erode(picture, disc))
    np.testing.assert_array_equal(dilate_by_disc(picture, radius), cv2.dilate(picture, disc))


@pytest.mark.parametrize("share", [0, 0.0003, 0.1])
def test_distances_within_reach_are_opencvs(share):
    mask = np.random.default_rng(0).random((300, 70)) < share
    y, x = np.indices(mask.shape).reshape(2, -1)
    theirs = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3).ravel()
    ours = distances_to(mask, x, y, 21)
    np.testing.assert_allclose(np.minimum(ours, 20), np.minimum(theirs, 20), atol=1e-3)


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_small_holes_are_filled_as_by_scikit_image(share):
    mask = np.random.default_rng(0).random((60, 50)) < share
    expected = remove_small_holes(mask, max_size=11)
    np.testing.assert_array_equal(without_holes(mask.view(np.uint8), 12), expected)


def test_reconstruction_is_scikit_images():
    rng = np.random.default_rng(0)
    for _ in range(150):
        shape = rng.integers(1, 48, 2)
        mask = rng.integers(0, rng.choice([2, 5, 256]), shape, np.uint8)
        marker = mask * (rng.random(shape) < rng.choice([0.002, 0.05, 0.7]))
        np.testing.assert_array_equal(reconstruct(marker, mask), reconstruction(marker, mask))


def test_reconstruction_follows_a_maze_that_sweeps_cannot():
    mask = np.zeros((41, 41), np.uint8)
    mask[:, ::2] = mask[0, 1::4] = mask[-1, 3::4] = 200
    marker = np.zeros_like(mask)
    marker[-1, 0] = 90
    np.testing.assert_array_equal(reconstruct(marker, mask), np.minimum(mask, 90))


def test_reconstruction_cuts_the_marker_down_and_leaves_its_inputs_alone():
    mask = np.arange(12, dtype=np.uint8).reshape(3, 4).T
    marker = np.full_like(mask, 255)
    np.testing.assert_array_equal(reconstruct(marker, mask), mask)
    assert (marker == 255).all()


@pytest.mark.parametrize("marker", [np.zeros((3, 3)), np.zeros((3, 4), np.uint8)])
def test_reconstruction_refuses_other_arrays(marker):
    with pytest.raises(ValueError, match="uint8 arrays of one shape"):
        reconstruct(marker, np.zeros((3, 3), np.uint8))
