import shutil

import pytest

import exudask
from exudask.store import writer
from tests.support import PROBE, archive, every_byte, jpeg, masks_for, put, rows, screen


def test_forgetting_leaves_only_a_hash_and_keeps_the_photograph_out(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "RECORDS_PER_CHECKPOINT", 3)
    monkeypatch.setattr(writer, "BATCHES_PER_INDEX", 2)
    folder, store = archive(tmp_path / "in", 2), tmp_path / "s"
    secret = jpeg(2)
    put(folder / "withdrawn.jpg", secret[:7000])
    screen(folder, store)
    put(folder / "withdrawn.jpg", secret)
    put(folder / "zcopy-of-withdrawn.jpg", secret)
    masks = masks_for(tmp_path / "masks", 3)
    shutil.move(masks / "002.png", masks / "withdrawn.png")
    labels = put(
        tmp_path / "l.csv", b"image,exudates,patient\nwithdrawn,yes,Pwithdrawn\n000,yes,P0\n"
    )
    exudask.ingest(folder, store, masks=masks, labels=labels)
    screen(folder, store)
    exudask.evaluate(store, model=PROBE, settings={"pause": 0.001}, by="patient")
    before, lesions = rows(store), exudask.open(store).lesions.compute()
    traces = [b"withdrawn", secret[5000:5100], before.loc["in/withdrawn.jpg", "photo_id"].encode()]
    traces.append((masks / "withdrawn.png").read_bytes())
    assert all(trace in every_byte(store) for trace in traces)

    refused = exudask.forget(store, {"patient": "Pwithdrawn"}, confirm=lambda removal: False)
    assert (refused.done, refused.sources) == (
        False,
        ("in/withdrawn.jpg", "in/zcopy-of-withdrawn.jpg"),
    )
    assert rows(store).equals(before)

    assert exudask.forget(store, {"patient": "Pwithdrawn"}).done
    assert screen(folder, store).forgotten == 2
    assert not any(trace in every_byte(store) for trace in traces)
    assert rows(store).equals(before[:2])
    assert exudask.open(store).lesions.compute().equals(lesions[lesions["source"] == "in/000.jpg"])
    assert exudask.status(store, verify=True).damaged == ()


def test_a_file_that_is_only_listed_can_be_forgotten(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(exudask.ExudaskError):
        patch.setenv("PROBE_BROKEN", "1")
        screen(archive(tmp_path / "in", 2), tmp_path / "s")
    exudask.forget(tmp_path / "s", {"source": "in/000.jpg"})
    assert b"000.jpg" not in every_byte(tmp_path / "s")
    screen(tmp_path / "in", tmp_path / "s")
    assert list(rows(tmp_path / "s").index) == ["in/001.jpg"]


@pytest.mark.parametrize("where", [{}, {"reason": ""}, {"source": "nobody"}, {"nothing": "x"}])
def test_a_choice_that_names_no_photograph_removes_none(tmp_path, where):
    exudask.ingest(archive(tmp_path / "in", 1), tmp_path / "s")
    with pytest.raises(exudask.UsageError):
        exudask.forget(tmp_path / "s", where)
    assert len(rows(tmp_path / "s")) == 1
