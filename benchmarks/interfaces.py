"""Each command on 1, 100 and 2,000 photographs and on extreme ones, beside its floor.

Times are CPU seconds of the whole command. Other methods than `net` stop at 100 photographs
unless `--all` is given, which takes some hours.
"""

import io
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import exudask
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
from exudask.methods.registry import method_names
from exudask.report.overlay import encode

EXPORTS = {
    "table": "t.csv",
    "lesions": "l.csv",
    "masks": "m",
    "probabilities": "p",
    "overlays": "o",
}


def decoded(file: Path) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(file.read_bytes())))


def floors(files: list[Path]) -> dict[str, float]:
    """Seconds a photograph to decode it, and to encode an empty PNG of its size."""
    shapes = [Image.open(file).size[::-1] for file in files]
    return {
        "floor: decode the JPEGs": cpu_each(lambda file: Image.open(file).load(), files),
        "floor: write 8-bit PNGs": cpu_each(
            lambda s: encode(np.zeros(s, np.uint8), ".png"), shapes
        ),
        "floor: write 16-bit PNGs": cpu_each(
            lambda s: encode(np.zeros(s, np.uint16), ".png"), shapes
        ),
    }


def measure(
    originals: list[Path], masks: list[Path], count: int, folder: Path, methods: list[str]
) -> dict[str, float]:
    inputs, store = copies(originals, folder / "in", count), folder / "store"
    costs = {name: seconds * count for name, seconds in floors(originals[: min(count, 10)]).items()}
    costs["ingest"] = command("ingest", inputs, "-o", folder / "ingested").cpu
    costs["screen"] = command("screen", inputs, "-o", store).cpu
    costs["screen again"] = command("screen", inputs, "-o", store).cpu
    for method in methods:
        costs[f"screen --method {method}"] = command("screen", "-o", store, "--method", method).cpu
    costs["status"] = command("status", store).cpu
    for kind, name in EXPORTS.items():
        costs[f"export --{kind}"] = command("export", store, f"--{kind}", folder / name).cpu
    if count <= 100:
        costs["export --ome-zarr"] = command("export", store, "--ome-zarr", folder / "z").cpu
    costs["report"] = command("report", store, "-o", folder / "report").cpu
    if masks:
        costs["ingest --masks"] = command(
            "ingest", "-o", store, "--masks", copies(masks, folder / "truth", count)
        ).cpu
        costs["evaluate"] = command("evaluate", store).cpu
        if count >= 100:
            costs["train --method logistic"] = command(
                "train", store, "--method", "logistic", "-o", folder / "model"
            ).cpu
    pictures = [decoded(file) for file in originals[: min(count, 10)]]
    costs["exudask.detect, decoded and warm"] = cpu_each(exudask.detect, pictures) * count
    shutil.rmtree(folder)
    return costs


def print_costs(title: str, columns: dict[str, dict[str, float]]) -> None:
    names = dict.fromkeys(
        name for costs in sorted(columns.values(), key=len, reverse=True) for name in costs
    )
    rows = (
        [
            name,
            *(
                f"{c[name]:.{2 if c[name] < 1 else 1}f}" if name in c else ""
                for c in columns.values()
            ),
        ]
        for name in names
    )
    print_table([title, *columns], rows)


def main() -> None:
    cv2.setNumThreads(1)
    data, everything = data_folder(), "--all" in sys.argv
    others = [name for name in method_names() if name != "net"]
    photos, masks = (sorted((data / "hei-med" / part).iterdir()) for part in ("images", "exudates"))
    with scratch() as folder:
        for method in method_names():  # Compiles and caches the kernels.
            command("screen", photos[0], "-o", folder / "warm", "--method", method)
        cold = command("screen", photos[1], "-o", folder / "cold")
        print_table(
            ["wall time", "s"],
            [
                ("exudask --help", f"{command('--help').wall:.2f}"),
                ("screen, one photograph", f"{cold.wall:.2f}"),
            ],
        )
        columns = {}
        for count in (1, 100, 2000):
            whole = everything or count <= 100
            columns[f"{count:,}"] = measure(
                photos, masks * whole, count, folder / "n", others * whole
            )
        print_costs("CPU seconds, photographs of 4.3 MP", columns)

        test = data / "idrid/segmentation/test"
        areas = {
            f: np.count_nonzero(Image.open(test / "exudates" / f"{f.stem}_EX.tif").convert("L"))
            for f in (test / "images").iterdir()
        }
        graded = read_labels(str(data / "idrid/grading/grades.csv"))
        without = [
            data / "idrid/grading/images" / f"{row.name}.jpg" for row in graded if row.label == "no"
        ]
        kinds = {
            "0.3 MP": resized(photos[:10], folder / "small", 600),
            "50 MP": resized(photos[:5], folder / "large", 7480),
            "12 MP, no exudates": [file for file in without if file.exists()][:10],
            "12 MP, heavily diseased": sorted(areas, key=areas.get)[-5:],
        }
        print_costs(
            "CPU seconds, 20 photographs",
            {kind: measure(files, [], 20, folder / "k", []) for kind, files in kinds.items()},
        )


if __name__ == "__main__":
    main()
