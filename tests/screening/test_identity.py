import hashlib
import os
import shutil

import numpy as np
import pytest

import exudask
from exudask.inputs import locations, zarr_pixels
from exudask.rendering.pictures import encode
from exudask.screening.identity import is_part_of
from exudask.store.snapshot import Snapshot
from exudask.study.catalogue import Catalogue
from exudask.study.photographs import superseded
from tests.inputs.forms import tiff
from tests.support import archive, every_byte, jpeg, picture, put, rows, screen


def tag(content):
    return hashlib.sha256(content).hexdigest()[:8]


def test_a_known_file_is_skipped_unread_by_whichever_folder_it_is_reached(tmp_path, monkeypatch):
    archive(tmp_path / "in/2026", 2)
    exudask.ingest(tmp_path / "in", tmp_path / "s")
    (tmp_path / "link").symlink_to(tmp_path / "in")
    monkeypatch.setattr(zarr_pixels, "read_bytes", None)
    again = [tmp_path / "in/2026", tmp_path / "link", tmp_path / "in/2026/000.jpg"]
    assert exudask.ingest(again, tmp_path / "s").known == 5
    assert list(rows(tmp_path / "s").index) == ["in/2026/000.jpg", "in/2026/001.jpg"]


def test_a_moved_archive_is_the_same_photographs_and_then_skipped_unread(tmp_path, monkeypatch):
    screen(archive(tmp_path / "old/in", 2), tmp_path / "s")
    before = rows(tmp_path / "s")
    shutil.move(tmp_path / "old", tmp_path / "new")
    summary = screen(tmp_path / "new/in", tmp_path / "s")
    after = rows(tmp_path / "s")
    assert (summary.known, summary.screened) == (2, 0)
    assert after.drop(columns="uri").equals(before.drop(columns="uri"))
    assert after["uri"].iloc[0] == str(tmp_path / "new/in/000.jpg")
    monkeypatch.setattr(zarr_pixels, "read_bytes", None)
    assert screen(tmp_path / "new/in", tmp_path / "s").known == 2


def test_a_touched_file_is_the_same_photograph_even_under_another_source(tmp_path):
    file = put(tmp_path / "in/a.jpg", jpeg(0))
    exudask.ingest(tmp_path / "in", tmp_path / "s")
    os.utime(file, (1, 1))
    assert exudask.ingest(file, tmp_path / "s").status.photographs == 1


@pytest.mark.parametrize("order", ["ab", "ba"])
@pytest.mark.parametrize("together", [True, False])
def test_clashing_sources_get_the_same_suffixes_in_any_order(tmp_path, order, together):
    put(tmp_path / "a/in/x.jpg", jpeg(0))
    put(tmp_path / "b/in/x.jpg", jpeg(1))
    folders = [tmp_path / name / "in" for name in order]
    for inputs in [folders] if together else folders:
        exudask.ingest(inputs, tmp_path / "s")
    assert set(rows(tmp_path / "s").index) == {f"in/x~{tag(jpeg(seed))}.jpg" for seed in (0, 1)}


def test_one_source_with_the_same_bytes_in_two_inputs_is_one_photograph(tmp_path):
    folders = [archive(tmp_path / name / "in", 3) for name in "ab"]
    summary = screen(folders, tmp_path / "s", workers=4)
    assert (summary.screened, summary.known, summary.status.photographs) == (3, 3, 3)


def test_new_bytes_are_kept_beside_a_photograph_but_replace_a_failure(tmp_path):
    good, bad = put(tmp_path / "in/good.jpg", jpeg(0)), put(tmp_path / "in/bad.jpg", jpeg(1)[:5000])
    assert screen(tmp_path / "in", tmp_path / "s").failed == 1
    assert screen(tmp_path / "in", tmp_path / "s").failed == 0
    assert screen(tmp_path / "in", tmp_path / "s", retry_failed=True).failed == 1
    put(bad, jpeg(1)[:6000])
    assert screen(tmp_path / "in", tmp_path / "s").status.failed == 1
    put(good, jpeg(2))
    put(bad, jpeg(1))
    screen(tmp_path / "in", tmp_path / "s")
    expected = ["in/bad.jpg", *(f"in/good~{tag(jpeg(seed))}.jpg" for seed in (0, 2))]
    assert rows(tmp_path / "s")["status"].to_dict() == dict.fromkeys(expected, "ok")


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_bad_file_keeps_its_row_beside_a_good_namesake_given_with_it(tmp_path, order):
    put(tmp_path / "a/in/x.jpg", b"not a picture")
    put(tmp_path / "b/in/x.jpg", jpeg(1))
    for _ in range(2):
        status = screen([tmp_path / name / "in" for name in order], tmp_path / "s").status
        assert (status.ok, status.failed) == (1, 1)


def test_a_missing_file_of_a_table_is_read_once_it_is_there(tmp_path):
    table = put(tmp_path / "paths.csv", b"path,patient\nin/a.jpg,007\nin/b.jpg,008\n")
    put(tmp_path / "in/a.jpg", jpeg(0))
    assert screen(table, tmp_path / "s").failed == 1
    put(tmp_path / "in/b.jpg", jpeg(1))
    screen(table, tmp_path / "s")
    assert rows(tmp_path / "s")[["status", "patient"]].values.tolist() == [
        ["ok", "007"],
        ["ok", "008"],
    ]


def test_a_corrected_table_corrects_the_columns_and_screens_nothing_again(tmp_path):
    put(tmp_path / "in/a.jpg", jpeg(0))
    screen(put(tmp_path / "paths.csv", b"path,patient,status\nin/a.jpg,1,new\n"), tmp_path / "s")
    put(tmp_path / "paths.csv", b"path,patient,status\nin/a.jpg,2,old\n")
    assert screen(tmp_path / "paths.csv", tmp_path / "s").screened == 0
    screen(tmp_path / "in", tmp_path / "s")
    assert rows(tmp_path / "s")[["patient", "status", "given_status"]].values.tolist() == [
        ["2", "ok", "old"]
    ]


def test_the_same_bytes_under_two_names_are_marked(tmp_path):
    for name, seed in (("b", 0), ("a", 0), ("c", 1)):
        put(tmp_path / f"in/{name}.jpg", jpeg(seed))
    exudask.ingest(tmp_path / "in", tmp_path / "s")
    assert rows(tmp_path / "s")["duplicate_of"].tolist() == ["", "in/a.jpg", ""]


def test_two_patients_empty_files_of_one_name_keep_a_row_each(tmp_path):
    for clinic in "ab":
        put(tmp_path / clinic / "x.jpg", b"")
        table = put(tmp_path / clinic / "t.csv", f"path,patient\nx.jpg,{clinic}\n".encode())
        exudask.ingest(table, tmp_path / "s")
    assert exudask.ingest(table, tmp_path / "s").known == 1
    assert sorted(rows(tmp_path / "s")["patient"]) == ["a", "b"]


def test_a_stored_photograph_does_not_fail_because_its_original_was_deleted(tmp_path):
    original = put(tmp_path / "a.jpg", jpeg(0))
    exudask.ingest(put(tmp_path / "t.csv", b"path,patient\na.jpg,1\n"), tmp_path / "s")
    original.unlink()
    exudask.ingest(put(tmp_path / "t.csv", b"path,patient,note\na.jpg,1,x\n"), tmp_path / "s")
    assert rows(tmp_path / "s")[["status", "note"]].values.tolist() == [["pending", "x"]]
    exudask.ingest(put(tmp_path / "t.csv", b"path,patient\na.jpg,2\n"), tmp_path / "s")
    statuses = rows(tmp_path / "s").set_index("patient")["status"].to_dict()
    assert statuses == {"1": "pending", "2": "failed"}


def half_copied(content, share):
    return content[: int(len(content) * share)].ljust(len(content), b"\0")


@pytest.mark.parametrize(("form", "share"), [("bmp", 0.995), ("tiff", 0.72), ("pages", 0.72)])
def test_a_half_copied_file_leaves_no_row_beside_the_whole_one(tmp_path, form, share):
    rgb = np.maximum(picture(0)[0][::2, ::2], 1)
    whole = {
        "bmp": encode(rgb, ".bmp"),
        "tiff": tiff(rgb),
        "pages": tiff(np.stack([rgb, rgb[::-1], rgb[:, ::-1]])),
    }[form]
    file = put(tmp_path / f"withdrawn.{'bmp' if form == 'bmp' else 'tif'}", whole)
    exudask.ingest(file, tmp_path / "calm")
    put(file, half_copied(whole, share))
    table = put(tmp_path / "t.csv", f"path,patient\n{file.name},P1\n".encode())
    exudask.ingest(table, tmp_path / "s")
    exudask.ingest(put(file, whole), tmp_path / "s")
    after = rows(tmp_path / "s")
    assert after["photo_id"].equals(rows(tmp_path / "calm")["photo_id"])
    assert set(after["patient"]) == {"P1"}
    for content in (half_copied(whole, 0.995), half_copied(whole, 0.1), whole):  # Copied again.
        exudask.ingest(put(file, content), tmp_path / "s")
    assert rows(tmp_path / "s")["photo_id"].equals(after["photo_id"])
    exudask.forget(tmp_path / "s", {"patient": "P1"})
    assert b"withdrawn" not in every_byte(tmp_path / "s")


def test_another_patients_picture_is_no_unfinished_copy(tmp_path):
    whole = encode(np.maximum(picture(0)[0][::2, ::2], 1), ".bmp")
    for patient, content in (("P1", half_copied(whole, 0.995)), ("P2", whole)):
        put(tmp_path / "a.bmp", content)
        table = put(tmp_path / "t.csv", f"path,patient\na.bmp,{patient}\n".encode())
        exudask.ingest(table, tmp_path / "s")
    assert sorted(rows(tmp_path / "s")["patient"]) == ["P1", "P2"]


def test_only_zeroed_gaps_and_a_missing_end_make_a_part():
    whole = bytes(range(1, 200))
    assert is_part_of(whole[:50] + bytes(20) + whole[70:150], whole)
    assert not is_part_of(whole[:50] + b"\xff" + whole[51:], whole)
    assert not is_part_of(whole, whole[:150].ljust(len(whole), b"\0"))


@pytest.mark.parametrize("same_key_returns", [False, True])
def test_the_bytes_that_came_last_supersede_the_others_of_their_visit(
    tmp_path, monkeypatch, same_key_returns
):
    if same_key_returns:  # As on an object store, whose stamp is a hash of the bytes.
        facts = locations.local_facts
        monkeypatch.setattr(locations, "local_facts", lambda s: facts(s)._replace(stamp=""))
    put(tmp_path / "other.jpg", jpeg(3))

    def stale_after(seed, patient):
        put(tmp_path / "a.jpg", jpeg(seed))
        table = f"path,patient\na.jpg,{patient}\nother.jpg,P1\n"
        exudask.ingest(put(tmp_path / "t.csv", table.encode()), tmp_path / "s")
        photos = Catalogue(Snapshot(tmp_path / "s"), None).photos
        stale = photos["sha256"].filter(superseded(photos, photos["patient"]))
        return [each[:8] for each in stale.to_pylist()]

    assert stale_after(0, "P1") == []
    assert stale_after(1, "P1") == [tag(jpeg(0))]
    assert stale_after(0, "P1") == [tag(jpeg(1))]
    assert stale_after(2, "P2") == [tag(jpeg(1))]
