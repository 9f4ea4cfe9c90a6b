"""How time and memory grow with the archive and the workers, and how soon `--watch` answers."""

import shutil
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np

import exudask
from benchmarks.measuring import Cost, copies, data_folder, print_table, python, resized, scratch
from exudask.models.model import Model

MANY = int(sys.argv[1]) if sys.argv[1:] else 2000


def plain_loops(inputs: Path, count: int) -> tuple[float, float]:
    """Wall and CPU seconds a photograph, in each of `count` processes that run side by side."""
    line = [sys.executable, "-m", "benchmarks.plain_loop", inputs]
    loops = [subprocess.Popen(line, stdout=subprocess.PIPE) for _ in range(count)]
    wall, cpu = np.mean([list(map(float, loop.communicate()[0].split())) for loop in loops], 0)
    return wall, cpu


def screen(inputs: Path, *options: object, module: str = "exudask") -> Cost:
    with scratch() as folder:
        return python("-m", module, "screen", inputs, "-o", folder / "store", *options)


def tenfold(title: str, few: Cost, many: Cost) -> list[str]:
    return [
        title,
        f"{few.wall:.1f} s, {many.wall:.1f} s",
        f"{many.wall / few.wall:.1f}×",
        f"{few.megabytes:.0f} MB, {many.megabytes:.0f} MB",
        f"{many.megabytes / few.megabytes:.2f}×",
    ]


def watch_latencies(originals: list[Path], folder: Path) -> list[float]:
    (folder / "in").mkdir(parents=True)
    exudask.screen(originals[0], folder / "store")
    stop, latencies = threading.Event(), []
    job = threading.Thread(
        target=lambda: exudask.screen(folder / "in", folder / "store", watch=True, stop=stop)
    )
    job.start()
    try:
        for number, original in enumerate(originals[1:21], 2):
            shutil.copyfile(original, folder / "in" / original.name)
            start = time.perf_counter()
            while (status := exudask.status(folder / "store")).ok + status.ungradable < number:
                if not job.is_alive():
                    raise RuntimeError("The watch stopped.")
                time.sleep(0.1)
            latencies.append(time.perf_counter() - start)
    finally:
        stop.set()
        job.join()
    return latencies


def main() -> None:
    originals = sorted((data_folder() / "idrid/grading/images").iterdir())[:100]
    with scratch() as folder:
        few, many = (copies(originals, folder / f"{n}", n) for n in (MANY // 10, MANY))
        (loop_wall, loop_cpu), (pair_wall, _) = (plain_loops(few, count) for count in (1, 2))
        one, two = (screen(many, "--workers", count) for count in (1, 2))
        local = screen(many, "--scheduler", "local", "--workers", 2)
        each, latencies = one.cpu / MANY, watch_latencies(originals, folder / "watch")
        rows = {
            "a plain loop over the same kernels, CPU a photograph": f"{1000 * loop_cpu:.0f} ms",
            "screen, CPU a photograph": f"{1000 * each:.0f} ms, {each / loop_cpu - 1:+.0%}",
            "one thread": f"{one.wall:.0f} s",
            "two threads": f"{two.wall:.0f} s, {one.wall / two.wall:.2f}×",
            "two workers of `local`": f"{local.wall:.0f} s, {one.wall / local.wall:.2f}×",
            "two plain loops side by side": f"{2 * loop_wall / pair_wall:.2f}×",
            "peak memory of a worker of `local`": f"{local.largest_child:.0f} MB",
            "--watch, from a file's arrival to its result": (
                f"median {statistics.median(latencies):.1f} s, worst {max(latencies):.1f} s"
            ),
        }
        print_table([f"{MANY:,} photographs of 12 MP, net", "measured"], rows.items())

        Model("idle").save(folder / "idle.npz")
        small, options = resized(originals, folder / "small", 800), ["--workers", 2]
        idle = [
            screen(
                copies(small, folder / f"small-{count}", count),
                *(*options, "--model", folder / "idle.npz"),
                module="benchmarks.with_idle",
            )
            for count in (MANY, 10 * MANY)
        ]
        print_table(
            ["two threads in one process", "time", "ratio", "peak memory", "ratio"],
            [
                tenfold(f"{MANY // 10:,} and {MANY:,} of 12 MP, net", screen(few, *options), two),
                tenfold(f"{MANY:,} and {10 * MANY:,} of 0.4 MP, a method that does no work", *idle),
            ],
        )


if __name__ == "__main__":
    main()
