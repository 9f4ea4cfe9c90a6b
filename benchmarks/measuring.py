"""Running commands under measurement, making inputs, and printing tables."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import psutil


def data_folder() -> Path:
    if not os.environ.get("EXUDASK_DATA"):
        sys.exit("Set EXUDASK_DATA to the folder that holds idrid/, hei-med/ and rahim/.")
    return Path(os.environ["EXUDASK_DATA"]).resolve()


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="exudask-benchmark-") as folder:
        yield Path(folder)


@dataclass(frozen=True)
class Cost:
    """Seconds, and the peak resident megabytes of its own process and of any that it starts."""

    wall: float
    cpu: float
    megabytes: float
    largest_child: float


def command(*arguments: object) -> Cost:
    return python("-m", "exudask", *arguments)


def python(*arguments: object) -> Cost:
    start = time.perf_counter()
    line = [sys.executable, *map(str, arguments)]
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(line, stdout=output, stderr=output)
        # Sampled, since the kernel's own peak starts from that of the process that forked it.
        watched, peak, child_peak, samples = psutil.Process(process.pid), 0, 0, 0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak, samples = max(peak, watched.memory_info().rss), samples + 1
            if samples % 25 == 0:  # Finding children is slow.
                with contextlib.suppress(psutil.NoSuchProcess):
                    sizes = [child.memory_info().rss for child in watched.children()]
                    child_peak = max([child_peak, *sizes])
            time.sleep(0.02)
        _, status, usage = ended
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            raise RuntimeError(f"{line} gave {process.returncode}: {output.read().decode()}")
    cpu = usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - start, cpu, peak / 1e6, child_peak / 1e6)


def cpu_each(action: Callable[..., object], items: Sequence[object]) -> float:
    """CPU seconds an item, after one call to warm up."""
    action(items[0])
    start = time.process_time()
    for item in items:
        action(item)
    return (time.process_time() - start) / len(items)


def copies(originals: Sequence[Path], folder: Path, count: int) -> Path:
    """`count` files that go round the originals, each made distinct by bytes after its end."""
    for number in range(count):
        original = originals[number % len(originals)]
        file = folder / f"{number // 1000:03d}" / f"{number:06d}{original.suffix}"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(original.read_bytes() + b"%d" % number)
    return folder


def resized(originals: list[Path], folder: Path, width: int) -> list[Path]:
    folder.mkdir()
    for original in originals:
        picture = cv2.imread(str(original))
        scale = width / picture.shape[1]
        flag = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        cv2.imwrite(
            str(folder / original.name),
            cv2.resize(picture, None, fx=scale, fy=scale, interpolation=flag),
        )
    return sorted(folder.iterdir())


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
