"""Inputs, masks, models and the store on an object store."""

import itertools
import os
import pickle
import socket
from collections import Counter

import fsspec
import numpy as np
import pytest
import s3fs
import zarr

import exudask
from exudask.cli.main import run
from exudask.errors import Damaged, ExudaskError, StorageError
from exudask.models.model import Model
from exudask.store import sections
from exudask.store.backend import Backend
from exudask.store.batch import BatchWriter
from exudask.store.reader import BatchReader
from exudask.store.writer import Writer
from tests.execution.s3_server import placeless, upload
from tests.store.labels import label, labels
from tests.support import PROBE, archive, jpeg, masks_for, rows, screen


@pytest.fixture(scope="module")
def on_disk(tmp_path_factory):
    """Three photographs, and their results."""
    folder = tmp_path_factory.mktemp("disk")
    screen(archive(folder / "in", 3), folder / "store")
    return folder / "in", placeless(folder / "store")


@pytest.fixture
def photos(s3, on_disk):
    return upload(s3, on_disk[0], "in")


@pytest.fixture
def new_session():
    """For tests that change the credentials or the endpoint, which a session keeps."""
    s3fs.S3FileSystem.clear_instance_cache()
    yield
    s3fs.S3FileSystem.clear_instance_cache()


def test_everything_on_s3_gives_the_results_of_a_disk(s3, photos, on_disk, tmp_path):
    store, masks = f"{s3.bucket}/store", upload(s3, masks_for(tmp_path / "m", 3), "masks")
    s3.files.call_s3("put_object", Bucket=s3.bucket[5:], Key="store/")  # A console's new folder.
    PROBE.save(f"{s3.bucket}/models/probe[1].npz")
    assert exudask.ingest(photos, store, masks=masks).truth.masks == 3
    assert screen(None, store, model=f"{s3.bucket}/models/probe[1].npz").screened == 3
    assert placeless(store) == on_disk[1]
    assert exudask.status(store, verify=True).damaged == ()
    batch = exudask.open(store).catalogue.photos["batch"][0].as_py()
    assert zarr.open_array(f"{store}/{batch}/bytes", mode="r")[:2].tobytes() == b"\xff\xd8"


def test_a_second_run_reads_only_what_has_another_etag(s3, photos):
    def read():
        return [path[-7:] for method, path in s3.requests if ".jpg" in path and method != "LIST"]

    store = f"{s3.bucket}/store"
    s3.reset()
    screen(photos, store)
    assert sorted(read()) == ["000.jpg", "001.jpg", "002.jpg"]
    for name, change in (("000.jpg", b""), ("001.jpg", b"\1")):  # A new date, and new bytes.
        s3.files.pipe_file(f"{photos}/{name}", s3.files.cat_file(f"{photos}/{name}") + change)
    s3.reset()
    summary = screen(photos, store)
    assert (summary.known, summary.screened, read()) == (2, 1, ["001.jpg"])


def test_a_batch_takes_few_requests(s3):
    backend, rng = Backend(f"{s3.bucket}/store"), np.random.default_rng(0)
    blobs = [rng.bytes(1_000_000) for _ in range(8)]
    batch = BatchWriter(backend, sections.PHOTOS, 1)
    for number, blob in enumerate(blobs):
        batch.add({"photo_id": str(number)}, blob=blob)
    s3.reset()
    [written] = batch.finish()
    assert len(s3.requests) <= 6  # It has five objects.
    s3.reset()
    reader = BatchReader(backend)
    assert [reader.blob(row) for row in written.table.to_pylist()] == blobs
    assert len(s3.requests) <= 7  # Metadata, the shard's size and index, and 4 blocks of 31 chunks.


@pytest.mark.parametrize("wording", ["amazon", "other"])
def test_a_superseded_writer_cannot_commit(s3, wording):
    store = f"{s3.bucket}/store"
    old = Writer(store, create=True)
    old._lease.release()  # As if it had stalled until its lease ran out.
    with Writer(store) as new:
        new.commit(current_run="new")
        if wording == "other":  # Without the <Condition> that s3fs looks for.
            s3.fault = lambda method, path: (412, "PreconditionFailed") if method == "PUT" else None
        with pytest.raises(ExudaskError, match="taken over"):
            old.commit(current_run="old")
        s3.reset()
    with Writer(store) as later:
        assert later.state.current_run == "new"


@pytest.mark.parametrize("server", ["ignores them", "refuses them"])
def test_a_server_without_conditional_writes_is_refused_and_named(s3, server):
    with Writer(f"{s3.bucket}/copied", create=True):
        pass
    before = s3.files.cat(s3.files.find(s3.bucket))
    if server == "ignores them":
        s3.ignores_conditions = True
    else:
        s3.fault = lambda method, path: (501, "NotImplemented") if method == "PUT" else None
    for name in ("new", "copied"):
        with pytest.raises(StorageError, match="no working conditional writes"):
            Writer(f"{s3.bucket}/{name}", create=True)
    assert s3.files.cat(s3.files.find(s3.bucket)) == before


def test_a_commit_takes_few_requests_and_a_lost_log_is_rebuilt(s3):
    store = f"{s3.bucket}/store"
    with Writer(store, create=True) as writer:
        writer.commit(label(writer, "a"))
        batches = label(writer, "a", "no") + label(writer, "b")
        s3.reset()
        writer.commit(batches)
        # The record, the fence, the new head and the old one, and a stamp for each batch.
        assert len([path for _, path in s3.requests if "lease" not in path]) == 6
    s3.files.rm(f"{store}/log", recursive=True)
    with pytest.raises(Damaged, match="--repair"):
        Writer(store)
    assert exudask.status(store, repair=True).repaired == ("log",)
    assert labels(store) == {"a": "no", "b": "yes"}


def test_an_archived_object_is_named_and_is_no_damage(s3):
    store = f"{s3.bucket}/store"
    with Writer(store, create=True) as writer:
        writer.commit(label(writer, "a"))
    s3.fault = lambda method, path: (403, "InvalidObjectState") if "/c/" in path else None
    with pytest.raises(ExudaskError, match="archived"):
        exudask.status(store, repair=True)
    s3.reset()
    assert labels(store) == {"a": "yes"}


def test_passing_errors_change_nothing(s3, photos, on_disk):
    faults = itertools.cycle(
        [(500, "InternalError"), "drop", (409, "Conflict"), "truncate", "drop"]
    )
    tries = Counter()

    def every_other_try(method, path):
        tries[method, path] += 1
        return next(faults) if tries[method, path] % 3 == 1 else None

    s3.fault = every_other_try
    screen(photos, f"{s3.bucket}/store")
    assert placeless(f"{s3.bucket}/store") == on_disk[1]


@pytest.mark.parametrize(
    ("where", "fault", "message"),
    [
        ("GET", (500, "InternalError"), "keeps failing"),
        ("GET", "drop", "keeps failing"),
        ("GET", (400, "ExpiredToken"), "refuses the credentials"),
        ("GET", (404, "NoSuchBucket"), "no bucket"),
        ("LIST", (500, "InternalError"), "keeps failing"),
    ],
)
def test_lasting_errors_stop_the_job_and_blame_no_photograph(
    s3, photos, tmp_path, where, fault, message
):
    s3.files.pipe_file(f"{s3.bucket}/0.jpg", jpeg(3))
    inputs = [f"{s3.bucket}/0.jpg", s3.bucket]
    s3.fault = lambda method, path: fault if method == where else None
    with pytest.raises(StorageError, match=message) as stopped:
        screen(inputs, tmp_path / "store")
    assert ".jpg" not in str(stopped.value)
    assert set(rows(tmp_path / "store")["status"]) <= {"pending"}


def test_one_private_object_fails_alone(s3, photos, tmp_path):
    s3.fault = lambda method, path: (403, "AccessDenied") if "001" in path else None
    screen(photos, tmp_path / "store")
    assert list(rows(tmp_path / "store").sort_index()["status"]) == ["ok", "failed", "ok"]


def test_an_outage_is_neither_damage_nor_absence(s3, photos):
    store = f"{s3.bucket}/store"
    screen(photos, store)
    PROBE.save(f"{s3.bucket}/probe.npz")
    faults = [(500, "InternalError"), "truncate", (404, "NoSuchBucket"), (403, "AccessDenied")]
    for part, fault in zip(("store/zarr.json", "/log/", "/c/", "/bytes/"), faults, strict=True):
        s3.fault = lambda method, path, part=part, fault=fault: fault if part in path else None
        with pytest.raises(ExudaskError, match=r"keeps failing|no bucket|denies access"):
            exudask.status(store, verify=True)
    s3.fault = lambda method, path: (500, "InternalError")
    with pytest.raises(StorageError):
        Model.load(f"{s3.bucket}/probe.npz")
    s3.reset()
    assert Backend(store).attributes("notes/damage") is None


@pytest.mark.parametrize(
    ("trouble", "sentence"),
    [
        ("bucket", "There is no bucket s3://missing"),
        ("keys", "refuses the credentials (InvalidAccessKeyId)"),
        ("no keys", "No credentials were found"),
        ("endpoint", "cannot be reached"),
        ("s3fs", "install exudask with its s3 extra"),
    ],
)
def test_a_wrong_setup_gets_one_sentence(
    s3, on_disk, tmp_path, probe, monkeypatch, capsys, new_session, trouble, sentence
):
    bucket = "s3://missing" if trouble == "bucket" else s3.bucket
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        if trouble == "keys":
            monkeypatch.setenv("AWS_ACCESS_KEY_ID", "wrong")
        elif trouble == "no keys":
            monkeypatch.delenv("AWS_ACCESS_KEY_ID")
            monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
        elif trouble == "endpoint":
            monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        elif trouble == "s3fs":
            monkeypatch.setattr(fsspec, "url_to_fs", lambda *_, **__: __import__("no_s3fs"))
        local, there = str(on_disk[0]), f"{bucket}/x"
        for arguments in (
            ["ingest", local, "-o", there],
            ["ingest", there, "-o", str(tmp_path / "store")],
            ["screen", local, "-o", str(tmp_path / "store"), "--model", there],
            ["status", there],
        ):
            assert run(arguments) in (1, 2)
            [line] = capsys.readouterr().err.splitlines()
            assert sentence in line
    assert not (tmp_path / "store").exists()
    assert not s3.files.exists("missing")


def test_saving_a_model_never_creates_a_bucket(s3):
    with pytest.raises(StorageError, match="no bucket"):
        PROBE.save("s3://missing/models/probe.npz")


@pytest.mark.parametrize("place", ["disk", "s3"])
def test_forget_and_sweep_delete_in_the_store_named_and_no_other(s3, photos, tmp_path, place):
    files, root = (s3.files, s3.bucket) if place == "s3" else (fsspec.filesystem("file"), tmp_path)
    name = "s[1]" if os.name == "nt" else "s[1]*?"
    store, matching = f"{root}/{name}", f"{root}/s1x"

    def contents(folder):
        return {key.rpartition(folder[-3:])[2]: files.cat_file(key) for key in files.find(folder)}

    screen(photos, store)
    Backend(store).put_group("photos/1-0ff0")
    before = contents(store)
    for key, data in before.items():
        if place == "disk":
            files.makedirs((matching + key).rpartition("/")[0], exist_ok=True)
        files.pipe_file(matching + key, data)
    piece = jpeg(1, 0)[5000:5100]
    assert any(piece in data for data in before.values())
    exudask.forget(store, {"source": "in/001.jpg"})
    assert not any(piece in data or "1-0ff0/" in key for key, data in contents(store).items())
    assert sorted(rows(store).index) == ["in/000.jpg", "in/002.jpg"]
    assert contents(matching) == before


def test_forget_says_so_if_it_may_not_delete(s3, photos):
    screen(photos, f"{s3.bucket}/store")
    s3.fault = lambda method, path: (403, "AccessDenied") if method in ("DELETE", "POST") else None
    with pytest.raises(ExudaskError, match="denies access"):
        exudask.forget(f"{s3.bucket}/store", {"source": "in/001.jpg"})


def test_a_worker_without_the_stores_mount_writes_nothing(tmp_path):
    with Writer(tmp_path / "store", create=True) as writer:
        sent = pickle.dumps(writer)
    (tmp_path / "store").rename(tmp_path / "elsewhere")
    with pytest.raises(ExudaskError, match="cannot see the store"):
        pickle.loads(sent)
