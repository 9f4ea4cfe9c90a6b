"""A store of format 1 has neither checksums nor stamps, until its first writer upgrades it."""

import itertools
import json
import shutil
import zipfile
from pathlib import Path

import pytest

import exudask
from exudask.errors import Damaged
from exudask.store import lease, sections
from exudask.store.backend import Backend
from exudask.store.batch import write_rows
from exudask.store.rebuild import rebuild_log
from exudask.store.snapshot import Snapshot
from exudask.store.writer import Writer
from tests.store.labels import contents, edit, flip, killed_after, labels, records, remove
from tests.support import rows

LAST_EPOCH = 10


@pytest.fixture
def store(tmp_path):
    zipped = Path(__file__).parents[1] / "formats/version-1/store.zip"
    zipfile.ZipFile(zipped).extractall(tmp_path / "store")
    return tmp_path / "store"


def root(store):
    return json.loads((store / "zarr.json").read_text())["attributes"]["exudask"]


def held(store):
    state = Snapshot.open(store).state
    return (
        {path: (entry.rows, entry.size) for path, entry in state.batches.items()},
        state.runs,
        state.current_run,
    )


def test_reading_changes_nothing(store):
    before = contents(store)
    assert exudask.status(store, repair=True).ok == 3
    assert contents(store) == before


def test_an_upgrade_can_be_killed_anywhere(store, tmp_path):
    before, old_log = held(store), [file.read_bytes() for file in records(store)]
    for changes in itertools.count(0, 3):
        copy = shutil.copytree(store, tmp_path / str(changes))
        with killed_after(changes) as kills, Writer(copy):
            pass
        # Whatever the last release would still accept is as it left it.
        assert root(copy)["format"] == 2 or [f.read_bytes() for f in records(copy)] == old_log
        assert held(copy) == before
        with Writer(copy):
            assert root(copy) == {"format": 2}
        remove(copy / "log", copy / "head")
        assert rebuild_log(copy)
        assert held(copy) == before
        if not kills:
            break
    assert changes > 30


HARMS = {
    "newest record lost": lambda store: remove(records(store)[-1].parent),
    "gap": lambda store: remove(records(store)[4].parent),
    "bit in a name": lambda store: flip(records(store)[3], b"photos/1-"),
    "bit in a key": lambda store: flip(records(store)[8], b'"ad'),
    "bit in a run's settings": lambda store: flip(records(store)[10], b'"clusters": '),
    "bit in the current run": lambda store: flip(records(store)[10], b'"current_run": "'),
    "entry lost": lambda store: edit(records(store)[3], lambda record: record.update(add={})),
    "unknown section": lambda store: edit(
        records(store)[1], lambda record: record.update(add={"nowhere/1-aa": [1, 0]})
    ),
    "no log": lambda store: remove(store / "log"),
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_damaged_log_is_noticed_and_rebuilt(store, harm):
    batches, runs, current = held(store)
    table = rows(store)
    HARMS[harm](store)
    before = contents(store)
    for use in (held, Writer):
        with pytest.raises(Damaged, match="--repair"):
            use(store)
    assert contents(store) == before
    assert exudask.status(store, repair=True).outlined == 3
    if harm in ("no log", "bit in a run's settings"):  # The log alone held those.
        kept = ("method", "model", "side")
        assert all(held(store)[1][current][name] == runs[current][name] for name in kept)
        runs = held(store)[1]
    assert held(store) == (batches, runs, current)
    assert rows(store).equals(table)


def test_labels_whose_record_was_the_newest_are_not_swept(store):
    before = labels(store)
    remove(*(file.parent for file in records(store)[8:]), store / "models", store / "runs")
    remove(store / "metrics", store / "evaluations")
    with pytest.raises(Damaged, match="lost the batch truth/"):
        Writer(store)
    assert rebuild_log(store)
    assert labels(store) == before


@pytest.mark.parametrize("end", ["killed", "interrupted", "killed twice", "half-written"])
def test_the_left_overs_of_a_job_cut_short_are_swept_unasked(store, monkeypatch, end):
    backend, epoch = Backend(store), 1 if end == "killed twice" else LAST_EPOCH
    [stray] = write_rows(backend, sections.PHOTOS, epoch, [{"photo_id": "x"}])
    if end.startswith("killed"):
        monkeypatch.setattr(lease, "BEAT_SECONDS", 0.01)
        backend.put_group(lease.lease_path(LAST_EPOCH), {"host": "a", "pid": 1, "started": 1})
    elif end == "interrupted":
        backend.put_group("log/000000000016", {"set": {"listing_unfinished": True}, "by": "a"})
    elif end == "half-written":
        backend.delete_metadata(stray.path)
    with Writer(store):
        assert not (store / stray.path).exists()


def test_a_forgetting_that_was_killed_before_it_deleted_stays_done(store):
    photo = Snapshot(store).table(sections.PHOTOS).to_pylist()[0]
    write_rows(Backend(store), sections.FORGOTTEN, 16, [{"sha256": photo["sha256"]}])
    remove(store / "log")
    assert exudask.status(store, repair=True).outlined == 2
    repaired = Snapshot(store)
    for section in repaired.state.sections():
        assert photo["photo_id"] not in str(repaired.all_rows(section).to_pylist())
    assert not (store / photo["batch"]).exists()
