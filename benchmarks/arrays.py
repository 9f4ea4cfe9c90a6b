"""`predict` and zarr input beside `screen` on files, and the Dataset of a million photographs."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest import mock

import dask.array as da
import numpy as np
import zarr
from PIL import Image
from zarr.codecs import BloscCodec

import exudask
from benchmarks.measuring import data_folder, print_table, scratch
from benchmarks.million import simulate
from exudask.rendering.pictures import encode

PHOTOGRAPHS, ROUNDS = 8, 2
# In a process of its own. The real photograph's name comes first: the others have no pictures.
ONE_IMAGE = """
import json, pickle, re, sys, time, dask.array, exudask.api.open, exudask.study.run_dataset
start = time.process_time()
image = exudask.open(sys.argv[1]).to_xarray()["probability"][0]
assert image.compute(scheduler="synchronous").max() > 0
seconds = time.process_time() - start
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
print(json.dumps([seconds, peak / 1e6, len(pickle.dumps(image.data.dask)) / 1e6]))
"""


def _cpu(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return time.process_time() - start


def _screen(given: Path, store: Path, number: int) -> None:
    assert exudask.screen(given, f"{store}-{number}", workers=1).screened == PHOTOGRAPHS


def _predict(photos: da.Array, _: int) -> None:
    found = exudask.predict(photos)
    # Masks are reduced, since a user would write them, and not hold them all.
    wanted = found[["status", "score"]].assign(
        area=found["mask"].sel(lesion_type="exudates").max(["y", "x"])
    )
    assert (wanted.compute(scheduler="synchronous")["status"] != "failed").all()


def side_by_side(originals: list[Path], folder: Path) -> list[tuple[str, str, str, str]]:
    pixels = np.stack([Image.open(original) for original in originals])
    for kind in ("jpg", "png"):
        (folder / kind).mkdir(parents=True)
    for original, rgb in zip(originals, pixels, strict=True):
        (folder / "jpg" / original.name).write_bytes(original.read_bytes())
        (folder / "png" / f"{original.stem}.png").write_bytes(encode(rgb, ".png"))
    for name, codec in {"zstd": "auto", "lz4": BloscCodec(cname="lz4")}.items():
        chunks = (1, *pixels.shape[1:])
        zarr.create_array(folder / name, data=pixels, chunks=chunks, compressors=codec)
    inputs = {"JPEG files": "jpg", "PNG files": "png", "zarr, zstd": "zstd", "zarr, LZ4": "lz4"}
    ways = {
        f"screen: {title}": partial(_screen, folder / name, folder / f"store-{name}")
        for title, name in inputs.items()
    }
    ways["predict: dask array in memory"] = partial(_predict, da.from_array(pixels, chunks))
    # The least of each, since the first round also loads and compiles.
    rounds = [[_cpu(partial(way, number)) for way in ways.values()] for number in range(ROUNDS)]
    each = np.min(rounds, axis=0) / len(pixels)
    return [
        (title, f"{cost * 1e3:.0f} ms", f"{cost / each[0]:.2f}", f"{cost / each[1]:.2f}")
        for title, cost in zip(ways, each, strict=True)
    ]


def one_image(store: Path) -> tuple[str, str, str]:
    output = subprocess.check_output([sys.executable, "-c", ONE_IMAGE, store])
    seconds, peak, graph = json.loads(output)
    return f"{seconds:.1f} s", f"{peak:.0f} MB", f"{graph:.0f} MB"


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    sets = {"IDRiD": "idrid/segmentation/train/images", "HEI-MED": "hei-med/images"}
    originals = {name: sorted((data_folder() / path).iterdir()) for name, path in sets.items()}
    with scratch() as folder:
        for name, files in originals.items():
            header = [name, "CPU a photograph", "× JPEG files", "× PNG files"]
            print_table(header, side_by_side(files[:PHOTOGRAPHS], folder / name))
        with mock.patch("os.fsync"):  # Building it is not what is measured.
            simulate(folder / "store", originals["IDRiD"][0], count)
        header = [f"of {count:,} photographs", "CPU after imports", "peak memory", "its graph"]
        print_table(header, [("to_xarray, and one image's maps", *one_image(folder / "store"))])


if __name__ == "__main__":
    main()
