import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from sklearn.utils.estimator_checks import check_estimator

from exudask.estimators import ScaledConjugateMLP
from exudask.estimators.mlp import scaled_conjugate_gradients


def exclusive_or(seed, samples=300):
    X = np.random.default_rng(seed).normal(size=(samples, 2))
    X = (X - X.mean(0)) / X.std(0)
    return X, X[:, 0] * X[:, 1] > 0


def test_follows_scikit_learn_conventions():
    check_estimator(ScaledConjugateMLP(max_iter=30))


def test_the_optimiser_reaches_the_end_of_rosenbrocks_valley():
    point, values, _ = scaled_conjugate_gradients(
        lambda x: (rosen(x), rosen_der(x)), np.array([-1.2, 1, -0.5, 0.8]), 2000, 1e-7
    )
    assert point == pytest.approx(1, abs=1e-5)
    assert (np.diff(values) <= 0).all()


def test_the_optimiser_is_conjugate_on_a_quadratic():
    scales = np.geomspace(10, 10_000, 8)  # Steepest descent would need thousands of steps.
    point, _, steps = scaled_conjugate_gradients(
        lambda x: (scales @ x**2 / 2, scales * x), np.ones(8), 500, 1e-6
    )
    assert point == pytest.approx(0, abs=1e-6)
    assert steps < 60


def test_learns_what_no_line_separates():
    fitted = ScaledConjugateMLP(alpha=0.1, random_state=0).fit(*exclusive_or(0))
    assert fitted.score(*exclusive_or(1)) > 0.92
    assert (np.diff(fitted.loss_curve_) <= 0).all()


def test_scikit_learns_network_cannot_improve_on_the_minimum():
    X, y = exclusive_or(2)
    fitted = ScaledConjugateMLP(4, max_iter=3000, tol=1e-5, random_state=0).fit(X, y)
    decay = sum((layer**2).sum() for layer in fitted.coefs_) / 2
    loss = log_loss(y, fitted.predict_proba(X), normalize=False) + decay
    assert fitted.loss_curve_[-1] == pytest.approx(loss)

    other = MLPClassifier((4,), "tanh", solver="lbfgs", alpha=1, warm_start=True, tol=1e6).fit(X, y)
    other.coefs_ = [fitted.coefs_[0].copy(), fitted.coefs_[1][:, None].copy()]
    other.intercepts_ = [fitted.intercepts_[0].copy(), fitted.intercepts_[1].reshape(1).copy()]
    other.set_params(tol=1e-8).fit(X, y)
    assert other.loss_ * len(y) == pytest.approx(loss, abs=1e-3)


def test_weight_decay_shrinks_the_weights():
    light, heavy = (
        ScaledConjugateMLP(alpha=alpha, random_state=0).fit(*exclusive_or(0)) for alpha in (0.1, 3)
    )
    assert np.linalg.norm(heavy.coefs_[1]) < np.linalg.norm(light.coefs_[1]) / 2


@pytest.mark.parametrize("parameter", [{"n_hidden": 0}, {"alpha": -1}, {"tol": np.nan}])
def test_senseless_parameters_are_refused(parameter):
    with pytest.raises(ValueError, match=next(iter(parameter))):
        ScaledConjugateMLP(**parameter).fit(np.eye(4), [0, 0, 1, 1])
