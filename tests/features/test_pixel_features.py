from functools import partial

import dask.array as da
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from sklearn.metrics.pairwise import rbf_kernel

from exudask.features import colour, laws, local
from exudask.features.rbf import rbf_sum
from exudask.features.stack import per_image


def random_bytes(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def windows(picture, size):
    padded = np.pad(picture.astype(float), size // 2, "symmetric")
    return sliding_window_view(padded, (size, size)).reshape(*picture.shape, -1)


def sobel(picture):
    return np.hypot(*(ndimage.sobel(picture.astype(float), axis) for axis in (0, 1))) / 8


@pytest.mark.parametrize("chunk", [1, 2, 3])
@pytest.mark.parametrize(
    ("lazy", "reference"),
    [
        (partial(local.local_mean, size=17), lambda p: windows(p, 17).mean(-1)),
        (partial(local.local_std, size=15), lambda p: windows(p, 15).std(-1, ddof=1)),
        (partial(local.local_median, size=3), lambda p: np.median(windows(p, 3), -1)),
        (local.sobel_magnitude, sobel),
    ],
)
def test_a_filtered_stack_equals_its_photographs_one_by_one(lazy, reference, chunk):
    stack = random_bytes(3, 24, 30)
    stack[1] = 7
    result = lazy(da.from_array(stack, chunks=(chunk, -1, -1))).compute()
    np.testing.assert_allclose(result, [reference(picture) for picture in stack], atol=1e-3)


@pytest.mark.parametrize("chunks", [(1, -1, -1), (2, 3, 2)])
def test_a_kernel_sees_whole_photographs(chunks):
    stack = random_bytes(3, 5, 5)
    lazy = da.from_array(stack, chunks=chunks)
    np.testing.assert_array_equal(per_image(np.flipud, lazy, dtype=np.uint8), stack[:, ::-1])
    sums = per_image(np.sum, lazy, dtype=float, shape=())
    np.testing.assert_array_equal(sums, stack.sum((1, 2)))


def test_hsi_follows_the_textbook_formulas():
    rgb = random_bytes(20, 20, 3)
    red, green, blue = np.moveaxis(rgb.astype(float), -1, 0)
    root = np.sqrt((red - green) ** 2 + (red - blue) * (green - blue))
    angle = np.arccos((2 * red - green - blue) / 2 / root) * np.where(blue > green, -1, 1)
    np.testing.assert_allclose(colour.hue(rgb), angle, atol=1e-5)
    np.testing.assert_allclose(colour.intensity(rgb), rgb.mean(-1), atol=0.5)


def test_hue_does_not_wrap_round_at_red():
    assert np.ptp(colour.hue(np.uint8([[[200, 50, 51], [200, 51, 50]]]))) < 0.02


def test_opponent_colours_of_a_pixel_and_of_black():
    planes = colour.opponent_colours(np.uint8([[[200, 100, 20], [0, 0, 0]]]))
    np.testing.assert_allclose(np.stack(planes)[:, 0].T, [[0.625, 0.3125, 50, -65], [0] * 4])


def test_decorrelation_stretch_whitens_and_keeps_each_colour():
    rgb = random_bytes(300, 300, 1) // 2 + random_bytes(300, 300, 3)[::-1] // 8
    stretched = colour.decorrelation_stretch(rgb, np.ones((300, 300), bool)).reshape(-1, 3)
    np.testing.assert_allclose(np.cov(stretched.T), np.eye(3), atol=0.04)
    likeness = np.corrcoef(stretched.T, rgb.reshape(-1, 3).T)[:3, 3:]
    assert likeness.argmax(1).tolist() == [0, 1, 2]


def test_decorrelation_stretch_of_grey_is_finite():
    grey = random_bytes(30, 30, 1).repeat(3, -1)
    assert abs(colour.decorrelation_stretch(grey, np.ones((30, 30), bool))).max() < 2


def test_laws_energy_is_the_papers_sum_of_responses():
    grey = random_bytes(32, 40)
    padded = np.pad(grey, laws.MARGIN, "symmetric")
    maps = dict(zip(laws.NAMES, laws.laws_energy(padded), strict=True))
    assert len(maps) == 25
    for name, energy in maps.items():
        mask = np.outer(laws.VECTORS[name[:2]], laws.VECTORS[name[2:]])
        response = ndimage.convolve(grey.astype(float), mask)
        np.testing.assert_allclose(energy, windows(abs(response), 15).sum(-1), rtol=1e-6)


def test_only_the_level_mask_answers_to_a_flat_picture():
    assert np.flatnonzero(laws.laws_energy(np.full((20, 20), 9)).max((1, 2))).tolist() == [0]


@pytest.mark.parametrize(("offset", "spread"), [(0, 1), (1e6, 1), (0, 300)])
def test_rbf_sum_is_the_kernel_matrix_times_the_weights(offset, spread):
    rng = np.random.default_rng(0)
    centres, weights = rng.normal(0, spread, (700, 5)), rng.normal(size=700)
    points = centres[:333] + rng.normal(0, 0.5, (333, 5))
    expected = rbf_kernel(points, centres, 0.5) @ weights
    sums = rbf_sum(points + offset, centres + offset, weights, 0.5)
    np.testing.assert_allclose(sums, expected, atol=1e-4)


def test_rbf_sum_far_away_is_zero():
    assert abs(rbf_sum(np.array([[1e30, -1e30]]), np.eye(2), np.ones(2), 1.0)) < 1e-20
