"""What the classifiers of whole photographs share: two classes, and a decision in log-odds."""

from abc import abstractmethod
from numbers import Integral, Real

import numpy as np
from scipy.special import expit
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from exudask.arrays import Array
from exudask.estimators.binary_classifier import BinaryClassifier


class LogOddsClassifier(BinaryClassifier):
    """A subclass's `fit` starts with `_training_data`, which standardises the features."""

    @abstractmethod
    def _log_odds(self, standardised: Array) -> Array: ...

    def decision_function(self, X: Array) -> Array:
        """The log-odds of `classes_[1]`, (sample,)."""
        return self._log_odds(self._standardised(X))

    def predict_proba(self, X: Array) -> Array:
        """The probability of each of `classes_`, (sample, 2)."""
        odds = self.decision_function(X)
        return np.column_stack([expit(-odds), expit(odds)])

    def _check_counts(self, *names: str, least: int = 1) -> None:
        for name in names:
            check_scalar(getattr(self, name), name, Integral, min_val=least)

    def _check_amounts(self, *names: str, zero: bool = True) -> None:
        ends = "left" if zero else "neither"
        for name in names:
            value = getattr(self, name)
            check_scalar(value, name, Real, min_val=0, max_val=np.inf, include_boundaries=ends)
            if np.isnan(value):
                raise ValueError(f"{name} must be a number.")

    def _training_data(self, X: Array, y: Array) -> tuple[Array, Array]:
        X, target = self._two_classes(X, y)
        varies = np.ptp(X, axis=0) > 0
        self.mean_ = np.where(varies, X.mean(0), X[0])
        self.scale_ = np.where(varies, X.std(0), 1.0)
        return (X - self.mean_) / self.scale_, target.astype(np.float64)

    def _standardised(self, X: Array) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return np.asarray((X - self.mean_) / self.scale_)
