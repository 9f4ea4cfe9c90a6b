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


TABLE = b"path,patient,name\nin/Smith.jpg,NHS4711,Ann\nin/other.jpg,P2,Bob\n"
CONTENTS = {"whole": jpeg(0), "cut": jpeg(0)[:6000], "empty": b"", "missing": None}


def assert_no_trace(store):
    assert rows(store)["patient"].tolist() == ["P2"]
    stored = every_byte(store)
    assert not any(trace in stored for trace in (b"Smith", b"NHS4711", jpeg(0)[5000:5100]))


@pytest.mark.parametrize("at_first", CONTENTS)
@pytest.mark.parametrize("where", [{"patient": "NHS4711"}, {"source": "in/Smith.jpg"}])
def test_nothing_forgotten_returns_whatever_becomes_of_its_file(tmp_path, caplog, where, at_first):
    home, store = tmp_path / "old", tmp_path / "s"

    def become(state):
        (home / "in/Smith.jpg").unlink(missing_ok=True)
        if CONTENTS[state] is not None:
            put(home / "in/Smith.jpg", CONTENTS[state])

    put(home / "in/other.jpg", jpeg(1))
    become(at_first)
    exudask.ingest(put(home / "t.csv", TABLE), store)
    exudask.forget(store, where)
    caplog.clear()
    for state in ("missing", "cut", "whole", "missing"):
        become(state)
        assert exudask.ingest([home / "t.csv", home / "in"], store).forgotten >= 1
        home = shutil.move(home, tmp_path / "new") if state == "cut" else home
    assert_no_trace(store)
    assert "Smith" not in caplog.text


def test_a_withdrawn_patients_table_row_stays_out_but_a_new_visit_or_patient_does_not(tmp_path):
    def give(seed, patient, day):
        put(tmp_path / "a.jpg", jpeg(seed))
        table = f"path,patient,date\na.jpg,{patient},2026-03-{day}\n"
        return exudask.ingest(put(tmp_path / "t.csv", table.encode()), tmp_path / "s")

    give(0, "P1", 14)
    exudask.forget(tmp_path / "s", {"patient": "P1"})
    assert give(1, "P1", 14).forgotten == 1
    assert give(2, "P2", 14).ingested == 1
    assert give(3, "P1", 20).ingested == 1


def test_a_wrong_picture_can_be_forgotten_and_the_right_one_put_in_its_place(tmp_path):
    table = put(tmp_path / "t.csv", b"path,patient\na.jpg,P1\n")
    put(tmp_path / "a.jpg", jpeg(0))
    exudask.ingest(table, tmp_path / "s")
    exudask.forget(tmp_path / "s", {"source": "a.jpg"})
    put(tmp_path / "a.jpg", jpeg(1))
    assert exudask.ingest(table, tmp_path / "s").ingested == 1


def test_a_name_is_free_again_once_the_forgotten_file_has_arrived_whole(tmp_path):
    file = put(tmp_path / "a.jpg", jpeg(0)[:6000])
    exudask.ingest(file, tmp_path / "s")
    exudask.forget(tmp_path / "s", {"source": "a.jpg"})
    assert exudask.ingest(put(file, jpeg(0)), tmp_path / "s").forgotten == 1
    assert exudask.ingest(put(tmp_path / "copy.jpg", jpeg(0)), tmp_path / "s").forgotten == 1
    assert exudask.ingest(put(file, jpeg(1)), tmp_path / "s").ingested == 1


@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>"])
def test_forgetting_one_patients_unreadable_file_spares_anothers(tmp_path, content):
    for name in ("Smith", "other", "later"):
        put(tmp_path / f"in/{name}.jpg", content)
    exudask.ingest(put(tmp_path / "t.csv", TABLE), tmp_path / "s")
    assert exudask.forget(tmp_path / "s", {"patient": "NHS4711"}).sources == ("in/Smith.jpg",)
    assert_no_trace(tmp_path / "s")
    exudask.ingest(tmp_path / "in", tmp_path / "s")
    assert list(rows(tmp_path / "s").index) == ["in/later.jpg", "in/other.jpg"]


def test_a_patient_goes_also_from_a_photograph_that_was_once_filed_under_them(tmp_path):
    put(tmp_path / "in/Smith.jpg", jpeg(0))
    put(tmp_path / "in/other.jpg", jpeg(1))
    exudask.ingest(put(tmp_path / "t.csv", TABLE.replace(b"P2", b"NHS4711")), tmp_path / "s")
    exudask.ingest(put(tmp_path / "t.csv", TABLE), tmp_path / "s")
    exudask.forget(tmp_path / "s", {"patient": "NHS4711"})
    assert_no_trace(tmp_path / "s")
    assert rows(tmp_path / "s")["name"].tolist() == ["Bob"]
