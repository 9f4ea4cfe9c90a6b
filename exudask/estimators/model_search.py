"""Searching the models that a set of terms allows. A model is a row of bools, one for each term."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from exudask.arrays import Array

#: Takes models (model, term), and gives the criterion of each. Lower is better.
Criterion = Callable[[Array], Array]


def aicc(log_likelihood: Array, parameters: Array, samples: int) -> Array:
    """Akaike's criterion corrected for small samples; infinite where too few are left."""
    spare = samples - parameters - 1
    correction = np.where(
        spare > 0, 2 * parameters * (parameters + 1) / np.maximum(spare, 1), np.inf
    )
    return np.asarray(2 * parameters - 2 * log_likelihood + correction)


@dataclass(frozen=True)
class ModelSpace:
    """The terms are the `features` main effects, then the products of `pairs` (pair, 2).

    With `marginality`, a model that holds a product holds both of its factors.
    """

    features: int
    pairs: Array
    max_terms: int
    marginality: bool = True

    @property
    def terms(self) -> int:
        return self.features + len(self.pairs)

    def allows(self, models: Array) -> Array:
        orphaned = (self._products(models) & ~self._supported(models)).any(1)
        return np.asarray((models.sum(1) <= self.max_terms) & ~(self.marginality & orphaned))

    def repair(self, models: Array, rng: np.random.Generator) -> Array:
        """Allowed models near the given ones: add missing factors, then drop terms at random."""
        models = models.copy()
        if self.marginality:
            model, pair = np.nonzero(self._products(models))
            models[model[:, None], self.pairs[pair]] = True
        large = np.flatnonzero(models.sum(1) > self.max_terms)
        lots = rng.random((len(large), self.terms)) + ~models[large]
        models[large] &= lots.argsort(1).argsort(1) < self.max_terms
        return self.without_orphans(models)

    def without_orphans(self, models: Array) -> Array:
        if self.marginality:
            models[:, self.features :] &= self._supported(models)
        return models

    def _products(self, models: Array) -> Array:
        return models[:, self.features :]

    def _supported(self, models: Array) -> Array:
        return np.asarray(models[:, self.pairs[:, 0]] & models[:, self.pairs[:, 1]])


def exhaustive_search(criterion: Criterion, space: ModelSpace) -> tuple[Array, Array]:
    """Every allowed model and its criterion, best first."""
    rows = []
    for size in range(min(space.max_terms, space.terms) + 1):
        chosen = np.array(list(combinations(range(space.terms), size)), int)
        models = np.zeros((len(chosen), space.terms), bool)
        np.put_along_axis(models, chosen, True, axis=1)
        rows.append(models[space.allows(models)])
    models = np.concatenate(rows)
    return _best_first(models, criterion(models))


def genetic_search(
    criterion: Criterion,
    space: ModelSpace,
    rng: np.random.Generator,
    *,
    population: int = 100,
    generations: int = 200,
    patience: int = 10,
    keep: int = 100,
) -> tuple[Array, Array]:
    """Every model that a genetic algorithm visited and its criterion, best first.

    Children come from mutation, crossing and immigration, as in glmulti (Calcagno and de
    Mazancourt, 2010). Parents are drawn from the best models so far, and none is fitted twice.
    It stops when the mean of the `keep` best has stood still for `patience` generations.
    """
    seen: set[bytes] = set()
    visited: list[tuple[Array, Array]] = []

    def visit(models: Array) -> tuple[Array, Array]:
        fresh = []
        for index, packed in enumerate(np.packbits(models, axis=1)):
            if (key := packed.tobytes()) not in seen:
                seen.add(key)
                fresh.append(index)
        visited.append((models[fresh], criterion(models[fresh])))
        return visited[-1]

    def immigrants(count: int) -> Array:
        density = rng.uniform(0, space.max_terms / space.terms, (count, 1))
        return space.repair(rng.random((count, space.terms)) < density, rng)

    null = np.zeros((1, space.terms), bool)
    elite, values = _best_first(*visit(np.vstack([null, immigrants(population)])))
    record, idle = np.inf, 0
    for _ in range(generations):
        # Cubing a uniform draw favours the best ranks, and leaves every rank a chance.
        mother, father = elite[(rng.random((2, population)) ** 3 * len(elite)).astype(int)]
        crossed = (rng.random((population, 1)) < 0.3) & (rng.random(mother.shape) < 0.5)
        children = _mutate(np.where(crossed, father, mother), space, rng)
        models, scores = visit(np.vstack([children, immigrants(population // 10)]))
        elite, values = _best_first(np.vstack([elite, models]), np.append(values, scores))
        elite, values = elite[: max(keep, population)], values[: max(keep, population)]
        mean = values[:keep].mean()
        idle = idle + 1 if abs(mean - record) < 0.01 else 0
        record = record if idle else mean
        if idle >= patience:
            break
    return _best_first(*(np.concatenate(part) for part in zip(*visited, strict=True)))


def _mutate(models: Array, space: ModelSpace, rng: np.random.Generator) -> Array:
    """Drop and add a term or so each, however sparse the models are."""
    size = models.sum(1, keepdims=True)
    dropped = rng.random(models.shape) * size < 0.7
    added = rng.random(models.shape) * (space.terms - size) < 0.9
    return space.repair(space.without_orphans(models & ~dropped) | (added & ~models), rng)


def _best_first(models: Array, values: Array) -> tuple[Array, Array]:
    order = np.argsort(values, kind="stable")
    return models[order], values[order]
