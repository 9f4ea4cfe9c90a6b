import numpy as np
import pytest
from sklearn.datasets import make_circles, make_classification
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from exudask.estimators import FuzzySVC


def test_follows_scikit_learns_conventions():
    check_estimator(FuzzySVC(), on_skip=None)


@pytest.mark.parametrize("gamma", [0.05, "scale", "auto"])
@pytest.mark.parametrize("fuzzy", [True, False])
def test_margins_are_libsvms_with_memberships_as_weights(gamma, fuzzy):
    X, y = make_classification(900, 29, flip_y=0.1, random_state=0)
    names = np.array(["exudate", "background"])[y]
    model = FuzzySVC(gamma=gamma, fuzzy=fuzzy).fit(X[:500], names[:500])
    weights = model.memberships_ if fuzzy else None
    reference = SVC(C=10, gamma=gamma).fit(X[:500], names[:500], sample_weight=weights)
    np.testing.assert_allclose(
        model.decision_function(X), reference.decision_function(X), atol=1e-4
    )
    np.testing.assert_array_equal(model.predict(X), reference.predict(X))
    assert (abs(model.dual_coef_[0]) <= 10 * model.memberships_[model.support_] + 1e-9).all()


def flipped(X, y, seed):
    wrong = np.random.default_rng(seed).random(len(y)) < 0.2
    return X, y ^ wrong, wrong


def test_mislabelled_samples_get_low_memberships_whatever_the_shape_of_the_classes():
    X, y, wrong = flipped(*make_circles(600, noise=0.05, factor=0.4, random_state=0), seed=0)
    memberships = FuzzySVC().fit(X, y).memberships_
    assert memberships[wrong].mean() < 0.3 < 0.7 < memberships[~wrong].mean()
    assert 0 < memberships.min() < memberships.max() < 1


@pytest.mark.parametrize("seed", range(4))
def test_withstands_flipped_labels_better_than_a_plain_machine(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=3000)
    X = rng.normal(size=(3000, 4)) + 1.8 * y[:, None]
    known, noisy, _ = flipped(X[:500], y[:500], seed)
    fuzzy, plain = (
        1 - model.fit(known, noisy).score(X[500:], y[500:])
        for model in (FuzzySVC(), SVC(C=10, gamma=0.5))
    )
    assert fuzzy < 0.75 * plain
