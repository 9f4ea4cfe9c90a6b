"""A store and a model of format 2 must open, whole, for ever.

The store holds one patient's three synthetic photographs, screened by the tests' `fourfold`, and
another's blank and truncated files. `forgotten.png` was in it too. The tables are what it gave when
it was written. The model is of `fourfold` too, and has every field set.
"""

import hashlib
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import exudask
from exudask.store.marks import Marks
from tests.support import jpeg, picture, put, screen

VERSION_2 = Path(__file__).parent / "version-2"
JUDGED = ["earlier.jpg", "left.jpg", "right.jpg"]


@pytest.fixture
def store(tmp_path):
    zipfile.ZipFile(VERSION_2 / "store.zip").extractall(tmp_path / "store")
    return tmp_path / "store"


@pytest.mark.parametrize(
    ("name", "kind", "lesion_type"),
    [
        ("table", "table", "exudates"),
        ("other-threshold", "table", "exudates"),
        ("visits", "visits", "exudates"),
        ("lesions", "lesions", "exudates"),
        ("haemorrhages", "lesions", "haemorrhages"),
    ],
)
def test_a_store_gives_the_tables_that_it_gave(store, tmp_path, name, kind, lesion_type):
    then = pd.read_csv(VERSION_2 / f"{name}.csv", dtype={"patient": str})
    run = then["run"][0] if name == "other-threshold" else None
    exudask.export(store, run=run, lesion_type=lesion_type, **{kind: tmp_path / "now.csv"})
    now = pd.read_csv(tmp_path / "now.csv", dtype={"patient": str})
    assert len(then)
    pd.testing.assert_frame_equal(now[then.columns], then)


def test_a_store_keeps_its_pictures_and_maps(store, tmp_path):
    assert exudask.status(store, verify=True).damaged == ()
    study = exudask.open(store)
    for row, item in zip(
        study.judged.itertuples(), study.catalogue.items(study.judged), strict=True
    ):
        assert hashlib.sha256(study.store.blob(item.photo)).hexdigest() == row.sha256
        assert study.mask(row.source).sum() == row.exudate_pixels
    left = study.to_xarray().sel(image="left.jpg")
    exudates, haemorrhages = left["probability"][:2].to_numpy()
    assert exudates.max() > 0.5
    np.testing.assert_allclose(haemorrhages, np.roll(exudates, 10, 1), atol=0.05)
    assert left["tp"] == (study.mask("left.jpg") & study.truth("left.jpg")).sum() > 0
    assert exudask.report(store, tmp_path / "report").judged == 3


def test_a_store_keeps_its_ground_truth_and_marks(store):
    study = exudask.open(store)
    exudates = study.truth("left.jpg")
    haemorrhages = exudask.open(store, lesion_type="haemorrhages").truth("left.jpg")
    assert exudates.any() and np.array_equal(haemorrhages, np.roll(exudates, 14, 1))
    grades = study.catalogue.grades.set_axis(study.table["source"]).dropna()
    assert grades[["retinopathy", "maculopathy"]].T.to_dict("list") == {
        "left.jpg": [2, 1],
        "right.jpg": [0, 0],
    }
    [[mark]] = Marks(study.store.backend).history().values()
    assert (mark.reader, mark.exudates, mark.at, mark.blind) == ("A", "no", 1799055000000, True)


def test_a_store_takes_new_photographs_and_still_refuses_the_forgotten(store, tmp_path):
    summary = screen([put(tmp_path / "new.jpg", jpeg(3)), VERSION_2 / "forgotten.png"], store)
    status = summary.status
    assert (summary.ingested, summary.forgotten, status.pending, len(status.runs)) == (1, 1, 0, 3)
    assert exudask.open(store, method="fourfold").judged["source"].tolist() == JUDGED


def test_a_model_keeps_every_field_and_still_detects():
    model = exudask.Model.load(VERSION_2 / "model.npz")
    assert model.digest.startswith("b7ccf8a64b983130")  # Stores know their runs' models by it.
    assert model.arrays["weights"].tolist() == [[0, 1, 2], [3, 4, 5]]
    assert [model.threshold_of(name) for name in model.lesion_types] == [0.4, 0.7, 0.4, 0.4]
    assert (model.calibrated_by, model.calibrations["north"].threshold) == ("clinic", 0.25)
    assert (model.referral.threshold, model.validation) == (0.75, {"auc": 0.875})
    rgb, truth = picture(5, 6)
    probability = exudask.detect(rgb, model=model).probability
    assert probability[truth].mean() > 10 * probability[~truth].mean()
