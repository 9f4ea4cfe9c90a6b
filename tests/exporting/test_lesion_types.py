from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import zarr
from PIL import Image

import exudask
from exudask.exporting import photograph
from exudask.lesion_types import COUNT_COLUMNS, LESION_TYPES
from tests.exporting.stores import FOURFOLD
from tests.support import PROBE, archive, screen

SOURCE = "in/000.jpg"


def test_each_type_has_its_own_masks_probabilities_and_lesions(four_types, tmp_path):
    centres = []
    for name in LESION_TYPES:
        out = tmp_path / name
        targets = {"masks": out / "m", "probabilities": out / "p", "lesions": out / "l.csv"}
        exudask.export(four_types, **targets, **{"lesion_type": name} if centres else {})
        mask, levels = (np.array(Image.open(out / f"{k}/{SOURCE}.png")) for k in "mp")
        lesions = pd.read_csv(out / "l.csv")
        assert set(lesions["lesion_type"]) == {name}
        assert len(lesions) == exudask.open(four_types).table[COUNT_COLUMNS[name]].sum()
        assert np.count_nonzero(mask) == lesions["area_pixels"].sum()
        assert ((levels >= 32768) != (mask > 0)).sum() <= 2
        centres.append(np.nonzero(mask)[1].mean())
    assert np.diff(centres) == pytest.approx(14, abs=3)


def test_a_folder_keeps_to_its_type(four_types, tmp_path):
    exudask.export(four_types, masks=tmp_path / "m", overlays=tmp_path / "o")
    exudask.export(four_types, overlays=tmp_path / "o", lesion_type="haemorrhages")
    with pytest.raises(exudask.UsageError, match="masks of haemorrhages a folder of their own"):
        exudask.export(four_types, masks=tmp_path / "m", lesion_type="haemorrhages", overwrite=True)


def test_overlays_and_labels_show_every_type_from_one_reading(four_types, tmp_path, monkeypatch):
    calls = Counter()
    for name in ("levels_of", "original_mask"):
        real = getattr(photograph, name)
        monkeypatch.setattr(photograph, name, lambda *a, f=real: calls.update([f]) or f(*a))
    kinds = ("masks", "probabilities", "overlays", "ome_zarr")
    exudask.export(four_types, **{k: tmp_path / k for k in kinds}, where={"source": SOURCE})
    assert list(calls.values()) == [4, 4]
    labels = zarr.open_group(tmp_path / f"ome_zarr/{SOURCE}.ome.zarr/labels", mode="r")
    assert labels.attrs["ome"]["labels"] == list(LESION_TYPES)
    overlay = np.array(Image.open(tmp_path / f"overlays/{SOURCE}.jpg"), int)
    photo = exudask.open(four_types).photo(SOURCE)
    for name in LESION_TYPES:
        mask = exudask.open(four_types, lesion_type=name).mask(SOURCE)
        assert mask.any() and np.array_equal(labels[f"{name}/0"][0], mask)
        rows, columns = np.nonzero(mask)
        edge = np.s_[rows[columns.argmax()], columns.max() + 2 : columns.max() + 7]
        assert np.abs(overlay[edge] - photo[edge]).max() > 40


def test_a_model_names_its_run(tmp_path):
    store, table = tmp_path / "s", tmp_path / "t.csv"
    FOURFOLD.save(tmp_path / "four.npz")
    screen(archive(tmp_path / "in", 1), store)

    def exported(**options):
        exudask.export(store, table=table, **options)
        return pd.read_csv(table)["run"][0]

    with pytest.raises(exudask.UsageError, match="outlines exudates, and no haemorrhages"):
        exported(lesion_type="haemorrhages")
    with pytest.raises(exudask.UsageError, match="No run of the store has this model"):
        exported(model=replace(PROBE, mask_threshold=0.9))
    runs = [screen(None, store, model=FOURFOLD, settings={"threshold": 0.3}).status.run]
    assert exported(model=tmp_path / "four.npz") == runs[0] != exported()
    screen(None, store, model=FOURFOLD, settings={"threshold": 0.4})
    with pytest.raises(exudask.UsageError, match=f"choose with --run: .*{runs[0]}"):
        exported(model=FOURFOLD)
    plain = screen(None, store, model=FOURFOLD).status.run
    assert exported(model=FOURFOLD) == plain
