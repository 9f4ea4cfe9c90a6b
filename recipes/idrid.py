"""IDRiD's annotations, as the recipes of the two networks read them."""

import csv
import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from exudask.arrays import Array
from exudask.lesion_types import LESION_TYPES
from exudask.retina.frame import Transform, frame_file
from recipes.common import grading_photos

SUFFIXES = dict(zip((*LESION_TYPES, "disc"), ("EX", "HE", "MA", "SE", "OD"), strict=True))


@dataclass(frozen=True)
class Photo:
    """An outlined photograph has masks. A graded one has grades and centres, in its own pixels.

    `grade` is the risk of macular oedema, 0 to 2, and `retinopathy` the international grade.
    """

    path: Path
    grade: int | None = None
    disc: tuple[float, float] | None = None
    fovea: tuple[float, float] | None = None
    retinopathy: int | None = None

    @property
    def number(self) -> int:
        return int(self.path.stem.removeprefix("IDRiD_"))

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.path.read_bytes()).hexdigest()

    def frame(self, side: int) -> tuple[Array, Transform]:
        return frame_file(self.path.read_bytes(), side)

    def mask(self, kind: str) -> Array:
        """(height, width) bool. A kind without a file is absent from the eye."""
        path = self.path.parents[1] / kind / f"{self.path.stem}_{SUFFIXES[kind]}.tif"
        if not path.exists():
            return np.zeros(Image.open(self.path).size[::-1], bool)
        return np.atleast_3d(Image.open(path))[..., 0] > 0


def outlined(data: Path, split: str = "train") -> list[Photo]:
    return list(map(Photo, sorted((data / "idrid/segmentation" / split / "images").glob("*.jpg"))))


def graded(data: Path, *, holdout: bool = False) -> list[Photo]:
    """The grading photographs outside the holdout, or those of the holdout."""
    folder = data / "idrid/grading"

    def table(name: str) -> dict[str, tuple[float, float]]:
        _, *rows = csv.reader((folder / f"{name}.csv").read_text().splitlines())
        return {row[0]: (float(row[1]), float(row[2])) for row in rows if row and row[0]}

    grades, discs, foveas = table("grades"), table("disc_centres"), table("fovea_centres")
    return [
        Photo(path, int(grades[name][1]), discs[name], foveas[name], int(grades[name][0]))
        for path in grading_photos(data, holdout=holdout)
        for name in [path.stem]
    ]
