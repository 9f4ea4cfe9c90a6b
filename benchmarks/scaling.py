"""How time and memory grow with the archive and the workers, and how soon `--watch` answers."""

import shutil
import statistics
import threading
import time
from pathlib import Path

import numpy as np

import exudask
from benchmarks.measuring import (
    Cost,
    command,
    copies,
    cpu_each,
    data_folder,
    print_table,
    resized,
    scratch,
)
from exudask.jobs.tasks import TaskContext, perform
from exudask.methods.detectors.net import Net
from exudask.methods.network.inference import exudate_probability
from exudask.methods.verdict import judge
from exudask.models.model import Model, bundled
from exudask.retina.frame import frame_file


class WithoutDask(Net):
    def run(self, frames: np.ndarray) -> list[tuple[np.ndarray, float]]:
        levels = self.quantise(exudate_probability(self.model, frames[0]))
        return [(levels, self.evidence(levels * np.float32(1 / 65535)))]


def plain_loop(files: list[Path]) -> float:
    """CPU seconds a photograph, with a task's limit on threads."""
    net = WithoutDask(bundled("net"))

    def one(file: Path) -> None:
        judge(net, *frame_file(file.read_bytes(), net.side), {})

    return perform(lambda: cpu_each(one, files), TaskContext())


def tenfold(
    title: str, originals: list[Path], count: int, folder: Path, *options: object, module: str
) -> list[object]:
    costs = []
    for size in (count, 10 * count):
        inputs = copies(originals, folder / "in", size)
        costs.append(command("screen", inputs, "-o", folder / "store", *options, module=module))
        shutil.rmtree(folder)
    few, many = costs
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
        inputs, loop = copies(originals, folder / "in", 400), plain_loop(originals)
        alone = command("screen", originals[0], "-o", folder / "alone", "--workers", 1)
        one, two = (
            command("screen", inputs, "-o", folder / f"t{n}", "--workers", n) for n in (1, 2)
        )
        start = command(
            "screen", originals[0], "-o", folder / "start", "--scheduler", "local", "--workers", 2
        )
        local = command(
            "screen", inputs, "-o", folder / "local", "--scheduler", "local", "--workers", 2
        )
        each = (one.cpu - alone.cpu) / 399

        def gain(whole: Cost, start_up: Cost) -> str:
            steady = (one.wall - alone.wall) / (whole.wall - start_up.wall)
            return f"{whole.wall:.1f} s, {one.wall / whole.wall:.2f}×; start-up aside {steady:.2f}×"

        latencies = watch_latencies(originals, folder / "watch")
        print_table(
            ["400 photographs, net", "measured"],
            [
                ("plain loop over the same kernels, CPU a photograph", f"{1000 * loop:.0f} ms"),
                ("screen, start-up aside", f"{1000 * each:.0f} ms, {each / loop - 1:+.1%}"),
                ("one thread", f"{one.wall:.1f} s, of which start-up {alone.wall:.1f} s"),
                (
                    "two threads",
                    gain(two, alone),
                ),
                (
                    "two workers of `local`",
                    gain(local, start),
                ),
                (
                    "--watch, from a file's arrival to its result",
                    f"median {statistics.median(latencies):.1f} s, worst {max(latencies):.1f} s",
                ),
            ],
        )
        Model("idle").save(folder / "idle.npz")
        small = resized(originals, folder / "small", 800)
        print_table(
            ["two threads in one process", "time", "ratio", "peak memory", "ratio"],
            [
                tenfold(
                    "200 and 2,000 of 12 MP, net", originals, 200, folder / "a", module="exudask"
                ),
                tenfold(
                    "2,000 and 20,000 of 0.4 MP, a method that does no work",
                    small,
                    2000,
                    folder / "b",
                    "--model",
                    folder / "idle.npz",
                    module="benchmarks.with_idle",
                ),
            ],
        )


if __name__ == "__main__":
    main()
