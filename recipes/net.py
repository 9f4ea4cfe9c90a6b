"""Train and calibrate the bundled `net`: python -m recipes.net DATA_FOLDER"""

import logging
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold

from exudask.arrays import Array
from exudask.lesion_types import EXUDATES, LESION_TYPES
from exudask.methods.calibration import decision_figures, fit_calibration
from exudask.methods.detectors.net import Net
from exudask.methods.network.evidence import cell_peaks, signs, weighed
from exudask.methods.network.inference import lesion_logits
from exudask.models.model import Calibration, Model
from recipes.common import bundle
from recipes.idrid import Photo
from recipes.net_weights import LAYOUT, SEED, split, train

SENSITIVITY = 0.95
MASK_THRESHOLD = 0.4
# The logit of a chance of 95 %. So many cells that sure are even odds of exudates by themselves.
PLAIN = 3.0
EXUDATE_SIGNS = ("exudates", "exudates near red", "some red")
REFERRAL_SIGNS = ("exudates", "exudates near red", "red", "haemorrhages")

# Few of IDRiD's eyes mislead, so each healthy one is also given the lesions of other eyes.
LOOKALIKES, LOOKALIKE_WEIGHT = 6, 0.075

type Weights = list[dict[str, float]]


@dataclass(frozen=True)
class Eye:
    """`peaks` are the network's, by lesion type and cell."""

    photo: Photo
    peaks: Array

    @cached_property
    def signs(self) -> dict[str, float]:
        return signs(self.peaks)


def has_exudates(eye: Eye) -> bool:
    return bool(eye.photo.grade)


def is_referable(eye: Eye) -> bool:
    return eye.photo.retinopathy >= 2 or eye.photo.grade == 2


def lookalikes(eyes: Sequence[Eye]) -> list[dict[str, float]]:
    """Healthy eyes with a few yellow spots, as drusen at their worst are, or with bleeds alone."""
    rng = np.random.default_rng(SEED)
    spotted = [e.peaks for e in eyes if has_exudates(e) and e.signs["many exudates"] < PLAIN]
    bleeding = [eye.peaks for eye in eyes if eye.photo.retinopathy >= 2]
    made = []
    for healthy in (eye.peaks for eye in eyes if eye.photo.retinopathy == 0):
        for index in rng.choice(len(spotted), LOOKALIKES):
            made.append([np.maximum(healthy[0], spotted[index][0]), *healthy[1:]])
        for index in rng.choice(len(bleeding), LOOKALIKES // 2):
            made.append([healthy[0], *bleeding[index][1:]])
    return [signs(np.stack(peaks)) for peaks in made]


def logistic(rows, positive, names: Sequence[str], weights=None) -> dict[str, float]:
    """The signs share one scale, so a strong penalty spreads the weight over all of them."""
    table = [[row[name] for name in names] for row in rows]
    fit = LogisticRegression(alpha=10).fit(table, positive, sample_weight=weights)
    return dict(zip(names, fit.coef_[0].tolist(), strict=True)) | {
        "constant": fit.intercept_.item()
    }


def exudate_weights(eyes: Sequence[Eye]) -> Weights:
    """In company, or plain enough to need none."""
    cases = [(eye.signs, has_exudates(eye), 1.0) for eye in eyes]
    cases += [(row, False, LOOKALIKE_WEIGHT) for row in lookalikes(eyes)]
    rows, positive, weights = zip(*cases, strict=True)
    in_company = logistic(rows, positive, EXUDATE_SIGNS, weights)
    return [in_company, {"many exudates": 1.0, "constant": -PLAIN}]


def referral_weights(eyes: Sequence[Eye]) -> Weights:
    return [logistic([eye.signs for eye in eyes], list(map(is_referable, eyes)), REFERRAL_SIGNS)]


def evidence_and_truth(weights: Weights, truth, eyes: Sequence[Eye]) -> tuple[Array, Array]:
    return np.array([weighed(eye.signs, weights) for eye in eyes]), np.array(list(map(truth, eyes)))


def fitted(weigh, truth, eyes: Sequence[Eye]) -> tuple[Weights, Calibration]:
    weights = weigh(eyes)
    return weights, fit_calibration(*evidence_and_truth(weights, truth, eyes), SENSITIVITY)


def cross_validated(weigh, truth, eyes: Sequence[Eye]) -> dict[str, float]:
    figures = []
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=20, random_state=SEED)
    for fit, out in folds.split(eyes, list(map(truth, eyes))):
        weights, calibration = fitted(weigh, truth, [eyes[index] for index in fit])
        tried = evidence_and_truth(weights, truth, [eyes[index] for index in out])
        figures.append(decision_figures(*tried, calibration))
    means = {name: float(np.mean([fold[name] for fold in figures])) for name in figures[0]}
    return means | {"photographs": len(eyes)}


def calibrate(model: Model, eyes: Sequence[Eye]) -> Model:
    """Fit both scores. The figures come from cross-validating those fits."""
    exudates, calibration = fitted(exudate_weights, has_exudates, eyes)
    referrals, referral = fitted(referral_weights, is_referable, eyes)
    of_referral = cross_validated(referral_weights, is_referable, eyes)
    return replace(
        model,
        parameters=LAYOUT | {"evidence": {EXUDATES: exudates, "referral": referrals}},
        mask_threshold=MASK_THRESHOLD,
        calibration=calibration,
        referral=referral,
        validation=cross_validated(exudate_weights, has_exudates, eyes)
        | {name.replace("photograph_", "referral_"): v for name, v in of_referral.items()},
    )


def read_eye(model: Model, photo: Photo) -> Eye:
    frame = photo.frame(Net.side)[0]
    return Eye(photo, cell_peaks(lesion_logits(model, frame), frame))


def fit(data: Path) -> Model:
    training, kept_back = split(data)
    hashes = tuple(sorted(photo.sha256 for photo in training + kept_back))
    model = Model("net", train(training), lesion_types=LESION_TYPES, trained_on=hashes)
    return calibrate(model, [read_eye(model, photo) for photo in kept_back])


if __name__ == "__main__":
    logging.basicConfig(level="INFO", format="%(message)s")
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    bundle(fitted_model := fit(Path(sys.argv[1])))
    print(fitted_model.validation)
