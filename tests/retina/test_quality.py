"""The quality of the field as a whole."""

import cv2
import numpy as np
import pytest
from skimage import data as pictures

from exudask.retina.quality import GOOD_ENOUGH
from tests.inputs.forms import SURROUNDS, jpeg, lettered, paletted, photograph
from tests.retina.judged import judged
from tests.support import picture

RGB = photograph()
LIT = RGB[..., :1] > 40
RNG = np.random.default_rng(0)


def flaw(rgb, side=512):
    quality = judged(rgb, side)
    return quality if quality.score < GOOD_ENOUGH else None


def blurred(rgb, share):
    return cv2.GaussianBlur(rgb, (0, 0), share * rgb.shape[1])


GRADABLE = {
    "with exudates": lambda: RGB,
    "without": lambda: photograph(0),
    "very dark": lambda: RGB * 0.22,
    "very bright": lambda: RGB * 1.8,
    "grey-green": lambda: RGB * (0.5, 1, 1),
    "pale": lambda: 255 * (RGB / 255) ** 0.45 * LIT,
    "noisy": lambda: RGB + RNG.normal(0, 6, RGB.shape),
    "slightly soft": lambda: blurred(RGB, 1 / 500),
    "cropped square": lambda: RGB[90:570, 120:600],
    "on white": lambda: SURROUNDS["white"](RGB)[0],
    "cut off": lambda: SURROUNDS["cut off"](RGB)[0],
}
POOR = {
    "small": lambda: photograph(side=200),
    "blurred": lambda: blurred(RGB, 1 / 120),
    "blurred ": lambda: blurred(RGB, 1 / 120) + RNG.normal(0, 4, RGB.shape) * LIT,
    "blurred  ": lambda: cv2.resize(photograph(side=72), None, fx=10, fy=10),
    "dark": lambda: RGB * 0.06,
    "washed out": lambda: (RGB * 0.15 + 200) * LIT,
    "little": lambda: RGB[:340],
}
NO_FUNDUS = {
    "black": lambda: np.zeros_like(RGB),
    "white": lambda: np.full_like(RGB, 255),
    "lens cap": lambda: RNG.normal(6, 3, RGB.shape),
    "orange circle": lambda: LIT * (200, 90, 40),
    "noise": lambda: RNG.integers(0, 256, RGB.shape),
    "red-free": lambda: RGB[..., [1, 1, 1]],
    "red-free in green": lambda: RGB * (0, 1.5, 0),
    "red-free in orange": lambda: RGB[..., 1:2] * (1.9, 1, 0.4),
    "angiogram": lambda: (220 - 1.5 * RGB[..., [1, 1, 1]]) * LIT,
    "red and blue swapped": lambda: RGB[..., ::-1],
    "notice": lambda: lettered(np.full_like(RGB, (200, 90, 40)), "NO IMAGE", (0.1, 0.4), size=0.2),
}


@pytest.mark.parametrize("name", GRADABLE)
def test_gradable(name):
    assert flaw(GRADABLE[name]()) is None


@pytest.mark.parametrize("name", POOR)
def test_a_poor_fundus_is_still_a_fundus(name):
    found = flaw(POOR[name]())
    assert found.fundus and f"too {name.strip()}" in found.flaw


@pytest.mark.parametrize("name", NO_FUNDUS)
def test_no_colour_fundus(name):
    assert not flaw(NO_FUNDUS[name]()).fundus


@pytest.mark.parametrize(
    "name",
    ["astronaut", "chelsea", "coffee", "rocket", "logo", "hubble_deep_field", "moon", "brick"],
)
def test_everyday_pictures_even_in_disguise(name):
    scene = np.atleast_3d(getattr(pictures, name)())[..., :3] * np.ones(3, np.uint8)
    masked = cv2.resize(scene, RGB.shape[1::-1]) * LIT
    for disguise in (scene, masked, masked * (1, 0.55, 0.25)):
        assert not flaw(disguise).fundus


@pytest.mark.parametrize("side", [500, 900, 1500])
@pytest.mark.parametrize("size", [500, 1411])
def test_neither_resolution_nor_frame_side_matters(size, side):
    rgb = photograph(side=size)
    assert flaw(rgb, side) is None
    assert "blurred" in flaw(blurred(rgb, 1 / 140), side).flaw


@pytest.mark.parametrize("side", [500, 1280])
@pytest.mark.parametrize(("seed", "clusters"), [(0, 3), (1, 0), (2, 3), (3, 0)])
def test_the_synthetic_eyes_are_well_clear_of_the_cut_off(seed, clusters, side):
    rgb = picture(seed, clusters)[0]
    assert judged(rgb, side).score > 0.65 and judged(jpeg(rgb), side).score > 0.65


def test_the_score_falls_steadily_with_the_focus():
    scores = [judged(blurred(RGB, 1 / share)).score for share in (250, 190, 160, 120)]
    assert scores == sorted(set(scores), reverse=True)
    assert scores[0] > 0.7 and scores[-1] < 0.2


@pytest.mark.parametrize("size", [500, 1411])
def test_coarse_colours_are_not_usable(size):
    rgb = photograph(0, size)
    palettes = [np.asarray(paletted(rgb, colours).convert("RGB")) for colours in (32, 64, 128)]
    for banded in (*palettes, rgb & 0xF8):
        found = flaw(banded)
        assert found.fundus and not found.usable and "banding" in found.flaw


def test_a_full_palette_is_gradable():
    assert flaw(np.asarray(paletted(RGB).convert("RGB"))) is None


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("macula-glare.jpg", "glare"),
        ("macula-shadow.jpg", "shadow"),
        ("macula-smear.jpg", "smear"),
        ("two-eyes.jpg", "more than one eye"),
        ("banded.png", "banding"),
        ("rim-crescent.jpg", None),
        ("reference.png", None),
    ],
)
def test_known_cases(data, name, words):
    if not (file := data.parent / "cases" / name).exists():
        pytest.skip("no folder of cases beside the data")
    found = flaw(file.read_bytes(), 1280)
    assert words in found.flaw if words else found is None


def test_real_photographs_are_rarely_turned_away(data):
    files = sorted(data.glob("**/images/*.jpg"))[::6]
    flaws = [flaw(file.read_bytes(), 640) for file in files]
    assert len(files) > 100 and sum(map(bool, flaws)) <= 0.05 * len(files)
    assert all(each.fundus for each in flaws if each)
