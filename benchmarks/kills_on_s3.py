"""Kill jobs that write to a real S3 server: `python -m benchmarks.kills_on_s3 [KILLS [MINUTES]]`.

Each job is forked from this process, which has imported everything, and gets SIGKILL at a random
point of its processor time. It is started again until it finishes.
"""

import gc
import math
import os
import random
import runpy
import signal
import sys
import time
import traceback
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import cv2
import fsspec
import psutil
from aiobotocore.session import AioSession

import exudask
from benchmarks import seaweed
from benchmarks.kills import PLUGINS
from benchmarks.measuring import print_table, scratch
from exudask.rendering.pictures import encode
from exudask.store import sections, writer
from exudask.store.backend import Backend
from exudask.store.in_progress import note_in_progress
from exudask.store.log import read_state
from exudask.store.reader import BatchReader
from exudask.store.strays import list_batches, strays
from tests import support

PHOTOGRAPHS, SIDE = 12, 512


def run(job: Callable[[], object], seconds: float) -> float | None:
    """The processor time that a job took, or None if it was killed on reaching `seconds`."""
    if not (pid := os.fork()):
        gc.disable()
        try:
            job()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    process = psutil.Process(pid)
    while not (ended := os.wait4(pid, os.WNOHANG))[0]:
        if sum(process.cpu_times()[:2]) >= seconds:
            os.kill(pid, signal.SIGKILL)
        time.sleep(0.02)
    code = os.waitstatus_to_exitcode(ended[1])
    assert code in (0, -signal.SIGKILL), "a job failed"
    return None if code else ended[2].ru_utime + ended[2].ru_stime


def _files() -> fsspec.AbstractFileSystem:
    return fsspec.filesystem("s3", use_listings_cache=False)


@cache
def _keys(store: str, batch: str) -> list[tuple[str, str]]:
    """Which photographs a batch holds, and when they were stored or screened."""
    rows = BatchReader(Backend(store)).table(batch).to_pylist()
    return [(row["photo_id"], str(row.get("screened_at") or row["ingested_at"])) for row in rows]


def committed(store: str) -> tuple[set[tuple], list[str]]:
    """A store's photographs and findings, and the objects of its uncommitted batches."""
    backend = Backend(store)
    state, found = read_state(backend), []
    for batch in state.batches:
        if (kind := batch.partition("/")[0]) in (sections.PHOTOS, sections.FINDINGS):
            found += [(kind, *row) for row in _keys(store, batch)]
    assert len({row[:2] for row in found}) == len(found), "a photograph was doubled"
    # SeaweedFS goes on listing a folder for a while after its last object is deleted.
    names = strays(state, list_batches(backend))
    listed = [
        each for name in names for each in _files().find(f"{store}/{name}", detail=True).values()
    ]
    return set(found), [each["name"] for each in listed if each["type"] == "file"]


def photographs(folder: Path) -> Path:
    for index in range(PHOTOGRAPHS):
        rgb = support.picture(index % 4, 0 if index % 2 else 3)[0]
        small = encode(cv2.resize(rgb, (SIDE, SIDE), interpolation=cv2.INTER_AREA), ".jpg")
        support.put(folder / f"{index:03d}.jpg", small + bytes(index))
    return folder


def main(kills: float = 1000, minutes: float = math.inf) -> None:
    runpy.run_path(str(PLUGINS / "sitecustomize.py"))
    writer.RECORDS_PER_CHECKPOINT, writer.BATCHES_PER_INDEX = 8, 3  # So that kills hit those too.
    fsspec.config.conf["s3"] = {"session": AioSession()}  # Forks need not parse S3's description.
    rng, deadline = random.Random(0), time.monotonic() + 60 * minutes
    counts: Counter[str] = Counter()
    with scratch() as folder, seaweed.bucket(folder) as bucket:
        job = partial(support.screen, photographs(folder / "in"), workers=1)
        job(folder / "calm")
        expected = support.results(folder / "calm")
        # A fork that freed one of our clients would take its sockets out of our event loop.
        _clients = Backend(bucket), _files()
        whole = run(partial(job, f"{bucket}/calm"), math.inf)
        while counts["kills"] < kills and time.monotonic() < deadline:
            store, before, finished = f"{bucket}/{counts['jobs']}", set(), None
            latest = whole / 2
            while finished is None:
                more = counts["kills"] < kills and time.monotonic() < deadline
                moment = rng.uniform(0, latest) if more else math.inf
                latest *= 1.25  # Until there are new results: starting may take most of a job.
                finished = run(partial(job, store), moment)
                if not Backend(store).exists(""):
                    counts.update(["kills", "kills before there was a store"])
                    continue
                # Else they would be suspects, and each retry would start a Python of its own.
                note_in_progress(Backend(store), ())
                now, left_overs = committed(store)
                assert before <= now, "something committed was lost or computed again"
                if finished is None:
                    counts["kills"] += 1
                    counts["kills after new results"] += now != before
                    counts["kills that left uncommitted batches"] += bool(left_overs)
                if now != before:
                    before, latest = now, whole / 2
            assert not left_overs, left_overs
            assert support.results(store) == expected
            assert exudask.status(store, verify=True).damaged == ()
            counts["jobs"] += 1
            print(dict(counts), file=sys.stderr)
    print_table(["what", "times"], sorted(counts.items()))
    print(f"\nEvery job of {PHOTOGRAPHS} photographs ended with an undisturbed job's results.")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
