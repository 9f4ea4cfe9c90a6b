"""The first release judged damaged files, so its stores hold them, with results and labels."""

import pandas as pd
import pytest
import xarray as xr

import exudask
from exudask.inputs.photos import decode
from tests.support import PROBE, archive, jpeg, masks_for, put, screen


@pytest.fixture
def store(tmp_path, monkeypatch):
    whole = jpeg(2)
    photos, cut = archive(tmp_path / "in", 7), len(whole) * 9 // 10
    put(photos / "006.jpg", whole[:cut] + b"\xff\xd9")
    with monkeypatch.context() as patch:
        patch.setattr(
            "exudask.retina.frame.decode",
            lambda data, **how: decode(data, **how | {"check": False}),
        )
        assert screen(photos, tmp_path / "s").status.ok == 7
    exudask.ingest(None, tmp_path / "s", masks=masks_for(tmp_path / "masks", 7))
    monkeypatch.setattr("exudask.study.items.unpack_field", lambda blob: None)  # It stored none.
    return tmp_path / "s"


def test_one_such_file_stops_no_export_and_no_evaluation(store, tmp_path):
    tables = {kind: tmp_path / f"{kind}.csv" for kind in ("features", "subfields")}
    exudask.export(store, zarr=tmp_path / "out.zarr", where={"source": "in/006.jpg"}, **tables)
    assert xr.open_zarr(tmp_path / "out.zarr")["frame"].any()
    assert len(pd.read_csv(tables["features"])) == 1
    assert "damaged" in pd.read_csv(tables["subfields"])["reason"][0]
    [measures] = exudask.evaluate(store).runs.values()
    assert measures["pixels"]["photographs"] == 7


def test_a_calibration_leaves_it_out(store, caplog):
    assert exudask.train(store, model=PROBE, calibrate_only=True).calibration != PROBE.calibration
    assert "Left out 1 ungradable or damaged" in caplog.text
