"""Train and calibrate the bundled `net`: python -m recipes.net DATA_FOLDER"""

import logging
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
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
from exudask.models.model import Model
from recipes.common import bundle
from recipes.idrid import Photo
from recipes.net_weights import LAYOUT, SEED, split, train

SENSITIVITY = 0.95
MASK_THRESHOLD = 0.4
EXUDATE_SIGNS = ("exudates", "exudates near red", "some red")
REFERRAL_SIGNS = ("exudates", "exudates near red", "red", "haemorrhages")

type Signs = Sequence[Mapping[str, float]]


def logistic(found: Signs, positive: Array, names: Sequence[str]) -> dict[str, float]:
    """The signs share one scale, so a strong penalty spreads the weight over all of them."""
    fit = LogisticRegression(alpha=10).fit([[row[n] for n in names] for row in found], positive)
    return dict(zip(names, fit.coef_[0].tolist(), strict=True)) | {
        "constant": fit.intercept_.item()
    }


def exudate_weights(found: Signs, positive: Array) -> list[dict[str, float]]:
    """In company, or alone: more than any eye without exudates shows is even odds."""
    in_company = logistic(found, positive, EXUDATE_SIGNS)
    most = max(row["many exudates"] for row, has in zip(found, positive, strict=True) if not has)
    return [in_company, {"many exudates": 1.0, "constant": -most}]


def referral_weights(found: Signs, positive: Array) -> list[dict[str, float]]:
    return [logistic(found, positive, REFERRAL_SIGNS)]


def fitted(weigh, found: Signs, positive: Array):
    """The weights and their calibration."""
    weights = weigh(found, positive)
    evidence = np.array([weighed(row, weights) for row in found])
    return weights, fit_calibration(evidence, positive, SENSITIVITY)


def cross_validated(weigh, found: Signs, positive: Array) -> dict[str, float]:
    figures = []
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=20, random_state=SEED)
    for fit, out in folds.split(positive, positive):
        weights, calibration = fitted(weigh, [found[index] for index in fit], positive[fit])
        evidence = np.array([weighed(found[index], weights) for index in out])
        figures.append(decision_figures(evidence, positive[out], calibration))
    means = {name: float(np.mean([fold[name] for fold in figures])) for name in figures[0]}
    return means | {"photographs": len(found)}


def calibrate(model: Model, photos: Sequence[Photo], found: Signs) -> Model:
    """Fit both scores. The figures come from cross-validating those fits."""
    has_exudates = np.array([bool(photo.grade) for photo in photos])
    referable = np.array([photo.retinopathy >= 2 or photo.grade == 2 for photo in photos])
    exudates, calibration = fitted(exudate_weights, found, has_exudates)
    referrals, referral = fitted(referral_weights, found, referable)
    of_referral = cross_validated(referral_weights, found, referable)
    return replace(
        model,
        parameters=LAYOUT | {"evidence": {EXUDATES: exudates, "referral": referrals}},
        mask_threshold=MASK_THRESHOLD,
        calibration=calibration,
        referral=referral,
        validation=cross_validated(exudate_weights, found, has_exudates)
        | {name.replace("photograph_", "referral_"): v for name, v in of_referral.items()},
    )


def signs_of(model: Model, photo: Photo) -> dict[str, float]:
    frame = photo.frame(Net.side)[0]
    return signs(cell_peaks(lesion_logits(model, frame), frame))


def fit(data: Path) -> Model:
    training, kept_back = split(data)
    hashes = tuple(sorted(photo.sha256 for photo in training + kept_back))
    model = Model("net", train(training), lesion_types=LESION_TYPES, trained_on=hashes)
    return calibrate(model, kept_back, [signs_of(model, photo) for photo in kept_back])


if __name__ == "__main__":
    logging.basicConfig(level="INFO", format="%(message)s")
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    bundle(fitted_model := fit(Path(sys.argv[1])))
    print(fitted_model.validation)
