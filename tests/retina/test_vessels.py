import cv2
import numpy as np
import pytest

from exudask.retina.vessels import segment_vessels


def drawn(gain):
    """Wavy dark vessels, bright blobs and small dark dots on a shaded, noisy retina."""
    rng = np.random.default_rng(0)
    vessels, others = np.zeros((2, 1280, 1280), np.uint8)
    x = np.arange(100, 1180)
    for row, width in zip(range(250, 1100, 160), (4, 6, 8, 10, 12, 6), strict=True):
        line = np.column_stack([x, row + 40 * np.sin(x / 90 + row)]).astype(np.int32)
        cv2.polylines(vessels, [line], False, 1, width)
    green = 80 + 40 * np.linspace(0, 1, 1280) + rng.normal(0, 1.5, vessels.shape)
    for column in range(300, 1000, 24):
        cv2.circle(others, (column, 650), 5, 1, -1)
        cv2.circle(others, (column, 490), 3, 2 * (column % 5 == 0), -1)
    green *= cv2.GaussianBlur(np.float32([1, 1.5, 0.75])[others] - 0.25 * vessels, (0, 0), 1)
    field = np.hypot(*np.indices(green.shape) - 640) < 620
    return cv2.convertScaleAbs(green * gain), field, vessels.astype(bool) & field


@pytest.mark.parametrize("gain", [0.4, 1.3])
def test_finds_drawn_vessels_and_not_lesions_at_any_exposure(gain):
    green, field, truth = drawn(gain)
    found = segment_vessels(green, field)
    assert found[truth].mean() > 0.95
    assert not (found & ~cv2.dilate(truth.view(np.uint8), np.ones((9, 9))).view(bool)).any()
    assert not found[~field].any()


def test_plain_retina_and_an_empty_field_have_no_vessels():
    green = np.random.default_rng(0).normal(90, 2, (640, 640)).astype(np.uint8)
    assert not segment_vessels(green, np.ones(green.shape, bool)).any()
    assert not segment_vessels(green, np.zeros(green.shape, bool)).any()
