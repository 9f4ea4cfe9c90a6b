"""Train and calibrate the bundled `net`: python -m recipes.net DATA_FOLDER"""

import logging
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from sklearn.model_selection import RepeatedStratifiedKFold

from exudask.methods.calibration import decision_figures, fit_calibration
from exudask.methods.detectors.net import Net
from exudask.methods.network.architecture import UNet
from exudask.methods.network.export import to_onnx
from exudask.methods.network.learning import learn
from exudask.methods.network.scenes import Scene
from exudask.models.model import Model
from recipes.common import bundle
from recipes.idrid import Photo, graded, outlined

LAYOUT = {"widths": [16, 32, 64, 96, 96], "depths": [1, 1, 2, 2, 2]}
STEPS, RATE, SEED = 45_000, 3e-3, 0
REVIEWS = (0.03, 0.08, 0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85)
SENSITIVITY = 0.9
MASK_THRESHOLD = 0.5


def split(data: Path) -> tuple[list[Photo], list[Photo]]:
    """The photographs that the network learns from, and those kept back to calibrate it."""
    photos = graded(data)
    kept = [p for p in photos if p.number % 4 in ((2, 3) if p.grade else (2,))]
    return outlined(data) + [p for p in photos if p not in kept], kept


def read_scene(photo: Photo) -> Scene:
    frame, transform = photo.frame(Net.side)
    if photo.grade is None:
        return Scene.of(frame, transform.mask_to_frame(photo.mask("exudates")))
    return Scene.of(frame, None if photo.grade else np.zeros(frame.shape[:2]))


def train(photos: Sequence[Photo], steps: int = STEPS) -> Model:
    torch.manual_seed(SEED)
    network = UNet(**LAYOUT, classes=1)
    torch.nn.init.constant_(network.head.bias, -4)
    scenes = [read_scene(photo) for photo in photos]
    network = learn(network, scenes, steps=steps, rate=RATE, reviews=REVIEWS, seed=SEED)
    hashes = tuple(photo.sha256 for photo in photos)
    return Model("net", {"onnx": to_onnx(network)}, LAYOUT, trained_on=hashes)


def calibrate(model: Model, photos: Sequence[Photo]) -> Model:
    """Fit the score. The decision's figures come from cross-validating that fit."""
    method = Net(model)
    evidence = np.array([method.run(photo.frame(Net.side)[0][None])[0][1] for photo in photos])
    positive = np.array([bool(photo.grade) for photo in photos])
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=20, random_state=SEED)
    figures = [
        decision_figures(
            evidence[out], positive[out], fit_calibration(evidence[fit], positive[fit], SENSITIVITY)
        )
        for fit, out in folds.split(evidence, positive)
    ]
    return replace(
        model,
        mask_threshold=MASK_THRESHOLD,
        calibration=fit_calibration(evidence, positive, SENSITIVITY),
        validation={name: float(np.mean([fold[name] for fold in figures])) for name in figures[0]},
        trained_on=tuple(sorted({*model.trained_on, *(photo.sha256 for photo in photos)})),
    )


if __name__ == "__main__":
    logging.basicConfig(level="INFO", format="%(message)s")
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    training, kept_back = split(Path(sys.argv[1]))
    calibrated = calibrate(train(training), kept_back)
    print(calibrated.validation)
    bundle(calibrated)
