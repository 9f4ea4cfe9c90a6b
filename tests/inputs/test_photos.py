import io
import logging
import struct
import subprocess
import sys
import tracemalloc
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms
from pydicom import uid

from exudask.errors import BadPhoto
from exudask.inputs import formats, pictures
from exudask.inputs.photos import Header, Identifiers, decode, read_header, read_identifiers
from tests.inputs.forms import (
    FILES,
    PATIENT,
    codestream,
    deep,
    dicom,
    jpeg,
    oriented,
    photograph,
    planar,
    saved,
    tiff,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pydicom")  # Writing odd headers.

RGB = photograph(side=240)
HEIGHT, WIDTH = RGB.shape[:2]


def error(one, other):
    return np.abs(one.astype(int) - other).mean()


@pytest.mark.parametrize("form", FILES)
def test_every_form_gives_the_clean_pixels(form, capfd):
    make, tolerance = FILES[form]
    data = make(RGB)
    header, decoded = read_header(data), decode(data)
    assert (header.width, header.height, header.pages) == (WIDTH, HEIGHT, 1)
    assert (decoded.width, decoded.height, decoded.reduction) == (WIDTH, HEIGHT, 1)
    assert decoded.rgb.dtype == np.uint8 and decoded.rgb.flags.carray
    assert error(decoded.rgb, RGB) <= 1.5 * tolerance
    assert formats.is_picture(data[: formats.HEAD_BYTES])
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("form", FILES)
def test_every_truncated_form_fails(form, capfd):
    data = FILES[form][0](RGB)
    for length in (140, 200, len(data) // 2, len(data) * 8 // 10):
        with pytest.raises(BadPhoto, match="truncated"):
            decode(data[:length])
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "form", ["JPEG EXIF 6", "PNG", "TIFF LZW", "WebP", "DICOM JPEG", "DICOM RGB"]
)
def test_random_damage_gives_pixels_or_a_reason(form):
    data, rng, reasons = FILES[form][0](RGB), np.random.default_rng(0), set()
    for _ in range(60):
        damaged = np.frombuffer(data, np.uint8).copy()
        damaged[rng.integers(-200, 700, 6)] = rng.integers(0, 256, 6)
        try:
            assert decode(damaged.tobytes()).rgb.shape[2] == 3
        except BadPhoto as refusal:
            reasons.add(str(refusal))
    assert reasons and not any("Okonkwo" in reason for reason in reasons)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty"),
        (b"<html>403 Forbidden</html>", "not a JPEG"),
        (b"%PDF-1.7" + bytes(200), "not a JPEG"),
        (b"\0\0\0\x18ftypcrx " + bytes(200), "export it as JPEG"),
        (b"\0\0\0\x18ftypheic" + bytes(200), "damaged"),
        (bytes(9000), "incomplete"),
        (tiff(RGB, subfiletype=1), "camera RAW"),
        (dicom([RGB], "RGB", uid.JPEGBaseline8Bit, jpeg, Rows=100), "differ in size"),
        (bytes(128) + b"DICM", "holds no picture"),
        (dicom([RGB], "RGB", uid.MPEG2MPML, jpeg), "compression .MPEG2"),
        (dicom([RGB], NumberOfFrames=5000), "1024 pages"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_reasons_say_what_is_wrong(data, reason):
    with pytest.raises(BadPhoto, match=reason):
        decode(data)


def png_claiming(side):
    data = saved(RGB, "PNG")
    chunk = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[33:]


@pytest.mark.parametrize("read", [read_header, decode])
@pytest.mark.parametrize("side", [9000, 12000, 60000])
def test_too_many_pixels_are_refused_from_the_header(read, side):
    files = png_claiming(side), dicom([RGB], Rows=side, Columns=side)
    tracemalloc.start()
    for data in files:
        with pytest.raises(BadPhoto, match="80 megapixels"):
            read(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


def test_too_many_bytes(monkeypatch):
    monkeypatch.setattr(pictures, "MAX_BYTES", 1000)
    with pytest.raises(BadPhoto, match="over the limit"):
        read_header(jpeg(RGB))


@pytest.mark.parametrize("trouble", [MemoryError, ImportError])
def test_the_machines_troubles_are_not_blamed_on_the_file(trouble, monkeypatch):
    def fail(*_, **__):
        raise trouble

    monkeypatch.setattr(Image, "open", fail)
    with pytest.raises(trouble):
        decode(b"\xff\xd8\xff")


@pytest.mark.parametrize("form", ["JPEG", "JPEG EXIF 6", "DICOM JPEG"])
def test_jpeg_is_reduced_as_far_as_allowed(form):
    decoded = decode(FILES[form][0](RGB), min_side=56)
    assert (decoded.width, decoded.height, decoded.reduction) == (WIDTH, HEIGHT, 2)
    assert error(decoded.rgb, RGB.reshape(HEIGHT // 2, 2, -1, 2, 3).mean((1, 3))) < 2


def pages(frames):
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        for frame in frames:
            writer.write(frame, photometric="rgb")
            writer.write(frame[::8, ::8], photometric="rgb", subfiletype=1)
    return file.getvalue()


@pytest.mark.parametrize(
    "make",
    [
        dicom,
        lambda frames: dicom(frames, "YBR_FULL_422", uid.JPEGBaseline8Bit, jpeg),
        lambda frames: dicom(frames, "RGB", uid.JPEG2000Lossless, codestream),
        pages,
        lambda frames: pages([deep(frame, 12) for frame in frames]),
    ],
)
def test_each_page_is_decoded(make):
    frames = [RGB, RGB[::-1].copy(), RGB[:, ::-1].copy()]
    data = make(frames)
    assert read_header(data).pages == 3
    for index, frame in enumerate(frames):
        assert error(decode(data, index=index).rgb, frame) < 2.5


def test_pages_have_their_own_sizes():
    assert read_header(pages([RGB, RGB[:100, :150]]), index=1) == Header(150, 100, 2)


def test_laterality_and_camera_are_all_that_is_kept():
    tags = {"ImageLaterality": "L", "ManufacturerModelName": "TRC-NW400 "}
    assert read_header(dicom([RGB], **tags)) == Header(WIDTH, HEIGHT, 1, "L", "TRC-NW400")
    assert read_header(dicom([RGB], Laterality="R")).laterality == "R"
    exif = Image.Exif()
    exif[0x0110], exif[0x013B] = "CR-2 AF\0\0", PATIENT
    assert read_header(jpeg(RGB, exif=exif)) == Header(WIDTH, HEIGHT, camera="CR-2 AF")


@pytest.mark.parametrize(
    "make",
    [
        lambda grey: saved(grey, "PNG"),
        lambda grey: saved(deep(grey, 16), "PNG"),
        lambda grey: saved(deep(grey, 12), "TIFF"),
        lambda grey: saved(grey / np.float32(255), "TIFF"),
        lambda grey: dicom([grey], "MONOCHROME2"),
    ],
)
def test_grey_becomes_rgb(make):
    assert (decode(make(RGB[..., 0].copy())).rgb == RGB[..., :1]).all()


def test_threads_do_not_disturb_each_other():
    files = [oriented(RGB, 6), dicom([RGB]), tiff(deep(RGB, 12)), saved(RGB, "PNG")] * 8
    before = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        for data, decoded in zip(files, pool.map(decode, files), strict=True):
            assert (decoded.rgb == decode(data).rgb).all()
    assert warnings.filters == before
    assert logging.getLogger("pydicom").propagate and not logging.getLogger("pydicom").filters


def test_no_header_value_reaches_stderr_or_the_log(tmp_path):
    file = tmp_path / "odd.dcm"
    file.write_bytes(
        dicom([RGB], SpecificCharacterSet="ISO_IR 100").replace(b"ISO_IR 100", b"Okonkwo Ad")
    )
    script = (
        "import logging, sys; logging.basicConfig(level='DEBUG')\n"
        "from exudask.inputs.photos import decode, read_header\n"
        "data = open(sys.argv[1], 'rb').read(); read_header(data); print(decode(data).width)"
    )
    ran = subprocess.run([sys.executable, "-c", script, file], capture_output=True, text=True)
    assert (ran.stdout.strip(), ran.stderr) == (str(WIDTH), "")


@pytest.mark.parametrize(
    ("tags", "scale"),
    [
        ({"PixelSpacing": [0.05, 0.05]}, 0.05),
        ({}, None),
        ({"PixelSpacing": None}, None),
        ({"PixelSpacing": [1, 1]}, None),
        ({"PixelSpacing": [0, 0]}, None),
        ({"PixelSpacing": [0.05, 0.07]}, None),
        ({"PixelSpacing": [0.05, 0.05], "SOPClassUID": uid.SecondaryCaptureImageStorage}, None),
    ],
)
def test_the_scale_is_kept_where_it_can_be_the_retinas(tags, scale):
    assert read_header(dicom([RGB], **tags)).mm_per_pixel == scale


@pytest.mark.parametrize(
    ("tags", "moment"),
    [
        ({"AcquisitionDateTime": "20240309232231.5-0500"}, "2024-03-09 23:22:31.5"),
        ({"AcquisitionDate": "20240309", "StudyDate": "20240101"}, "2024-03-09"),
        ({"StudyDate": "2024.03.09", "StudyTime": "14:22"}, "2024-03-09 14:22"),
        ({"StudyDate": "20240309", "StudyTime": "9999", "ContentDate": "20260101"}, "2024-03-09"),
        ({"AcquisitionDateTime": "2024", "ContentDate": "20240309"}, "2024-03-09"),
        ({"StudyDate": "19000101"}, None),
        ({"StudyDate": "20241399", "StudyTime": "1422"}, None),
    ],
)
def test_identifiers(tags, moment):
    found = read_identifiers(dicom([RGB], ImageLaterality="L", **tags))
    assert found == Identifiers("H0012345", "L", moment and datetime.fromisoformat(moment))
    assert "H0012345" not in repr(found)


def test_what_identifies_nobody():
    assert read_identifiers(dicom([RGB], PatientID="", Laterality="B")) == Identifiers()
    assert read_identifiers(jpeg(RGB)) == Identifiers()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("shape", [(200, 240), (201, 239), (202, 238)])
def test_reduced_pixels_keep_their_places(orientation, shape):
    picture = np.zeros((*shape, 3), np.uint8)
    picture[61:101, 150:190] = 200
    decoded = decode(oriented(picture, orientation), min_side=25)
    weights = decoded.rgb[..., 1]
    middle = [np.average(each + 0.5, weights=weights) for each in np.indices(weights.shape)]
    assert np.multiply(middle, decoded.reduction) == pytest.approx((81, 170), abs=0.3)


def in_space(name):
    """`RGB` as an editor saves it in another colour space, and that space's profile."""
    profile = imagecodecs.cms_profile(name)
    space = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    image = ImageCms.profileToProfile(Image.fromarray(RGB), ImageCms.createProfile("sRGB"), space)
    return np.asarray(image), profile


@pytest.mark.parametrize("space", ["adobergb", "displayp3", "rec2020"])
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "AVIF", "DICOM"])
def test_a_colour_profile_is_applied(space, kind):
    picture, profile = in_space(space)
    if kind == "DICOM":
        data = dicom([picture], ICCProfile=profile)
    else:
        options = {} if kind == "TIFF" else {"quality": 98, "subsampling": "4:4:4", "speed": 10}
        data = saved(picture, kind, icc_profile=profile, **options)
    assert error(decode(data).rgb, RGB) < 1.5 < 2.5 < error(picture, RGB)


@pytest.mark.parametrize("length", [None, 140])
def test_an_srgb_or_broken_profile_changes_nothing(length):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()[:length]
    for make in jpeg, partial(saved, kind="PNG"):
        assert (decode(make(RGB, icc_profile=profile)).rgb == decode(make(RGB)).rgb).all()


@pytest.mark.parametrize(
    ("make", "most"),
    [
        (lambda rgb: tiff(deep(rgb, 16)), 0.7),
        (lambda rgb: planar(deep(rgb, 12)), 0.7),
        (lambda rgb: dicom([deep(rgb, 12)], BitsStored=12, HighBit=11), 0.7),
        (lambda rgb: dicom([rgb] * 4), 0.4),
        (lambda rgb: saved(rgb, "BMP"), 1.3),
    ],
)
def test_decoding_takes_little_more_memory_than_its_result(make, most):
    data = make(np.tile(RGB, (10, 4, 1)))
    decode(make(RGB))  # Imports are no part of it.
    tracemalloc.start()
    decode(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < most * len(data)


def test_a_deflated_dicom_is_limited_by_its_inflated_size(monkeypatch):
    data = dicom([RGB] * 2, syntax=uid.DeflatedExplicitVRLittleEndian)
    monkeypatch.setattr(pictures, "MAX_BYTES", len(data) + 1)
    with pytest.raises(BadPhoto, match="over the limit"):
        read_header(data)


def test_heic_as_a_phone_writes_it():
    """The file is `RGB` in Display P3, stored on its side. No dependency of ours writes HEIC."""
    data = Path(__file__).with_name("turned.heic").read_bytes()
    assert read_header(data) == Header(WIDTH, HEIGHT, camera="Phone")
    assert error(decode(data).rgb, RGB) < 2.2
    assert formats.is_picture(data[: formats.HEAD_BYTES]) and "HEIF" not in Image.OPEN
    with pytest.raises(BadPhoto, match="truncated"):
        decode(data[:-500])
