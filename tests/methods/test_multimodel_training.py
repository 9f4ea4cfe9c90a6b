"""Selection, validation and training, on made-up tables of features."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from exudask.errors import UsageError
from exudask.estimators import ScaledConjugateMLP
from exudask.methods.registry import load_method
from exudask.methods.training import Example
from exudask.methods.whole_photo.classifier import Classifier
from exudask.methods.whole_photo.feature_sets import FEATURE_SETS, in_set
from exudask.methods.whole_photo.selection import select
from exudask.methods.whole_photo.settings import Settings
from exudask.methods.whole_photo.validation import held_out, validate
from exudask.models.model import Model

NAMES = FEATURE_SETS["all"]


@dataclass
class TableCohort:
    values: np.ndarray
    examples: list
    seed: int = 0
    sensitivity: float = 0.9
    tasks: int = 0

    def features(self, examples):
        return self.values

    def map(self, function, items):
        self.tasks += len(items)
        return [function(item) for item in items]


def cohort(count=120, effect=2.0, seed=0):
    """Noise, but for one published feature and one of the spots."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 2 == 0
    values = rng.normal(size=(count, len(NAMES)))
    for name in ("runs_percentage", "company_top8"):
        values[:, NAMES.index(name)] += effect * labels
    examples = [Example(str(n), str(n), bool(label), False) for n, label in enumerate(labels)]
    return TableCohort(values * rng.uniform(0.1, 50, len(NAMES)) + 7, examples), labels


def fit(data, **settings):
    return load_method(model=Model("multimodel"), settings={"splits": 4, **settings}).fit(data)


def test_selection_inside_the_splits_finds_nothing_in_noise():
    data, labels = cohort(effect=0)
    settings = Settings(features="all", splits=12)
    flattered = select(data.values, labels, settings, 0).classifiers["logistic"]
    assert roc_auc_score(labels, flattered.log_odds(data.values)) > 0.8
    splits = validate(data.values, data.examples, settings, seed=0)
    assert len(splits[0].log_odds) == 4
    for variant in splits[0].log_odds:
        assert np.mean([split.figures(variant)[0] for split in splits]) < 0.62


def test_splits_are_stratified_differ_and_keep_patients_whole():
    examples = [Example(str(n), str(n // 2), n < 40, False) for n in range(100)]
    tests = np.array([held_out(examples, 0, split) for split in range(20)])
    assert (tests[:, :40].sum(1) == 12).all()
    assert (tests[:, 40:].sum(1) == 18).all()
    assert (tests[:, ::2] == tests[:, 1::2]).all()
    assert len(np.unique(tests, axis=0)) == 20


def test_the_stored_arrays_give_the_estimators_log_odds():
    data, labels = cohort()
    chosen = select(data.values, labels, Settings(), seed=0)
    centroids = chosen.pelora.transform(np.clip(data.values, *chosen.classifiers["network"].limits))
    expected = chosen.logit.decision_function(centroids)
    assert chosen.classifiers["logistic"].log_odds(data.values) == pytest.approx(expected)
    terms = chosen.logit.term_values(centroids)[:, chosen.logit.models_[0]]
    expected = ScaledConjugateMLP(random_state=0).fit(terms, labels).decision_function(terms)
    assert chosen.classifiers["network"].log_odds(data.values) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("settings", "planted"),
    [
        ({}, "company_top8"),
        ({"features": "published", "interactions": False}, "runs_percentage"),
        ({"features": "all", "classifier": "network"}, "runs_percentage"),
    ],
)
def test_a_fitted_model_names_its_cause_and_judges_new_rows(settings, planted):
    data, labels = cohort(effect=3)
    model = Model.from_bytes(fit(data, **settings).to_bytes())
    assert data.tasks == 4
    assert planted in model.summary.splitlines()[1]
    assert all(word in model.summary for word in ("uncond. SE", "AICc", "bootstrap", "network"))
    assert (":g" in model.summary) == settings.get("interactions", True)
    assert f"{model.validation['photograph_auc']:.3f}" in model.summary
    assert model.validation["photographs"] == 120
    assert 0.9 <= model.validation["photograph_sensitivity"] < 0.92

    classifier = Classifier(**model.arrays)
    assert bool(classifier.hidden_offset.size) == ("classifier" in settings)
    fresh = data.values.copy()
    for rows in (labels, ~labels):  # Shuffling each column within a class makes new rows.
        fresh[rows] = np.random.default_rng(1).permuted(fresh[rows], axis=0)
    odds = classifier.log_odds(in_set(fresh, model.settings["features"]))
    assert roc_auc_score(labels, odds) > 0.9


def test_the_seed_fixes_the_model():
    data, _ = cohort(40)
    assert fit(data).digest == fit(data).digest != fit(replace(data, seed=1)).digest


@pytest.mark.parametrize("effect", [0, 50])
def test_the_smallest_cohort_trains(effect):
    data, _ = cohort(6, effect)
    model = fit(data)
    assert np.isfinite(Classifier(**model.arrays).log_odds(in_set(data.values, "company"))).all()


def test_a_small_separable_cohort_gives_a_model_that_separates_it():
    data, labels = cohort(6, effect=50)
    model = fit(data, groups=1, group_size=1)
    odds = Classifier(**model.arrays).log_odds(in_set(data.values, "company"))
    found = [model.calibration.score(value) >= model.calibration.threshold for value in odds]
    assert found == list(labels)


def test_too_few_of_one_kind_are_refused():
    with pytest.raises(UsageError, match="there are 3 and 2"):
        fit(cohort(5)[0])
