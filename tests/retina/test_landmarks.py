import cv2
import numpy as np
import pytest

from benchmarks.damage import widened
from exudask.retina.frame import frame_photo
from exudask.retina.landmarks import Landmarks, find_landmarks
from exudask.retina.quality import GOOD_ENOUGH, measure_quality
from exudask.retina.synthetic import DISC, FOVEA, synthetic_photo
from tests.retina.judged import judged


@pytest.fixture(scope="module")
def photo():
    return synthetic_photo(0)[0]


def located(rgb, side=640):
    """The disc, its diameter and the fovea, in the photograph's pixels."""
    frame, transform = frame_photo(rgb, side)
    found = find_landmarks(frame)
    return (
        found.disc and transform.point_to_original(*found.disc),
        found.disc_diameter and found.disc_diameter * transform.step,
        found.fovea and transform.point_to_original(*found.fovea),
    )


def narrowed(rgb, centre, radius):
    return cv2.copyTo(rgb, cv2.circle(np.zeros(rgb.shape[:2], np.uint8), centre, radius, 1, -1))


@pytest.mark.parametrize("side", [200, 511, 1280, 2048])
def test_any_side_of_frame_gives_the_same_places(photo, side):
    disc, diameter, fovea = located(photo, side)
    assert disc == pytest.approx(DISC, abs=35)
    assert fovea == pytest.approx(FOVEA, abs=20)
    assert 160 < diameter < 230


def test_the_other_eye_is_the_mirror_image(photo):
    frame, _ = frame_photo(photo, 1024)
    left, right = find_landmarks(frame), find_landmarks(frame[:, ::-1])
    assert right.disc == pytest.approx((1023 - left.disc[0], left.disc[1]), abs=0.1)
    assert right.fovea == pytest.approx((1023 - left.fovea[0], left.fovea[1]), abs=0.1)
    assert right.disc_diameter == pytest.approx(left.disc_diameter, rel=0.001)


@pytest.mark.parametrize("gains", [(0.5, 0.5, 0.5), (1.3, 1, 0.1), (0.7, 1.2, 1.5)])
def test_other_cameras_colours(photo, gains):
    disc, _, fovea = located(cv2.transform(photo, np.diag(gains)))
    assert disc == pytest.approx(DISC, abs=35)
    assert fovea == pytest.approx(FOVEA, abs=20)


def test_a_narrow_field_keeps_the_discs_size(photo):
    disc, diameter, fovea = located(narrowed(photo, (480, 680), 430))
    assert disc == pytest.approx(DISC, abs=35)
    assert fovea == pytest.approx(FOVEA, abs=20)
    assert diameter == pytest.approx(located(photo)[1], rel=0.15)


def test_what_is_out_of_view_is_none(photo):
    disc, _, fovea = located(narrowed(photo, DISC, 330))
    assert disc == pytest.approx(DISC, abs=35)
    assert fovea is None
    disc, diameter, fovea = located(narrowed(photo, (880, 700), 450))
    assert (disc, diameter) == (None, None)
    assert fovea == pytest.approx(FOVEA, abs=20)


@pytest.mark.parametrize("place", [(760, 640), (1050, 720), (620, 1000)])
def test_a_plaque_as_large_as_the_disc_is_not_the_disc(photo, place):
    plaque = cv2.circle(np.zeros_like(photo), place, 95, (45, 110, 40), -1)
    disc, _, _ = located(cv2.add(photo, cv2.blur(plaque, (9, 9))))
    assert disc == pytest.approx(DISC, abs=35)


def test_pictures_of_no_retina_have_no_landmarks():
    noise = np.random.default_rng(0).integers(1, 256, (512, 512, 3), np.uint8)
    for frame in (noise, np.zeros_like(noise), np.full_like(noise, 120)):
        assert find_landmarks(frame) == Landmarks(None, None, None)


@pytest.mark.parametrize(("zoom", "aspect"), [(0.62, 1), (0.5, 1.3), (0.4, 1), (0.3, 1.3)])
def test_a_wide_field_is_measured_truly_and_clears_no_eye(photo, zoom, aspect):
    frame = frame_photo(photo, 1024)[0]
    usual, wide = find_landmarks(frame), widened(frame, zoom, aspect)
    found = find_landmarks(wide)
    assert found.disc_diameter == pytest.approx(zoom * usual.disc_diameter, rel=0.15)
    for point, before in (found.disc, usual.disc), (found.fovea, usual.fovea):
        assert point == pytest.approx(512 + zoom * np.subtract(before, 512), abs=12)
    quality = judged(wide, 1024)
    assert quality.score < GOOD_ENOUGH and "too wide" in quality.flaw


@pytest.mark.parametrize("fovea", [None, (320, 320)])
def test_a_missed_disc_clears_no_eye(photo, fovea):
    quality = measure_quality(*frame_photo(photo, 640), Landmarks(None, None, fovea))
    assert quality.score < GOOD_ENOUGH and "disc cannot be found" in quality.flaw


def test_a_disc_beyond_the_rim_is_not_missed(photo):
    assert judged(narrowed(photo, (880, 700), 450)).score > GOOD_ENOUGH


def test_laterality(photo):
    frame = frame_photo(photo, 640)[0]
    views = frame, frame[:, ::-1], np.rot90(frame), frame_photo(narrowed(photo, DISC, 330), 640)[0]
    assert [find_landmarks(view.copy()).laterality for view in views] == ["L", "R", "", ""]
