"""Who may read a store, who may write it, and where it may be kept."""

import errno
import os
import stat

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem

import exudask
from exudask.errors import StorageError
from exudask.store import lease, sections
from exudask.store.backend import Backend
from exudask.store.batch import BatchWriter
from exudask.store.marks import Mark, Marks
from exudask.store.rebuild import rebuild_log
from exudask.store.snapshot import Snapshot
from exudask.store.writer import Writer
from tests.store.labels import contents, edit, label, labels
from tests.support import put


@pytest.fixture
def open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def modes(*folders):
    paths = [path for folder in folders for path in (folder, *folder.rglob("*"))]
    return {stat.S_IMODE(path.stat().st_mode) for path in paths}


def fill(store):
    with Writer(store, create=True) as writer:
        batch = BatchWriter(Backend(store), "findings/x", writer.epoch)  # As a worker does.
        batch.add({"photo_id": "a"}, blob=bytes(600_000))
        writer.commit(batch.finish())
        return modes(store)


@pytest.mark.parametrize(
    ("folder", "expected"),
    [(None, {0o700, 0o600}), (0o755, {0o700, 0o600}), (0o777, {0o770, 0o660})],
)
def test_a_store_is_closed_to_others(tmp_path, open_umask, folder, expected):
    if folder:
        (tmp_path / "store").mkdir(folder)
    assert fill(tmp_path / "store") == expected


def test_hidden_files_beside_a_new_store_keep_their_modes(tmp_path, open_umask):
    put(tmp_path / ".mine/file", b"")
    fill(tmp_path)
    assert modes(tmp_path / ".mine") == {0o777, 0o666}


def test_an_upgrade_closes_what_was_open(tmp_path):
    fill(tmp_path)
    edit(tmp_path / "zarr.json", lambda root: root.update(exudask={"format": 1}))
    for path in (tmp_path, *tmp_path.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
    assert fill(tmp_path) == {0o700, 0o600}


def test_rewriting_never_widens_a_mode(tmp_path, open_umask):
    tmp_path.chmod(0o770)
    fill(tmp_path)
    (tmp_path / "runs/zarr.json").chmod(0o600)
    assert fill(tmp_path) == {0o770, 0o660, 0o600}
    for path in tmp_path.rglob("zarr.json"):
        path.chmod(0o640)
    with Writer(tmp_path) as writer:
        writer.commit(label(writer, "a"))
    assert modes(tmp_path / "truth") == {0o770, 0o640}


def test_a_container_with_the_same_host_name_evicts_no_living_job(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "BEAT_SECONDS", 0.3)
    with Writer(tmp_path, create=True) as first:
        # In there, our process has no number.
        monkeypatch.setattr(lease.Path, "readlink", lambda path: "pid:[1]")
        monkeypatch.setattr(lease, "_started", lambda pid: None)
        with pytest.raises(exudask.ExudaskError, match="Another job"):
            Writer(tmp_path)
        first.commit(label(first, "a"))


def test_garbled_notes_stop_no_job(tmp_path):
    fill(tmp_path)
    for name in ("lease-1", "damage", "in-progress"):
        (tmp_path / "notes" / name).mkdir()
        (tmp_path / "notes" / name / "zarr.json").write_text("[")
    assert exudask.screen(None, tmp_path).screened == 0


def test_a_sweep_and_a_repair_leave_readers_marks_alone(tmp_path):
    fill(tmp_path)
    mark = Mark("a", 0, "reader", "yes")
    Marks(Backend(tmp_path)).add([mark])
    (tmp_path / "log/000000000001/zarr.json").unlink()
    assert rebuild_log(tmp_path)
    fill(tmp_path)
    assert Marks(Backend(tmp_path)).history() == {"a": {mark}}


def test_a_disk_without_hard_links_is_refused_and_can_be_read(tmp_path, monkeypatch):
    def link(*paths):
        raise OSError(errno.EPERM, "Operation not permitted")

    with Writer(tmp_path / "copied", create=True) as writer:
        writer.commit(label(writer, "a"))
    before = contents(tmp_path)
    monkeypatch.setattr(os, "link", link)
    for name in ("new", "copied"):
        with pytest.raises(StorageError, match="no hard links"):
            Writer(tmp_path / name, create=True)
    assert contents(tmp_path) == before
    assert labels(tmp_path / "copied") == {"a": "yes"}


class LooksThenWrites(MemoryFileSystem):
    pipe_file = fsspec.AbstractFileSystem.pipe_file


class WithoutSuffixRanges(MemoryFileSystem):
    """As Azure's blobs."""

    def cat_file(self, path, start=None, end=None):
        assert start is None or 0 <= start < end
        return super().cat_file(path, start, end)


def test_a_file_system_without_a_conditional_write_is_refused_untouched(monkeypatch):
    monkeypatch.setattr(fsspec, "url_to_fs", lambda *_, **__: (LooksThenWrites(), "/looks"))
    with pytest.raises(StorageError, match="no working conditional writes"):
        Writer("memory://looks", create=True)
    assert not LooksThenWrites().exists("/looks")


def test_shards_are_read_without_suffix_ranges(monkeypatch):
    monkeypatch.setattr(fsspec, "url_to_fs", lambda *_, **__: (WithoutSuffixRanges(), "/azure"))
    files = [os.urandom(400_000) for _ in range(3)]
    with Writer("memory://azure", create=True) as writer:
        batch = BatchWriter(writer.backend, sections.TRUTH, writer.epoch)
        for number, file in enumerate(files):
            batch.add({"photo_id": str(number)}, blob=file)
        writer.commit(batch.finish())
    store = Snapshot.open("memory://azure")
    assert [store.blob(row) for row in store.table(sections.TRUTH).to_pylist()] == files
