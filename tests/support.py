"""Small generated archives, and ways to run and compare jobs on them."""

import subprocess
import sys
import time
from functools import cache

import cv2
import numpy as np

import exudask
from exudask.models.model import Calibration, Model
from exudask.rendering.pictures import encode
from exudask.retina.synthetic import synthetic_photo

PROBE = Model("probe", calibration=Calibration(1.0, 2.0, 0.5))
SIDE = 706


@cache
def picture(seed, clusters=3):
    """A photograph and its mask, at half of the synthetic one's size."""
    rgb, mask = synthetic_photo(seed, clusters)
    rgb, mask = (
        cv2.resize(a, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        for a in (rgb, mask * np.uint8(255))
    )
    return rgb, mask >= 128


@cache
def jpeg(seed, clusters=3, blue=False):
    rgb = picture(seed, clusters)[0].copy()
    if blue:
        rgb[200:220, 400:420] = (0, 0, 255)
    return encode(rgb, ".jpg")


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def archive(folder, count):
    """Distinct files. Even ones have exudates, and odd ones none."""
    for index in range(count):
        put(
            folder / f"{index:03d}.jpg",
            jpeg(index % 4, 0 if index % 2 else 3) + b"\0" * (index // 4),
        )
    return folder


def masks_for(folder, count):
    for index in range(count):
        mask = picture(index % 4, 0 if index % 2 else 3)[1]
        put(folder / f"{index:03d}.png", encode(mask * np.uint8(255), ".png"))
    return folder


def screen(inputs, store, **options):
    return exudask.screen(inputs, store, **{"model": PROBE, **options})


def rows(store, **options):
    return exudask.open(store, **options).table.set_index("source")


def results(store):
    """All that must be the same however a job was run."""
    study = exudask.open(store)
    table = study.table.drop(columns="screened_at").to_csv(index=False)
    lesions = "".join(part.to_csv(index=False) for part in study.lesion_parts())
    sums = study.probabilities.sum(axis=(1, 2)).compute(scheduler="synchronous")
    return table, lesions, sums.tolist()


def start(*arguments, **options):
    command = [sys.executable, "-m", "exudask", *map(str, arguments)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )


def finish(process):
    output = process.communicate(timeout=240)[0]
    return process.returncode, output


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


def judged(store):
    """How many results a store that may not exist yet has committed."""
    try:
        return exudask.status(store).ok
    except exudask.UsageError:
        return 0


def every_byte(store):
    """A store's files, and its tables unpacked, for finding what should not be there."""
    from exudask.store.backend import Backend
    from exudask.store.reader import BatchReader

    reader = BatchReader(Backend(store))
    tables = [reader.table(str(path.parent.relative_to(store))) for path in store.rglob("table")]
    files = [path.read_bytes() for path in store.rglob("*") if path.is_file()]
    return b"".join(files) + str([table.to_pylist() for table in tables]).encode()
