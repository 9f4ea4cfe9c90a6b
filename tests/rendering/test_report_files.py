import io
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

import exudask
from exudask.api import report as job
from exudask.rendering.eye_files import full_picture, thumbnail
from exudask.rendering.pictures import encode
from tests.support import archive, jpeg, put, rows, screen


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


def test_a_report_gives_no_access_to_others(pages):
    assert not any(path.stat().st_mode & 0o077 for path in [pages, *pages.rglob("*")])


def test_a_pseudonymised_store_shows_only_named_columns_and_only_eyes(tmp_path):
    letter = cv2.putText(np.full((900, 700, 3), 255, np.uint8), "Dear", (9, 99), 0, 3, (0,) * 3, 5)
    put(tmp_path / "a.jpg", jpeg(0))
    put(tmp_path / "b.jpg", encode(letter, ".jpg"))
    table = b"path,code,patient,name,ward\na.jpg,A,MRN-77,Smith,Oak\nb.jpg,B,MRN-77,Smith,Oak"
    screen(put(tmp_path / "paths.csv", table), store := tmp_path / "store", id_column="code")
    for columns, shown in ((None, []), (["Ward", "patient"], [b"MRN-77", b"Oak"])):
        exudask.report(store, folder := tmp_path / "report", columns=columns)
        everything = b"".join(contents(folder).values())
        assert [word for word in (b"MRN-77", b"Smith", b"Oak") if word in everything] == shown
        assert full_pictures(folder) == {rows(store)["photo_id"]["A"]}


def test_a_narrowed_report_holds_nothing_of_other_rows(own_programme, tmp_path):
    table = rows(own_programme)
    assert table["duplicate_of"]["south/copy.jpg"] == "north/c.jpg"
    for by in ("clinic", "patient"):
        exudask.evaluate(own_programme, by=by)
        exudask.report(own_programme, tmp_path / "report", where={"clinic": "South"}, pictures=0)
        text = "".join(path.read_text() for path in tmp_path.glob("report/**/[ir]*.[hj][ts]*"))
        assert f"{by} = " in text and "south/copy.jpg" in text.replace("\\/", "/")
        others = table["photo_id"][table["clinic"] == "North"]
        assert not [word for word in ("North", "north", "P10", "P16", *others) if word in text]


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
    for draw, longest in ((full_picture, 65_500), (thumbnail, 480)):
        file = io.BytesIO(draw(np.zeros((*shape, 3), np.uint8)))
        assert max(Image.open(file).size) == min(max(shape), longest)


def test_writing_again_drops_a_forgotten_photograph_and_keeps_the_readers_files(
    clinic, pages, tmp_path
):
    store, folder = (shutil.copytree(each, tmp_path / each.name) for each in (clinic, pages))
    [gone] = exudask.open(store, where={"source": "false.jpg"}).table["photo_id"]
    [ours] = folder.glob("files-*")
    kept = [put(each / "my notes.jpg", b"mine") for each in (folder / "files-of-mine", ours)]
    before = full_pictures(folder)
    exudask.forget(store, {"source": "false.jpg"}, confirm=lambda removal: True)
    exudask.report(store, folder)
    assert before - full_pictures(folder) == {gone}
    everything = repr(contents(folder))
    assert gone not in everything and "false.jpg" not in everything
    assert [file.read_bytes() for file in kept] == [b"mine"] * 2


def test_a_report_that_fails_leaves_the_earlier_one_whole(clinic, pages, tmp_path, monkeypatch):
    folder = shutil.copytree(pages, tmp_path / "report")
    before = contents(folder)
    monkeypatch.setattr(job, "files_of", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        exudask.report(clinic, folder)
    assert contents(folder) == before


def test_wrong_requests_write_nothing(clinic, tmp_path):
    photos = archive(tmp_path / "photos", 1)
    for output, options in (
        (photos, {}),
        (tmp_path / "new", {"pictures": -1}),
        (tmp_path / "new", {"where": {"ward": "1"}}),
        (tmp_path / "new", {"columns": "ward"}),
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
