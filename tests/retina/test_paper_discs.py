import cv2
import numpy as np
import pytest
from PIL import Image
from skimage.filters.rank import entropy

from exudask.features.colour import clahe, intensity
from exudask.retina.background import PLAIN, fill_surround, flatten
from exudask.retina.entropy_disc import entropy_disc, local_entropy
from exudask.retina.frame import frame_file, frame_photo, in_field
from exudask.retina.hough_disc import hough_disc
from exudask.retina.synthetic import DISC, synthetic_photo


@pytest.mark.parametrize("side", [200, 768, 1280])
@pytest.mark.parametrize("plaque", [False, True])
def test_hough_finds_the_disc_at_any_side_and_beside_a_brighter_plaque(side, plaque):
    rgb = synthetic_photo(0)[0]
    if plaque:
        cv2.circle(rgb, (800, 720), 100, (250, 220, 120), cv2.FILLED)
    frame, transform = frame_photo(rgb, side)
    x, y, radius = hough_disc(frame)
    assert np.hypot(*np.subtract(transform.point_to_original(x, y), DISC)) < 35
    assert 70 < radius * transform.step < 130


def test_hough_outlines_real_discs(data):
    folder = data / "idrid/segmentation/train"
    for name in ("IDRiD_03", "IDRiD_13", "IDRiD_25"):
        frame, transform = frame_file((folder / f"images/{name}.jpg").read_bytes(), 512)
        truth = transform.mask_to_frame(np.asarray(Image.open(folder / f"disc/{name}_OD.tif")) > 0)
        x, y, radius = hough_disc(frame)
        found = np.hypot(np.arange(512) - x, np.arange(512)[:, None] - y) < radius
        assert 2 * truth[found].sum() / (truth.sum() + found.sum()) > 0.8


def test_local_entropy_is_scikit_images():
    grey = np.random.default_rng(0).integers(0, 256, (30, 30), np.uint8)
    expected = entropy(grey // 16, np.ones((5, 5)))
    np.testing.assert_allclose(local_entropy(grey, 5)[2:-2, 2:-2], expected[2:-2, 2:-2], atol=1e-5)


def test_entropy_prefers_a_round_region_to_a_larger_long_one():
    grey = np.full((768, 768), 100, np.uint8)
    cv2.circle(grey, (150, 300), 45, 200, cv2.FILLED)
    grey[600:618, 100:700] = 200
    disc = entropy_disc(grey, np.ones(grey.shape, bool))
    assert disc[300, 150] and not disc[500:].any()


def test_entropy_finds_the_disc_of_a_photograph():
    frame, transform = frame_photo(synthetic_photo(0, clusters=0)[0], 768)
    x, y = transform.point_to_frame(*DISC)
    disc = entropy_disc(clahe(intensity(flatten(frame))), in_field(frame))
    assert disc[round(y), round(x)] and disc.mean() < 0.04


def test_the_surround_is_filled_and_the_retina_untouched():
    frame = frame_photo(synthetic_photo(0)[0], 512)[0]
    filled, field = fill_surround(frame), in_field(frame)
    np.testing.assert_array_equal(filled[field], frame[field])
    assert filled[~field][:, 0].min() > 60


def test_flattening_takes_out_exposure_and_keeps_exudates():
    rgb, truth = synthetic_photo(0)
    frame, transform = frame_photo(rgb, 512)
    bright, dim = flatten(frame).astype(int), flatten(np.ceil(frame * 0.6).astype(np.uint8))
    field, exudate = in_field(frame), transform.mask_to_frame(truth) > 0.9
    assert abs(bright - dim)[field].mean() < 1.5
    np.testing.assert_allclose(np.median(bright[field], 0), PLAIN, atol=2)
    assert bright[exudate, 1].mean() > PLAIN[1] + 30
