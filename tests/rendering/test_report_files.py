import io
import shutil
import subprocess
import sys
from collections import defaultdict

import cv2
import numpy as np
import pytest
from PIL import Image

import exudask
from exudask.api import report as job
from exudask.rendering.eye_files import eye_files
from tests.support import archive, put


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def full_pictures(folder):
    return {path.stem for path in folder.glob("*/*.jpg") if "small" not in path.name}


def test_report_is_the_job_whichever_is_imported_first():
    code = "import exudask.rendering.overlay, exudask; assert callable(exudask.report)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_neither_headers_nor_names_behind_pseudonyms_leak(clinic, pages):
    assert b"HEADER-SECRET" in b"".join(contents(clinic).values())
    assert b"SECRET" not in b"".join(contents(pages).values())


def test_a_turned_photograph_is_written_whole_and_as_displayed(clinic, pages):
    study = exudask.open(clinic)
    row = study.table.set_index("source").loc["turned.jpg"]
    [file] = pages.glob(f"*/{row.photo_id}.jpg")
    with Image.open(file) as image:
        assert image.size == (row.width, row.height) == (906, 706)
        assert not image.getexif()
        assert cv2.PSNR(np.asarray(image), study.photo("turned.jpg")) > 40


@pytest.mark.parametrize("shape", [(1, 1), (1, 3000), (70_000, 2)])
def test_a_picture_of_any_shape_gets_its_files(shape):
    """Whatever can be decoded may be listed as ungradable."""
    result = defaultdict(type(None), photo_id="a")
    files = eye_files(np.zeros((*shape, 3), np.uint8), np.zeros(shape, bool), None, result)
    for name, longest in (("a.jpg", 65_500), ("a.small.jpg", 480)):
        assert max(Image.open(io.BytesIO(files[name])).size) == min(max(shape), longest)


def test_writing_again_drops_a_forgotten_photograph_and_keeps_the_readers_files(
    clinic, pages, tmp_path
):
    store, folder = (shutil.copytree(each, tmp_path / each.name) for each in (clinic, pages))
    [gone] = exudask.open(store, where={"source": "false.jpg"}).table["photo_id"]
    kept = put(folder / "files-of-mine" / "marks.csv", b"mine")
    before = full_pictures(folder)
    exudask.forget(store, {"source": "false.jpg"}, confirm=lambda removal: True)
    exudask.report(store, folder)
    assert before - full_pictures(folder) == {gone}
    everything = repr(contents(folder))
    assert gone not in everything and "false.jpg" not in everything
    assert kept.read_bytes() == b"mine"


def test_a_report_that_fails_leaves_the_earlier_one_whole(clinic, pages, tmp_path, monkeypatch):
    folder = shutil.copytree(pages, tmp_path / "report")
    before = contents(folder)
    monkeypatch.setattr(job, "eye_files", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        exudask.report(clinic, folder)
    assert contents(folder) == before


def test_wrong_requests_write_nothing(clinic, tmp_path):
    photos = archive(tmp_path / "photos", 1)
    for output, options in (
        (photos, {}),
        (tmp_path / "new", {"pictures": -1}),
        (tmp_path / "new", {"where": {"ward": "1"}}),
        (tmp_path / "new", {"since": "last week"}),
        (tmp_path / "new", {"method": "fcm"}),
    ):
        with pytest.raises(exudask.UsageError):
            exudask.report(clinic, output, **options)
    assert list(contents(tmp_path)) == [photos / "000.jpg"]


def test_a_report_is_never_screened_as_input(clinic, tmp_path):
    photos = archive(tmp_path / "photos", 1)
    exudask.report(clinic, photos / "report", pictures=1)
    assert exudask.ingest(photos, tmp_path / "store").ingested == 1
