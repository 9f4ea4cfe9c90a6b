"""50 kills at random moments, of the client, a worker or the scheduler, on loopback."""

import json
import os
import random
import runpy
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import exudask
from benchmarks.measuring import print_table, scratch
from exudask.store import sections
from exudask.store.runs import find_run
from exudask.store.snapshot import Snapshot
from tests import support

KILLS, PHOTOGRAPHS = 50, 200
PLUGINS = Path(support.__file__).parent / "plugins"


class Cluster:
    """A scheduler and two workers, as separate processes that outlive a client."""

    def __init__(self, folder: Path) -> None:
        file = folder / "scheduler.json"
        file.unlink(missing_ok=True)
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", str(file))
        support.wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.workers = [self._worker(), self._worker()]

    def _start(self, *arguments: str) -> subprocess.Popen:
        private = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        return subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *private], stderr=subprocess.DEVNULL
        )

    def _worker(self) -> subprocess.Popen:
        return self._start("worker", self.address, "--nthreads", "1", "--no-nanny")

    def kill_worker(self) -> None:
        (victim := self.workers.pop(0)).kill()
        victim.wait()
        self.workers.append(self._worker())

    def close(self) -> None:
        for process in (self.scheduler, *self.workers):
            process.kill()
            process.wait()


def committed(store: Path) -> dict:
    """When each result was computed. A photograph with two rows was doubled."""
    if not support.judged(store):
        return {}
    snapshot = Snapshot(store)
    section = find_run(snapshot).section
    table = snapshot.table(section)
    assert all(snapshot.all_rows(s).num_rows == table.num_rows for s in (section, sections.PHOTOS))
    return dict(zip(table["photo_id"].to_pylist(), table["screened_at"].to_pylist(), strict=True))


def main() -> None:
    os.environ["PYTHONPATH"] = str(PLUGINS)
    runpy.run_path(str(PLUGINS / "sitecustomize.py"))
    rng, kills, jobs = random.Random(0), Counter(), 0
    with scratch() as folder:
        inputs, model = support.archive(folder / "in", PHOTOGRAPHS), folder / "probe.npz"
        support.PROBE.save(model)
        support.screen(inputs, folder / "calm")
        expected, cluster = support.results(folder / "calm"), Cluster(folder)
        try:
            while kills.total() < KILLS:
                store, before, code = folder / f"store-{jobs}", {}, None
                while code != 0:
                    victim = rng.choice(
                        ["client on threads", "client of a cluster", "worker", "scheduler"]
                    )
                    where = "threads" if "threads" in victim else cluster.address
                    job = support.start(
                        "screen", inputs, "-o", store, "--model", model, "--scheduler", where
                    )
                    # Most kills come once results are flowing, and the rest during start-up.
                    flowing = rng.random() < 0.75
                    while flowing and job.poll() is None and support.judged(store) <= len(before):
                        time.sleep(0.3)
                    time.sleep(rng.uniform(0, 2))
                    if job.poll() is None and kills.total() < KILLS:
                        kills[victim] += 1
                        {"worker": cluster.kill_worker, "scheduler": cluster.close}.get(
                            victim, job.kill
                        )()
                    code, output = support.finish(job)
                    assert code in {"worker": (0,), "scheduler": (0, 1)}.get(victim, (0, -9)), (
                        output
                    )
                    if cluster.scheduler.poll() is not None:
                        cluster = Cluster(folder)
                    now = committed(store)
                    assert before.items() <= now.items(), (
                        "a committed result was lost or computed again"
                    )
                    before = now
                assert support.results(store) == expected
                assert exudask.status(store, verify=True).damaged == ()
                jobs += 1
        finally:
            cluster.close()
    print_table(["killed", "times"], sorted(kills.items()))
    print(
        f"\nAll {jobs} jobs of {PHOTOGRAPHS} photographs ended with an undisturbed job's results."
    )


if __name__ == "__main__":
    main()
