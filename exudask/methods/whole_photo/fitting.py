"""Training `multimodel`: validate, calibrate on the splits, and select once more on everything."""

from dataclasses import asdict

import numpy as np

from exudask.methods.calibration import decision_figures, fit_calibration
from exudask.methods.training import Cohort
from exudask.methods.whole_photo.feature_sets import in_set
from exudask.methods.whole_photo.selection import select
from exudask.methods.whole_photo.settings import Settings
from exudask.methods.whole_photo.summary import summarise
from exudask.methods.whole_photo.validation import held_out, validate
from exudask.models.model import Model

_RESAMPLES = 1000


def fit_model(name: str, cohort: Cohort, settings: Settings) -> Model:
    examples = cohort.examples
    held_out(examples, cohort.seed, 0)  # Too few labels are refused before any photograph is read.
    features = in_set(cohort.features(examples), settings.features)
    splits = validate(features, examples, settings, cohort.seed, cohort.map)

    variant = (settings.classifier, settings.interactions)
    evidence = np.concatenate([split.log_odds[variant] for split in splits])
    positive = np.concatenate([split.has_exudates for split in splits])
    calibration = fit_calibration(evidence, positive, cohort.sensitivity)
    aucs = [split.figures(variant)[0] for split in splits]

    has_exudates = np.array([example.has_exudates for example in examples])
    selection = select(features, has_exudates, settings, cohort.seed, _RESAMPLES)
    return Model(
        name,
        arrays=asdict(selection.classifiers[settings.classifier]),
        settings=asdict(settings),
        calibration=calibration,
        validation={
            **decision_figures(evidence, positive, calibration),
            "photographs": float(len(examples)),
            "photograph_auc": float(np.mean(aucs)),
            "photograph_auc_sd": float(np.std(aucs)),
        },
        summary=summarise(selection, splits, settings),
    )
