"""Fuzzy C-means clustering."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_array, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from exudask.arrays import Array
from exudask.estimators.cmeans_kernel import converge, memberships, random_centres

_DTYPES = [np.float64, np.float32]


class FuzzyCMeans(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Clustering in which every sample has a share in every cluster (Bezdek, 1981).

    It computes in the precision of `X`: float32 is about twice as fast as float64.

    Parameters
    ----------
    n_clusters : the number of clusters.
    m : the fuzziness, above 1. Near 1 this is k-means; 2 is the fastest.
    tol : stop once no membership changes by this much in an iteration.
    max_iter : the most iterations.
    random_state : seeds the random partition that the iteration starts from.
    init : (n_clusters, n_features) centres to start from instead.

    Attributes
    ----------
    cluster_centers_ : (n_clusters, n_features).
    labels_ : (n_samples,), the cluster in which each sample has its largest share.
    objective_ : the sum of membership ** m × squared distance.
    n_iter_ : the iterations run.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        m: float = 2.0,
        tol: float = 1e-5,
        max_iter: int = 200,
        random_state: int | np.random.RandomState | None = None,
        *,
        init: Array | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.init = init

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster (n_samples, n_features) samples. `y` is ignored."""
        check_scalar(self.n_clusters, "n_clusters", Integral, min_val=1)
        check_scalar(self.m, "m", Real, min_val=1, include_boundaries="neither")
        check_scalar(self.tol, "tol", Real, min_val=0)
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        X = validate_data(self, X, dtype=_DTYPES, ensure_min_samples=self.n_clusters, order="F")
        # Memberships ignore a shift and a scale, and the kernel is most precise near 1.
        self._origin = X.mean(0, dtype=np.float64).astype(X.dtype)
        self._unit = float(np.ptp(X, axis=0).max()) or 1.0
        points, m = self._points(X), float(self.m)
        centres, self.n_iter_ = converge(points, self._start(points), m, self.tol, self.max_iter)
        self.cluster_centers_ = centres * self._unit + self._origin
        shares = self._shares(points)
        self.labels_ = shares.argmax(0)
        spread = sum(
            float(share**m @ ((points - centre[:, None]) ** 2).sum(0))
            for share, centre in zip(shares, centres, strict=True)
        )
        self.objective_ = spread * self._unit**2
        return self

    def predict_proba(self, X: Any) -> Array:
        """Each sample's memberships, (n_samples, n_clusters). A row sums to 1."""
        check_is_fitted(self)
        return self._shares(self._points(validate_data(self, X, dtype=_DTYPES, reset=False))).T

    def predict(self, X: Any) -> Array:
        """The cluster in which each sample has its largest share."""
        return np.asarray(self.predict_proba(X).argmax(1))

    def _points(self, X: Array) -> Array:
        return np.ascontiguousarray(((X - self._origin) / self._unit).T)

    def _shares(self, points: Array) -> Array:
        return memberships(points, self._points(self.cluster_centers_).T, float(self.m))

    def _start(self, points: Array) -> Array:
        if self.init is None:
            rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
            return random_centres(points, self.n_clusters, self.m, rng)
        init, shape = check_array(self.init), (self.n_clusters, len(points))
        if init.shape != shape:
            raise ValueError(f"init must have the shape {shape}, not {init.shape}.")
        return self._points(init).T
