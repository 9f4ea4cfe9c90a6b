"""`--scheduler local`, run as a user runs it."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

import exudask
from exudask.execution.local_cluster import _dashboard_address
from tests.execution.processes import all_gone, family, fetch, listening
from tests.support import archive, finish, judged, results, screen, start, wait_for

LOCAL = ("--scheduler", "local", "--workers", 1)


@contextmanager
def job(*arguments):
    with start(*arguments, *LOCAL, start_new_session=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_job_shows_its_metrics_on_loopback_only_and_leaves_no_process(tmp_path, probe):
    folder, store = archive(tmp_path / "in", 3), tmp_path / "store"
    (folder / "broken.jpg").write_bytes(b"no photograph")
    with job("screen", folder, "-o", store, "--model", probe, "--watch") as process:
        dashboard = re.fullmatch(r"Dashboard: (.*)/status\n", process.stdout.readline())[1]
        os.utime(folder / "broken.jpg", (0, 0))
        for outcome, count in (("screened", 3), ("failed", 1)):
            line = f'photographs_total{{outcome="{outcome}",task="screen_probe"}} {count}.0'
            wait_for(lambda line=line: line in fetch(f"{dashboard}/metrics"))
        assert 'stage_seconds_total{stage="detect"' in fetch(f"{dashboard}/metrics")
        processes = family(process.pid)
        sockets = listening(processes)
        assert len(sockets) >= 5  # The scheduler and the worker have two each, and the nanny one.
        assert {host for host, _ in sockets} == {"127.0.0.1"}
        process.kill()
        wait_for(lambda: all_gone(processes), 30)


def test_ctrl_c_stops_a_busy_cluster_with_one_sentence(tmp_path, probe):
    folder, store = archive(tmp_path / "in", 200), tmp_path / "store"
    with job("screen", folder, "-o", store, "--model", probe, "--set", "pause=0.5") as process:
        wait_for(lambda: time.sleep(0.3) or process.poll() is not None or judged(store))
        processes = family(process.pid)
        os.killpg(process.pid, signal.SIGINT)
        code, output = finish(process)
    said = [line for line in output.splitlines() if not line.startswith("photographs:")]
    assert code == 1
    assert [line.split()[0] for line in said] == ["Dashboard:", "exudask:"], output
    wait_for(lambda: all_gone(processes), 30)


def test_a_plain_script_with_a_running_event_loop_runs_once_and_quietly(tmp_path, probe):
    """There is no `if __name__` guard, and a notebook's event loop is running likewise."""
    screen(archive(tmp_path / "in", 2), tmp_path / "threads")
    (tmp_path / "script.py").write_text(
        "import asyncio, exudask\n"
        "async def cell():\n"
        "    return exudask.screen('in', 'store', model='probe.npz', scheduler='local',\n"
        "                          workers=1, performance_report='report.html')\n"
        "print(asyncio.run(cell()).screened)\n"
    )
    ran = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=240
    )
    assert ran.stdout == "2\n", ran.stderr
    assert re.fullmatch(r"Dashboard: http://127\.0\.0\.1:\d+/status\n", ran.stderr)
    assert results(tmp_path / "store") == results(tmp_path / "threads")
    assert "screen_probe" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("given", ["0", ":0", "127.0.0.1:0"])
def test_a_port_alone_means_loopback(given):
    assert _dashboard_address(given) == "127.0.0.1:0"


def test_wrong_options_are_refused_before_anything_starts(tmp_path):
    folder = archive(tmp_path / "in", 1)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for options, message in (
            ({"dashboard": str(taken.getsockname()[1])}, "cannot listen"),
            ({"dashboard": "yes"}, "HOST:PORT"),
            ({"performance_report": tmp_path / "missing" / "r.html"}, "folder that exists"),
            ({"scheduler": "lcoal"}, "threads, local or an address"),
        ):
            with pytest.raises(exudask.UsageError, match=message):
                exudask.ingest(folder, tmp_path / "store", **{"scheduler": "local"} | options)
    assert not (tmp_path / "store").exists()
