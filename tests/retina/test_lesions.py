import cv2
import numpy as np
import pytest
from skimage import measure

from exudask.retina.frame import Transform
from exudask.retina.lesions import find_lesions, mask_level, original_mask


@pytest.mark.parametrize("step", [0.5, 1.0, 2.0, 4.0])
@pytest.mark.parametrize("seed", range(3))
def test_lesions_are_the_parts_of_the_whole_resampled_mask(seed, step):
    spots = np.random.default_rng(seed).random((200, 200)) < 0.0012
    levels = np.clip(cv2.GaussianBlur(spots.astype("f4"), (0, 0), 2) * 1.4e6, 0, 65535).astype("u2")
    transform = Transform(200, int(230 * step), int(170 * step), 15 * step, -15 * step, step, step)
    whole = transform.to_original(levels)
    assert (original_mask(levels, 30000, transform) == (whole >= 30000)).all()
    regions = measure.regionprops(measure.label(whole >= 30000), whole)
    expected = [
        (
            r.area,
            *r.centroid[::-1],
            r.intensity_max / 65535,
            np.hypot(*(r.coords - (60, 50)).T).min(),
        )
        for r in regions
    ]
    lesions = find_lesions(levels, 30000, transform, (50, 60))
    found = lesions[["area_pixels", "x", "y", "confidence", "fovea_distance"]].tolist()
    assert len(found) > 10
    boxes = {
        (t, x, t + h, x + w) for x, t, w, h in lesions[["left", "top", "width", "height"]].tolist()
    }
    assert boxes == {region.bbox for region in regions}
    assert np.allclose(sorted(np.round(found, 6).tolist()), sorted(np.round(expected, 6).tolist()))
    assert (np.diff(lesions["confidence"]) <= 0).all()


def test_the_strongest_lesion_survives_a_small_original():
    levels = np.zeros((200, 200), "u2")
    levels[100, 100] = 900
    transform = Transform(200, 50, 50, 0, 0, 0.25, 0.25)
    level = mask_level(levels, 0.5)
    assert np.argwhere(original_mask(levels, level, transform)).tolist() == [[25, 25]]
    assert find_lesions(levels, level, transform, None)["area_pixels"].tolist() == [1]


def test_a_lesion_just_outside_another_groups_box_is_counted_once():
    levels = np.zeros((96, 96), "u2")
    levels[2:46, 2] = levels[45, 2:46] = levels[3, 48] = 65535
    lesions = find_lesions(levels, 30000, Transform(96, 96, 96, 0, 0, 1, 1), None)
    assert lesions["area_pixels"].tolist() == [87, 1]
