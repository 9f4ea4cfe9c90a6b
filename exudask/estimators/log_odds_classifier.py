"""What the classifiers of whole photographs share: two classes, and a decision in log-odds."""

from abc import ABC, abstractmethod
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from exudask.arrays import Array


class LogOddsClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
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

    def predict(self, X: Array) -> Array:
        """The likelier class, (sample,)."""
        second = self.decision_function(X) > 0
        return np.asarray(self.classes_[second.astype(int)])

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
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, target = np.unique(y, return_inverse=True)
        if len(self.classes_) > 2:
            raise ValueError("Only binary classification is supported.")
        if len(self.classes_) < 2:
            raise ValueError("Fitting needs samples of two classes, and y holds one class.")
        varies = np.ptp(X, axis=0) > 0
        self.mean_ = np.where(varies, X.mean(0), X[0])
        self.scale_ = np.where(varies, X.std(0), 1.0)
        return (X - self.mean_) / self.scale_, target.astype(np.float64)

    def _standardised(self, X: Array) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return np.asarray((X - self.mean_) / self.scale_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
