"""A picture of several eyes is never judged by one of them."""

import cv2
import numpy as np
import pytest

from exudask.retina.quality import GOOD_ENOUGH
from tests.inputs.forms import SURROUNDS, jpeg, lettered, on_ground, photograph
from tests.retina.judged import judged

ONE = photograph(0, 540)
OTHER = photograph(3, 540)[:, ::-1]


def pair(axis, gap):
    """Two eyes `gap` pixels apart. A negative gap overlaps them."""
    widths = np.zeros((3, 2), int)
    widths[axis] = 0, ONE.shape[axis] + gap
    return np.maximum(np.pad(ONE, widths), np.pad(OTHER, widths[:, ::-1]))


def beside(picture):
    room = np.zeros_like(ONE)
    room[: len(picture), : picture.shape[1]] = picture
    return np.hstack([ONE, room])


SEVERAL = {
    **{
        f"{gap} apart along axis {axis}": lambda axis=axis, gap=gap: pair(axis, gap)
        for axis in (0, 1)
        for gap in (60, 0, -20, -70)
    },
    "on white": lambda: on_ground(pair(1, 40), 255),
    "on blue": lambda: on_ground(pair(1, 40), (10, 20, 70)),
    "one smaller": lambda: beside(cv2.resize(OTHER, None, fx=0.5, fy=0.5)),
    "one dark": lambda: beside(OTHER // 4),
    "square crops": lambda: np.hstack([ONE[70:430, 40:440], OTHER[70:430, 100:500]]),
    "three in a row": lambda: np.hstack([ONE, OTHER, ONE]),
    "four": lambda: np.vstack([pair(1, 0)] * 2),
}
SINGLE = {
    "a caption": lambda: lettered(
        beside(ONE[:0]), "SMITH J\n1961-04-02\nOD", (0.55, 0.2), size=0.1
    ),
    "a small inset": lambda: beside(cv2.resize(OTHER, None, fx=0.2, fy=0.2)),
    "a wide crop": lambda: ONE[90:410],
    **{
        name: lambda name=name: SURROUNDS[name](beside(ONE[:0]))[0]
        for name in ("cream", "noisy grey", "shaded", "black on a white page")
    },
}


@pytest.mark.parametrize("name", SEVERAL)
def test_several_eyes_are_not_usable(name):
    found = judged(jpeg(SEVERAL[name]()))
    assert found.score == 0 and not found.usable and "more than one eye" in found.flaw


@pytest.mark.parametrize("name", SINGLE)
def test_what_else_lies_beside_an_eye_does_not_count(name):
    assert judged(jpeg(SINGLE[name]())).score > GOOD_ENOUGH
