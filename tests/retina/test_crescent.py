import cv2
import numpy as np
import pytest

import exudask
from exudask.retina.crescent import crescent_cells
from exudask.retina.frame import frame_photo
from exudask.retina.synthetic import synthetic_photo


def with_crescent(rgb, shift, colour, softness):
    """What a second circle, moved by `shift`, leaves uncovered of the field."""
    clear = cv2.circle(np.zeros(rgb.shape[:2], np.float32), np.add(shift, 705).tolist(), 700, 1, -1)
    opacity = ((1 - cv2.blur(clear, (softness, softness))) * (rgb[..., 0] > 20))[..., None]
    return (rgb + opacity * (np.array(colour) - rgb)).astype(np.uint8)


@pytest.mark.parametrize(
    ("shift", "colour", "softness"),
    [
        ((-90, 0), (255, 205, 70), 15),
        ((0, 50), (250, 240, 220), 5),
        ((-50, -50), (255, 170, 60), 61),
    ],
)
def test_a_crescent_flags_no_healthy_eye_and_hides_no_exudate(shift, colour, softness):
    healthy = exudask.detect(with_crescent(synthetic_photo(2, 0)[0], shift, colour, softness))
    assert (healthy.status, healthy.exudates_found) == ("ok", False)
    rgb, truth = synthetic_photo(1)
    lit, plain = (
        exudask.detect(each) for each in (with_crescent(rgb, shift, colour, softness), rgb)
    )
    assert lit.mask[truth].mean() > 0.9 * plain.mask[truth].mean() > 0.6


def test_a_plaque_at_the_rim_is_no_crescent():
    rgb = cv2.circle(synthetic_photo(2, 0)[0], (1330, 705), 130, (235, 190, 80), -1)
    assert not crescent_cells(frame_photo(rgb, 1280)[0], 80).any()


def test_the_kinds_of_picture_that_were_misjudged(data):
    def judged(name):
        return exudask.detect(cv2.imread(str(data.parent / "cases" / name), cv2.IMREAD_COLOR_RGB))

    assert judged("rim-crescent.jpg").exudates_found is False
    assert not judged("banded.png").exudates_found
    for name in ("macula-glare", "macula-shadow", "macula-smear", "two-eyes"):
        assert judged(f"{name}.jpg").exudates_found is not False
