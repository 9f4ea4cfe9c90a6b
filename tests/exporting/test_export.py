import csv

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from skimage import measure

import exudask
from exudask.exporting.outputs import name_for
from exudask.exporting.tables import TableFile
from tests.support import SIDE, archive, jpeg, picture, put, screen


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    put(archive(folder / "in", 2) / "bad.jpg", b"no")
    screen(folder / "in", folder / "s")
    return folder / "s"


def test_masks_probabilities_lesions_and_table_agree(store, tmp_path):
    names = {
        "table": "t.csv",
        "lesions": "l.parquet",
        "masks": "m",
        "probabilities": "p",
        "overlays": "o",
    }
    assert exudask.export(store, **{kind: tmp_path / name for kind, name in names.items()}).finished
    table, lesions = pd.read_csv(tmp_path / "t.csv"), pd.read_parquet(tmp_path / "l.parquet")
    mask, empty = (np.array(Image.open(tmp_path / f"m/in/00{n}.jpg.png")) for n in (0, 1))
    probability = np.array(Image.open(tmp_path / "p/in/000.jpg.png"))
    assert (mask.shape, set(mask.flat), empty.any(), probability.dtype) == (
        (SIDE, SIDE),
        {0, 255},
        False,
        np.uint16,
    )
    assert ((probability >= 32768) != (mask > 0)).sum() <= 2
    assert (mask > 0).sum() == table["exudate_pixels"][0] == lesions["area_pixels"].sum()
    assert measure.label(mask).max() == table["lesions"][0] == len(lesions)
    assert picture(0)[1][mask > 0].mean() > 0.7
    assert table["exudates_found"][:2].tolist() == [True, False]
    assert table.loc[2, ["score", "exudates_found"]].isna().all()
    assert sorted(path.name for path in (tmp_path / "o/in").iterdir()) == [
        "000.jpg.jpg",
        "001.jpg.jpg",
    ]
    assert not (tmp_path / "m/in/bad.jpg.png").exists()


def test_where_and_since_narrow_an_export(store, tmp_path):
    def count(**options):
        return exudask.export(
            store, table=tmp_path / "t.csv", lesions=tmp_path / "l.csv", **options
        ).rows

    assert [count(where={"Status": "failed"}), count(where={"exudates_found": "yes"})] == [1, 1]
    assert [count(since="2020-01-31"), count(since="2200-01-01")] == [3, 0]
    for wrong in ({"since": "01/02/2027"}, {"where": {"clinic": "a"}}):
        with pytest.raises(exudask.UsageError):
            count(**wrong)


def test_an_export_overwrites_only_its_own_kind(store, tmp_path):
    mine = put(tmp_path / "labels.csv", b"image,exudates\n")
    for options in (
        {"table": mine},
        {"masks": store.parent / "in"},
        {"table": store / "t.csv"},
        {"masks": store},
    ):
        with pytest.raises(exudask.UsageError):
            exudask.export(store, **options)
    assert mine.read_bytes() == b"image,exudates\n"
    assert len(list((store.parent / "in").iterdir())) == 3
    exudask.export(store, masks=tmp_path / "m")
    with pytest.raises(exudask.UsageError, match="folder of their own"):
        exudask.export(store, probabilities=tmp_path / "m")


@pytest.mark.parametrize("source", ["../x", "/etc/x", "a/../../x", "..", "a//b", "é" * 200, "a\0b"])
def test_no_name_leads_out_of_the_folder(tmp_path, source):
    assert put(tmp_path / name_for(source, ".png"), b"x").resolve().is_relative_to(tmp_path)


def test_names_stay_text_in_a_csv(tmp_path):
    put(tmp_path / "=cmd.jpg", jpeg(0))
    table = put(tmp_path / "paths.csv", b'path,@note,sphere\n=cmd.jpg,"=1+1\n,""x""",-1.5\n')
    exudask.ingest([table], tmp_path / "s")
    assert not exudask.export(tmp_path / "s", table=tmp_path / "t.csv").finished
    with (tmp_path / "t.csv").open(newline="") as file:
        [row] = csv.DictReader(file)
    assert (row["'@note"], row["sphere"], row["status"]) == ('\'=1+1\n,"x"', "-1.5", "pending")
    assert not any(cell.startswith("=") for cell in row.values())


def test_only_a_time_with_a_zone_is_written_as_utc(tmp_path):
    clock = pd.to_datetime(["2026-03-04 10:11:12.345"]).as_unit("ms")
    TableFile(
        tmp_path / "t.csv", [pd.DataFrame({"a": clock, "b": clock.tz_localize("Etc/GMT-1")})]
    ).write()
    [row] = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
    assert row == {"a": "2026-03-04T10:11:12", "b": "2026-03-04T09:11:12Z"}


def test_a_pseudonym_stands_for_the_path_in_every_output_and_log(tmp_path, caplog):
    put(tmp_path / "in/NHS4711.jpg", jpeg(0))
    put(tmp_path / "in/NHS4712.jpg", jpeg(0)[:4000])
    table = put(
        tmp_path / "p.csv",
        b"path,code\nin/NHS4711.jpg,../P1\nin/NHS4712.jpg,P2\nin/NHS4713.jpg,P3\n",
    )
    screen(table, tmp_path / "s", id_column="code")
    screen(tmp_path / "in", tmp_path / "s", retry_failed=True)
    out = tmp_path / "out"
    exudask.export(
        tmp_path / "s",
        table=out / "t.csv",
        lesions=out / "l.csv",
        masks=out / "m",
        overlays=out / "o",
    )
    everything = [
        str(path).encode() + path.read_bytes() for path in out.rglob("*") if path.is_file()
    ]
    assert len(everything) == 8 and "P2" in caplog.text
    assert b"NHS471" not in b"".join(everything) + caplog.text.encode()


def test_features_are_exported_during_a_job(store, tmp_path, monkeypatch):
    from exudask.methods.registry import load_method
    from exudask.store.writer import Writer
    from tests.support import PROBE

    monkeypatch.setattr(
        "exudask.methods.registry.load_method", lambda name: load_method(model=PROBE)
    )
    with Writer(store):
        exudask.export(store, features=tmp_path / "b.csv")
    table = pd.read_csv(tmp_path / "b.csv")
    assert (table["red"] > table["green"]).tolist() == [True, True, False]
