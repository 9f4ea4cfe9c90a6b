"""What tables and headers say of photographs, over several calls."""

import shutil
from datetime import datetime

import pandas as pd
import pytest

import exudask
from exudask.inputs import zarr_pixels
from exudask.screening.details import Change, differences, merged
from exudask.store.snapshot import Snapshot
from exudask.study.pseudonyms import is_pseudonymised
from tests.inputs.forms import dicom
from tests.support import jpeg, picture, put, rows


@pytest.fixture
def give(tmp_path):
    """Ingest a table that is given as text."""

    def give(text, **options):
        return exudask.ingest(put(tmp_path / "t.csv", text.encode()), tmp_path / "s", **options)

    return give


def visit(store, source):
    patient, eye, when = rows(store).loc[source, ["patient", "eye", "taken_at"]]
    return patient, eye, None if pd.isna(when) else when


@pytest.mark.parametrize("content", [jpeg(0), jpeg(0)[:4000], None], ids=["ok", "cut", "missing"])
def test_a_second_table_adds_to_the_first_and_reports_what_it_changes(tmp_path, give, content):
    if content:
        put(tmp_path / "a.jpg", content)
    give("path,patient,eye,clinic,visit_date\na.jpg,P1,OD,north,2026-03-04\n")
    assert give("path,note,clinic\na.jpg,blurred,\n").changed == ()
    changed = give("path,patient_id,clinic\na.jpg,P2,south\n").changed
    assert set(changed) == {
        Change("a.jpg", "patient", "P1", "P2"),
        Change("a.jpg", "clinic", "north", "south"),
    }
    assert visit(tmp_path / "s", "a.jpg") == ("P2", "R", datetime(2026, 3, 4))
    assert rows(tmp_path / "s")[["note", "clinic"]].values.tolist() == [["blurred", "south"]]
    assert exudask.forget(tmp_path / "s", {"patient": "P2"}).sources == ("a.jpg",)


def test_a_correction_reads_no_file_and_a_repeated_one_writes_nothing(tmp_path, give, monkeypatch):
    put(tmp_path / "a.jpg", jpeg(0))
    give("path,patient,note\na.jpg,P1,x\n")
    monkeypatch.setattr(zarr_pixels, "read_bytes", None)
    assert len(give("path,patient\na.jpg,P2\n").changed) == 1
    batches = Snapshot(tmp_path / "s").state.batches
    assert give("path,patient\na.jpg,P2\n").known == 1
    assert Snapshot(tmp_path / "s").state.batches == batches


def test_two_tables_in_one_call_are_merged_too(tmp_path):
    put(tmp_path / "a.jpg", jpeg(0))
    first = put(tmp_path / "1.csv", b"path,patient\na.jpg,P1\n")
    exudask.ingest([first, put(tmp_path / "2.csv", b"path,note\na.jpg,x\n")], tmp_path / "s")
    assert rows(tmp_path / "s")[["patient", "note"]].values.tolist() == [["P1", "x"]]


def test_a_pending_file_keeps_its_details_when_its_folder_is_given(tmp_path, give, monkeypatch):
    put(tmp_path / "in/a.jpg", jpeg(0))
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(zarr_pixels, "read_bytes", None)
        give("path,patient\nin/a.jpg,P1\n")
    assert exudask.ingest(tmp_path / "in", tmp_path / "s").ingested == 1
    assert rows(tmp_path / "s")["patient"].tolist() == ["P1"]


def test_format_1s_patient_is_corrected_like_a_typed_one():
    old = {"columns": '{"eye": "OD", "note": "x", "patient": "P1"}'}
    now = merged(old, {"patient": "P2", "eye": "R"})
    assert (now["columns"], now["patient"]) == ('{"note": "x"}', "P2")
    assert differences(old, now) == [("patient", "P1", "P2")]


def test_the_options_for_tables_reach_them_and_forget(tmp_path, give):
    put(tmp_path / "a.jpg", jpeg(0))
    table = "path,nhs_number,mrn,date\na.jpg,0042,M1,03/04/2026\n"
    with pytest.raises(exudask.UsageError, match="date-order"):
        give(table, patient_column="nhs_number")
    give(table, patient_column="nhs_number", date_order="dmy")
    assert visit(tmp_path / "s", "a.jpg") == ("0042", "", datetime(2026, 4, 3))
    assert exudask.forget(tmp_path / "s", {"patient": "M1"}, patient_column="mrn").done


def put_dicom(path, seed):
    tags = {"ImageLaterality": "L", "AcquisitionDateTime": "20260304101500"}
    return put(path, dicom([picture(seed)[0][::4, ::4]], **tags))


FROM_HEADER = ("H0012345", "L", datetime(2026, 3, 4, 10, 15))


@pytest.mark.parametrize("when", ["at once", "stored", "moved", "deleted"])
def test_headers_give_identifiers_on_request_and_tables_overrule_them(tmp_path, when):
    put_dicom(tmp_path / "old/a.dcm", 0)
    put_dicom(tmp_path / "old/b.dcm", 1)
    table, store = put(tmp_path / "old/t.csv", b"path,patient\na.dcm,\nb.dcm,P2\n"), tmp_path / "s"
    if when != "at once":
        exudask.ingest(table, store)
        assert "H0012345" not in rows(store).to_csv() and visit(store, "a.dcm") == ("", "", None)
    if when in ("moved", "deleted"):
        shutil.move(tmp_path / "old", tmp_path / "new")
        table = tmp_path / "new/t.csv" if when == "moved" else None
    exudask.ingest(table, store, header_ids=True)
    assert visit(store, "a.dcm") == FROM_HEADER
    assert visit(store, "b.dcm") == ("P2", *FROM_HEADER[1:])
    batches = Snapshot(store).state.batches
    exudask.ingest(table, store, header_ids=True)
    assert Snapshot(store).state.batches == batches


def test_only_the_headers_of_the_files_given_are_read_failed_ones_included(tmp_path):
    files = [put_dicom(tmp_path / f"{name}.dcm", 0) for name in "abc"]
    put(files[1], files[1].read_bytes()[:-5000])
    assert exudask.ingest(files, tmp_path / "s").failed == 1
    exudask.ingest(files[:2], tmp_path / "s", header_ids=True)
    assert rows(tmp_path / "s")["patient"].tolist() == ["H0012345", "H0012345", ""]


def test_a_store_remembers_its_id_column_and_shows_no_name_again(tmp_path, give, caplog):
    store = tmp_path / "s"
    for seed, name in enumerate(["Smith0", "Smith1", "Smith2", "in/Smith3"]):
        put(tmp_path / f"{name}.jpg", jpeg(seed))
    put(tmp_path / "in/Smith4.jpg", b"cut")
    exudask.ingest(tmp_path / "Smith0.jpg", store)
    assert not is_pseudonymised(Snapshot(store))
    give("path,code,name\nSmith1.jpg,C1,Ann\n", id_column="code")
    summary = give("path,code,name\nSmith1.jpg,C1,Anne\nSmith2.jpg,C2,\nSmith5.jpg,C5,\n")
    give("path,note,thumbnail\nSmith6.jpg,x,Smith6.png\n")
    exudask.ingest(tmp_path / "in", store)
    table = rows(store)
    assert is_pseudonymised(Snapshot(store)) and len(table) == 7
    assert {"C1", "C2", "C5"} < set(table.index)
    assert summary.changed == (Change("C1", "name"),)
    assert "Smith" not in table.to_csv() + caplog.text and "Ann" not in caplog.text
