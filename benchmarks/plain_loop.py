"""`net`'s kernels over a folder, with neither Dask nor zarr. Prints wall and CPU seconds each."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2

from benchmarks.measuring import cpu_each
from exudask.methods.detectors.net import Net
from exudask.methods.findings import examine
from exudask.models.model import bundled
from exudask.retina.frame import frame_file


def loop(folder: Path) -> None:
    net, files = Net(bundled("net")), sorted(folder.rglob("*.jpg"))

    def one(file: Path) -> None:
        examine(net, *frame_file(file.read_bytes(), net.side))

    one(files[0])
    start = time.perf_counter()
    cpu = cpu_each(one, files)
    print((time.perf_counter() - start) / (len(files) + 1), cpu)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    # As in a job. In the main thread, glibc gives memory back so eagerly that the loop is slower.
    ThreadPoolExecutor(1).submit(loop, Path(sys.argv[1])).result()
