import io
import json
import random
import warnings

import numpy as np
import pandas as pd
import pytest
import zarr

import exudask
from exudask.errors import Damaged
from exudask.store import lease, sections
from exudask.store.batch import BatchWriter
from exudask.store.maps import pack_maps
from exudask.store.rewrite import merges, rewrites
from exudask.store.snapshot import Snapshot
from exudask.store.writer import Writer
from tests.store.labels import label, labels
from tests.support import archive, jpeg, put, results, screen


def test_uncommitted_data_is_invisible_and_swept(tmp_path):
    with Writer(tmp_path, create=True) as writer:
        [lost], kept = label(writer, "a"), label(writer, "b")
        writer.commit(kept)
        assert labels(Snapshot(tmp_path)) == {"b": "yes"}
        assert (tmp_path / lost.path).exists()
    assert not (tmp_path / lost.path).exists()


def test_a_second_writer_is_refused_while_the_first_lives(tmp_path):
    with Writer(tmp_path, create=True), pytest.raises(exudask.ExudaskError, match="Another job"):
        Writer(tmp_path)
    with Writer(tmp_path) as writer:
        writer.commit(label(writer, "a"))


def test_a_lease_of_another_host_holds_only_while_it_is_renewed(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "BEAT_SECONDS", 0.3)
    first = Writer(tmp_path, create=True)
    monkeypatch.setattr(lease.platform, "node", lambda: "elsewhere")
    with pytest.raises(exudask.ExudaskError, match="Another job"):
        Writer(tmp_path)
    first._lease._released.set()
    first._lease._thread.join()
    with Writer(tmp_path) as second:
        assert second.epoch > first.epoch


@pytest.mark.parametrize("commits", [0, 12])
def test_a_superseded_writer_can_neither_commit_nor_sweep_its_successor(tmp_path, eager, commits):
    old = Writer(tmp_path, create=True)
    old._lease.release()
    with Writer(tmp_path) as new:
        for number in range(commits):  # Enough of these prune the number that `old` wants next.
            new.commit(label(new, "a", str(number)))
        in_flight = label(new, "a")
        with pytest.raises(exudask.ExudaskError, match="taken over"):
            old.commit(label(old, "stale"))
        old.sweep()
        new.commit(in_flight)
    assert labels(Snapshot(tmp_path)) == {"a": "yes"}


@pytest.mark.parametrize("seed", range(3))
def test_a_section_acts_as_a_dictionary_through_merges_indexes_and_checkpoints(
    tmp_path, eager, seed
):
    rng, expected, planned = random.Random(seed), {}, []
    for _ in range(3):
        with Writer(tmp_path, create=True) as writer:
            for step in range(14):
                name = str(rng.randrange(12))
                expected[name] = f"{writer.epoch} {step}"
                writer.commit(label(writer, name, expected[name]))
                if planned and rng.random() < 0.5:  # Other rows have come since it was planned.
                    writer.commit(planned[0](), drop=planned.pop().batches)
                elif not planned:
                    batches = list(writer.state.in_section(sections.TRUTH))
                    chosen = rng.sample(batches, min(len(batches), rng.randrange(1, 4)))
                    planned += rewrites(writer, sections.TRUTH, [chosen])
                assert labels(Snapshot(tmp_path)) == expected
            planned.clear()
    assert len(list((tmp_path / "log").iterdir())) <= 8


def test_a_reader_follows_rows_that_are_merged_under_it(tmp_path):
    with Writer(tmp_path, create=True) as writer:
        for number in range(16):
            batch = BatchWriter(writer.backend, sections.TRUTH, writer.epoch)
            batch.add({"photo_id": str(number)}, blob=b"mask %d" % number)
            writer.commit(batch.finish())
        early, row = Snapshot(tmp_path), Snapshot(tmp_path).table(sections.TRUTH).to_pylist()[5]
        assert len(early.state.batches) == 16
        [merge] = merges(writer)
        writer.commit(merge(), drop=merge.batches)
    assert not (tmp_path / row["batch"]).exists()
    assert early.blob(row) == b"mask 5"
    assert early.table(sections.TRUTH).num_rows == 16


def test_an_empty_map_is_not_a_lost_one(tmp_path):
    maps = np.random.default_rng(0).integers(0, 65536, (3, 8, 8), np.uint16)
    maps[0] = 0
    with Writer(tmp_path, create=True) as writer:
        batch = BatchWriter(writer.backend, "findings/x", writer.epoch)
        for number, levels in enumerate(maps):
            batch.add({"photo_id": str(number)}, blob=pack_maps({"exudates": levels}))
        writer.commit(batch.finish())
    store = Snapshot(tmp_path)
    stored = store.table("findings/x").to_pylist()
    assert (np.array([store.probability(row) for row in stored]) == maps).all()
    (tmp_path / stored[0]["batch"] / "bytes/c/0").unlink()
    with pytest.raises(Damaged):
        store.probability(stored[0])


@pytest.mark.parametrize("sizes", [[1], [64], [5, 59, 64], [63, 200, 1, 30]])
def test_files_come_back_whole_across_shards(tmp_path, monkeypatch, sizes):
    monkeypatch.setattr("exudask.store.batch._CHUNK_BYTES", 16)
    monkeypatch.setattr("exudask.store.batch._CHUNKS_PER_SHARD", 4)
    files = [random.Random(size).randbytes(size) for size in sizes]
    with Writer(tmp_path, create=True) as writer:
        batch = BatchWriter(writer.backend, sections.TRUTH, writer.epoch)
        for number, file in enumerate(files):
            batch.add({"photo_id": str(number)}, blob=file)
        writer.commit(batch.finish())
        assert [writer.blob(row) for row in writer.table(sections.TRUTH).to_pylist()] == files
    [(_, plain)] = zarr.open_group(tmp_path, mode="r")[sections.TRUTH].groups()
    assert plain["bytes"][:].tobytes() == b"".join(files)


@pytest.mark.parametrize("name", ["zarr.json", "c/0"])
def test_any_flipped_or_cut_byte_of_a_small_array_is_noticed(tmp_path, name):
    with Writer(tmp_path, create=True) as writer:
        batch = BatchWriter(writer.backend, sections.TRUTH, writer.epoch)
        batch.add({"photo_id": "a"}, blob=b"a mask")
        writer.commit(batch.finish())
        [row] = writer.table(sections.TRUTH).to_pylist()
    file = tmp_path / row["batch"] / "bytes" / name
    whole = file.read_bytes()
    for at, byte in enumerate(whole):
        for harmed in (whole[:at], whole[:at] + bytes([byte ^ 128]) + whole[at + 1 :]):
            file.write_bytes(harmed)
            with pytest.raises(Damaged):
                Snapshot(tmp_path).blob(row)


def test_plain_zarr_opens_everything(tmp_path):
    screen(put(tmp_path / "a.jpg", jpeg(0)), tmp_path / "s")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        root = zarr.open_group(tmp_path / "s", mode="r")
        members = dict(root.members(max_depth=None))
    [(_, photos)] = root["photos"].groups()
    row = pd.read_parquet(io.BytesIO(photos["table"][:].tobytes())).iloc[0]
    assert photos["bytes"][row["offset"] : row["offset"] + row["length"]].tobytes() == jpeg(0)
    assert {"log", "head", "findings", "runs", "notes"} <= set(members)


@pytest.mark.parametrize(
    ("pattern", "harm"),
    [
        ("photos/*/bytes", "delete"),
        ("photos/*/bytes", "flip"),
        ("photos/*/table", "truncate"),
        ("findings/*/*/bytes", "truncate"),
        ("findings/*/*/lesions", "flip"),
        ("findings/*/*/table", "delete"),
    ],
)
def test_verify_finds_damage_and_the_next_run_repairs_it(tmp_path, pattern, harm):
    store = tmp_path / "s"
    screen(archive(tmp_path / "in", 1), store)
    before = results(store)
    assert exudask.status(store, verify=True).damaged == ()
    [chunk] = (path for path in store.glob(f"{pattern}/c/**/*") if path.is_file())
    content = bytearray(chunk.read_bytes())
    content[len(content) // 3] ^= 1
    if harm == "delete":
        chunk.unlink()
    else:
        chunk.write_bytes(content if harm == "flip" else content[: len(content) // 2])
    if pattern.endswith("table"):
        with pytest.raises(Damaged, match="again"):
            exudask.status(store, verify=True)
    else:
        assert len(exudask.status(store, verify=True).damaged) == 1
    assert exudask.screen(tmp_path / "in", store).screened == 1
    assert results(store) == before
    assert exudask.status(store, verify=True).damaged == ()


def test_a_damaged_index_is_rebuilt_from_its_batches(tmp_path, eager):
    with Writer(tmp_path, create=True) as writer:
        for name in "abcdef":
            writer.commit(label(writer, name))
    next(tmp_path.glob("index/*/table/c/0")).unlink()
    with pytest.raises(Damaged):
        exudask.status(tmp_path, verify=True)
    exudask.ingest(put(tmp_path.parent / f"{tmp_path.name}.jpg", jpeg(0)), tmp_path)
    assert set(labels(Snapshot(tmp_path))) == set("abcdef")


def test_damaged_tables_are_restored_from_their_index(tmp_path, eager):
    with Writer(tmp_path, create=True) as writer:
        for name in "abcdef":
            writer.commit(label(writer, name))
    first_two = tuple(writer.state.batches)[:2]
    for path in first_two:
        (tmp_path / path / "table/c/0").unlink()
    assert sorted(exudask.status(tmp_path, repair=True).repaired) == sorted(first_two)
    assert list(labels(tmp_path)) == list("abcdef")
    assert exudask.status(tmp_path, verify=True).damaged == ()


def test_a_record_that_a_kill_left_unwritten_is_no_damage(tmp_path):
    with Writer(tmp_path, create=True) as writer:
        writer.commit(label(writer, "a"))
    put(tmp_path / "log/000000000003/.abc.partial", b"{")
    with Writer(tmp_path) as writer:
        writer.commit(label(writer, "b"))
    assert set(labels(Snapshot(tmp_path))) == {"a", "b"}


@pytest.mark.parametrize("what", ["folder", "file", "zarr", "newer"])
def test_what_is_not_our_store_is_refused_untouched(tmp_path, what):
    target = tmp_path / "target"
    if what in ("zarr", "newer"):
        zarr.create_group(target, attributes={"exudask": {"format": 3}} if what == "newer" else {})
    else:
        put({"file": target, "folder": target / "thesis.txt"}[what], b"mine")
    photo = put(tmp_path / "a.jpg", jpeg(0))
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    with pytest.raises(
        exudask.ExudaskError, match="newer" if what == "newer" else "not an exudask"
    ):
        screen(photo, target)
    assert before == {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}


def test_the_root_states_the_format(tmp_path):
    with Writer(tmp_path, create=True):
        assert json.loads((tmp_path / "zarr.json").read_text())["attributes"] == {
            "exudask": {"format": 2}
        }
