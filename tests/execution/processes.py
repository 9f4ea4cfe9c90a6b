"""Dask's own scheduler and worker commands, on loopback."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from urllib.request import ProxyHandler, build_opener

import psutil

from tests.support import wait_for

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def _process(command, *arguments, folder, env=None):
    folder.mkdir(exist_ok=True)
    whole = [sys.executable, "-m", f"distributed.cli.dask_{command}", *_LOOPBACK, *arguments]
    with (
        (folder / f"{command}.log").open("a") as log,
        subprocess.Popen(whole, cwd=folder, env=os.environ | (env or {}), stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def scheduler(folder, *arguments, env=None):
    """The process, with its `address` and its `file`."""
    file = folder / "scheduler.json"
    options = ("--port", "0", "--scheduler-file", file, *arguments)
    with _process("scheduler", *options, folder=folder, env=env) as process:
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        process.file, process.address = file, json.loads(file.read_text())["address"]
        yield process


def worker(address, folder, *arguments, env=None):
    options = ("--no-nanny", "--nthreads", "1", "--local-directory", folder, *arguments)
    return _process("worker", address, *options, folder=folder, env=env)


def fetch(url):
    return build_opener(ProxyHandler({})).open(url, timeout=60).read().decode()


def family(pid):
    parent = psutil.Process(pid)
    return [parent, *parent.children(recursive=True)]


def listening(processes):
    """The (host, port) of every socket on which these processes accept connections."""
    sockets = [each for process in processes for each in process.net_connections("inet")]
    return {tuple(each.laddr) for each in sockets if each.status == psutil.CONN_LISTEN}


def all_gone(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                return False
    return True
