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
from exudask.methods.network.fine_tuning import train_on
from exudask.methods.network.learning import learn
from exudask.methods.network.scenes import Scene
from exudask.models.model import Model
from exudask.retina.frame import in_field
from recipes.common import bundle
from recipes.idrid import Photo, graded, outlined

LAYOUT = {"widths": [16, 32, 64, 96, 96], "depths": [1, 1, 2, 2, 2]}
STEPS, RATE, SEED = 36_000, 2.5e-3, 0
REVIEWS = (0.1, 0.2, 0.32, 0.45, 0.58, 0.7, 0.82)
HARDENING_STEPS, HARDENING_RATE = 2000, 3e-4
SENSITIVITY = 0.87  # Any higher, and a few drusen are enough to flag an eye.
MASK_THRESHOLD = 0.4  # The best Dice of a shorter run, on 14 photographs left out of it.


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
    arrays = learn(network, scenes, steps=steps, rate=RATE, reviews=REVIEWS, seed=SEED)
    hashes = tuple(photo.sha256 for photo in photos)
    return Model("net", arrays, LAYOUT, trained_on=hashes)


def read_defocused(photo: Photo, rng: np.random.Generator) -> Scene:
    """Blur raises a frame's gain, so it is applied before the detail is taken.

    Exudates are blurred only as far as they stay visible.
    """
    frame, transform = photo.frame(Net.side)
    sigma = np.exp(rng.uniform(np.log(2), np.log(14 if photo.grade == 0 else 5)))
    inside = in_field(frame).astype(np.float32)
    blurred = cv2.GaussianBlur(np.dstack([frame, inside]), (0, 0), sigma)
    colours = blurred[..., :3] / (blurred[..., 3:] + 1e-6)
    colours += rng.standard_normal(frame.shape, np.float32) * rng.choice([0, 0.7, 1.5])
    soft = (colours.round().clip(1, 255) * inside[..., None]).astype(np.uint8)
    if photo.grade == 0:
        return Scene.of(soft, np.zeros_like(inside))
    truth = transform.mask_to_frame(photo.mask("exudates"))
    return Scene.of(soft, cv2.GaussianBlur(truth, (0, 0), sigma / 2))


def harden(model: Model, photos: Sequence[Photo]) -> Model:
    """Train on with defocused copies, in which every smooth bright patch resembles a plaque."""
    rng = np.random.default_rng(SEED)
    copied = [p for p in photos if p.grade == 0][::2] + [p for p in photos if p.grade is None][::4]
    scenes = [*map(read_scene, photos), *(read_defocused(photo, rng) for photo in copied)]
    tuned = train_on(model, scenes, steps=HARDENING_STEPS, rate=HARDENING_RATE, seed=SEED)
    return replace(tuned, trained_on=model.trained_on)


def calibrate(model: Model, photos: Sequence[Photo]) -> Model:
    """Fit the score. The decision's figures come from cross-validating that fit."""
    method = Net(model)
    evidence = np.array([method.run(photo.frame(Net.side)[0])[1] for photo in photos])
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
    calibrated = calibrate(harden(train(training), training), kept_back)
    print(calibrated.validation)
    bundle(calibrated)
