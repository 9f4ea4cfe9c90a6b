"""The disc and the fovea, on photographs new to their network."""

import cv2
import numpy as np
import pandas as pd

from benchmarks.measuring import data_folder, print_table
from exudask.methods.registry import load_method
from exudask.retina.frame import frame_file
from exudask.retina.landmarks import find_landmarks
from recipes.idrid import graded, outlined


def miss(point, transform, truth) -> float:
    """The distance in the original's pixels, or NaN where no point was given."""
    return np.hypot(*np.subtract(transform.point_to_original(*point), truth)) if point else np.nan


def row(name: str, misses) -> list[str]:
    misses = np.array(misses)
    given = f"{np.isfinite(misses).sum()} of {len(misses)}"
    mean, median, near = np.nanmean(misses), np.nanmedian(misses), (misses <= 150).mean()
    return [name, given, f"{mean:.1f}", f"{median:.1f}", f"{near:.1%}"]


def main() -> None:
    cv2.setNumThreads(1)
    data, method = data_folder(), load_method("net")
    discs, foveas = [], []
    for photo in graded(data, holdout=True):
        frame, transform = photo.frame(method.side)
        found = find_landmarks(frame)
        discs.append(miss(found.disc, transform, photo.disc))
        foveas.append(miss(found.fovea, transform, photo.fovea))
    elsewhere = []
    for label in pd.read_csv(data / "hei-med/labels.csv").itertuples():
        file = data / "hei-med/images" / label.image
        frame, transform = frame_file(file.read_bytes(), method.side)
        elsewhere.append(miss(find_landmarks(frame).disc, transform, (label.disc_x, label.disc_y)))
    diameters = []
    for photo in outlined(data, "test"):
        frame, transform = photo.frame(method.side)
        given = (find_landmarks(frame).disc_diameter or np.nan) * transform.step
        diameters.append(abs(given - 2 * np.sqrt(photo.mask("disc").sum() / np.pi)))
    print_table(
        ["error in the original's pixels", "given", "mean", "median", "within 150, of all"],
        [
            row("disc, IDRiD grading holdout", discs),
            row("fovea, IDRiD grading holdout", foveas),
            row("disc, HEI-MED", elsewhere),
            row("disc diameter, IDRiD test", diameters),
        ],
    )


if __name__ == "__main__":
    main()
