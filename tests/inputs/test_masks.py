import cv2
import numpy as np
import pytest
from PIL import Image

from exudask.errors import BadPhoto
from exudask.inputs.masks import decode_mask, fit_mask
from exudask.retina.synthetic import synthetic_photo
from tests.inputs.forms import jpeg, oriented, photograph, planar, saved, stored_as

MASK = synthetic_photo(1)[1][300:1100, 400:1300]
GREY = MASK * np.uint8(255)
HALF = MASK & (np.arange(MASK.shape[1]) < np.median(np.nonzero(MASK)[1]))


def painted(paint, ground, mask=MASK):
    return np.where(mask[..., None], np.uint8(paint), np.uint8(ground))


def paletted(indices, colours):
    image = Image.fromarray(indices.astype(np.uint8), "P")
    image.putpalette(colours)
    return image


def png(picture, **options):
    return saved(picture, "PNG", compress_level=1, **options)


FORMS = {
    "0 and 255": lambda: png(GREY),
    "0 and 1": lambda: png(MASK.astype(np.uint8)),
    "1-bit": lambda: png(MASK),
    "1-bit TIFF": lambda: saved(MASK, "TIFF", compression="group4"),
    "16-bit": lambda: png(MASK.astype(np.uint16)),
    "float": lambda: saved(MASK.astype(np.float32), "TIFF"),
    "GIF": lambda: saved(GREY, "GIF"),
    "palette": lambda: saved(paletted(MASK, [0, 0, 0, 255, 0, 0]), "TIFF"),
    "palette, white first": lambda: png(paletted(~MASK, [255, 255, 255, 0, 0, 0])),
    "palette, all black": lambda: png(paletted(MASK, [0] * 6)),
    "palette, transparent": lambda: png(paletted(MASK, [9, 9, 99, 0, 255, 0]), transparency=0),
    "RGB 0 and 1": lambda: png(painted((1, 1, 1), 0)),
    "RGB 0 and 1, 16-bit planes": lambda: planar(painted((1, 1, 1), 0).astype(np.uint16)),
    "RGB TIFF, turned": lambda: oriented(painted((255, 0, 0), 0), 6, "TIFF"),
    "grey TIFF, turned": lambda: oriented(GREY, 6, "TIFF"),
    "blue": lambda: png(painted((0, 0, 200), 0)),
    "red on white": lambda: png(painted((255, 0, 0), 255)),
    "yellow on purple": lambda: png(painted((253, 231, 36), (68, 1, 84))),
    "RGBA opaque": lambda: png(painted((255, 0, 0, 255), (0, 0, 0, 255))),
    "RGBA layer": lambda: png(painted((0, 255, 0, 100), (255, 255, 255, 0))),
    "RGBA black paint": lambda: png(painted((0, 0, 0, 255), 0)),
    "grey and alpha": lambda: png(painted((255, 255), 0)),
    "JPEG": lambda: jpeg(GREY),
    "EXIF-turned": lambda: oriented(GREY, 6, "PNG"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_mask(form):
    mask = decode_mask(FORMS[form]())
    assert mask.dtype == bool
    assert np.array_equal(mask, MASK)


@pytest.mark.parametrize(
    "make",
    [lambda: png(cv2.GaussianBlur(GREY, (0, 0), 0.8)), lambda: jpeg(painted((255, 0, 0), 0))],
)
def test_soft_edges_are_cut_at_half(make):
    assert (decode_mask(make()) != MASK).sum() < 0.2 * MASK.sum()


@pytest.mark.parametrize("ground", [0, (0, 0, 0), (0, 0, 0, 255), (255, 255, 255, 0)])
def test_an_empty_mask(ground):
    assert not decode_mask(
        png(np.squeeze(np.full((40, 50, np.size(ground)), ground, np.uint8)))
    ).any()


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: png(~MASK), "inverted"),
        (lambda: png(painted(0, (255, 0, 0))), "inverted"),
        (lambda: png(np.full((40, 50), 255, np.uint8)), "inverted"),
        (lambda: png(MASK.astype(np.uint8) + HALF), "classes"),
        (lambda: png(GREY // 2 + HALF * np.uint8(128)), "classes"),
        (
            lambda: png(painted((255, 0, 0), 0, HALF) + painted((0, 255, 0), 0, MASK ^ HALF)),
            "classes",
        ),
        (lambda: png(painted((255, 0, 0, 0), 0)), "transparent"),
        (lambda: jpeg(photograph()), "inverted|classes"),
        (lambda: png(GREY)[:500], "truncated"),
        (lambda: b"", "empty"),
    ],
)
def test_what_could_be_misread_is_refused(make, reason):
    with pytest.raises(BadPhoto, match=reason):
        decode_mask(make())


def test_idrids_one_rgba_mask(data):
    file = data / "idrid/segmentation/test/exudates/IDRiD_81_EX.tif"
    assert np.array_equal(
        decode_mask(file.read_bytes()), np.asarray(Image.open(file))[..., 0] > 127
    )


RGB, DRAWN = (each[::2, ::2][30:-30].copy() for each in synthetic_photo(1))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("square", [False, True])
def test_a_mask_fits_whether_or_not_its_editor_turned_the_photograph(orientation, square):
    rgb, drawn = (each[:, 30:-30] if square else each for each in (RGB, DRAWN))
    photo = oriented(rgb, orientation)
    files = png(drawn), png(stored_as(drawn, orientation)), oriented(drawn, orientation, "PNG")
    for data in files:
        assert np.array_equal(decode_mask(fit_mask(data, photo)), drawn)
    assert fit_mask(files[0], photo) == files[0]


def test_a_mask_that_could_lie_either_way_is_refused():
    photo, mask = oriented(RGB, 3, "TIFF"), np.zeros_like(DRAWN)
    assert fit_mask(png(mask), photo) == png(mask)
    mask[150:170, 300:320] = True
    with pytest.raises(BadPhoto, match="EXIF orientation 3"):
        fit_mask(png(mask), photo)


@pytest.mark.parametrize("make", [jpeg, png])
def test_a_damaged_mask_is_refused(make):
    data = bytearray(make(GREY))
    data[-900:-100] = bytes(800)
    with pytest.raises(BadPhoto, match="damaged"):
        fit_mask(bytes(data), jpeg(RGB))
