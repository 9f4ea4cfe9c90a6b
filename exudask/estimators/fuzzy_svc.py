"""The fuzzy support vector machine."""

from typing import Any, Literal, Self

import numpy as np
from scipy.special import expit
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC
from sklearn.utils.validation import check_is_fitted, validate_data

from exudask.arrays import Array
from exudask.estimators.binary_classifier import BinaryClassifier
from exudask.features.rbf import rbf_sum

_NEIGHBOURS = 15


class FuzzySVC(BinaryClassifier):
    """A two-class RBF support vector machine that discounts outliers (Lin and Wang, 2002).

    A sample's errors cost C × its membership. The membership is the logistic function of its
    class's log-odds among its 15 nearest neighbours, so a mislabelled one counts for little.

    Parameters
    ----------
    C : the cost of an error by a full member.
    gamma : the kernel is exp(−gamma × squared distance): 0.5 is σ² = 1. "scale" and "auto" are as
        in `sklearn.svm.SVC`.
    fuzzy : with False every membership is 1, which is the plain SVM.

    Attributes
    ----------
    memberships_ : (n_samples,), between 0 and 1.
    classes_, support_, support_vectors_, dual_coef_, intercept_ : as in `sklearn.svm.SVC`.
    gamma_ : the kernel's width as a number.
    """

    def __init__(
        self, C: float = 10.0, gamma: float | Literal["scale", "auto"] = 0.5, *, fuzzy: bool = True
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.fuzzy = fuzzy

    def fit(self, X: Any, y: Any) -> Self:
        """Fit (n_samples, n_features) samples of two classes, through libsvm."""
        X, second = self._two_classes(X, y)
        self.memberships_ = _memberships(X, second) if self.fuzzy else np.ones(len(X))
        named = {"auto": 1 / X.shape[1], "scale": 1 / (X.shape[1] * X.var() or 1)}
        self.gamma_ = named.get(str(self.gamma), self.gamma)
        machine = SVC(C=self.C, gamma=self.gamma_).fit(X, second, sample_weight=self.memberships_)
        self.support_, self.support_vectors_ = machine.support_, machine.support_vectors_
        self.dual_coef_, self.intercept_ = machine.dual_coef_, machine.intercept_
        return self

    def decision_function(self, X: Any) -> Array:
        """(n_samples,) margins, positive for `classes_[1]`: `SVC`'s, to within float32 error."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        sums = rbf_sum(X, self.support_vectors_, self.dual_coef_[0], float(self.gamma_))
        return np.asarray(sums + self.intercept_[0])


def _memberships(X: Array, labels: Array) -> Array:
    count = min(_NEIGHBOURS, len(X) - 1)
    neighbours = NearestNeighbors(n_neighbors=count).fit(X).kneighbors(return_distance=False)
    agree = (labels[neighbours] == labels[:, None]).sum(1)
    # One more vote, split as the classes are, keeps the odds finite.
    share = (np.bincount(labels) / len(labels))[labels]
    odds = (agree + share) / (count - agree + 1 - share)
    return np.asarray(expit(np.log(odds)))
