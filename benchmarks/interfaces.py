"""Each command on 1 and 100 photographs and on extreme ones, beside its floor.

Times are CPU seconds of the whole command. `python -m benchmarks.interfaces 2000` takes an hour.
"""

import shutil
import sys
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import exudask
from benchmarks import floors as f
from benchmarks.measuring import (
    command,
    copies,
    cpu_each,
    data_folder,
    print_table,
    resized,
    scratch,
)
from exudask.inputs.labels import read_labels
from exudask.methods.registry import DEFAULT_METHOD, method_names

EXPORTS = {
    "table": ("t.csv", []),
    "lesions": ("l.csv", []),
    "masks": ("m", [f.PNG_8]),
    "probabilities": ("p", [f.PNG_16]),
    "overlays": ("o", [f.DECODE, f.JPEG]),
    "ome-zarr": ("z", [f.DECODE, f.LOSSLESS]),
}
REPORT_PICTURES = 200


def measure(originals: list[Path], masks: list[Path], count: int, folder: Path) -> dict[str, str]:
    """The floors, and then each command with its ratio to the sum of its own floors."""
    inputs, store = copies(originals, folder / "in", count), folder / "store"
    sample = slice(min(count, 10))
    start, each = f.start_up(), f.floors(originals[sample], masks[sample], folder)
    cells = {f"*{f.START}*": shown(start)}
    cells |= {f"*{name}*": shown(seconds * count) for name, seconds in each.items()}

    def time(title: str, steps: list[str], *arguments: object, times: int = count) -> None:
        cost, floor = command(*arguments).cpu, start + times * sum(each[step] for step in steps)
        cells[title] = f"{shown(cost)} ({cost / floor:.1f}×)"
        print(f"{count} photographs, {title}: {cells[title]}", file=sys.stderr)

    time("ingest", [f.DECODE], "ingest", inputs, "-o", folder / "ingested")
    time("screen", [f.DECODE, f.NETWORK], "screen", inputs, "-o", store)
    time("screen again", [], "screen", inputs, "-o", store)
    time("status", [], "status", store)
    for kind, (name, steps) in EXPORTS.items():
        time(f"export --{kind}", steps, "export", store, f"--{kind}", folder / name)
    shutil.rmtree(folder / "z")
    pictured = min(count, REPORT_PICTURES)
    time("report", [f.DECODE, f.JPEG], "report", store, "-o", folder / "report", times=pictured)
    if masks:
        truth = copies(masks, folder / "truth", count)
        time("ingest --masks", [f.MASKS], "ingest", "-o", store, "--masks", truth)
        time("evaluate", [f.DECODE, f.MASKS], "evaluate", store)
    pictures = list(islice(cycle(map(f.decoded, originals[sample])), count))
    seconds = cpu_each(exudask.detect, pictures)
    cells["`detect`, warm"] = f"{shown(seconds * count)} ({seconds / each[f.NETWORK]:.1f}×)"
    if masks and count > 100:  # Fine-tuning takes minutes, however few the photographs.
        cells["train"] = shown(command("train", store, "-o", folder / "model").cpu)
    for method in sorted(set(method_names()) - {DEFAULT_METHOD}):
        time(f"screen --method {method}", [f.DECODE], "screen", "-o", store, "--method", method)
    shutil.rmtree(folder)
    return cells


def shown(seconds: float) -> str:
    return f"{seconds:,.{2 if seconds < 1 else 1 if seconds < 100 else 0}f}"


def print_columns(title: str, columns: dict[str, dict[str, str]]) -> None:
    names = max(columns.values(), key=len)
    rows = ([name, *(cells.get(name, "") for cells in columns.values())] for name in names)
    print_table([title, *columns], rows)


def extremes(photos: list[Path], folder: Path) -> dict[str, tuple[list[Path], list[Path]]]:
    """Photographs and any masks, by kind."""
    test, grading = data_folder() / "idrid/segmentation/test", data_folder() / "idrid/grading"
    outlined = {
        file: test / "exudates" / f"{file.stem}_EX.tif" for file in (test / "images").iterdir()
    }
    areas = {file: np.count_nonzero(Image.open(m).convert("L")) for file, m in outlined.items()}
    sickest = sorted(areas, key=areas.get)[-5:]
    labels = read_labels(grading / "grades.csv")
    without = [grading / "images" / f"{row.name}.jpg" for row in labels if row.label == "no"]
    return {
        "0.3 MP": (resized(photos[:10], folder / "small", 600), []),
        "50 MP": (resized(photos[:5], folder / "large", 7480), []),
        "12 MP, no exudates": ([file for file in without if file.exists()][:10], []),
        "12 MP, heavily diseased": (sickest, [outlined[file] for file in sickest]),
    }


def main() -> None:
    cv2.setNumThreads(1)
    counts = list(map(int, sys.argv[1:])) or [1, 100]
    photos, masks = (
        sorted((data_folder() / "hei-med" / part).iterdir()) for part in ("images", "exudates")
    )
    with scratch() as folder:
        for method in method_names():  # Compiles and caches the kernels.
            command("screen", photos[0], "-o", folder / "warm", "--method", method)
        cold = command("screen", photos[1], "-o", folder / "cold")
        walls = {"exudask --help": command("--help"), "screen, one photograph": cold}
        print_table(["wall time", "s"], ((name, f"{c.wall:.2f}") for name, c in walls.items()))
        kinds = extremes(photos, folder)
        print_columns(
            "CPU seconds, 20 photographs",
            {kind: measure(*files, 20, folder / "k") for kind, files in kinds.items()},
        )
        print_columns(
            "CPU seconds, photographs of 4.3 MP",
            {f"{count:,}": measure(photos, masks, count, folder / "n") for count in counts},
        )


if __name__ == "__main__":
    main()
