"""A network of one hidden layer, trained by scaled conjugate gradients."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.utils import check_random_state

from exudask.arrays import Array
from exudask.estimators.log_odds_classifier import LogOddsClassifier


class ScaledConjugateMLP(LogOddsClassifier):
    """tanh units and a logistic output, fitted to cross-entropy with weight decay.

    Parameters
    ----------
    n_hidden : the number of tanh units.
    alpha : the weight decay. The loss is the summed cross-entropy plus alpha / 2 times the
        squared weights; biases go free.
    max_iter, tol : training stops after that many steps, or when no gradient exceeds `tol`.
    random_state : seeds the first weights.

    Attributes
    ----------
    coefs_, intercepts_ : [(feature, hidden), (hidden,)] and [(hidden,), ()], on standardised
        features.
    loss_curve_ : the loss at the start and after each step taken. It never rises.
    n_iter_ : the number of steps tried.
    """

    def __init__(
        self,
        n_hidden: int = 5,
        *,
        alpha: float = 1.0,
        max_iter: int = 300,
        tol: float = 1e-3,
        random_state: Any = None,
    ) -> None:
        self.n_hidden = n_hidden
        self.alpha = alpha
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: Array, y: Array) -> Self:
        """Train on X (sample, feature) for the two classes of y (sample,)."""
        self._check_counts("n_hidden", "max_iter")
        self._check_amounts("alpha", "tol")
        X, target = self._training_data(X, y)
        start = np.zeros((X.shape[1] + 2) * self.n_hidden + 1)
        rng = check_random_state(self.random_state)
        first, _, second, _ = self._layers(start)
        for layer in (first, second):
            layer[:] = rng.normal(0, len(layer) ** -0.5, layer.shape)
        weights, self.loss_curve_, self.n_iter_ = scaled_conjugate_gradients(
            lambda weights: self._loss(weights, X, target), start, self.max_iter, self.tol
        )
        first, first_bias, second, second_bias = self._layers(weights)
        self.coefs_, self.intercepts_ = [first, second], [first_bias, second_bias]
        return self

    def _log_odds(self, standardised: Array) -> Array:
        hidden = np.tanh(standardised @ self.coefs_[0] + self.intercepts_[0])
        return np.asarray(hidden @ self.coefs_[1] + self.intercepts_[1])

    def _layers(self, weights: Array) -> tuple[Array, Array, Array, Array]:
        """Views of a flat vector: each layer's weights, then its biases."""
        rows = weights[:-1].reshape(-1, self.n_hidden)
        return rows[:-2], rows[-2], rows[-1], weights[-1:].reshape(())

    def _loss(self, weights: Array, X: Array, target: Array) -> tuple[float, Array]:
        first, first_bias, second, second_bias = self._layers(weights)
        hidden = np.tanh(X @ first + first_bias)
        odds = hidden @ second + second_bias
        decay = self.alpha / 2 * (np.vdot(first, first) + second @ second)
        error = expit(odds) - target
        back = error[:, None] * second * (1 - hidden**2)
        gradient = [
            (X.T @ back + self.alpha * first).ravel(),
            back.sum(0),
            error @ hidden + self.alpha * second,
            [error.sum()],
        ]
        return float(np.logaddexp(0, odds).sum() - target @ odds + decay), np.concatenate(gradient)


def scaled_conjugate_gradients(
    function: Callable[[Array], tuple[float, Array]], start: Array, max_iter: int, tol: float
) -> tuple[Array, list[float], int]:
    """Minimise a function that gives its value and gradient, with no line search (Møller, 1993).

    Gives the minimum's place, the value after each step taken, and the number of steps tried.
    """
    point = start
    value, gradient = function(point)
    values, direction = [value], -gradient
    damping, moved, curvature = 1.0, True, 0.0
    for tried in range(max_iter):
        if np.abs(gradient).max() <= tol or damping > 1e20:
            return point, values, tried
        if direction @ gradient >= 0:
            direction = -gradient
        length, slope = direction @ direction, direction @ gradient
        if moved:
            nudge = 1e-4 / np.sqrt(length)
            curvature = direction @ (function(point + nudge * direction)[1] - gradient) / nudge
        if curvature + damping * length <= 0:
            damping = -2 * curvature / length
        step = -slope / (curvature + damping * length)
        new_value, new_gradient = function(point + step * direction)
        # The share of the fall that the quadratic model promised.
        agreement = 2 * (new_value - value) / (step * slope)
        if moved := bool(agreement >= 0):
            point, value = point + step * direction, new_value
            values.append(value)
            restart = len(values) % len(point) == 0
            carried = 0 if restart else (gradient - new_gradient) @ new_gradient / slope
            direction, gradient = carried * direction - new_gradient, new_gradient
        if agreement > 0.75:
            damping = max(damping / 2, 1e-15)
        elif not agreement >= 0.25:
            damping *= 4
    return point, values, max_iter
