import dataclasses
import io

import cv2
import dask
import numpy as np
import pytest
from PIL import Image

import exudask
from exudask.models.model import Calibration
from exudask.rendering.pictures import encode
from exudask.retina.synthetic import synthetic_photo
from exudask.screening import run_choice
from tests.support import PROBE, archive, jpeg, picture, put, results, rows, screen


def test_every_file_gets_its_row_and_only_judged_ones_a_verdict(tmp_path):
    folder = archive(tmp_path / "in", 2)
    put(folder / "empty.jpg", b"")
    put(folder / "cut.jpg", jpeg(0)[:9000])
    put(folder / "blank.png", encode(np.full((600, 600, 3), 255, np.uint8), ".png"))
    put(folder / ".DS_Store", b"litter")
    summary = screen(folder, tmp_path / "s")
    assert (summary.screened, summary.failed, summary.flagged, summary.ungradable) == (3, 2, 1, 1)
    assert sum(summary.passed_over.values()) == 1
    table = rows(tmp_path / "s")
    assert table["status"].to_dict() == {
        "in/000.jpg": "ok",
        "in/001.jpg": "ok",
        "in/blank.png": "ungradable",
        "in/cut.jpg": "failed",
        "in/empty.jpg": "failed",
    }
    assert table["exudates_found"][:2].tolist() == [True, False]
    unjudged = table[table["status"] != "ok"]
    assert unjudged[["score", "exudates_found", "lesions", "dme_grade"]].isna().all(axis=None)
    assert (unjudged["reason"] != "").all()


def test_a_second_run_does_only_what_is_new(tmp_path):
    screen(archive(tmp_path / "in", 2), tmp_path / "s")
    before = rows(tmp_path / "s")
    put(tmp_path / "in/new.jpg", jpeg(2))
    summary = exudask.screen(tmp_path / "in", tmp_path / "s")
    assert (summary.screened, summary.known) == (1, 2)
    assert rows(tmp_path / "s")[:2].equals(before)


def test_ingest_then_screen_equals_screen_on_any_number_of_threads(tmp_path):
    folder = archive(tmp_path / "in", 6)
    put(folder / "cut.jpg", jpeg(0)[:9000])
    ingested = exudask.ingest(folder, tmp_path / "two")
    assert (ingested.status.pending, ingested.failed, ingested.status.finished) == (6, 1, False)
    screen(None, tmp_path / "two", workers=1)
    screen(folder, tmp_path / "one", workers=4)
    assert results(tmp_path / "one") == results(tmp_path / "two")


def test_detect_gives_what_screen_gives(tmp_path):
    rgb = picture(0)[0]
    screen(put(tmp_path / "a.png", encode(rgb, ".png")), tmp_path / "s")
    found, row = exudask.detect(rgb, model=PROBE), rows(tmp_path / "s").iloc[0]
    assert (found.score, found.lesions, found.fovea_x) == (
        row["score"],
        row["lesions"],
        row["fovea_x"],
    )
    assert (found.mask == exudask.open(tmp_path / "s").mask("a.png")).all()
    assert found.lesion_table["area_pixels"].sum() == found.exudate_pixels == found.mask.sum()
    assert Image.open(io.BytesIO(found._repr_png_())).size == rgb.shape[:2]


@pytest.mark.parametrize(
    "pixels", [np.zeros((9, 9)), np.zeros((9, 9, 3)), np.zeros((0, 9, 3), "u1"), "a.jpg"]
)
def test_detect_refuses_what_is_not_rgb(pixels):
    with pytest.raises(exudask.UsageError, match="uint8 RGB"):
        exudask.detect(pixels)


def test_an_unjudged_detection_has_no_mask():
    found = exudask.detect(np.zeros((700, 700, 3), np.uint8), model=PROBE)
    assert (found.status, found.mask, found.probability, found.score) == (
        "ungradable",
        None,
        None,
        None,
    )


def test_a_poor_photograph_is_flagged_only_if_its_exudates_are_plain():
    def small(clusters):
        return cv2.resize(picture(0, clusters)[0], (300, 300), interpolation=cv2.INTER_AREA)

    sure = dataclasses.replace(PROBE, calibration=Calibration(1.0, 0.0, 0.001))
    flagged = exudask.detect(small(8), model=sure)
    assert (flagged.status, flagged.exudates_found) == ("ok", True)
    assert "small" in flagged.reason
    assert exudask.detect(small(0), model=sure).status == "ungradable"
    doubtful = dataclasses.replace(PROBE, calibration=Calibration(0.0, 1.0, 0.5))
    assert exudask.detect(small(8), model=doubtful).status == "ungradable"


@pytest.mark.parametrize("blur", [9, 12, 18, 24])
def test_a_blur_makes_no_plain_exudates(blur):
    rgb = cv2.GaussianBlur(synthetic_photo(8, 0)[0], (0, 0), blur)
    assert exudask.detect(rgb).status == "ungradable"


def test_the_score_decides_the_mask():
    rgb = picture(0)[0]
    never = exudask.detect(rgb, model=dataclasses.replace(PROBE, calibration=Calibration(0, -9)))
    assert (never.exudates_found, never.lesions, never.mask.any(), never.dme_grade) == (
        False,
        0,
        False,
        0,
    )
    assert never.probability.max() > 0.5
    strict = exudask.detect(rgb, model=dataclasses.replace(PROBE, mask_threshold=1.5))
    assert strict.exudates_found and strict.lesions >= 1 and strict.dme_grade in (1, 2)


def test_the_first_run_stays_current_until_another_is_made_so(tmp_path):
    folder, store = archive(tmp_path / "in", 1), tmp_path / "s"
    first = screen(folder, store).status.run
    second = screen(None, store, settings={"pause": "0.001"})
    assert second.screened == 1
    assert second.status.run != first == second.status.current_run
    assert exudask.screen(folder, store).status.run == first
    assert exudask.screen(None, store, run=second.status.run, make_current=True).screened == 0
    assert rows(store)["run"].iloc[0] == second.status.run


def test_settings_that_the_model_cannot_serve_start_no_run(tmp_path):
    exudask.ingest(archive(tmp_path / "in", 1), tmp_path / "s")
    with pytest.raises(exudask.UsageError):
        exudask.screen(
            None, tmp_path / "s", method="multimodel", settings={"features": "published"}
        )
    assert exudask.status(tmp_path / "s").current_run is None


def test_a_run_that_this_version_cannot_continue_stops_the_job(tmp_path, monkeypatch):
    screen(archive(tmp_path / "in", 1), tmp_path / "s")
    monkeypatch.setattr(run_choice, "SHARED_REVISION", 99)
    monkeypatch.setattr(run_choice, "_loaded", {})
    with pytest.raises(exudask.ExudaskError, match="cannot continue"):
        exudask.screen(tmp_path / "in", tmp_path / "s")
    assert rows(tmp_path / "s")["status"].tolist() == ["ok"]


def test_a_run_stays_readable_when_a_release_would_name_it_otherwise(tmp_path, monkeypatch):
    run = screen(archive(tmp_path / "in", 1), tmp_path / "s").status.run
    monkeypatch.setattr("exudask.store.runs.hashed_name", lambda *_: "probe-renamed")
    assert rows(tmp_path / "s")[["run", "status"]].values.tolist() == [[run, "ok"]]


def test_a_store_inside_its_input_is_not_read_and_neither_are_exports(tmp_path):
    folder = archive(tmp_path / "in", 1)
    screen(folder, folder / "s")
    exudask.export(
        folder / "s", masks=folder / "masks", overlays=folder / "o", table=folder / "t.csv"
    )
    assert screen(folder, folder / "s").status.photographs == 1


def test_open_is_lazy_and_matches_the_table(tmp_path):
    screen(archive(tmp_path / "in", 3), tmp_path / "s")
    study = exudask.open(tmp_path / "s")
    frames, probabilities, masks = study.frames(), study.probabilities, study.masks
    assert all(map(dask.is_dask_collection, (frames, probabilities, masks, study.lesions)))
    assert frames.shape == (3, 512, 512, 3)
    assert masks.any(axis=(1, 2)).compute().tolist() == study.judged["exudates_found"].tolist()
    assert (masks == (probabilities >= 0.5))[0].all().compute()
    assert frames[1, 256, 256, 0].compute() > 50
    assert len(study.lesions.compute()) == study.table["lesions"].sum()


def test_the_store_is_barely_larger_than_its_photographs(tmp_path, data):
    files = sorted((data / "hei-med/images").iterdir())[:12]
    exudask.ingest(files, tmp_path / "s")
    stored = sum(path.stat().st_size for path in (tmp_path / "s").rglob("*") if path.is_file())
    assert 1 < stored / sum(path.stat().st_size for path in files) < 1.1
