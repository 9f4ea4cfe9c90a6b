"""What the recipes of the bundled models share."""

from dataclasses import replace
from pathlib import Path

import exudask
from exudask.models.model import Model

BUNDLED = Path(exudask.__file__).parent / "models" / "bundled"
IDRID_CREDIT = (
    "Fitted on IDRiD, © Prasanna Porwal, Samiksha Pachade and Manesh Kokare, CC BY 4.0, "
    "doi:10.3390/data3030025"
)
# In IDRiD's full download, these grading photographs show the segmentation test set's eyes.
SHOW_TEST_EYES = {20, 27, 28, 57, 58, 59, 66, 73, 128, 186, 309, 313, 327, 328, 329, 356, 375}


def grading_photos(data: Path, *, holdout: bool = False) -> list[Path]:
    """IDRiD's grading photographs that may be fitted on, or those of the holdout."""
    numbered = {int(path.stem[-3:]): path for path in (data / "idrid/grading/images").glob("*.jpg")}
    usable = sorted(numbered.keys() - SHOW_TEST_EYES)
    return [numbered[number] for number in usable if (number % 4 == 0) == holdout]


def training_store(data: Path, folder: Path, *, outlined: bool = True) -> Path:
    """A store of the graded photographs outside the holdout, and of the outlined training ones."""
    data, store = Path(data), Path(folder) / ("idrid.zarr" if outlined else "idrid-graded.zarr")
    exudask.ingest(grading_photos(data), store, labels=data / "idrid/grading/grades.csv")
    if outlined:
        train = data / "idrid/segmentation/train"
        exudask.ingest(train / "images", store, masks=train / "exudates")
    return store


def bundle(model: Model) -> None:
    replace(model, credit=IDRID_CREDIT).save(BUNDLED / f"{model.method}.npz")
