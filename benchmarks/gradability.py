"""How often real photographs are turned away, and how often spoilt ones are let through."""

import csv
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks import damage
from benchmarks.measuring import data_folder, print_table
from exudask.arrays import Array
from exudask.inputs.photos import decode
from exudask.retina.frame import Transform, frame_file, frame_photo, in_field
from exudask.retina.landmarks import Landmarks, find_landmarks
from exudask.retina.quality import GOOD_ENOUGH, measure_quality

SIDE, SPOILT_EVERY = 1280, 36
RNG = np.random.default_rng(0)


def is_refused(frame: Array, transform: Transform, landmarks: Landmarks) -> bool:
    return measure_quality(frame, transform, landmarks).score < GOOD_ENOUGH


def as_jpeg(rgb: Array) -> Array:
    file = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 92])[1]
    return decode(file.tobytes()).rgb


def spoilt(frame: Array, found: Landmarks) -> Iterator[tuple[str, Array]]:
    """A frame with each flaw in turn."""
    (x, y), diameter = found.disc, found.disc_diameter

    def covered(cover: Callable[..., Array], sizes: tuple[float, float]) -> Array:
        size = RNG.uniform(*sizes) * diameter
        centre = found.fovea + RNG.uniform(-0.35, 0.35, 2) * size
        return cover(frame, centre, size, RNG.uniform(0.03, 0.6), RNG.uniform(0.5, 1))

    for cover in (damage.glare, damage.shadow, damage.smear):
        for sizes in ((1, 2), (2, 4)):
            name = f"{cover.__name__}, {sizes[0]} to {sizes[1]} disc diameters"
            yield name, as_jpeg(covered(cover, sizes))
    noise = RNG.normal(0, 2, (SIDE, SIDE, 1)) * in_field(frame)[..., None]
    noisy = (covered(damage.smear, (2, 4)) + noise).round().clip(0, 255).astype(np.uint8)
    yield "smear, 2 to 4, under added noise", noisy
    small = cv2.resize(frame, (640, 640))
    blur = partial(cv2.GaussianBlur, small, (0, 0))
    yield from ((f"blurred, σ = 1/{share} of the field", blur(640 / share)) for share in (400, 150))
    for gain in (0.08, 0.4, 1.6):
        yield f"exposure × {gain}", cv2.convertScaleAbs(small, alpha=gain)
    yield "veiled to 15 % contrast", cv2.convertScaleAbs(small, alpha=0.15, beta=200)
    yield "red-free", cv2.merge([small[..., 1]] * 3)
    for colours in (256, 64):
        banded = np.asarray(Image.fromarray(small).quantize(colours).convert("RGB"))
        yield f"an octree palette of {colours} colours", banded
    yield "64 colours, then saved as JPEG", as_jpeg(banded)
    yield "two eyes, touching", np.hstack([small[:, 8:-8], small[:, -8:8:-1]])
    zoom = RNG.uniform(0.04, 0.09) * SIDE / diameter
    yield "wide field, disc of 0.04 to 0.09", damage.widened(frame, zoom, RNG.uniform(1, 1.3))
    centre = round(x + np.sign(x - found.fovea[0]) * 0.1 * diameter), round(y)
    round_disc = cv2.circle(np.zeros_like(frame), centre, round(2.1 * diameter), (1, 1, 1), -1)
    yield "a clean view of the disc alone", frame * round_disc
    yield "clean, as by another camera", as_jpeg(damage.other_camera(frame, RNG))
    yield "scaled to 500 pixels", cv2.resize(frame, (500, 500), interpolation=cv2.INTER_AREA)


def group_of(file: Path) -> str:
    if "idrid" not in file.parts:
        return file.parts[-3]
    held_out = "test" in file.parts or ("grading" in file.parts and int(file.stem[-3:]) % 4 == 0)
    return "idrid, test and holdout" if held_out else "idrid, training"


def main() -> None:
    cv2.setNumThreads(1)
    data = data_folder()
    table = csv.DictReader((data / "rahim/grades.csv").read_text().splitlines())
    eyes = {row["image"]: row["eye"] for row in table}
    real, flawed = defaultdict(list), defaultdict(list)
    sides, brightness, refusals, seconds = [], [], [], 0.0
    for number, file in enumerate(files := sorted(data.glob("**/images/*.jpg"))):
        frame, transform = frame_file(file.read_bytes(), SIDE)
        start = time.process_time()
        found = find_landmarks(frame)
        refusals.append(is_refused(frame, transform, found))
        seconds += time.process_time() - start
        real[group_of(file)].append(refusals[-1])
        brightness.append(frame[::8, ::8][in_field(frame[::8, ::8])].mean())
        if file.name in eyes:
            sides.append(
                found.laterality and ("wrong", "right")[found.laterality == eyes[file.name]]
            )
        if number % SPOILT_EVERY == 0 and found.is_consistent and not refusals[-1]:
            for name, rgb in spoilt(frame, found):
                framed = frame_photo(rgb, SIDE)
                flawed[name].append(is_refused(*framed, find_landmarks(framed[0])))
    thirds = np.array_split(np.array(refusals)[np.argsort(brightness)], 3)
    for name, third in zip(("darkest", "middle", "lightest"), thirds, strict=True):
        real[f"{name} third"] = third.tolist()
    for title, rows in (("Photographs", real), ("Gradable photographs, changed", flawed)):
        print_table(
            [title, "Number", "Under the cut-off", "Share"],
            ((name, len(v), sum(v), f"{100 * np.mean(v):.1f} %") for name, v in rows.items()),
        )
    right, wrong, unsure = map(sides.count, ("right", "wrong", ""))
    print(f"\nLaterality on rahim: {right} right, {wrong} wrong, {unsure} left empty.")
    print(f"CPU a photograph for landmarks and quality: {1000 * seconds / len(files):.1f} ms.")


if __name__ == "__main__":
    main()
