import cv2
import numpy as np
import pytest

from exudask.retina.alignment import NotAligned, align
from exudask.retina.changes import View, compare
from exudask.retina.frame import frame_photo, in_field
from exudask.retina.lesions import LEVELS
from tests.support import picture

SIDE = 512
TURN = cv2.getRotationMatrix2D((240, 270), 8, 1.06) + np.array([[0, 0, 14], [0, 0, -9]])
A, B, C = (330, 200), (300, 340), (380, 280)


@pytest.fixture(scope="module")
def frame():
    return frame_photo(picture(1, 0)[0], SIDE)[0]


def turned(values):
    return cv2.warpAffine(values, TURN, (SIDE, SIDE), flags=cv2.INTER_NEAREST)


def view(frame, spots, *, later=False):
    """`spots` gives a place's probability, and whether the picture shows anything there."""
    frame, levels = frame.copy(), np.zeros((SIDE, SIDE), np.uint16)
    for place, (probability, visible) in spots.items():
        cv2.circle(levels, place, 3, probability * LEVELS, -1)
        if visible:
            cv2.circle(frame, place, 3, (250, 190, 90), -1)
    if later:
        frame, levels = turned(cv2.convertScaleAbs(frame, alpha=0.8)), turned(levels)
    return View(frame, levels, LEVELS // 2)


def test_a_known_motion_is_recovered_at_any_side(frame):
    earlier, later = (cv2.resize(each, (768, 768)) for each in (frame, turned(frame)))
    alignment = align(earlier, later)
    y, x = np.nonzero(alignment.shared)
    back = (alignment.sources[y, x] + 0.5) / 1.5 - 0.5
    forth = (back @ TURN[:, :2].T + TURN[:, 2] + 0.5) * 1.5 - 0.5
    assert np.abs(forth - np.column_stack([x, y])).max() < 1
    assert len(x) > 0.75 * in_field(later).sum()


def test_what_is_not_the_same_retina_is_refused(frame):
    noise = np.random.default_rng(0).integers(1, 255, frame.shape, np.uint8)
    for other in (frame[:, ::-1].copy(), noise, np.full_like(frame, 90)):
        with pytest.raises(NotAligned, match="do not match"):
            align(frame, other)


def test_a_sliver_in_common_is_refused(frame):
    part = frame.copy()
    part[:, 165:] = 0
    with pytest.raises(NotAligned, match="overlap too little"):
        align(part, frame)


def test_lesions_are_new_gone_or_kept(frame):
    plain = (0.95, True)
    earlier, later = (
        view(frame, {A: plain, B: plain}),
        view(frame, {B: plain, C: plain}, later=True),
    )
    changes = compare(earlier, later, 0.5)
    assert changes.new == pytest.approx(np.array([TURN @ (*C, 1)]), abs=1)
    assert changes.gone == pytest.approx(np.array([TURN @ (*A, 1)]), abs=1)
    assert (changes.kept, changes.unsure) == (1, 0)
    assert changes.earlier_pixels == pytest.approx(changes.later_pixels, rel=0.15)


def test_a_lesion_that_hovers_or_is_still_in_the_picture_is_no_change(frame):
    one = {A: (0.95, True), B: (0.55, True), C: (0.95, True)}
    other = {A: (0.4, False), C: (0, True)}
    for earlier, later in ((one, other), (other, one)):
        changes = compare(view(frame, earlier), view(frame, later, later=True), 0.5)
        assert (len(changes.new), len(changes.gone), changes.kept, changes.unsure) == (0, 0, 0, 3)


@pytest.mark.parametrize("veil", ["cut off", "shadow", "blur"])
def test_a_lesion_where_the_later_picture_shows_nothing_is_not_gone(frame, veil):
    hidden = cv2.circle(np.zeros((SIDE, SIDE), np.float32), A, 70, 1, -1)
    hidden = cv2.GaussianBlur(hidden, (0, 0), 10)[..., None]
    later = {
        "cut off": frame * (hidden < 0.5),
        "shadow": frame * (1 - 0.85 * hidden),
        "blur": frame * (1 - hidden) + cv2.GaussianBlur(frame, (0, 0), 6) * hidden,
    }[veil].astype(np.uint8)
    earlier = view(frame, {A: (0.95, True), B: (0.95, True)})
    changes = compare(earlier, view(later, {}, later=True), 0.5)
    assert changes.gone == pytest.approx(np.array([TURN @ (*B, 1)]), abs=1)
