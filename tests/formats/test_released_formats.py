"""A store and a model of each released format must open, whole, for ever.

They hold the demo's first three synthetic photographs, at half size, and a truncated file.
"""

import hashlib
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import exudask
from tests.support import jpeg, picture, put

VERSION_1 = Path(__file__).parent / "version-1"


@pytest.fixture
def store(tmp_path):
    zipfile.ZipFile(VERSION_1 / "store.zip").extractall(tmp_path / "store")
    return tmp_path / "store"


def test_a_store_of_version_1_gives_what_it_gave(store, tmp_path):
    assert exudask.status(store, verify=True).damaged == ()
    exudask.export(store, table=tmp_path / "table.csv", lesions=tmp_path / "lesions.csv")
    for name in ("table.csv", "lesions.csv"):
        then = pd.read_csv(VERSION_1 / name)
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / name)[then.columns], then)
    study = exudask.open(store)
    assert len(study.judged) == 3
    for row, item in zip(
        study.judged.itertuples(), study.catalogue.items(study.judged), strict=True
    ):
        assert hashlib.sha256(study.store.blob(item.photo)).hexdigest() == row.sha256
        assert study.mask(row.source).sum() == row.exudate_pixels
        assert study.truth(row.source).any() == (row.label == "yes")
    assert exudask.report(store, tmp_path / "report").judged == 3


def test_a_store_of_version_1_takes_new_photographs_and_runs(store, tmp_path):
    status = exudask.screen(put(tmp_path / "new.jpg", jpeg(0)), store, method="net").status
    assert (status.ok, status.failed, len(status.runs)) == (4, 1, 2)


def test_a_model_of_version_1_still_detects():
    model = exudask.Model.load(VERSION_1 / "model.npz")
    rgb, truth = picture(5, 6)
    probability = exudask.detect(rgb, model=model).probability
    assert probability[truth].mean() > 10 * probability[~truth].mean()
    assert len(model.trained_on) > 3
