"""Clusters that someone else started."""

import os
import pickle
import platform
import signal
import socket
import subprocess
import sys
import time
from functools import partial

import dask.config
import pytest
from distributed import Client, Security

import exudask
from exudask.errors import ExudaskError
from exudask.execution import versions
from exudask.execution.schedulers import open_engine
from exudask.execution.threads import Threads
from tests.execution.processes import fetch, scheduler, worker
from tests.execution.s3_server import placeless, upload
from tests.support import archive, finish, judged, rows, screen, start, wait_for

WITHOUT_EXUDASK = ("--preload", "import sys\nsys.modules['exudask'] = None")
ONLY_DASK = ("--preload", "import sys\nsys.modules.update(exudask=None, prometheus_client=None)")
IMPATIENT = {"distributed.comm.timeouts.connect": "0.5s"}


def thread_name():
    import threading

    return threading.current_thread().name


def runs_on_dask(**compute):
    with open_engine("test", **compute) as engine:
        return "Dask" in next(engine.map([partial(thread_name)], "name"))


def test_without_the_option_a_job_goes_where_dask_is_configured(cluster, tmp_path):
    (tmp_path / "scheduler").write_text(f'{{"address": "{cluster.scheduler_address}"}}')
    assert not runs_on_dask()
    assert runs_on_dask(scheduler=cluster)
    with dask.config.set({"scheduler-address": cluster.scheduler_address}):
        assert runs_on_dask()
        assert not runs_on_dask(scheduler="threads")
    with dask.config.set({"scheduler-file": str(tmp_path / "scheduler")}):
        assert runs_on_dask()
    with Client(cluster) as client:
        assert runs_on_dask()
        assert client.status == "running"
    with open_engine("test") as engine:
        assert isinstance(engine, Threads)


def test_jobs_have_readable_names_spans_and_metrics(cluster, tmp_path):
    screen(archive(tmp_path / "in", 1), tmp_path / "store", scheduler=cluster)
    assert "screen_probe" in cluster.scheduler.task_prefixes
    assert ("exudask screen",) in cluster.scheduler.extensions["spans"].spans_search_by_name
    [worker] = cluster.scheduler.workers.values()
    wait_for(lambda: worker.metrics.get("photographs") == 1, 20)
    assert (worker.metrics["failed"], "photographs/s" in worker.metrics) == (0, True)
    port = cluster.workers[0].http_server.port
    assert 'exudask_photographs_total{outcome="screened"}' in fetch(
        f"http://127.0.0.1:{port}/metrics"
    )


def test_workers_limits_the_share_of_a_larger_cluster(cluster):
    def busy():
        started = time.monotonic()
        time.sleep(0.05)
        return started, time.monotonic()

    with open_engine("test", scheduler=cluster, workers=1) as engine:
        times = [moment for span in engine.map([busy] * 4, "busy") for moment in span]
    assert times == sorted(times)


def test_a_stopped_job_frees_the_cluster(cluster, tmp_path):
    def until_cancelled():
        from exudask.execution.tasks import current_task

        wait_for(current_task.get().cancelled.is_set, 60)

    state = cluster.workers[0].state
    with open_engine("test", scheduler=cluster) as engine:
        engine.submit(until_cancelled, "wait", None)
        wait_for(lambda: state.executing_count)
    wait_for(lambda: not state.executing_count, 20)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="concerns glibc's allocator")
def test_a_nannys_worker_reuses_its_memory():
    script = (
        "import resource, numpy\n"
        "from exudask.execution.allocator import reuse_memory\n"
        "for _ in range(2):\n"
        "    before = resource.getrusage(0).ru_minflt\n"
        "    for _ in range(100):\n"
        "        numpy.ones(100_000)\n"
        "    print(resource.getrusage(0).ru_minflt - before)\n"
        "    reuse_memory()\n"
    )
    nanny = {"MALLOC_TRIM_THRESHOLD_": "65536"}
    faults = subprocess.check_output([sys.executable, "-c", script], env=os.environ | nanny)
    before, after = map(int, faults.split())
    assert after < before / 10


def test_a_named_cluster_that_is_not_there_is_an_error(tmp_path):
    folder = archive(tmp_path / "in", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        for settings, message in (
            ({"scheduler-address": f"tcp://{address}"}, "cannot be reached"),
            ({"scheduler-address": f"tls://{address}"}, "TLS settings"),
            ({"scheduler-file": str(tmp_path / "missing.json")}, "no scheduler file"),
        ):
            with dask.config.set(settings | IMPATIENT), pytest.raises(ExudaskError, match=message):
                exudask.ingest(folder, tmp_path / "store")
    assert not (tmp_path / "store").exists()


def test_a_worker_with_another_exudask_or_none_is_named(tmp_path):
    def pretend(version):
        sys.modules["exudask.version"] = module = type(sys)("exudask.version")
        module.__version__ = version

    folder = archive(tmp_path / "in", 1)
    with scheduler(tmp_path / "s", *ONLY_DASK) as head:
        ingest = partial(exudask.ingest, folder, scheduler=head.address)
        with (
            Client(head.address, set_as_default=False) as client,
            open_engine("test", scheduler=client) as engine,
            worker(head.address, tmp_path / "w", *WITHOUT_EXUDASK),
        ):
            with pytest.raises(ExudaskError, match="A worker has no exudask"):  # It joined late.
                next(engine.map([int], "test"))
            with pytest.raises(ExudaskError, match=r"worker tcp://.* has no exudask"):
                ingest(tmp_path / "store")
            client.run(pretend, "0.0.1")
            with pytest.raises(ExudaskError, match=r"has exudask 0\.0\.1, and the client"):
                ingest(tmp_path / "store")
    assert not (tmp_path / "store").exists()


def test_another_python_is_refused_before_it_gets_any_bytecode(cluster, tmp_path, monkeypatch):
    def no_bytecode(*arguments, **options):
        raise AssertionError("a function was sent")

    with open_engine("test", scheduler=cluster) as engine:
        monkeypatch.setattr(versions, "_PYTHON", "3.99")
        with pytest.raises(ExudaskError, match=r"A worker has Python 3\.\d+, and the client 3\.99"):
            next(engine.map([int], "test"))  # As one that joins late.
    for name in ("run", "run_on_scheduler", "submit"):
        monkeypatch.setattr(Client, name, no_bytecode)
    with pytest.raises(ExudaskError, match=r"scheduler has Python 3\.\d+, and the client 3\.99"):
        exudask.ingest(archive(tmp_path / "in", 1), tmp_path / "store", scheduler=cluster)
    assert not (tmp_path / "store").exists()


def test_the_check_of_versions_needs_neither_exudask_nor_our_python():
    """The standard pickle cannot write bytecode, and -S hides every installed package."""
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer)())"
    check = pickle.dumps(versions.checked(b"never opened"))
    said = subprocess.check_output([sys.executable, "-IS", "-c", script], input=check)
    assert said.strip() == b"('mismatch', ('exudask', None))"


def test_a_worker_with_hopelessly_little_memory_is_named(cluster, monkeypatch):
    [state] = cluster.scheduler.workers.values()
    monkeypatch.setattr(state, "memory_limit", 128 * 2**20)
    with pytest.raises(ExudaskError, match=r"only 128\.00 MiB: give it a --memory-limit"):
        runs_on_dask(scheduler=cluster)


def test_a_frozen_scheduler_stops_the_job(tmp_path):
    with (
        scheduler(tmp_path) as head,
        dask.config.set({"distributed.comm.timeouts.connect": "2s"}),
        pytest.raises(ExudaskError, match="scheduler was lost"),
        open_engine("test", scheduler=head.file) as engine,
    ):
        head.send_signal(signal.SIGSTOP)
        next(engine.map([int], "test"))


def test_workers_over_tls_need_only_s3_and_a_killed_scheduler_loses_nothing(s3, tmp_path, probe):
    keys, tls = Security.temporary(), {"DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION": "True"}
    (tmp_path / "both.pem").write_text(keys.tls_client_key + keys.tls_client_cert)
    for name in ("CA_FILE", "CLIENT__CERT", "WORKER__CERT", "SCHEDULER__CERT"):
        tls[f"DASK_DISTRIBUTED__COMM__TLS__{name}"] = str(tmp_path / "both.pem")
    folder, store = archive(tmp_path / "in", 5), f"{s3.bucket}/store"
    photos = upload(s3, folder, "in")
    screen(folder, tmp_path / "calm")
    s3.fault = lambda method, path: path.endswith("004.jpg") and wait_for(head.poll) and None
    with (
        scheduler(tmp_path / "s", "--protocol", "tls", env=tls) as head,
        worker(head.address, tmp_path / "w", env=tls),
    ):
        assert head.address.startswith("tls://127.0.0.1:")
        options = ("--model", probe, "--scheduler", head.file)
        with start("screen", photos, "-o", store, *options, env=os.environ | tls) as job:
            wait_for(lambda: time.sleep(0.5) or job.poll() is not None or judged(store))
            head.kill()
            code, output = finish(job)
    said = [line for line in output.splitlines() if not line.startswith(("photographs:", "Wait"))]
    assert (code, len(said)) == (1, 1), output
    assert "scheduler was lost" in said[0]
    done = (rows(store)["status"] == "ok").sum()
    assert 0 < done < 5
    assert screen(photos, store).screened == 5 - done
    assert placeless(store) == placeless(tmp_path / "calm")
