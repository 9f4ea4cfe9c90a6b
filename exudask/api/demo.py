"""`demo`: the main job from end to end, on synthetic patients, with no download."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import cv2
import numpy as np

from exudask.api.evaluate import evaluate
from exudask.api.export import export
from exudask.api.ingest import Summary, ingest
from exudask.api.report import report
from exudask.api.screen import screen
from exudask.atomic_files import write_atomically
from exudask.execution.engine import Compute
from exudask.exporting.outputs import output_folder
from exudask.methods.registry import DEFAULT_METHOD
from exudask.rendering.pictures import encode
from exudask.retina.synthetic import synthetic_photo

# Each eye's clusters of exudates, and its bleeds.
_LESIONS = ((0, 0), (1, 2), (2, 4), (0, 0), (4, 6), (7, 12), (0, 14), (3, 3))
_NOTE = (
    "These photographs are synthetic: lesions painted on copies of one public-domain photograph. "
    "They show how exudask works, not how accurate it is."
)


@dataclass(frozen=True)
class Demo:
    folder: Path
    store: Path
    summary: Summary


def write_synthetic_photos(folder: str | Path, count: int = 9) -> tuple[Path, Path]:
    """Write photographs, the last too blurred to judge, and masks. Gives the two folders."""
    photos, masks = Path(folder) / "synthetic", Path(folder) / "synthetic-masks"
    for seed in range(count):
        rgb, mask = synthetic_photo(seed, *_LESIONS[seed % len(_LESIONS)])
        if seed % 2:  # The other eye.
            rgb, mask = rgb[:, ::-1], mask[:, ::-1]
        if seed == count - 1:
            rgb = cv2.GaussianBlur(rgb, (0, 0), 12)
        picture = np.ascontiguousarray(rgb)
        cv2.putText(
            picture, "SYNTHETIC", (16, len(rgb) - 24), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (200,) * 3, 2
        )
        name = f"synthetic-{seed + 1:02d}"
        for file, content in (
            (photos / f"{name}.jpg", encode(picture, ".jpg")),
            (masks / f"{name}.png", encode(mask * np.uint8(255), ".png")),
        ):
            if not file.exists():
                write_atomically(file, content)
    return photos, masks


def demo(output: str | Path = "exudask-demo", **compute: Unpack[Compute]) -> Demo:
    """Paint lesions on copies of a public-domain photograph, screen them, and report.

    >>> exudask.demo("demo").summary.flagged
    5
    """
    folder = output_folder(output, "demo files")
    photos, masks = write_synthetic_photos(folder)
    store = folder / "demo.zarr"
    # Named, so that an earlier version's demo in this folder does not hold the model back.
    summary = screen(photos, store, method=DEFAULT_METHOD, make_current=True, **compute)
    ingest(None, store, masks=masks, **compute)
    export(
        store,
        table=folder / "results.csv",
        lesions=folder / "lesions.csv",
        overlays=folder / "overlays",
        **compute,
    )
    evaluate(store, **compute)
    report(store, folder / "report", note=_NOTE, **compute)
    return Demo(folder, store, summary)
