"""Co-occurrence, runs, shape and the adaptive median, against independent references."""

from itertools import groupby

import numpy as np
import pytest
from scipy import ndimage, stats
from skimage.feature import graycomatrix, graycoprops
from skimage.measure import label, regionprops

from exudask.features import cooccurrence, runs
from exudask.features.adaptive_median import adaptive_median
from exudask.features.shape import region_shapes

ANGLES = np.arange(4) * np.pi / 4


def blotches(seed, levels, shape=(37, 52)):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).random(shape), 1.2)
    return ((smooth - smooth.min()) / np.ptp(smooth) * (levels - 1)).round().astype(np.uint8)


@pytest.mark.parametrize("seed", range(3))
def test_cooccurrence_matches_scikit_image_within_the_field(seed):
    picture = blotches(seed, 200)
    inside = blotches(seed + 10, 10) > 2
    expected = graycomatrix(np.where(inside, picture, 255), [1], ANGLES, symmetric=True)
    expected[255], expected[:, 255] = 0, 0
    expected = expected.sum(3, keepdims=True)
    counts = cooccurrence.cooccurrence(picture, inside)
    assert (counts == expected[..., 0, 0]).all()

    found = dict(zip(cooccurrence.NAMES, cooccurrence.cooccurrence_features(counts), strict=True))
    theirs = {"energy": "ASM", "deviation": "std"}
    same = ["entropy", "contrast", "homogeneity", "correlation", "dissimilarity", "mean"]
    for name in [*theirs, *same]:
        assert found[name] == pytest.approx(graycoprops(expected, theirs.get(name, name)).item())
    margin = np.repeat(np.arange(256), counts.sum(1))
    assert found["skewness"] == pytest.approx(stats.skew(margin))
    assert found["kurtosis"] == pytest.approx(stats.kurtosis(margin, fisher=False))


def test_cooccurrence_of_one_row_by_hand():
    counts = cooccurrence.cooccurrence(np.uint8([[0, 0, 0, 3]]), np.ones((1, 4), bool))
    found = dict(zip(cooccurrence.NAMES, cooccurrence.cooccurrence_features(counts), strict=True))
    assert found["max_probability"] == pytest.approx(2 / 3)
    assert found["inverse_difference"] == pytest.approx(2 / 3 + 1 / 3 / 4)


def test_runs_counted_by_hand():
    picture = np.uint8([[0, 1, 2, 3], [0, 2, 3, 3], [2, 1, 1, 1], [3, 0, 3, 0]])
    counts = runs.run_lengths(picture, np.ones((4, 4), bool))
    assert counts[0].tolist() == [[4, 0, 0, 0], [1, 0, 1, 0], [3, 0, 0, 0], [3, 1, 0, 0]]
    assert counts[1].tolist() == [[4, 0, 0, 0], [4, 0, 0, 0], [0, 0, 1, 0], [3, 1, 0, 0]]
    # Along the rows there are 13 runs: 11 of one pixel, one of two and one of three.
    expected = [(11 + 1 / 4 + 1 / 9) / 13, (11 + 4 + 9) / 13, 45 / 169, 123 / 169, 13 / 16]
    assert runs.run_features(counts[:1]) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_runs_match_a_walk_along_every_line(seed):
    picture, inside = blotches(seed, 5), blotches(seed + 10, 10) > 2
    marked = np.where(inside, picture.astype(int), -1)
    rising, falling = ([m.diagonal(k) for k in range(-36, 52)] for m in (marked[::-1], marked))
    counts = runs.run_lengths(picture, inside)
    expected = np.zeros_like(counts)
    for direction, lines in enumerate([marked, rising, marked.T, falling]):
        for line in lines:
            for level, run in groupby(line):
                expected[direction, level, len(list(run)) - 1] += level >= 0
    assert (counts == expected).all()


@pytest.mark.parametrize("seed", range(3))
def test_shapes_match_scikit_image(seed):
    mask = blotches(seed, 100, (90, 70)) > 58
    expected = [
        (
            region.area,
            region.perimeter_crofton**2 / (4 * np.pi * region.area),
            region.eccentricity,
            region.image.shape[1] / region.image.shape[0],
        )
        for region in regionprops(label(mask))
    ]
    assert len(expected) > 10
    found = region_shapes(mask)
    assert np.sort(found, axis=0) == pytest.approx(np.sort(expected, axis=0), abs=1e-5)


def test_an_empty_mask_has_no_regions():
    assert region_shapes(np.zeros((5, 5), bool)).shape == (0, 4)


@pytest.mark.parametrize("max_size", [3, 7])
def test_adaptive_median_follows_the_textbook_steps(max_size):
    rng = np.random.default_rng(0)
    picture = blotches(0, 12, (20, 24)) + np.uint8(100)
    picture[rng.random(picture.shape) < 0.3] = 255
    padded = np.pad(picture, 3, mode="edge")

    def textbook(y, x):
        for reach in range(1, max_size // 2 + 1):
            window = padded[y + 3 - reach : y + 4 + reach, x + 3 - reach : x + 4 + reach]
            low, median, high = window.min(), np.median(window), window.max()
            if low < median < high:
                return picture[y, x] if low < picture[y, x] < high else median
        return median

    expected = np.reshape([textbook(*place) for place in np.ndindex(picture.shape)], picture.shape)
    assert (adaptive_median(picture, max_size) == expected).all()
    with pytest.raises(ValueError, match="odd"):
        adaptive_median(picture, max_size + 1)
