import numpy as np
import pytest
import skfuzzy
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from exudask.estimators import FuzzyCMeans
from exudask.estimators.cmeans_kernel import memberships, nearest


def test_follows_scikit_learns_conventions():
    check_estimator(FuzzyCMeans(n_clusters=3), on_skip=None)


@pytest.mark.parametrize(("dtype", "atol"), [(np.float64, 1e-9), (np.float32, 2e-4)])
@pytest.mark.parametrize(("features", "m"), [(1, 2), (4, 2), (4, 1.3), (9, 2), (6, 3.5)])
def test_equals_scikit_fuzzy_from_the_same_start(features, m, dtype, atol):
    X = make_blobs(1300, features, centers=5, random_state=0)[0]
    start = np.random.default_rng(0).dirichlet(np.ones(5), len(X)).T
    first = skfuzzy.cmeans(X.T, 5, m, 0, 1, init=start)[0]
    centres, shares, *_ = skfuzzy.cmeans(X.T, 5, m, 0, 31, init=start)
    model = FuzzyCMeans(5, m, tol=0, max_iter=30, init=first).fit(X.astype(dtype))
    np.testing.assert_allclose(model.cluster_centers_, centres, atol=10 * atol)
    np.testing.assert_allclose(model.predict_proba(X), shares.T, atol=atol)
    squares = ((X[None] - centres[:, None]) ** 2).sum(-1)
    assert model.objective_ == pytest.approx((shares**m * squares).sum(), rel=1e-4)


@pytest.mark.parametrize(
    ("dtype", "far", "atol"),
    [
        (np.float64, 1, 1e-13),
        (np.float64, 1e30, 1e-13),
        (np.float32, 1, 2e-5),
        (np.float32, 1e12, 2e-5),
    ],
)
def test_eight_clusters_keep_the_accuracy_of_their_type(dtype, far, atol):
    X = make_blobs(4000, 4, centers=8, random_state=0)[0]
    init = X[:8] * far + 0.1
    pulls = 1 / ((X[None] - init[:, None]) ** 2).sum(-1)
    weights = (pulls / pulls.sum(0)) ** 2
    moved = FuzzyCMeans(8, max_iter=1, init=init).fit(X.astype(dtype)).cluster_centers_
    np.testing.assert_allclose(moved, weights @ X / weights.sum(1)[:, None], rtol=0, atol=atol)


def test_the_nearest_centre_has_the_largest_share():
    points = np.random.default_rng(0).normal(size=(3, 2000)).astype(np.float32)
    centres = points[:, :5].T.copy()
    assert (nearest(points, centres) == memberships(points, centres, 2.0).argmax(0)).all()


def test_stops_when_no_membership_moves_by_the_tolerance():
    X = make_blobs(20_000, 3, centers=4, cluster_std=3, random_state=1, shuffle=False)[0]
    count = FuzzyCMeans(4, tol=1e-4, random_state=0).fit(X).n_iter_
    shares = [
        FuzzyCMeans(4, tol=0, max_iter=count - back, random_state=0).fit(X).predict_proba(X)
        for back in (2, 1, 0)
    ]
    before, last = abs(np.diff(shares, axis=0)).max((1, 2))
    assert before >= 1e-4 > last


@pytest.mark.parametrize("m", [1.001, 2, 4])
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-25, 0), (1e25, 0), (1, 1e5)])
def test_finds_blobs_in_any_units(m, scale, shift):
    X, truth = make_blobs(400, centers=[[0, 0], [20, 5]], random_state=0)
    labels = FuzzyCMeans(2, m, random_state=0).fit_predict(np.float32(X * scale + shift))
    assert adjusted_rand_score(truth, labels) == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("m", [1.5, 2])
def test_points_on_the_centres_divide_nothing_by_zero(m, dtype):
    X = np.repeat(np.eye(2, dtype=dtype), 10, axis=0)
    model = FuzzyCMeans(2, m, init=np.eye(2)).fit(X)
    np.testing.assert_allclose(model.predict_proba(X), X, atol=1e-6)
    same = np.ones((10, 2), dtype)
    np.testing.assert_allclose(FuzzyCMeans(8, m).fit(same).predict_proba(same), 0.125)


@pytest.mark.parametrize(
    "wrong", [{"m": 1}, {"n_clusters": 0}, {"tol": -1}, {"max_iter": 0}, {"init": np.eye(3)}]
)
def test_a_wrong_parameter_is_named(wrong):
    with pytest.raises(ValueError, match=f"^{next(iter(wrong))} "):
        FuzzyCMeans(**wrong).fit(np.eye(10))
