import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit
from sklearn.utils.estimator_checks import check_estimator
from statsmodels.tools.eval_measures import aicc

from exudask.estimators import MultimodelLogit
from exudask.estimators.model_search import ModelSpace


def problem(seed, samples=250, features=5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(samples, features))
    odds = 0.3 + 1.2 * X[:, 0] - 0.9 * X[:, 1] + 1.3 * X[:, 0] * X[:, 1] + 0.3 * X[:, 2]
    return X * 7 + 3, (rng.random(samples) < expit(odds)).astype(int)


def reference_fits(fitted, X, y):
    z = (X - X.mean(0)) / X.std(0)
    columns = np.column_stack([z[:, list(term)].prod(1) for term in fitted.terms_])
    return [sm.Logit(y, sm.add_constant(columns[:, held])).fit(disp=0) for held in fitted.models_]


def test_follows_scikit_learn_conventions():
    check_estimator(MultimodelLogit(population=20, generations=5, n_models=5, n_bootstrap=2))


@pytest.mark.parametrize("samples", [60, 3000])
def test_likelihood_and_aicc_match_statsmodels(samples):
    X, y = problem(0, samples)
    fitted = MultimodelLogit(n_models=8, max_terms=5, n_bootstrap=0, random_state=0).fit(X, y)
    fits = reference_fits(fitted, X, y)
    assert fitted.log_likelihood_ == pytest.approx([fit.llf for fit in fits], abs=1e-7)
    expected = [aicc(fit.llf, samples, len(fit.params)) for fit in fits]
    assert fitted.aicc_ == pytest.approx(expected, abs=1e-7)
    assert not fitted.guarded_.any()


def test_averages_match_those_made_from_statsmodels_fits():
    X, y = problem(1)
    fitted = MultimodelLogit(n_models=12, n_bootstrap=0, random_state=0).fit(X, y)
    fits = reference_fits(fitted, X, y)
    values = np.array([aicc(fit.llf, len(y), len(fit.params)) for fit in fits])
    weights = np.exp((values.min() - values) / 2)
    weights /= weights.sum()
    coefs, errors = np.zeros((2, len(fits), 1 + len(fitted.terms_)))
    for row, (fit, held) in enumerate(zip(fits, fitted.models_, strict=True)):
        coefs[row, np.append(True, held)], errors[row, np.append(True, held)] = fit.params, fit.bse
    mean = weights @ coefs
    assert fitted.weights_ == pytest.approx(weights)
    assert [fitted.intercept_, *fitted.coef_] == pytest.approx(mean, abs=1e-6)
    unconditional = np.sqrt(weights @ (errors**2 + (coefs - mean) ** 2))
    assert [fitted.intercept_stderr_, *fitted.stderr_] == pytest.approx(unconditional, abs=1e-6)
    assert fitted.importance_ == pytest.approx(weights @ (coefs[:, 1:] != 0))
    odds = weights @ [fit.fittedvalues for fit in fits]
    assert fitted.decision_function(X) == pytest.approx(odds, abs=1e-5)


@pytest.mark.parametrize("marginality", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_genetic_search_finds_what_exhaustive_search_finds(seed, marginality):
    X, y = problem(seed, 150, features=6 if marginality else 5)
    options = {"max_terms": 7 if marginality else 5, "marginality": marginality, "n_bootstrap": 0}
    every = MultimodelLogit(search="exhaustive", n_models=20, **options).fit(X, y)
    genetic = MultimodelLogit(random_state=seed, n_models=20, **options).fit(X, y)
    assert genetic.n_visited_ < 0.7 * every.n_visited_
    assert (genetic.models_[:5] == every.models_[:5]).all()
    assert genetic.coef_ == pytest.approx(every.coef_, abs=0.02)


def test_exhaustive_search_counts_the_hierarchical_models():
    X, y = problem(0, features=3)
    # No main effect, one (3), two with or without their product (3 × 2), all three (2³).
    assert MultimodelLogit(search="exhaustive").fit(X, y).n_visited_ == 1 + 3 + 6 + 8
    assert MultimodelLogit(search="exhaustive", interactions=False).fit(X, y).n_visited_ == 8


def test_models_keep_marginality_and_their_size():
    X, y = problem(2, features=8)
    fitted = MultimodelLogit(max_terms=4, n_models=10**6, n_bootstrap=0, random_state=0).fit(X, y)
    assert fitted.models_.sum(1).max() == 4
    for model in fitted.models_:
        terms = {fitted.terms_[index] for index in np.flatnonzero(model)}
        assert all((feature,) in terms for term in terms for feature in term)


def test_repair_leaves_allowed_models_alone():
    rng = np.random.default_rng(0)
    space = ModelSpace(5, np.column_stack(np.triu_indices(5, 1)), max_terms=6)
    repaired = space.repair(rng.random((500, 15)) < rng.random((500, 1)), rng)
    assert space.allows(repaired).all()
    assert (space.repair(repaired, rng) == repaired).all()


def test_true_terms_are_important_and_win_the_bootstrap():
    X, y = problem(3, samples=600, features=3)
    fitted = MultimodelLogit(random_state=0, n_bootstrap=50).fit(X, y)
    importance = dict(zip(fitted.term_names(["a", "b", "c"]), fitted.importance_, strict=True))
    assert min(importance["a"], importance["b"], importance["a:b"]) > 0.99
    assert importance["b:c"] < 0.6
    with_product = fitted.models_[:, fitted.terms_.index((0, 1))]
    assert fitted.bootstrap_frequency_[with_product].sum() == pytest.approx(1)
    assert fitted.bootstrap_frequency_.max() < 1


@pytest.mark.parametrize("kind", ["complete", "quasi"])
def test_separation_gives_finite_useful_estimates(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 3))
    y = X[:, 0] > 0
    if kind == "quasi":
        X[:, 0] = y & (rng.random(80) < 0.8)
    fitted = MultimodelLogit(random_state=0, n_bootstrap=5).fit(X, y)
    assert fitted.guarded_[0]
    assert 1 < fitted.coef_[0] < 10
    assert fitted.stderr_.max() < 5
    assert fitted.score(X, y) > 0.85


def test_copied_and_constant_features_do_no_harm():
    X, y = problem(4, features=3)
    plain = MultimodelLogit(random_state=0, n_bootstrap=0).fit(X, y)
    padded = np.column_stack([X, X[:, 0], np.full(len(X), 0.1)])
    fitted = MultimodelLogit(random_state=0, n_bootstrap=0).fit(padded, y)
    assert fitted.predict_proba(padded) == pytest.approx(plain.predict_proba(X), abs=0.06)


def test_refuses_an_exhaustive_search_that_would_never_end():
    with pytest.raises(ValueError, match="too many"):
        MultimodelLogit(search="exhaustive").fit(*problem(0, features=12))


@pytest.mark.parametrize("parameter", [{"max_terms": 0}, {"alpha": np.inf}, {"search": "greedy"}])
def test_senseless_parameters_are_refused(parameter):
    with pytest.raises(ValueError, match=next(iter(parameter))):
        MultimodelLogit(**parameter).fit(np.eye(4), [0, 0, 1, 1])
