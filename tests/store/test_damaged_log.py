"""A damaged log is noticed, costs no data, and is rebuilt."""

import itertools
import json
import random
import shutil
from pathlib import Path

import pytest

import exudask
from exudask.cli.main import run
from exudask.errors import Damaged
from exudask.store import sections
from exudask.store.log import read_state
from exudask.store.rebuild import rebuild_log
from exudask.store.rewrite import rewrites
from exudask.store.snapshot import Snapshot
from exudask.store.strays import list_batches
from exudask.store.writer import Writer
from tests.store.labels import (
    contents,
    edit,
    flip,
    killed_after,
    label,
    labels,
    records,
    remove,
)
from tests.support import archive, every_byte, jpeg, masks_for, results, rows, screen

HARMS = {
    "no log": lambda store: remove(store / "log"),
    "nothing but batches": lambda store: remove(store / "log", store / "head", store / "notes"),
    "newest record lost": lambda store: remove(records(store)[-1].parent),
    "newest record's file lost": lambda store: records(store)[-1].unlink(),
    "newest record and head lost": lambda store: remove(records(store)[-1].parent, store / "head"),
    "newest record empty": lambda store: records(store)[-1].write_bytes(b""),
    "endless brackets": lambda store: records(store)[1].write_bytes(b"[" * 200_000),
    "gap": lambda store: remove(records(store)[2].parent),
    "bit in a name": lambda store: flip(records(store)[-1], b"truth/1-"),
    "bit in the checksum's key": lambda store: flip(records(store)[1], b'"crc'),
    "bit in a setting": lambda store: flip(records(store)[2], b'"current_run": "'),
    "record in another's place": lambda store: shutil.copy(*records(store)[-2:]),
    "root lost": lambda store: (store / "zarr.json").unlink(),
    "bit in the root": lambda store: flip(store / "zarr.json", b'"exud'),
}


@pytest.fixture
def store(tmp_path):
    with Writer(tmp_path / "store", create=True) as writer:
        writer.commit(label(writer, "a", "first"))
        writer.commit(runs={}, current_run="x")
        writer.commit(label(writer, "a", "second"))
        writer.commit(label(writer, "b"))
    return tmp_path / "store"


@pytest.mark.parametrize("harm", HARMS)
def test_damage_stops_readers_and_writers_until_it_is_repaired(store, harm):
    HARMS[harm](store)
    before = contents(store)
    for use in (labels, Writer, lambda store: exudask.status(store, verify=True)):
        with pytest.raises(Damaged, match="status --repair"):
            use(store)
    assert contents(store) == before
    assert exudask.status(store, repair=True).repaired == ("log",)
    assert labels(store) == {"a": "second", "b": "yes"}
    assert Snapshot(store).state.current_run == "x"
    assert exudask.status(store, repair=True).repaired == ()


def test_an_old_copy_of_log_and_head_sweeps_nothing(store, tmp_path):
    with Writer(store) as writer:
        shutil.copytree(store, tmp_path / "old")
        writer.commit(label(writer, "c"))
    for name in ("log", "head"):
        remove(store / name)
        shutil.copytree(tmp_path / "old" / name, store / name)
    for use in (Writer, lambda store: exudask.status(store, verify=True)):
        with pytest.raises(Damaged, match="lost the batch truth/"):
            use(store)
    assert rebuild_log(store)
    assert set(labels(store)) == set("abc")


def test_a_lost_record_that_added_no_batch_is_missed_without_the_head(store):
    with Writer(store) as writer:
        writer.commit(current_run="y")
    remove(records(store)[-1].parent, store / "head")
    with pytest.raises(Damaged, match="000000000007 is missing"):
        labels(store)
    assert rebuild_log(store)
    assert Snapshot(store).state.current_run == "y"


def test_a_check_beside_a_running_job_takes_its_commits_for_no_damage(store, monkeypatch):
    with Writer(store) as writer:

        def listing_slowly(backend):
            writer.commit(label(writer, "c"))
            return list_batches(backend)

        monkeypatch.setattr("exudask.store.log.list_batches", listing_slowly)
        assert exudask.status(store, verify=True).damaged == ()


def test_a_lost_head_alone_is_no_damage(store):
    remove(store / "head")
    with Writer(store):
        assert set(labels(store)) == set("ab")
    assert len(list(store.glob("head/*/zarr.json"))) == 1


def test_a_log_lost_during_a_job_stops_it(store):
    with pytest.raises(Damaged, match="--repair"), Writer(store) as writer:
        remove(store / "log")
        writer.commit(label(writer, "c"))
    assert rebuild_log(store)
    assert set(labels(store)) >= set("ab")


def test_a_repair_adopts_nothing_that_was_never_committed(store):
    with pytest.raises(ValueError, match="refused"), Writer(store) as writer:
        [refused] = label(writer, "a", "refused")
        raise ValueError("refused")
    remove(store / "log", store / "head")
    exudask.status(store, repair=True)
    assert labels(store)["a"] == "second"
    assert not (store / refused.path).exists()


def test_a_repair_is_refused_beside_a_living_job(store):
    with Writer(store), pytest.raises(exudask.ExudaskError, match="Another job"):
        remove(store / "log")
        rebuild_log(store)


def test_ctrl_c_within_a_commit_never_gets_its_batch_swept(store, monkeypatch):
    with Writer(store) as writer:
        create = writer.backend.create_group

        def interrupted(*arguments):
            create(*arguments)
            raise KeyboardInterrupt

        monkeypatch.setattr(writer.backend, "create_group", interrupted)
        with pytest.raises(KeyboardInterrupt):  # As `--watch` takes it for a request to end.
            writer.commit(label(writer, "c"))
    assert set(labels(store)) == set("abc")


@pytest.mark.parametrize("harm", ["garbled", "lost"])
def test_a_harmed_stamp_is_found_and_costs_no_rows(store, harm):
    file = store / list(Snapshot(store).state.batches)[-1] / "zarr.json"
    file.unlink() if harm == "lost" else flip(file, b'"number": ')
    assert len(exudask.status(store, verify=True).damaged) == 1
    remove(store / "log")
    exudask.status(store, repair=True)
    assert labels(store) == {"a": "second", "b": "yes"}
    assert exudask.status(store, verify=True).damaged == ()


def test_runs_labels_and_forgetting_outlast_the_log(tmp_path, capsys):
    store, photos = tmp_path / "store", archive(tmp_path / "in", 2)
    exudask.ingest(photos, store, masks=masks_for(tmp_path / "masks", 2))
    screen(None, store)
    screen(None, store, settings={"threshold": 0.9}, make_current=True)
    shutil.copytree(store, tmp_path / "backup")
    exudask.forget(store, {"source": "in/001.jpg"})
    before, status = results(store), exudask.status(store)
    assert (len(status.runs), status.outlined) == (2, 1)

    # The worst of restores: a backup from before the forgetting, copied over the store.
    shutil.copytree(tmp_path / "backup", store, dirs_exist_ok=True, copy_function=_unless_there)
    remove(store / "log", store / "head")
    assert run(["status", str(store), "--verify"]) == 1
    assert run(["status", str(store), "--repair"]) == 0
    assert "Repaired" in capsys.readouterr().out
    assert (results(store), exudask.status(store)) == (before, status)
    assert screen(photos, store).screened == 0
    assert list(rows(store).index) == ["in/000.jpg"]
    assert jpeg(1, 0)[5000:5100] not in every_byte(store)


def _unless_there(source, target):
    if not Path(target).exists():
        shutil.copy(source, target)


def _replace_two(store):
    """One commit that adds two batches, drops two and changes a setting."""
    with Writer(store) as writer:
        old = list(writer.state.batches)[:2]
        writer.commit(label(writer, "a", "third") + label(writer, "c"), drop=old, current_run="y")
        writer.checkpoint()


@pytest.mark.parametrize("then", ["nothing", "no log"])
def test_a_commit_is_all_or_nothing_wherever_it_is_killed(store, tmp_path, then):
    seen = []
    for changes in itertools.count():
        copy = shutil.copytree(store, tmp_path / str(changes))
        with killed_after(changes) as kills:
            _replace_two(copy)
        if then == "no log":
            remove(copy / "log")
            assert rebuild_log(copy)
        with Writer(copy) as writer:
            seen.append((labels(writer), writer.state.current_run))
        assert {f"truth/{path.name}" for path in copy.glob("truth/*-*")} == {*writer.state.batches}
        remove(copy / "log", copy / "head")  # The writer has finished whatever the kill cut short.
        assert rebuild_log(copy)
        assert Snapshot(copy).state.batches == writer.state.batches
        if not kills:
            break
    old, new = ({"a": "second", "b": "yes"}, "x"), ({"a": "third", "b": "yes", "c": "yes"}, "y")
    assert [outcome for outcome, _ in itertools.groupby(seen)] == [old, new]


def test_a_killed_repair_is_made_again(store, tmp_path):
    remove(store / "log")
    for changes in itertools.count():
        copy = shutil.copytree(store, tmp_path / str(changes))
        with killed_after(changes) as kills:
            rebuild_log(copy)
        rebuild_log(copy)
        with Writer(copy) as writer:
            assert (labels(writer), writer.state.current_run) == ({"a": "second", "b": "yes"}, "x")
        if not kills:
            break
    assert changes > 4


@pytest.mark.parametrize("seed", range(2))
def test_a_rebuilt_log_has_the_same_batches_in_the_same_order(tmp_path, eager, seed):
    rng, expected = random.Random(seed), {}
    for _ in range(3):
        with Writer(tmp_path, create=True) as writer:
            for step in range(3):
                batches = list(writer.state.batches)
                groups = [[path] for path in rng.sample(batches, min(len(batches), 2))]
                planned = list(rewrites(writer, sections.TRUTH, groups))
                name = rng.choice("abcd")
                expected[name] = f"{writer.epoch} {step}"
                writer.commit(label(writer, name, expected[name]))
                successors = [batch for task in planned for batch in task()]
                writer.commit(successors, drop=[path for [path] in groups])
        remove(tmp_path / "log", tmp_path / "head")
        assert rebuild_log(tmp_path)
        assert list(Snapshot(tmp_path).state.batches) == list(writer.state.batches)
        assert labels(tmp_path) == expected


def test_no_flipped_bit_in_a_record_changes_the_state_unnoticed(store):
    backend, file = Snapshot(store).backend, records(store)[-1]
    intact, data, noticed = read_state(backend), file.read_bytes(), 0
    for position, bit in itertools.product(range(len(data)), (1, 32, 128)):
        file.write_bytes(data[:position] + bytes([data[position] ^ bit]) + data[position + 1 :])
        try:
            assert read_state(backend) == intact
        except Damaged:
            noticed += 1
    assert noticed > 2 * len(data)


@pytest.mark.parametrize(
    "fields",
    [
        {"set": {"batches": {}}},
        {"set": {"runs": []}},
        {"add": {"truth/1-aa": [0, 0]}},
        {"add": {"truth/1-aa": ["1", 0]}},
        {"add": {"../1-aa": [1, 0]}},
        {"add": {"/tmp/1-aa": [1, 0]}},
        {"drop": ["truth/1-aa"]},
        {"index": {"index/1-aa": ["truth/1-aa"]}},
        {"checkpoint": "yes"},
    ],
    ids=json.dumps,
)
def test_a_record_without_a_checksum_must_still_make_sense(store, fields):
    edit(records(store)[-1], lambda record: (record.pop("crc32"), record.update(fields)))
    with pytest.raises(Damaged, match="000000000005"):
        labels(store)


def test_what_could_not_be_read_back_is_never_committed(store):
    with Writer(store) as writer:
        for wrong in ({"current_run": 3}, {"colour": "red"}, {"drop": ["truth/1-aa"]}):
            with pytest.raises((ValueError, KeyError)):
                writer.commit(**wrong)
    assert Snapshot(store).state.number == writer.epoch
