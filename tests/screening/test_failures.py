import errno
import os
import random
import shutil
import signal
import threading
import time

import psutil
import pytest
from distributed import system

import exudask
from exudask.inputs import zarr_pixels
from exudask.screening import coordinator
from exudask.store import batch
from tests.support import archive, finish, jpeg, judged, put, results, rows, screen, start, wait_for


def with_poison(folder):
    put(archive(folder, 6) / "003-poison.jpg", jpeg(0, blue=True))
    return folder


def assert_only_the_poison_failed(store, reason):
    table = rows(store)
    assert table["status"].drop("in/003-poison.jpg").tolist() == ["ok"] * 6
    assert table.loc["in/003-poison.jpg", "status"] == "failed"
    assert reason in table.loc["in/003-poison.jpg", "reason"]


def test_a_photograph_that_raises_fails_alone(tmp_path):
    assert (
        screen(with_poison(tmp_path / "in"), tmp_path / "s", settings={"on_blue": "raise"}).failed
        == 1
    )
    assert_only_the_poison_failed(tmp_path / "s", "ValueError")


def test_a_photograph_that_hangs_fails_alone(tmp_path, probe):
    screen(with_poison(tmp_path / "in"), tmp_path / "s", settings={"on_blue": "hang"}, timeout=4)
    assert_only_the_poison_failed(tmp_path / "s", "hung")


def test_on_threads_the_next_call_isolates_a_photograph_that_killed_the_last(tmp_path, probe):
    command = ["screen", with_poison(tmp_path / "in"), "-o", tmp_path / "s", "--model", probe]
    assert finish(start(*command, "--set", "on_blue=crash"))[0] == -signal.SIGKILL
    assert not exudask.status(tmp_path / "s").finished
    assert finish(start(*command, "--set", "on_blue=crash"))[0] == 3
    assert_only_the_poison_failed(tmp_path / "s", "crashed")


def test_on_a_cluster_a_photograph_that_kills_workers_fails_alone(tmp_path, probe, monkeypatch):
    # However slowly a worker restarts, it is not given up.
    monkeypatch.setenv("DASK_DISTRIBUTED__DEPLOY__LOST_WORKER_TIMEOUT", "1ms")
    command = ["screen", with_poison(tmp_path / "in"), "-o", tmp_path / "s", "--model", probe]
    code, output = finish(
        start(*command, "--set", "on_blue=crash", "--scheduler", "local", "--workers", 1)
    )
    assert code == 3, output
    assert_only_the_poison_failed(tmp_path / "s", "crashed")


def test_a_broken_model_stops_the_job_and_blames_no_photograph(tmp_path, monkeypatch):
    monkeypatch.setenv("PROBE_BROKEN", "1")
    with pytest.raises(exudask.ExudaskError, match="broken"):
        screen(archive(tmp_path / "in", 3), tmp_path / "s")
    assert rows(tmp_path / "s")["status"].tolist() == ["pending"] * 3
    monkeypatch.delenv("PROBE_BROKEN")
    assert exudask.screen(None, tmp_path / "s").status.ok == 3


def test_a_model_that_always_crashes_stops_the_job_and_blames_no_photograph(tmp_path, probe):
    command = ["screen", archive(tmp_path / "in", 1), "-o", tmp_path / "s", "--model", probe]
    finish(start(*command, "--set", "on_all=crash"))
    code, output = finish(start(*command, "--set", "on_all=crash"))
    assert (code, "self-test" in output) == (1, True), output
    assert rows(tmp_path / "s")["status"].tolist() == ["pending"]


def test_a_mount_that_workers_lack_stops_the_job(tmp_path, monkeypatch):
    def absent(uri):
        raise FileNotFoundError

    monkeypatch.setattr(zarr_pixels, "read_bytes", absent)
    with pytest.raises(exudask.ExudaskError, match="same mounts"):
        screen(archive(tmp_path / "in", 2), tmp_path / "s")
    assert exudask.status(tmp_path / "s").failed == 0


@pytest.mark.parametrize("lost", ["in", "in/001.jpg"])
def test_a_vanished_folder_stops_the_job_but_a_vanished_file_fails(tmp_path, monkeypatch, lost):
    hand_out = coordinator.Coordinator._hand_out

    def unmount_first(self):
        if (tmp_path / lost).exists() and not self._listing.active:
            shutil.move(tmp_path / lost, tmp_path / "elsewhere")
        if not self._listing.active:
            hand_out(self)

    monkeypatch.setattr(coordinator.Coordinator, "_hand_out", unmount_first)
    if lost == "in":
        with pytest.raises(exudask.ExudaskError, match="mounted"):
            screen(archive(tmp_path / "in", 2), tmp_path / "s")
        monkeypatch.undo()
        assert screen(None, tmp_path / "s").status.pending == 2
        shutil.move(tmp_path / "elsewhere", tmp_path / "in")
        assert screen(None, tmp_path / "s").status.ok == 2
    else:
        screen(archive(tmp_path / "in", 2), tmp_path / "s")
        assert rows(tmp_path / "s")["status"].tolist() == ["ok", "failed"]


def test_passing_storage_errors_are_retried(tmp_path, monkeypatch):
    def flaky(function):
        local = threading.local()

        def call(*arguments, **options):
            local.fail = not getattr(local, "fail", False)
            if local.fail:
                raise OSError(errno.EIO, "Input/output error")
            return function(*arguments, **options)

        return call

    screen(archive(tmp_path / "in", 3), tmp_path / "calm")
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    monkeypatch.setattr(zarr_pixels, "read_bytes", flaky(zarr_pixels.read_bytes))
    monkeypatch.setattr(batch.zarr, "create_array", flaky(batch.zarr.create_array))
    monkeypatch.setattr(os, "link", flaky(os.link))
    screen(tmp_path / "in", tmp_path / "s")
    assert results(tmp_path / "s") == results(tmp_path / "calm")


@pytest.mark.parametrize("seed", range(4))
def test_after_a_full_disk_the_same_call_finishes_the_job(tmp_path, monkeypatch, seed):
    screen(archive(tmp_path / "in", 5), tmp_path / "calm")
    left, sync = [random.Random(seed).randrange(2, 150)], os.fsync

    def filling(descriptor):
        left[0] -= 1
        if left[0] < 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", filling)
        screen(tmp_path / "in", tmp_path / "s")
    screen(tmp_path / "in", tmp_path / "s")
    assert results(tmp_path / "s") == results(tmp_path / "calm")


def test_kills_at_random_moments_lose_nothing_and_double_nothing(tmp_path, probe):
    folder, store, rng = archive(tmp_path / "in", 40), tmp_path / "s", random.Random(7)
    command = [
        "screen",
        folder,
        "-o",
        store,
        "--model",
        probe,
        "--set",
        "pause=0.1",
        "--workers",
        1,
    ]
    committed = {}
    for victim in ("client", "interrupt", "worker"):
        job = start(*command, *(["--scheduler", "local"] if victim == "worker" else []))
        wait_for(lambda known=committed: judged(store) > len(known))
        time.sleep(rng.uniform(0, 0.3))
        if victim == "worker":
            max(
                psutil.Process(job.pid).children(recursive=True), key=lambda p: p.memory_info().rss
            ).kill()
        else:
            job.send_signal(signal.SIGKILL if victim == "client" else signal.SIGINT)
        code, output = finish(job)
        assert code == {"client": -9, "interrupt": 1, "worker": 0}[victim], output
        assert "Traceback" not in output or victim == "worker"
        table = rows(store)
        assert len(table) == 40 and exudask.status(store).finished == (victim == "worker")
        now = table["screened_at"].dropna().to_dict()
        assert committed.items() <= now.items()
        committed = now
    screen(folder, tmp_path / "calm", settings={"pause": 0.1}, workers=8)
    assert results(store) == results(tmp_path / "calm")
    assert exudask.status(store, verify=True).damaged == ()


def test_watch_takes_new_files_waits_for_growing_ones_and_stays_tidy(tmp_path, monkeypatch):
    monkeypatch.setattr("exudask.screening.watching._QUIET_SECONDS", 0.05)
    monkeypatch.setattr("exudask.screening.watching._POLL_SECONDS", 0.05)
    monkeypatch.setattr("exudask.screening.watching._SETTLING_SECONDS", 600)
    folder, store, stop = tmp_path / "in", tmp_path / "s", threading.Event()
    folder.mkdir()
    job = threading.Thread(
        target=screen, args=(folder, store), kwargs={"watch": True, "stop": stop}
    )
    job.start()
    try:
        put(folder / "growing.jpg", jpeg(0)[:9000])
        for count in range(1, 18):
            put(folder / f"{count}.jpg", jpeg(1) + bytes(count))
            wait_for(lambda count=count: judged(store) == count)
        assert exudask.status(store).failed == 0
        put(folder / "growing.jpg", jpeg(0))
        wait_for(lambda: judged(store) == 18)
        wait_for(lambda: len(list((store / "photos").iterdir())) < 8)
    finally:
        stop.set()
        job.join()
    assert rows(store)["status"].tolist() == ["ok"] * 18
    assert len(list((store / "log").iterdir())) < 70
    assert exudask.status(store, verify=True).damaged == ()


def test_under_a_memory_cap_a_huge_file_fails_alone(tmp_path, monkeypatch):
    huge = put(archive(tmp_path / "in", 4) / "001-huge.jpg", jpeg(0))
    os.truncate(huge, 500 * 2**20)
    own = psutil.Process().memory_info()
    monkeypatch.setattr(system, "MEMORY_LIMIT", (own.rss - own.shared + 300 * 2**20) / 0.9)
    assert exudask.ingest(tmp_path / "in", tmp_path / "s").ingested == 4
    assert "memory" in rows(tmp_path / "s").loc["in/001-huge.jpg", "reason"]
