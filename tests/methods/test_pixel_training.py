"""Training the pixel classifiers, on small frames and a cohort held in memory."""

import pickle
from functools import cache

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from exudask.errors import UsageError
from exudask.methods.pixels import sampling
from exudask.methods.registry import method_type
from exudask.methods.training import Example
from exudask.models.model import Model
from exudask.retina.frame import frame_photo
from exudask.retina.synthetic import synthetic_photo

QUICK = {"samples": 400}
PUBLISHED = {"colours": "raw", "equalise": "global", "scaling": "photograph", "context": False}


@cache
def eye(number, sick):
    rgb, truth = synthetic_photo(number, 8 * sick)
    frame, transform = frame_photo(rgb, 256)
    return frame, transform.mask_to_frame(truth)


class Cohort:
    sensitivity = 0.95

    def __init__(self, sick, healthy=0, seed=0, backwards=False, patient=None):
        self.examples = [
            Example(str(n), patient or str(n), n < sick, True) for n in range(sick + healthy)
        ]
        self.seed, self.step = seed, -1 if backwards else 1

    def each(self, function, examples):
        function = pickle.loads(pickle.dumps(function))

        def on_frame(example):
            number = int(example.sha256)
            rng = np.random.default_rng([self.seed, number])
            frame, truth = eye(number, example.has_exudates)
            return function(frame, {"exudates": truth}, rng)

        return self.map(on_frame, examples)

    def map(self, function, items):
        return [function(item) for item in items[:: self.step]][:: self.step]

    def calibrate(self, model, held_out):
        self.held_out = held_out
        return model


def untrained(name, **settings):
    return method_type(name)(Model(name), settings)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("fsvm", QUICK),
        ("svm", {**QUICK, **PUBLISHED, "first_stage": False, "search": False}),
        ("logistic", {}),
        ("nearest", QUICK),
    ],
)
def test_two_outlined_photographs_give_a_calibrated_model(name, settings):
    model = Model.from_bytes(untrained(name, **settings).fit(Cohort(2)).to_bytes())
    frame, truth = eye(9, True)
    method = method_type(name)(model)
    assert method.weighs_spots and method.clears
    assert ("lattice" in model.parameters) == settings.get("first_stage", True)
    probability = method.stages(frame).probability
    assert average_precision_score(truth.ravel() >= 0.5, probability.ravel()) > 0.6
    assert probability.sum() == pytest.approx((truth >= 0.5).sum(), rel=0.4)


def test_the_seed_alone_decides_the_model():
    method = untrained("fsvm", **QUICK, search=False)
    first, again, other = (
        method.fit(Cohort(2, 1, **options)).digest
        for options in ({}, {"backwards": True}, {"seed": 1})
    )
    assert first == again != other


def test_a_folds_model_has_not_learnt_from_the_photographs_that_try_it():
    cohort, method = Cohort(3, 1), untrained("nearest", **QUICK)
    method.fit(cohort)
    assert sorted(e.sha256 for _, unseen in cohort.held_out for e in unseen) == list("0123")
    for model, unseen in cohort.held_out:
        learnt = model.arrays["exudate"] * model.arrays["spread"] + model.arrays["centre"]
        for example in cohort.examples[:3]:
            frame, truth = eye(int(example.sha256), True)
            pixels = method.frame_planes(frame)[0][:, truth >= 0.5].T
            copied = (abs(learnt[:, None] - pixels).max(-1) < 1e-4).any()
            assert copied == (example not in unseen)


@pytest.mark.parametrize("cohort", [Cohort(1, 3), Cohort(0, 2), Cohort(3, patient="one")])
def test_too_few_patients_are_refused(cohort):
    with pytest.raises(UsageError, match="at least two patients"):
        untrained("logistic").fit(cohort)


def test_the_sample_is_bounded_weighted_and_rich_in_hard_negatives(monkeypatch):
    cohort, method = Cohort(2, 2), untrained("logistic")
    scout = method.fit(Cohort(2)).arrays
    monkeypatch.setattr(sampling, "_MOST_PIXELS", 4000)
    plain, mined = (
        sampling.join(sampling.draw(method, cohort, cohort.examples, arrays))
        for arrays in (None, scout)
    )
    searched = sum(method.frame_planes(eye(n, n < 2)[0])[1].sum() for n in range(4))
    for sample in plain, mined:
        assert len(sample.weight) < 4000
        assert sample.weight.sum() == pytest.approx(searched, rel=0.1)
    easy, hard = (s.values[~s.exudate] @ scout["weights"] for s in (plain, mined))
    assert (hard > np.quantile(easy, 0.99)).mean() > 0.05


def test_a_huge_cohort_is_cut_down_without_losing_the_rare_kind():
    for sick, healthy, expected in (5000, 30, 370), (30, 5000, 30), (5000, 5000, 200):
        chosen = sampling.some_outlined(Cohort(sick, healthy), 400)
        assert (len(chosen), sum(e.has_exudates for e in chosen)) == (400, expected)
