"""What scikit-learn asks of any classifier of two classes."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from exudask.arrays import Array


class BinaryClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A subclass's `fit` starts with `_two_classes`."""

    @abstractmethod
    def decision_function(self, X: Any) -> Array:
        """(n_samples,), positive for `classes_[1]`."""

    def predict(self, X: Any) -> Array:
        """Each sample's class."""
        second = self.decision_function(X) > 0
        return np.asarray(self.classes_[second.astype(int)])

    def _two_classes(self, X: Any, y: Any) -> tuple[Array, Array]:
        """The samples as float64, and each one's index in `classes_`."""
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, target = np.unique(y, return_inverse=True)
        if len(self.classes_) > 2:
            raise ValueError("Only binary classification is supported. Use OneVsRestClassifier.")
        if len(self.classes_) < 2:
            raise ValueError("Fitting needs samples of two classes, and y holds one class.")
        return X, target

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
