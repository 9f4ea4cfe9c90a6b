"""What a job must leave as it was in the program, and on the machine, that runs it."""

import os
import re
import shutil
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import cv2
import dask.config
import pytest
import sklearn.cluster  # noqa: F401  It brings OpenMP.
from threadpoolctl import threadpool_info, threadpool_limits

from exudask.execution.schedulers import open_engine
from tests.support import archive, screen


def limits():
    pools = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
    return pools | {"opencv": cv2.getNumThreads()}


@pytest.fixture
def hosts_limits():
    opencv = cv2.getNumThreads()
    cv2.setNumThreads(3)
    with threadpool_limits(3):
        assert {pool["user_api"] for pool in threadpool_info()} == {"blas", "openmp"}
        assert set(limits().values()) == {3}
        yield limits()
    cv2.setNumThreads(opencv)


def test_overlapping_jobs_have_one_thread_until_the_last_ends(hosts_limits):
    with ThreadPoolExecutor(1) as other_thread, ExitStack() as second:
        with open_engine("first", workers=1):
            opening = other_thread.submit(second.enter_context, open_engine("second", workers=1))
            engine = opening.result()
        assert set(next(engine.map([limits], "limits")).values()) == {1}
        other_thread.submit(second.close).result()
    assert limits() == hosts_limits


def test_a_cluster_in_this_process_gets_its_limits_back(cluster, hosts_limits):
    def on_worker():
        from distributed import Client

        with Client(cluster, set_as_default=False) as client:
            return client.submit(limits, pure=False).result()

    before = on_worker()
    with open_engine("test", scheduler=cluster) as engine:
        seen = list(engine.map([limits] * 6, "limits"))
    assert {count for each in seen for count in each.values()} == {1}
    assert (limits(), on_worker()) == (hosts_limits, before)


def test_a_local_cluster_leaves_no_limits_in_the_environment(monkeypatch):
    names = [f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL")]
    for name in names:
        monkeypatch.delenv(name, raising=False)

    def settings():
        return [os.environ.get(name) for name in names], dask.config.get(
            "distributed.worker.memory.pause"
        )

    before = settings()
    with open_engine("test", scheduler="local", workers=1) as engine:
        assert settings() == before
        assert next(engine.map([settings], "settings")) == (["1"] * 3, False)
    assert settings() == before


def test_overlapping_screenings_leave_filters_and_limits_alone(tmp_path, hosts_limits):
    folder = archive(tmp_path / "in", 2)
    screen(folder, tmp_path / "first")  # Some libraries add filters as they are imported.
    before, together = (list(warnings.filters), limits()), threading.Barrier(2)

    def job(name):
        together.wait()
        return screen(folder, tmp_path / name, workers=2).screened

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(job, "ab")) == [2, 2]
    assert (warnings.filters, limits()) == before


def test_pytorch_keeps_its_threads(tmp_path):
    torch = pytest.importorskip("torch")
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        screen(archive(tmp_path / "in", 1), tmp_path / "store")
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)


JOB = """
import socket, sys, warnings

def watched(add):
    def add_filter(*args, **kwargs):
        caller = sys._getframe(1).f_globals["__name__"]
        assert not caller.startswith("exudask"), f"{caller} changes the warning filters"
        return add(*args, **kwargs)
    return add_filter

warnings.filterwarnings = watched(warnings.filterwarnings)
warnings.simplefilter = watched(warnings.simplefilter)

import exudask.methods.network.quantisation  # The first to import ONNX Runtime.
assert exudask.screen("in", "store").screened == 1
with socket.create_server(("127.0.0.1", 0)) as own:
    socket.socket().connect_ex(own.getsockname())  # Shows that the trace would see one.
"""


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_job_connects_to_nothing_and_keeps_no_device_id(tmp_path):
    archive(tmp_path / "in", 1)
    # ONNX Runtime holds back by itself where the environment looks like CI's.
    env = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    env |= {"HOME": str(tmp_path / "home"), "OPENBLAS_NUM_THREADS": "1"}
    (tmp_path / "home").mkdir()
    # Every connection is made to fail, so nothing is sent even if this test fails.
    calls = ["-e", "trace=connect,sendto,sendmsg", "-e", "inject=connect:error=ENETUNREACH"]
    strace = ["strace", "-f", "--seccomp-bpf", "-o", "trace", *calls]
    subprocess.run([*strace, sys.executable, "-c", JOB], cwd=tmp_path, env=env, check=True)
    addresses = re.findall(r'AF_INET.*?"(.*?)"', (tmp_path / "trace").read_text())
    assert addresses == ["127.0.0.1"]
    kept = [str(path.relative_to(tmp_path)) for path in (tmp_path / "home").rglob("*")]
    assert not [path for path in kept if re.search("microsoft|onnx|device", path, re.IGNORECASE)]
