"""Exports that exudask 0.1 made of the store of format 1, with no ledger.

To keep them small, some pictures are left out, and so are the OME-Zarr image's own pixels.
"""

import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest
import zarr
from PIL import Image

import exudask
from tests.exporting.stores import contents, shown
from tests.support import put, screen

HERE = Path(__file__).parent
FOLDERS = {"masks": "m", "probabilities": "p", "overlays": "o", "ome_zarr": "z"}
FIRST, SECOND = "synthetic/synthetic-01.jpg", "synthetic/synthetic-02.jpg"


@pytest.fixture
def store(tmp_path):
    zipfile.ZipFile(HERE.parent / "formats/version-1/store.zip").extractall(tmp_path / "store")
    return tmp_path / "store"


@pytest.fixture
def out(tmp_path):
    zipfile.ZipFile(HERE / "written-by-0.1.zip").extractall(tmp_path / "out")
    return tmp_path / "out"


def export(store, folder, **options):
    targets = {kind: folder / name for kind, name in FOLDERS.items()}
    return exudask.export(store, table=folder / "t.csv", **targets, **options)


def test_a_nightly_script_goes_on_after_a_move_to_a_new_model(store, out, tmp_path):
    screen(None, store, make_current=True)
    before = shown(out / "o"), shown(out / "m")
    export(store, out, since="2200-01-01")
    assert (shown(out / "o"), shown(out / "m")) == before
    for folder in (out, tmp_path / "fresh"):
        export(store, folder)
    assert contents(out) == contents(tmp_path / "fresh")
    assert [path for path in out.rglob("*") if path.stat().st_mode & 0o007] == []


def test_a_forgotten_patients_pictures_go_and_a_users_own_stay(store, out):
    Image.new("L", (9, 9)).save(out / "m/legend.png")
    for source in (FIRST, SECOND):
        exudask.forget(store, {"source": source})
    export(store, out, since="2200-01-01")
    assert [name for name in shown(out) if "/.exudask" not in name] == [
        "m/legend.png",
        "m/synthetic/synthetic-03.jpg.png",
        "t.csv",
    ]


def corrected_with_opencv(path):
    cv2.imwrite(path, np.eye(706, dtype=np.uint8) | cv2.imread(path, cv2.IMREAD_UNCHANGED))


def painted(path):
    zarr.open_array(path / "labels/exudates/0")[0, :9, :9] = 1


@pytest.mark.parametrize(
    ("name", "change"),
    [
        (f"m/{SECOND}.png", corrected_with_opencv),
        (f"p/{FIRST}.png", corrected_with_opencv),
        (f"o/{FIRST}.jpg", lambda path: Image.open(path).rotate(1).save(path)),
        (f"z/{SECOND}.ome.zarr", painted),
        (f"z/{SECOND}.ome.zarr", lambda path: put(path / "labels/mine/zarr.json", b"{}")),
        ("m/synthetic/truncated.jpg.png", lambda path: Image.new("L", (9, 9)).save(path)),
        ("m/stranger.jpg.png", lambda path: cv2.imwrite(path, np.eye(9, dtype=np.uint8))),
    ],
)
def test_a_users_work_there_is_kept(store, out, name, change):
    change(out / name)
    before = contents(out)
    with pytest.raises(exudask.UsageError, match=rf":\n[^\n]*{name}$"):
        export(store, out)
    assert contents(out) == before
