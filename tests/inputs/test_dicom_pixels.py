"""Files that DCMTK wrote, and real ones in other formats."""

import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from exudask.errors import BadPhoto
from exudask.inputs.photos import decode, read_header
from tests.inputs.forms import deep, dicom, photograph, ybr

RGB = photograph(side=240)
PAGES = [RGB, RGB[::-1].copy()]
SOURCES = {
    "RGB": lambda: dicom(PAGES),
    "planar": lambda: dicom(PAGES, PlanarConfiguration=1),
    "YBR": lambda: dicom([ybr(page) for page in PAGES], "YBR_FULL"),
    "12 bits": lambda: dicom([deep(page, 12) for page in PAGES], BitsStored=12, HighBit=11),
    "16 bits": lambda: dicom([deep(page, 16) for page in PAGES]),
}


def converted(data, commands, folder):
    if not shutil.which("dcmcjpeg"):
        pytest.skip("DCMTK is not installed")
    (file := folder / "0.dcm").write_bytes(data)
    for step, command in enumerate(commands.split(" | "), 1):
        subprocess.run([*command.split(), file, file := folder / f"{step}.dcm"], check=True)
    return file.read_bytes()


@pytest.mark.parametrize(
    ("source", "commands", "tolerance"),
    [
        ("RGB", "dcmcjpeg +e1", 0),
        ("RGB", "dcmcjpeg +el +sv 6 +fs 8 -ot", 0),
        ("YBR", "dcmcjpeg +e1", 1.8),
        ("12 bits", "dcmcjpeg +e1", 0),
        ("16 bits", "dcmcjpeg +e1", 0),
        ("RGB", "dcmcjpeg +eb", 2.5),
        ("RGB", "dcmcjpeg +eb +cr", 2.5),
        ("RGB", "dcmcjpeg +eb +s4", 2.5),
        ("RGB", "dcmcjpeg +ep", 2.5),
        ("12 bits", "dcmcjpeg +ee", 2.5),
        ("RGB", "dcmcjpeg +eb | dcmdjpeg +cn", 2.5),
        ("RGB", "dcmcjpls", 0),
        ("RGB", "dcmcjpls +en", 1.5),
        ("planar", "dcmcjpls +in", 0),
        ("YBR", "dcmcjpls", 1.8),
        ("16 bits", "dcmcjpls", 0),
        ("RGB", "dcmcrle", 0),
        ("12 bits", "dcmcrle", 0),
        ("RGB", "dcmconv +tb", 0),
        ("12 bits", "dcmconv +tb", 0),
        ("RGB", "dcmconv +ti | dcmconv +tb", 0),
        ("RGB", "dcmconv +td", 0),
        ("RGB", "dcmconv -F +ti", 0),
        ("RGB", "dcmquant", 2.5),
    ],
)
def test_what_dcmtk_wrote(source, commands, tolerance, tmp_path):
    data = converted(SOURCES[source](), commands, tmp_path)
    assert read_header(data).pages == 2
    for index, page in enumerate(PAGES):
        assert np.abs(decode(data, index=index).rgb.astype(int) - page).mean() <= tolerance


@pytest.mark.parametrize("command", ["dcmcjpeg +e1", "dcmcjpls", "dcmcrle"])
def test_a_zeroed_block_fails(command, tmp_path):
    data = converted(dicom([RGB]), command, tmp_path)
    for at in range(len(data) // 5, len(data) * 4 // 5, len(data) // 10):
        with pytest.raises(BadPhoto, match=r"damaged|incomplete"):
            decode(data[:at] + bytes(4096) + data[at + 4096 :])


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [
        ("jpeg-lossless.dcm", 0),
        ("jpeg-ls.dcm", 0),
        ("rgb-tagged-ybr.dcm", 0),
        ("phone.heic", 1),
        ("web.avif", 1.5),
    ],
)
def test_real_files(name, tolerance, data):
    reference = np.asarray(Image.open(data.parent / "cases/reference.png"), int)
    file = (data.parent / "cases" / name).read_bytes()
    assert np.abs(decode(file).rgb - reference).mean() <= tolerance
    with pytest.raises(BadPhoto, match=r"damaged|incomplete"):
        decode(file[: len(file) // 2].ljust(len(file), b"\0"))
