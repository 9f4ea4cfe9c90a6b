"""How often real photographs are turned away, and how often degraded ones are let through."""

import time
from collections import defaultdict
from collections.abc import Callable

import cv2
import numpy as np

from benchmarks.measuring import data_folder, print_table
from exudask.arrays import Array
from exudask.inputs.labels import read_labels
from exudask.inputs.photos import decode
from exudask.retina.frame import frame_file, frame_photo, in_field
from exudask.retina.gradability import assess

SIDE, OTHER_SIDE = 1280, 512
DEGRADED_EVERY = 14


def blur(share: float) -> Callable[[Array], Array]:
    return lambda rgb: cv2.GaussianBlur(rgb, (0, 0), share * find_diameter(rgb))


def find_diameter(rgb: Array) -> float:
    transform = frame_photo(rgb, 64)[1]
    return transform.side * transform.step


DEGRADATIONS: dict[str, Callable[[Array], Array]] = {
    "scaled to 500 pixels": lambda rgb: cv2.resize(
        rgb, (500, 500 * len(rgb) // rgb.shape[1]), interpolation=cv2.INTER_AREA
    ),
    "blurred, σ = 1/400 of the field": blur(1 / 400),
    "blurred, σ = 1/250": blur(1 / 250),
    "blurred, σ = 1/150": blur(1 / 150),
    "exposure × 0.4": lambda rgb: cv2.convertScaleAbs(rgb, alpha=0.4),
    "exposure × 0.08": lambda rgb: cv2.convertScaleAbs(rgb, alpha=0.08),
    "exposure × 1.6": lambda rgb: cv2.convertScaleAbs(rgb, alpha=1.6),
    "veiled to 15 % contrast": lambda rgb: cv2.convertScaleAbs(rgb, alpha=0.15, beta=200),
    "red-free": lambda rgb: cv2.merge([rgb[..., 1]] * 3),
}


def main() -> None:
    cv2.setNumThreads(1)
    data = data_folder()
    ethnicity = {
        row.name: row.columns["ethnicity"] for row in read_labels(data / "hei-med/labels.csv")
    }
    files = sorted(data.glob("**/images/*.jpg"))
    groups: dict[str, list[bool]] = defaultdict(list)
    brightness, framing, assessing, changed = [], 0.0, 0.0, 0
    for file in files:
        content = file.read_bytes()
        start = time.process_time()
        frame, transform = frame_file(content, SIDE)
        framed = time.process_time()
        flaw = assess(frame, transform)
        framing += framed - start
        assessing += time.process_time() - framed
        changed += bool(flaw) != bool(assess(*frame_file(content, OTHER_SIDE)))
        brightness.append(frame[::8, ::8][in_field(frame[::8, ::8])].mean())
        if file.name in ethnicity:
            names = ["HEI-MED", f"HEI-MED, {ethnicity[file.name]}"]
        else:
            held_out = "test" in file.parts or (
                "grading" in file.parts and int(file.stem[-3:]) % 4 == 0
            )
            names = ["IDRiD, test and holdout" if held_out else "IDRiD, training"]
        for name in ("All", *names):
            groups[name].append(bool(flaw))
    rows = dict(sorted(groups.items()))
    thirds = np.array_split(np.array(groups["All"])[np.argsort(brightness)], 3)
    for name, third in zip(("Darkest", "Middle", "Lightest"), thirds, strict=True):
        rows[f"{name} third"] = third.tolist()
    sample = [decode(file.read_bytes(), min_side=700).rgb for file in files[::DEGRADED_EVERY]]
    for name, degrade in DEGRADATIONS.items():
        rows[f"Sample, {name}"] = [
            bool(assess(*frame_photo(degrade(rgb), OTHER_SIDE))) for rgb in sample
        ]

    print_table(
        ["Photographs", "Number", "With a flaw", "Share"],
        ((name, len(v), sum(v), f"{100 * np.mean(v):.1f} %") for name, v in rows.items()),
    )
    print(f"\n{changed} answers differ between frames of {SIDE} and {OTHER_SIDE} pixels.")
    framing, assessing = 1000 * framing / len(files), 1000 * assessing / len(files)
    print(f"CPU a photograph: {framing:.1f} ms to decode and frame, {assessing:.1f} ms to assess.")


if __name__ == "__main__":
    main()
