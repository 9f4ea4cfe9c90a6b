"""Supervised grouping of features by penalised logistic regression."""

from typing import Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from exudask.arrays import Array
from exudask.estimators.log_odds_classifier import LogOddsClassifier
from exudask.estimators.logit_kernels import MAX_STEPS, newton, try_last_columns


class Pelora(ClassNamePrefixFeaturesOutMixin, TransformerMixin, LogOddsClassifier):  # type: ignore[misc]
    """Find groups of features whose means predict a class (Dettling and Bühlmann, 2004).

    A group's centroid is the mean of its standardised features, each with a sign. A group takes
    the feature that most raises the penalised likelihood of a logistic model of all centroids so
    far, and drops any that has become a burden. When neither helps, the next group starts.

    Parameters
    ----------
    n_groups : the most groups. There are fewer if no feature can start another.
    alpha : the ridge penalty for each sample, on centroids scaled to unit variance.
    max_group_size : the most features in a group, or None.
    overlap : whether a feature may join several groups. The penalty then rewards repeating one.
    tol : the gain in penalised log-likelihood that a feature must bring.

    Attributes
    ----------
    groups_ : for each group, the indices of its features.
    components_ : (group, feature): the centroids' weights, ±1 / size, on standardised features.
    coef_, intercept_ : the penalised logistic model of the centroids.
    criterion_ : (group,): its negative penalised log-likelihood as each group was finished.
    """

    def __init__(
        self,
        n_groups: int = 10,
        *,
        alpha: float = 1 / 32,
        max_group_size: int | None = None,
        overlap: bool = True,
        tol: float = 1e-3,
    ) -> None:
        self.n_groups = n_groups
        self.alpha = alpha
        self.max_group_size = max_group_size
        self.overlap = overlap
        self.tol = tol

    def fit(self, X: Array, y: Array) -> Self:
        """Group the columns of X (sample, feature) for the two classes of y (sample,)."""
        self._check_counts("n_groups", *([] if self.max_group_size is None else ["max_group_size"]))
        self._check_amounts("alpha", "tol", zero=False)
        X, target = self._training_data(X, y)
        features, penalty = np.ascontiguousarray(X.T), float(self.alpha * len(X))
        design, coef = np.ones((1, len(X))), np.zeros(1)
        objective = newton(design, target, penalty, coef, MAX_STEPS)[1]
        groups: list[Array] = []
        criteria = []
        # Constant features are passed over, unless there are no others.
        available = np.asarray(features.any(1) | ~features.any())
        while len(groups) < self.n_groups:
            wider, start = np.vstack([design, np.zeros(len(X))]), np.append(coef, 0)
            # The first group always forms, so that `transform` has something to give.
            to_beat = objective if groups else -np.inf
            signs, objective = self._grow(features, available, target, wider, start, to_beat)
            if not signs.any():
                break
            design, coef = wider, start
            groups.append(signs / np.abs(signs).sum())
            criteria.append(-objective)
            available &= self.overlap | (signs == 0)
        # A centroid and its negative fit alike: let each rise with the second class.
        self.components_ = np.array(groups) * np.where(coef[1:] < 0, -1, 1)[:, None]
        self.groups_ = [np.flatnonzero(weights) for weights in self.components_]
        spread = (X @ self.components_.T).std(0)
        self.coef_ = np.abs(coef[1:]) / np.where(spread > 0, spread, 1)
        self.intercept_ = float(coef[0])
        self.criterion_ = np.array(criteria)
        self._n_features_out = len(groups)
        return self

    def transform(self, X: Array) -> Array:
        """The centroids, (sample, group)."""
        return np.asarray(self._standardised(X) @ self.components_.T)

    def _log_odds(self, standardised: Array) -> Array:
        return np.asarray(standardised @ self.components_.T @ self.coef_ + self.intercept_)

    def _grow(
        self,
        features: Array,
        available: Array,
        target: Array,
        design: Array,
        coef: Array,
        objective: float,
    ) -> tuple[Array, float]:
        """Build one group in the last row of `design`, and its model in `coef`. Gives its signs."""
        penalty = float(self.alpha * len(target))
        signs = np.zeros(len(features))

        def change(which: Array, by: Array, margin: float) -> bool:
            """Make the best of these changes to the signs, if it gains more than `margin`."""
            nonlocal objective
            if not len(which):
                return False
            trials = signs @ features + by[:, None] * features[which]
            spread = trials.std(1, keepdims=True)
            trials *= (spread > 1e-9) / np.maximum(spread, 1e-9)
            reached = try_last_columns(design, target, penalty, coef, trials)
            best = int(reached.argmax())
            if reached[best] <= objective + margin:
                return False
            signs[which[best]] += by[best]
            design[-1] = trials[best]
            objective = newton(design, target, penalty, coef, MAX_STEPS)[1]
            return True

        while np.count_nonzero(signs) < (self.max_group_size or len(features)):
            free = np.flatnonzero((signs == 0) & available)
            if not change(np.tile(free, 2), np.repeat([1.0, -1.0], len(free)), self.tol):
                break
            while len(members := np.flatnonzero(signs)) > 2:
                if not change(members, -signs[members], 0):
                    break
        return signs, objective
