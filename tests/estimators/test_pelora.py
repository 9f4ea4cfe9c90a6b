import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import check_estimator

from exudask.estimators import Pelora


def two_causes(seed, samples=500):
    """Features 0 to 3 measure a strong cause (2 and 3 upside down), and 4 to 6 a weaker one."""
    rng = np.random.default_rng(seed)
    strong, weak = rng.normal(size=(2, samples))
    X = rng.normal(size=(samples, 30))
    X[:, :4] += strong[:, None] * [1, 1, -1, -1]
    X[:, 4:7] += weak[:, None]
    return X * rng.uniform(0.1, 10, 30), rng.random(samples) < expit(4 * strong + 1.5 * weak)


def reference(centroids, y, alpha):
    scaled = centroids / centroids.std(0)
    model = LogisticRegression(alpha=alpha * len(y), tol=1e-10).fit(scaled, y)
    loss = log_loss(y, model.predict_proba(scaled), normalize=False)
    return loss + alpha * len(y) / 2 * (model.coef_**2).sum(), model.decision_function(scaled)


def test_follows_scikit_learn_conventions():
    check_estimator(Pelora(3))


@pytest.mark.parametrize("seed", range(3))
def test_finds_planted_features_with_their_signs(seed):
    fitted = Pelora(1, tol=2).fit(*two_causes(seed, samples=3000))
    assert list(np.sign(fitted.components_[0, :4])) == [1, 1, -1, -1]
    assert fitted.groups_[0].max() < 7


def test_model_and_criterion_match_scikit_learns_ridge():
    X, y = two_causes(0)
    fitted = Pelora(3).fit(X, y)
    criterion, odds = reference(fitted.transform(X), y, fitted.alpha)
    assert fitted.criterion_[-1] == pytest.approx(criterion)
    assert fitted.decision_function(X) == pytest.approx(odds, abs=1e-4)
    assert (np.diff(fitted.criterion_) < 0).all()


def test_no_single_change_improves_a_finished_group():
    X, y = two_causes(1, samples=120)
    X = X[:, :12]
    fitted = Pelora(1).fit(X, y)
    signs, z = np.sign(fitted.components_[0]), (X - X.mean(0)) / X.std(0)
    for feature, sign in enumerate(signs):
        for other in [0] if sign else [1, -1]:
            changed = np.where(np.arange(12) == feature, other, signs)
            criterion, _ = reference((z @ changed)[:, None], y, fitted.alpha)
            assert criterion > fitted.criterion_[0] - 0.01


def test_drops_a_first_choice_that_later_members_outdo():
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(1500, 3))
    proxy = parts.sum(1) + rng.normal(0, 1.6, 1500)
    X, y = np.column_stack([proxy, parts]), parts.sum(1) > 0
    assert list(Pelora(1, max_group_size=1).fit(X, y).groups_[0]) == [0]
    assert list(Pelora(1).fit(X, y).groups_[0]) == [1, 2, 3]


def test_constant_features_join_no_group():
    X, y = two_causes(0)
    X[:, 0] = 0.1
    assert not Pelora(4).fit(X, y).components_[:, 0].any()


def test_groups_share_features_only_where_they_may():
    X, y = two_causes(0)
    shared, apart = (Pelora(5, overlap=overlap).fit(X[:, :7], y) for overlap in (True, False))
    assert np.count_nonzero(shared.components_, axis=0).max() > 1
    assert np.count_nonzero(apart.components_, axis=0).max() == 1


@pytest.mark.parametrize("parameter", [{"n_groups": 0}, {"max_group_size": 0}, {"alpha": 0}])
def test_senseless_parameters_are_refused(parameter):
    with pytest.raises(ValueError, match=next(iter(parameter))):
        Pelora(**parameter).fit(np.eye(4), [0, 0, 1, 1])
