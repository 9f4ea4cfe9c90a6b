import os
import shutil
import signal
from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import exudask
from exudask.screening.user_function import fingerprint
from tests.support import SIDE, archive, every_byte, jpeg, put, rows, screen


@pytest.fixture(scope="module")
def screened(tmp_path_factory):
    folder = tmp_path_factory.mktemp("measure")
    put(archive(folder / "photos", 2) / "blue.jpg", jpeg(2, blue=True))
    put(folder / "photos/empty.jpg", b"")
    screen(folder / "photos", folder / "store")
    return folder / "store"


@pytest.fixture
def store(screened, tmp_path):
    return shutil.copytree(screened, tmp_path / "store")


def is_blue(photo):
    return photo[210, 410, 2] > 200


def test_typed_columns_reach_where_and_exports(store, tmp_path):
    def describe(frame, mask, row):
        area = mask.sum()
        glow = frame[mask, 1].mean() if area else 0
        return {"Area": area, "glow": glow, "any": mask.any(), "name": row["source"], "no": None}

    study, heard = exudask.open(store), []
    done = study.measure(describe, name="m", progress=lambda *news: heard.append(news))
    assert (done.measured, heard[-1]) == (3, ("photographs", 3, 3))
    table = study.table.filter(regex="^m_")
    kinds = {"m_any": "boolean", "m_area": "Int64", "m_glow": "float64", "m_name": "str"}
    assert table.dtypes.astype(str).to_dict() == kinds | {"m_error": "str"}
    assert list(table["m_area"][:3]) == list(study.masks.sum(axis=(1, 2)).compute())
    assert table.iloc[3].tolist()[:2] == [pd.NA, pd.NA]
    targets = {"table": tmp_path / "t.parquet", "zarr": tmp_path / "a.zarr"}
    exudask.export(store, **targets, where={"m_any": "yes", "m_area": "1.."})
    names = ["photos/000.jpg", "photos/blue.jpg"]
    assert list(pd.read_parquet(targets["table"])["m_name"]) == names
    assert list(xr.open_zarr(targets["zarr"])["m_area"].values) == list(table["m_area"][:3:2])


def test_it_resumes_and_a_changed_function_replaces_it(store, tmp_path):
    def scaled(factor):
        return lambda rgb: factor * len(rgb)

    first = exudask.open(store, where={"source": "photos/000.jpg"}).measure(scaled(1), "size")
    second = exudask.open(store).measure(scaled(1), "size")
    assert [(each.measured, each.known) for each in (first, second)] == [(1, 0), (2, 1)]
    assert exudask.open(store).measure(scaled(2), "size").measured == 3
    assert list(rows(store)["size"][:3]) == [2 * SIDE] * 3


def test_a_function_is_known_by_its_code_and_what_it_uses():
    def compiled(text):
        exec(text, scope := {"__name__": "cell"})
        return fingerprint(scope["f"])

    text = (
        "import numpy as np\nK = np.ones(2)\ndef g(): return 1\ndef f(photo, n=3): return K * g()"
    )
    assert compiled(text) == compiled(f"\n# Moved down.\n{text}")
    changes = [("ones", "zeros"), ("return 1", "return 2"), ("n=3", "n=4"), (" * ", " + ")]
    assert len({compiled(text), *(compiled(text.replace(*each)) for each in changes)}) == 5
    assert fingerprint(partial(np.quantile, q=0.1)) != fingerprint(partial(np.quantile, q=0.2))


def test_a_photograph_fails_alone_and_can_be_tried_again(store):
    study = exudask.open(store)
    done = study.measure(lambda photo: 1 // int(not is_blue(photo)), "one", version="1")
    assert (done.measured, done.failed) == (2, 1)
    assert "ZeroDivisionError" in study.table["one_error"].iloc[2]
    assert study.measure(lambda photo: 2, "one", version="1").known == 3
    study.measure(lambda photo: 2, "one", version="1", retry_failed=True)
    assert list(study.table["one"][:3]) == [1, 1, 2]


def test_a_photograph_that_kills_the_function_fails_alone(store):
    parent = os.getpid()

    def deadly(photo):
        if photo[210, 410, 2] > 200:
            if os.getpid() == parent:
                raise MemoryError
            os.kill(os.getpid(), signal.SIGKILL)
        return 1

    study = exudask.open(store)
    assert study.measure(deadly, "risky").measured == 2
    assert "crashed" in study.table["risky_error"].iloc[2]


@pytest.mark.parametrize(
    ("function", "name", "message"),
    [
        (lambda photo: 1 / 0, "kept", "failed on each of 3 photographs.*ZeroDivisionError"),
        (lambda photo: photo, "kept", "kept is a ndarray"),
        (lambda a, b: 1, "kept", "parameters are among"),
        (lambda photo: 1, "score", "has a column score"),
        (lambda photo: 1, "../x", "small letters"),
    ],
)
def test_a_wrong_function_stores_nothing_and_loses_nothing(function, name, message, store):
    exudask.open(store).measure(lambda photo: 7, "kept")
    with pytest.raises(exudask.ExudaskError, match=message):
        exudask.open(store).measure(function, name)
    assert list(rows(store)["kept"][:3]) == [7] * 3


def test_a_measure_of_results_belongs_to_its_run(store):
    exudask.open(store).measure(lambda mask: mask.any(), "found")
    exudask.open(store).measure(lambda photo: len(photo), "size")
    screen(None, store, settings={"threshold": 1}, make_current=True)
    assert {"found", "size"} & set(rows(store)) == {"size"}


def test_forget_removes_it_and_an_older_study_does_not_bring_it_back(store):
    older = exudask.open(store)
    assert len(older.table) == 4
    exudask.open(store).measure(lambda photo: "sapphire" if is_blue(photo) else "plain", "tint")
    assert b"sapphire" in every_byte(store)
    exudask.forget(store, {"tint": "sapphire"})
    assert b"sapphire" not in every_byte(store)
    assert list(rows(store)["tint"]) == ["plain", "plain", ""]
    assert older.measure(lambda photo: 1, "one").measured == 2
