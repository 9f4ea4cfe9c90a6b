import os
import shutil
from datetime import UTC, datetime
from itertools import count

import numpy as np
import pandas as pd
import pytest
import zarr
from PIL import Image

import exudask
from exudask.cli.main import run
from exudask.exporting import picture_folder
from exudask.rendering.pictures import encode
from tests.exporting.stores import contents, shown
from tests.support import SIDE, jpeg, picture, put, screen

ALL = ["a/ill.jpg.png", "a/well.jpg.png", "b/other.jpg.png"]
TOMORROW = "2200-01-01"


@pytest.fixture(scope="module")
def screened(tmp_path_factory):
    folder = tmp_path_factory.mktemp("again")
    files = {"a/ill.jpg": jpeg(0), "a/well.jpg": jpeg(1, 0), "b/other.jpg": jpeg(2)}
    files["a/grey.jpg"] = encode(picture(3, 0)[0][..., 1], ".jpg")
    for name, content in files.items():
        put(folder / name, content)
    lines = ["path,clinic,code", *(f"{name},{name[0]},{name}" for name in files)]
    screen(put(folder / "paths.csv", "\n".join(lines).encode()), folder / "s", id_column="code")
    return folder / "s"


@pytest.fixture
def store(screened, tmp_path):
    return shutil.copytree(screened, tmp_path / "s")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def draw(path):
    Image.fromarray(np.eye(SIDE, dtype=np.uint8) * 255).save(path)


@pytest.mark.parametrize(
    ("name", "where"),
    [("a/ill.jpg.png", {}), ("a/grey.jpg.png", {}), ("a/ill.jpg.png", {"clinic": "b"})],
)
def test_a_drawn_mask_stops_the_whole_export_until_it_is_overwritten(store, out, name, where):
    exudask.export(store, masks=out / "m")
    draw(out / "m" / name)
    put(out / "m/b/notes.txt", b"mine")
    before = contents(out)
    targets = {"masks": out / "m", "table": out / "t.csv", "overlays": out / "o", "where": where}
    with pytest.raises(exudask.UsageError, match=f"(?s)--overwrite.*{name}$"):
        exudask.export(store, **targets)
    assert contents(out) == before and not (out / "o").exists()
    exudask.export(store, **targets, overwrite=True)
    exudask.export(store, masks=out / "fresh", where=where)
    assert contents(out / "m") == contents(out / "fresh") | {"b/notes.txt": b"mine"}


@pytest.mark.parametrize("label", ["exudates/0", "mine"])
def test_a_label_that_was_edited_or_added_is_kept(store, out, label):
    exudask.export(store, ome_zarr=out)
    put(out / "a/well.jpg.ome.zarr/.DS_Store", b"litter")
    labels = zarr.open_group(out / "a/ill.jpg.ome.zarr/labels")
    labels.require_array(label, shape=(1, SIDE, SIDE), dtype="u1")[0, :9, :9] = 1
    with pytest.raises(exudask.UsageError, match=r":\n[^\n]*ill.jpg.ome.zarr$"):
        exudask.export(store, ome_zarr=out)
    assert labels[label][0, :9, :9].all()


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_table_with_an_added_column_is_kept(store, tmp_path, capsys, name):
    file, form = tmp_path / name, name.partition(".")[2]
    read, command = getattr(pd, f"read_{form}"), ["export", str(store), "--table", str(file)]
    assert run(command) == run(command) == 0
    getattr(read(file).drop(columns="score"), f"to_{form}")(file, index=False)
    assert run(command) == 0
    getattr(read(file).assign(checked="yes"), f"to_{form}")(file, index=False)
    assert run(command) == 2 and "checked" in read(file)
    assert "'checked'" in capsys.readouterr().err
    assert run([*command, "--overwrite"]) == 0 and "checked" not in read(file)


def test_a_users_table_of_columns_like_ours_is_kept(store, tmp_path):
    with pytest.raises(exudask.UsageError, match="no earlier export"):
        exudask.export(store, table=put(tmp_path / "t.csv", b"source,clinic\nx.jpg,a\n"))


def test_a_folder_at_a_pictures_path_is_never_removed(store, out):
    exudask.export(store, masks=out)
    put(out / "a/grey.jpg.png/work", b"mine")
    exudask.export(store, masks=out, overwrite=True)
    (out / ALL[0]).unlink()
    put(out / ALL[0] / "work", b"mine")
    with pytest.raises(exudask.UsageError, match="is a folder"):
        exudask.export(store, masks=out, overwrite=True)
    exudask.export(store, masks=out, where={"clinic": "b"}, overwrite=True)
    assert shown(out / "a") == ["grey.jpg.png/work", "ill.jpg.png/work"]


@pytest.mark.parametrize("since", [None, TOMORROW])
def test_no_trace_stays_of_another_selection_or_of_the_forgotten(store, out, since):
    targets = {"masks": out / "m", "ome_zarr": out / "z"}
    exudask.export(store, **targets)
    assert exudask.export(store, **targets, where={"clinic": "a"}, since=since).removed == 2
    assert shown(out / "m") == ALL[:2] and not (out / "z/b").exists()
    exudask.forget(store, {"source": "a/ill.jpg"})
    exudask.export(store, **targets, since=TOMORROW)
    assert shown(out / "m") == ALL[1:2]
    assert not any(name in str(contents(out)) for name in ("ill.jpg", "other.jpg"))


def test_nightly_exports_add_up_and_a_replaced_file_loses_its_empty_mask(tmp_path, out):
    def night(**files):
        start = datetime.now(UTC).replace(microsecond=0)
        for name, content in files.items():
            put(tmp_path / f"in/{name}.jpg", content)
        screen(tmp_path / "in", tmp_path / "s")
        exudask.export(tmp_path / "s", masks=out, since=start.isoformat())

    night(first=jpeg(1, 0))
    night(second=jpeg(2))
    assert shown(out) == ["in/first.jpg.png", "in/second.jpg.png"]
    night(first=jpeg(0))
    exudask.export(tmp_path / "s", masks=tmp_path / "fresh")
    assert contents(out / "in") == contents(tmp_path / "fresh/in")


def test_earlier_nights_follow_a_new_decision_unless_somebody_took_them_over(store, out):
    exudask.export(store, masks=out)
    draw(out / "b/other.jpg.png")
    drawn = (out / "b/other.jpg.png").read_bytes()
    strict = exudask.screen(None, store, settings={"threshold": 1}).status.run
    exudask.export(store, run=strict, masks=out, since=TOMORROW)
    assert not np.array(Image.open(out / "a/ill.jpg.png")).any()
    assert (out / "b/other.jpg.png").read_bytes() == drawn


def test_a_picture_that_is_up_to_date_is_not_made_again(store, out):
    exudask.export(store, overlays=out)
    before = (out / "a/ill.jpg.jpg").stat().st_ino
    (out / "a/well.jpg.jpg").write_bytes(b"")
    exudask.export(store, overlays=out)
    assert (out / "a/ill.jpg.jpg").stat().st_ino == before
    assert Image.open(out / "a/well.jpg.jpg").size == (SIDE, SIDE)


def test_a_change_during_the_export_is_kept(store, out):
    def progress(label, done, total):
        if done and not (out / ALL[2]).exists():
            (out / "b").mkdir()
            draw(out / ALL[2])

    with pytest.raises(exudask.UsageError, match="stopped"):
        exudask.export(store, masks=out, progress=progress, workers=1)
    assert np.array(Image.open(out / ALL[2])).trace() == 255 * SIDE


def test_an_export_that_was_killed_at_any_rename_is_put_right(store, tmp_path, monkeypatch):
    """A copy of the folder at that moment is what a kill would leave."""
    strict = exudask.screen(None, store, settings={"threshold": 1}).status.run
    out, moments = tmp_path / "out", count()

    def export(folder, **options):
        exudask.export(store, masks=folder / "m", ome_zarr=folder / "z", **options)

    def copying(rename):
        def renamed(*paths):
            shutil.copytree(out, tmp_path / f"killed-{next(moments)}")
            rename(*paths)

        return renamed

    export(tmp_path / "fresh", where={"source": "a/ill.jpg"})
    export(out, where={"clinic": "a"}, run=strict)
    with monkeypatch.context() as patched:
        for name in ("rename", "replace"):
            patched.setattr(os, name, copying(getattr(os, name)))
        export(out, where={"exudates_found": "yes"})
    killed = list(tmp_path.glob("killed-*"))
    assert len(killed) > 10
    for folder in killed:
        export(folder, where={"source": "a/ill.jpg"})
        assert contents(folder) == contents(tmp_path / "fresh") and not list(folder.glob("*/b"))


def test_a_line_that_was_cut_short_costs_no_later_one(store, out, monkeypatch):
    exudask.export(store, masks=out, where={"clinic": "a"})
    with (out / ".exudask-written").open("ab") as ledger:
        ledger.write(b'{"name":"b/oth')
    monkeypatch.setattr(picture_folder.PictureFolder, "finish", lambda self: None)
    for _ in range(2):
        exudask.export(store, masks=out)
    assert shown(out) == ALL
