"""Logistic regression averaged over the models that the data support."""

from itertools import combinations
from math import comb
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from exudask.arrays import Array
from exudask.estimators.log_odds_classifier import LogOddsClassifier
from exudask.estimators.logit_kernels import fit_models
from exudask.estimators.model_search import ModelSpace, aicc, exhaustive_search, genetic_search

_MAX_EXHAUSTIVE = 2_000_000


class MultimodelLogit(LogOddsClassifier):
    """Search logistic models by AICc, and average the best (Burnham and Anderson, 2002).

    The terms are the standardised features and the products of their pairs, and coefficients are
    on that scale. A model that separates the classes has no maximum-likelihood estimate, so it is
    fitted under a weak normal prior instead, as is one with collinear terms.

    Parameters
    ----------
    interactions : whether products of two features are terms.
    marginality : whether a model with a product must hold both of its factors.
    max_terms : the most terms in a model, beside the intercept.
    n_models : how many of the best models are averaged.
    alpha : a ridge penalty on every model. 0 is maximum likelihood.
    search : "genetic" or "exhaustive".
    population, generations, patience : see `model_search.genetic_search`.
    n_bootstrap : resamples on which the averaged models compete again.
    random_state : seeds the search and the resamples.

    Attributes
    ----------
    terms_ : for each term, the indices of its one or two features.
    models_ : (model, term) bool, best first.
    log_likelihood_, aicc_, weights_ : (model,). The last are Akaike weights.
    guarded_ : (model,): whether the model needed the prior.
    bootstrap_frequency_ : (model,): the share of resamples in which the model was best.
    coef_, intercept_ : (term,) and a float, averaged with 0 where a model lacks the term.
    stderr_, intercept_stderr_ : unconditional: sampling error and the spread between models.
    importance_ : (term,): the summed weight of the models that hold the term.
    n_visited_ : how many models were fitted in the search.
    """

    def __init__(
        self,
        *,
        interactions: bool = True,
        marginality: bool = True,
        max_terms: int = 10,
        n_models: int = 100,
        alpha: float = 0.0,
        search: str = "genetic",
        population: int = 100,
        generations: int = 200,
        patience: int = 10,
        n_bootstrap: int = 100,
        random_state: Any = None,
    ) -> None:
        self.interactions = interactions
        self.marginality = marginality
        self.max_terms = max_terms
        self.n_models = n_models
        self.alpha = alpha
        self.search = search
        self.population = population
        self.generations = generations
        self.patience = patience
        self.n_bootstrap = n_bootstrap
        self.random_state = random_state

    def fit(self, X: Array, y: Array) -> Self:
        """Search and average models of the two classes of y (sample,) on X (sample, feature)."""
        self._check_counts("max_terms", "n_models", "population", "generations", "patience")
        self._check_counts("n_bootstrap", least=0)
        self._check_amounts("alpha")
        if self.search not in ("genetic", "exhaustive"):
            raise ValueError(f"search is 'genetic' or 'exhaustive', not {self.search!r}.")
        X, target = self._training_data(X, y)
        if len(X) < 3:
            raise ValueError(f"AICc needs at least 3 samples, not {len(X)}.")
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        features = range(X.shape[1])
        pairs = list(combinations(features, 2)) if self.interactions else []
        self.terms_: list[tuple[int, ...]] = [*((feature,) for feature in features), *pairs]
        largest = min(self.max_terms, len(X) - 3)
        space = ModelSpace(
            X.shape[1], np.array(pairs, int).reshape(-1, 2), largest, self.marginality
        )
        columns = self._columns(X)

        models, values = self._search(columns, target, space, rng)
        self.n_visited_ = len(models)
        self.models_, self.aicc_ = models[: self.n_models].copy(), values[: self.n_models].copy()
        self.weights_ = softmax(-self.aicc_ / 2)
        self.importance_ = self.weights_ @ self.models_
        self._average(columns, target)
        self._bootstrap(columns, target, rng)
        return self

    def term_names(self, feature_names: list[str] | None = None) -> list[str]:
        """Each term's name, with `a:b` for a product."""
        check_is_fitted(self)
        unnamed = [f"x{index}" for index in range(self.n_features_in_)]
        names = feature_names or list(getattr(self, "feature_names_in_", unnamed))
        return [":".join(names[feature] for feature in term) for term in self.terms_]

    def term_values(self, X: Array) -> Array:
        """The value of every term, (sample, term)."""
        return self._columns(self._standardised(X)).T

    def _columns(self, standardised: Array) -> Array:
        return np.array([standardised[:, list(term)].prod(1) for term in self.terms_])

    def _log_odds(self, standardised: Array) -> Array:
        return np.asarray(self.coef_ @ self._columns(standardised) + self.intercept_)

    def _criterion(self, columns: Array, target: Array, models: Array) -> Array:
        likelihoods = fit_models(columns, target, models, float(self.alpha))[0]
        return aicc(likelihoods, models.sum(1) + 1, len(target))

    def _search(
        self, columns: Array, target: Array, space: ModelSpace, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        def criterion(models: Array) -> Array:
            return self._criterion(columns, target, models)

        if self.search == "genetic":
            return genetic_search(
                criterion,
                space,
                rng,
                population=self.population,
                generations=self.generations,
                patience=self.patience,
                keep=self.n_models,
            )
        count = sum(comb(space.terms, size) for size in range(space.max_terms + 1))
        if count > _MAX_EXHAUSTIVE:
            raise ValueError(f"{count:,} sets of terms are too many to list: use search='genetic'.")
        return exhaustive_search(criterion, space)

    def _average(self, columns: Array, target: Array) -> None:
        alpha = float(self.alpha)
        self.log_likelihood_, coefs, penalties = fit_models(columns, target, self.models_, alpha)
        self.guarded_ = penalties > alpha
        design = np.vstack([np.ones(len(target)), columns])
        variances = np.zeros_like(coefs)
        for index, model in enumerate(self.models_):
            held = np.append(True, model)
            fitted = expit(coefs[index, held] @ design[held])
            information = design[held] * (fitted * (1 - fitted)) @ design[held].T
            information += penalties[index] * np.diag(np.arange(held.sum()) > 0)
            variances[index, held] = np.linalg.inv(information).diagonal()
        mean = self.weights_ @ coefs
        stderr = np.sqrt(self.weights_ @ (variances + (coefs - mean) ** 2))
        self.intercept_, self.coef_ = float(mean[0]), mean[1:]
        self.intercept_stderr_, self.stderr_ = float(stderr[0]), stderr[1:]

    def _bootstrap(self, columns: Array, target: Array, rng: np.random.Generator) -> None:
        wins = np.zeros(len(self.models_))
        classes = [np.flatnonzero(target == value) for value in (0, 1)]
        for _ in range(self.n_bootstrap):
            drawn = np.concatenate([rng.choice(members, len(members)) for members in classes])
            values = self._criterion(columns.take(drawn, axis=1), target[drawn], self.models_)
            wins[values.argmin()] += 1
        self.bootstrap_frequency_ = wins / max(self.n_bootstrap, 1)
