"""`FuzzyCMeans` against scikit-fuzzy, and `FuzzySVC` against `SVC`, on one thread."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import skfuzzy
from sklearn.datasets import make_classification
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from exudask.estimators import FuzzyCMeans, FuzzySVC


def milliseconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return 1000 * min(times)


def per_iteration(run: Callable[[int], object], iterations: int) -> float:
    """Two runs of different lengths take out the cost of starting and finishing."""
    return (milliseconds(partial(run, 1 + iterations)) - milliseconds(partial(run, 1))) / iterations


def row(work: str, theirs: float, ours: float, difference: float) -> None:
    print(f"| {work} | {theirs:.0f} | {ours:.2f} | {theirs / ours:.0f}× | {difference:.0e} |")


def clustering(dtype: type) -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(0, 3, (8, 4))[rng.integers(8, size=376_000)] + rng.normal(size=(376_000, 4))
    X = X.astype(dtype)
    start = FuzzyCMeans(max_iter=1, init=X[:8]).fit(X)
    shares = start.predict_proba(X).T

    def theirs(iterations: int) -> np.ndarray:
        return skfuzzy.cmeans(X.T, 8, 2, error=0, maxiter=iterations, init=shares)[0]

    def ours(iterations: int) -> np.ndarray:
        model = FuzzyCMeans(tol=0, max_iter=iterations, init=start.cluster_centers_)
        return model.fit(X).cluster_centers_

    work = f"Fuzzy C-means, 376,000 × 4 {dtype.__name__}, 8 clusters, one iteration"
    row(work, per_iteration(theirs, 5), per_iteration(ours, 200), abs(theirs(5) - ours(5)).max())


def classification() -> None:
    X, y = make_classification(24_000, 29, n_informative=12, flip_y=0.1, random_state=0)
    X, known, new = X / 8, np.s_[:4000], np.s_[4000:]
    fuzzy = FuzzySVC().fit(X[known], y[known])
    plain = SVC(C=10, gamma=0.5).fit(X[known], y[known], sample_weight=fuzzy.memberships_)
    theirs, ours = (partial(model.decision_function, X[new]) for model in (plain, fuzzy))
    work = f"RBF decision function, 20,000 × 29, {len(fuzzy.support_):,} support vectors"
    row(work, milliseconds(theirs, 2), milliseconds(ours), abs(theirs() - ours()).max())


def main() -> None:
    print("| Work | scikit-fuzzy or `SVC`, ms | exudask, ms | Speed-up | Largest difference |")
    print("|---|---|---|---|---|")
    with threadpool_limits(1):
        clustering(np.float32)
        clustering(np.float64)
        classification()


if __name__ == "__main__":
    main()
