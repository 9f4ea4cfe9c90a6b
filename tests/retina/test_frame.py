"""The field of view and the frame, in every surround."""

import cv2
import numpy as np
import pytest

from exudask.retina import lettering
from exudask.retina.field import find_field
from exudask.retina.frame import frame_file, frame_photo, in_field
from tests.inputs.forms import SURROUNDS, TEXTS, jpeg, photograph

RGB = photograph()
SIDE = 512
CLEAN = find_field(RGB)


def circle(field, corner=(0, 0)):
    return field.x - corner[0], field.y - corner[1], field.radius


def core(frame):
    return cv2.erode(in_field(frame).view(np.uint8), np.ones((7, 7))) > 0


def difference(one, other):
    return cv2.absdiff(one, other)[core(one) & core(other)].mean()


@pytest.mark.parametrize("surround", SURROUNDS)
def test_every_surround_gives_the_clean_field(surround):
    picture, corner = SURROUNDS[surround](RGB)
    assert circle(find_field(picture), corner) == pytest.approx(circle(CLEAN), abs=3.5)
    frame, clean = frame_file(jpeg(picture), SIDE)[0], frame_photo(RGB, SIDE)[0]
    assert in_field(frame).sum() > (0.85 if surround == "cut off" else 0.98) * in_field(clean).sum()
    assert difference(frame, clean) < 4
    # No bright surround leaks in at the rim.
    rim = in_field(frame) & ~core(frame)
    assert frame[rim, 2].max() < clean[..., 2].max()


@pytest.mark.parametrize(
    "change",
    [
        lambda rgb: cv2.convertScaleAbs(rgb, alpha=0.15),
        lambda rgb: cv2.convertScaleAbs(rgb, alpha=3.5),
        lambda rgb: cv2.transform(rgb, np.full((3, 3), 1 / 3)),
        lambda rgb: np.uint8(rgb * np.linspace(0.1, 1.1, len(rgb[0])).clip(max=1)[:, None] ** 1.2),
    ],
    ids=["very dark", "very bright", "colourless", "half in shadow"],
)
def test_no_retina_is_taken_for_surround(change):
    frame = frame_photo(change(RGB), SIDE)[0]
    assert in_field(frame).sum() == pytest.approx(
        in_field(frame_photo(RGB, SIDE)[0]).sum(), rel=0.03
    )


@pytest.mark.parametrize("brightness", [1, 0.2])
def test_a_square_crop_is_all_field(brightness):
    crop = cv2.convertScaleAbs(RGB[90:570, 120:600], alpha=brightness)
    frame, transform = frame_photo(crop, SIDE)
    assert transform.to_original(in_field(frame).view(np.uint8))[5:-5, 5:-5].mean() > 0.999


@pytest.mark.parametrize("aspect", [1.1, 1.2, 1.3, 1.6])
def test_an_oval_field_is_framed_whole_and_in_the_middle(aspect):
    oval = cv2.ellipse(
        np.zeros(RGB.shape[:2], np.uint8), ((360, 330), (600, 600 / aspect), 0), 1, -1
    )
    assert circle(find_field(cv2.copyTo(RGB, oval))) == pytest.approx((360, 330, 300), abs=4)


def test_a_crop_that_keeps_black_corners():
    crop = RGB[50:610, 80:640]
    assert circle(find_field(crop), (-80, -50)) == pytest.approx(circle(CLEAN), abs=3.5)


@pytest.mark.parametrize("seed", range(4))
def test_any_shape_of_picture_has_a_frame(seed):
    rng = np.random.default_rng(seed)
    for _ in range(25):
        height, width = rng.choice([1, 2, 3, 7, 16, 90, 700], 2)
        pictures = (
            rng.integers(0, 256, (height, width, 3), np.uint8),
            np.full((height, width, 3), rng.choice([0, 128, 255]), np.uint8),
            cv2.resize(RGB, (width, height)),
            RGB[:height, :width],
        )
        frame, transform = frame_photo(pictures[rng.integers(4)], 96)
        assert frame.shape == (96, 96, 3) and 0 < transform.step < np.inf


def placed(rng):
    """The photograph at a random scale, between random borders."""
    scale = rng.uniform(0.7, 2.5)
    borders = rng.integers(0, 200, 4).tolist()
    return cv2.copyMakeBorder(cv2.resize(RGB, None, fx=scale, fy=scale), *borders, 0)


@pytest.mark.parametrize("seed", range(6))
def test_frame_and_back_is_the_identity(seed):
    rng = np.random.default_rng(seed)
    picture = placed(rng)
    field = find_field(picture)
    point = np.rint([field.x, field.y] + rng.uniform(-0.5, 0.5, 2) * field.radius).astype(int)
    picture[..., 2] = 0
    cv2.circle(picture, point.tolist(), 12, (180, 60, 200), cv2.FILLED)
    frame, transform = frame_file(jpeg(picture), int(rng.integers(300, 800)))

    def centre(weights):
        moments = cv2.moments(weights)
        return moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]

    spot = cv2.subtract(frame[..., 2], np.full(frame.shape[:2], 40, np.uint8))
    assert transform.point_to_original(*centre(spot)) == pytest.approx(point, abs=1)
    assert centre(transform.to_original(spot)) == pytest.approx(point, abs=1)
    assert transform.point_to_original(*transform.point_to_frame(*point)) == pytest.approx(point)
    shares = transform.mask_to_frame(picture[..., 2] > 0)
    assert centre(transform.to_original(shares)) == pytest.approx(point, abs=1)


@pytest.mark.parametrize("seed", range(6))
def test_flipping_or_rescaling_changes_the_frame_alike(seed):
    picture, axis = placed(np.random.default_rng(seed)), seed % 3 - 1
    frame = frame_photo(picture, SIDE)[0]
    assert difference(frame, frame_photo(RGB, SIDE)[0]) < 2
    assert difference(cv2.flip(frame, axis), frame_photo(cv2.flip(picture, axis), SIDE)[0]) < 2


def test_fifty_megapixels():
    frame, transform = frame_file(jpeg(cv2.resize(RGB, None, fx=10.3, fy=10.3)), SIDE)
    assert transform.width * transform.height > 50e6
    assert difference(frame, frame_photo(RGB, SIDE)[0]) < 2.5


@pytest.mark.parametrize("side", [600, 1280])
@pytest.mark.parametrize("text", TEXTS)
def test_burnt_in_text_is_erased(text, side):
    rgb = photograph(side=1080)
    frame, clean = (frame_file(jpeg(each), side)[0] for each in (TEXTS[text](rgb), rgb))
    green = [cv2.blur(each[..., 1], (3, 3)).astype(int) for each in (frame, clean)]
    # Vessels under the text go with it, so it is compared with the ground between them.
    ground = cv2.dilate(clean[..., 1], np.ones((side // 60, side // 60)))
    inside = core(frame) & core(clean)
    assert (green[0] - ground)[inside].max() < 20
    assert (green[1] - green[0] > 45)[inside].mean() < 1e-4


@pytest.mark.parametrize(("size", "side"), [(500, 1280), (720, 512), (1411, 1280)])
@pytest.mark.parametrize("gain", [1, 1.7])
def test_exudates_are_not_taken_for_text(size, side, gain, monkeypatch):
    painted = []
    monkeypatch.setattr(lettering, "_paint_over", lambda *_: painted.append(True))
    frame_photo(cv2.convertScaleAbs(photograph(12, size), alpha=gain), side)
    assert not painted


def test_real_exudates_are_not_taken_for_text(data, monkeypatch):
    painted = []
    monkeypatch.setattr(lettering, "_paint_over", lambda *_: painted.append(True))
    for file in sorted(data.glob("idrid/segmentation/train/images/*.jpg")):
        frame_file(file.read_bytes(), 640)
    assert not painted
