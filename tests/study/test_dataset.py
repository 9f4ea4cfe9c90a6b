"""`to_xarray`, `predict` and `export --zarr`, which share one shape."""

import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr

import exudask
from exudask.cli.main import run
from exudask.exporting import dataset_folder
from exudask.models.model import Calibration
from exudask.rendering.pictures import encode
from exudask.store.rewrite import rewrites
from exudask.store.writer import Writer
from tests.support import PROBE, SIDE, archive, picture, put, screen

TWOFOLD = replace(PROBE, method="fourfold", lesion_types=("exudates", "microaneurysms"))
MAP = ("image", "lesion_type", "y", "x")


def photos():
    """With exudates, without, and ungradable."""
    return np.stack([picture(0)[0], picture(2, 0)[0], np.full((SIDE, SIDE, 3), 9, np.uint8)])


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """After those three comes a failed row, and then a pending one."""
    folder = tmp_path_factory.mktemp("dataset")
    for name, rgb in zip("abc", photos(), strict=True):
        put(folder / f"{name}.png", encode(rgb, ".png"))
    put(folder / "d.png", b"no picture")
    lines = ["path,patient,mask,tp,a/b.c", *(f"{name}.png,P{name},on,t,é" for name in "dcba")]
    screen(put(folder / "paths.csv", "\n".join(lines).encode()), folder / "store", model=TWOFOLD)
    put(folder / "masks/a.png", encode(picture(0)[1] * np.uint8(255), ".png"))
    exudask.ingest(None, folder / "store", masks=folder / "masks")
    exudask.evaluate(folder / "store")
    exudask.ingest(archive(folder / "later", 1), folder / "store")
    return folder / "store"


@pytest.fixture(scope="module")
def dataset(store):
    return exudask.open(store).to_xarray().compute()


def test_what_was_not_judged_or_outlined_is_nan(dataset):
    assert list(dataset["status"].values) == ["ok", "ok", "ungradable", "failed", "pending"]
    judged = np.outer([1, 1, 0, 0, 0], [1, 0, 1, 0]) > 0
    outlined = np.outer([1, 0, 0, 0, 0], [1, 0, 0, 0]) > 0
    for name, known in {"probability": judged, "mask": judged, "truth": outlined}.items():
        assert dataset[name].dims == MAP
        assert (dataset[name].notnull().mean(["y", "x"]) == known).all()
    for name in ("score", "exudates_found", "lesions"):
        assert list(dataset[name].isnull()) == [False, False, True, True, True]


def test_it_holds_what_the_study_does(store, dataset):
    study = exudask.open(store)
    assert list(dataset["image"].values) == list(study.table["source"])
    exudates = dataset.sel(lesion_type="exudates").isel(image=[0, 1])
    assert np.array_equal(exudates["mask"], study.masks.compute())
    assert np.array_equal(exudates["probability"], study.probabilities.compute())
    assert np.array_equal(exudates["frame"], study.frames().compute())
    assert set(study.table) - set(dataset) == set()
    assert dataset["given_tp"][0] == "t"
    assert list(dataset["given_mask"].values) == ["on"] * 4 + [""]
    np.testing.assert_array_equal(dataset["score"], study.table["score"])
    assert (
        pd.Timestamp(dataset["screened_at"].values[0], tz="UTC") == study.table.iloc[0].screened_at
    )


def test_the_transform_leads_back_to_the_original_and_the_metrics_count_there(store, dataset):
    first, truth = dataset.isel(image=0, lesion_type=0), picture(0)[1]
    y, x = np.nonzero(first["truth"].values)
    x = float(first["frame_left"]) + (x + 0.5) * float(first["frame_step_x"])
    y = float(first["frame_top"]) + (y + 0.5) * float(first["frame_step_y"])
    assert truth[y.astype(int), x.astype(int)].mean() > 0.85
    found = exudask.open(store).mask("a.png")
    assert (first["tp"], first["fn"]) == ((found & truth).sum(), (~found & truth).sum())
    assert dataset["tp"][1:].isnull().all()


@pytest.mark.parametrize(
    "index", [np.s_[0, 2], np.s_[1::-1, ::2, 5, 9:90], np.s_[:0], np.s_[0, 0, 9, 9]]
)
def test_any_slice_is_that_of_the_whole(index, store, dataset):
    lazy = exudask.open(store).to_xarray()["probability"].data
    np.testing.assert_array_equal(lazy[index].compute(), dataset["probability"].values[index])


def test_graphs_have_lasting_names_carry_no_rows_and_outlive_a_merge(store, dataset, tmp_path):
    store = shutil.copytree(store, tmp_path / "store")
    masks = exudask.open(store).masks
    assert masks.name == exudask.open(store).masks.name
    assert masks.name != exudask.open(store, where={"exudates_found": "no"}).masks.name
    sent = pickle.dumps(masks)
    assert b"a.png" not in sent
    with Writer(store) as writer:
        for section in ("photos", exudask.open(store).run.section):
            [merge] = rewrites(writer, section, [list(writer.state.in_section(section))])
            writer.commit(merge(), drop=merge.batches)
    for stack in (masks, pickle.loads(sent)):
        assert np.array_equal(stack.compute(), dataset["mask"][:2, 0])


def test_the_table_is_not_built_until_a_column_is_used(store):
    study = exudask.open(store)
    study.to_xarray()["mask"][0].compute()
    assert "catalogue" not in vars(study)


def test_clashing_names_and_an_empty_choice(tmp_path):
    for seed in (0, 1):
        exudask.ingest(
            put(tmp_path / f"{seed}/a.png", encode(photos()[seed], ".png")), tmp_path / "s"
        )
    study = exudask.open(tmp_path / "s")
    assert list(study.to_xarray()["image"].values) == list(study.table["source"])
    exudask.export(tmp_path / "s", zarr=tmp_path / "none.zarr", where={"status": "ok"})
    assert xr.open_zarr(tmp_path / "none.zarr").compute().sizes["image"] == 0


@pytest.mark.parametrize("kind", ["numpy", "dask", "xarray"])
def test_predict_gives_the_results_of_screen(kind, dataset):
    stack = da.from_array(photos(), (2, 300, 400, 1))
    names = {"eye": dataset["image"].values[:3]}
    given = {"numpy": photos(), "dask": stack}
    given["xarray"] = xr.DataArray(stack, names, ("eye", "y", "x", "c"))
    found = exudask.predict(given[kind], model=TWOFOLD)
    assert found["mask"].data.name == exudask.predict(given[kind], model=TWOFOLD)["mask"].data.name
    assert {"frame", "probability", "mask", "score", "status", "frame_left"} < set(found)
    expected = dataset[list(found)].isel(image=slice(3))
    found = found.compute()
    xr.testing.assert_equal(found, expected if kind == "xarray" else expected.drop_vars("image"))
    assert found.dtypes == expected.dtypes


@pytest.mark.filterwarnings("error::xarray.SerializationWarning")  # It would compute twice.
def test_predict_fails_one_photograph_alone_and_can_be_written(tmp_path):
    stack = photos()[:2]
    stack[0, 200:220, 400:420] = (0, 0, 255)
    found = exudask.predict(stack, model=PROBE, settings={"on_blue": "raise"})
    found.to_zarr(tmp_path / "found.zarr", consolidated=False)
    found = xr.open_zarr(tmp_path / "found.zarr", consolidated=False)
    assert list(found["status"].values) == ["failed", "ok"]
    assert found["mask"][0].isnull().all()
    assert exudask.predict(stack[:0], model=PROBE).compute().sizes["image"] == 0


def test_a_model_that_is_calibrated_by_a_column(tmp_path):
    model = replace(PROBE, calibrated_by="site", calibrations={"deaf": Calibration(1, -99)})
    found = exudask.predict(photos()[[0, 0]], model=model, columns={"Site": ["deaf", "other"]})
    archive(tmp_path, 3)
    paths = put(tmp_path / "paths.csv", b"path,site\n002.jpg,other\n000.jpg,deaf\n")
    screen(paths, tmp_path / "store", model=model)
    for each in (found, exudask.open(tmp_path / "store").to_xarray()):
        assert list(each["mask"][:, 0].max(["y", "x"]).values) == [0, 1]


@pytest.mark.parametrize(
    "wrong", [photos()[0], photos() / 255, photos()[..., :1], [photos()[0], 1]]
)
def test_predict_refuses_other_arrays(wrong):
    with pytest.raises(exudask.UsageError):
        exudask.predict(wrong, model=PROBE)


def test_plain_xarray_reads_the_export_as_the_study_gives_it(store, dataset, tmp_path):
    assert run(["export", str(store), "--zarr", str(tmp_path / "out.zarr"), "--workers", "2"]) == 3
    xr.testing.assert_equal(
        xr.open_zarr(tmp_path / "out.zarr").rename({"a%2Fb%2Ec": "a/b.c"}), dataset
    )
    assert zarr.open_array(tmp_path / "out.zarr/mask")[2, 0].max() == -1
    assert not any(path.stat().st_mode & 0o077 for path in (tmp_path / "out.zarr").rglob("*"))
    code = "import sys, xarray; print(xarray.open_zarr('out.zarr').exudates_found[0].values)"
    line = [sys.executable, "-W", "error", "-c", code]
    assert subprocess.check_output(line, cwd=tmp_path) == b"1.0\n"
    with pytest.raises(exudask.UsageError, match="stores and exports"):
        exudask.ingest(tmp_path / "out.zarr", tmp_path / "second")


@pytest.mark.parametrize("place", ["{}/out.zarr", "memory://exports/out.zarr"])
def test_a_half_written_export_does_not_open(place, store, tmp_path, monkeypatch):
    place = place.format(tmp_path)
    exudask.export(store, zarr=place, where={"status": "ok"})
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(dataset_folder, "_write", lambda *_: 1 / 0)
        exudask.export(store, zarr=place)
    with pytest.raises(FileNotFoundError):
        xr.open_zarr(place)
    exudask.export(store, zarr=place, where={"status": "ungradable"})
    assert xr.open_zarr(place)["mask"].isnull().all()


def test_the_export_keeps_what_others_made(store, tmp_path):
    zarr.create_array(tmp_path / "theirs.zarr", data=np.ones(2))
    with pytest.raises(exudask.UsageError, match="already holds other files"):
        exudask.export(store, zarr=tmp_path / "theirs.zarr", overwrite=True)
    options = {"zarr": tmp_path / "out.zarr", "where": {"status": "ungradable"}}
    exudask.export(store, **options)
    edited = put(tmp_path / "out.zarr/mask/c.0.0.0.0", b"painted")
    os.utime(edited, (0, edited.stat().st_mtime + 5))
    os.utime(put(tmp_path / "out.zarr/notes.txt", b"old"), (0, 0))
    with pytest.raises(exudask.UsageError, match=r"out\.zarr/mask\n.*notes\.txt"):
        exudask.export(store, **options)
    exudask.export(store, **options, overwrite=True)
    assert not edited.exists()
