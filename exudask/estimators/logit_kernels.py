"""Newton's method for many small logistic regressions.

A design is (column, sample) float64, so that every inner loop runs along contiguous samples.
"""

import numpy as np

from exudask.arrays import Array
from exudask.features.jit import kernel

#: No standardised term has log-odds of this size, unless the estimate is running off to infinity.
RUNAWAY = 25.0
#: The ridge penalty that holds such a model: a normal prior with a standard deviation of 2.5.
GUARD = 1 / 2.5**2
MAX_STEPS = 30
_REORDER = {"reassoc", "contract", "nsz"}


@kernel(fastmath=_REORDER)
def _log_likelihood(design: Array, target: Array, coef: Array, fitted: Array) -> float:
    """Also writes each sample's probability to `fitted`."""
    fitted[:] = 0
    for j in range(len(coef)):
        for i in range(len(target)):
            fitted[i] += coef[j] * design[j, i]
    total, product = 0.0, 1.0
    for i in range(len(target)):
        odds = fitted[i]
        small = np.exp(-abs(odds))
        fitted[i] = (1.0 if odds > 0 else small) / (1 + small)
        total += target[i] * odds - max(odds, 0.0)
        product *= 1 + small  # One logarithm serves hundreds of samples.
        if product > 1e200:
            total, product = total - np.log(product), 1.0
    return float(total - np.log(product))


@kernel(fastmath=_REORDER)
def _solve(matrix: Array, vector: Array) -> bool:
    """Cholesky's solution, in place, from the lower triangle. False for a singular matrix."""
    size = len(vector)
    for j in range(size):
        for k in range(j + 1):
            rest = matrix[j, k]
            for m in range(k):
                rest -= matrix[j, m] * matrix[k, m]
            if k < j:
                matrix[j, k] = rest / matrix[k, k]
            elif rest > 1e-10 * matrix[j, j] and rest > 0:
                matrix[j, j] = np.sqrt(rest)
            else:
                return False
        for m in range(j):
            vector[j] -= matrix[j, m] * vector[m]
        vector[j] /= matrix[j, j]
    for j in range(size - 1, -1, -1):
        for m in range(j + 1, size):
            vector[j] -= matrix[m, j] * vector[m]
        vector[j] /= matrix[j, j]
    return True


@kernel(fastmath=_REORDER)
def _ridge(coef: Array, alpha: float) -> float:
    total = 0.0
    for j in range(1, len(coef)):
        total += coef[j] ** 2
    return alpha * total / 2


@kernel(fastmath=_REORDER)
def newton(
    design: Array, target: Array, alpha: float, coef: Array, steps: int
) -> tuple[float, float, bool]:
    """Improve `coef` in place. `alpha` is a ridge penalty on all but column 0, the intercept.

    Gives the log-likelihood, the same less the penalty, and whether the estimate settled.
    """
    size, count = design.shape
    fitted, weighted = np.empty(count), np.empty(count)
    information, step = np.empty((size, size)), np.empty(size)
    likelihood = _log_likelihood(design, target, coef, fitted)
    objective = likelihood - _ridge(coef, alpha)
    for _ in range(steps):
        for j in range(size):
            slope = 0.0
            for i in range(count):
                slope += design[j, i] * (target[i] - fitted[i])
                weighted[i] = design[j, i] * fitted[i] * (1 - fitted[i])
            for k in range(j + 1):
                total = 0.0
                for i in range(count):
                    total += weighted[i] * design[k, i]
                information[j, k] = total
            step[j] = slope - (alpha * coef[j] if j else 0.0)
            information[j, j] += alpha if j else 0.0
        if not _solve(information, step):
            break
        longest = largest = 0.0
        for j in range(size):
            coef[j] += step[j]
            longest, largest = max(longest, abs(step[j])), max(largest, abs(coef[j]))
        before = objective
        for _ in range(20):
            likelihood = _log_likelihood(design, target, coef, fitted)
            objective = likelihood - _ridge(coef, alpha)
            if objective >= before - 1e-9:
                break
            step /= 2
            coef -= step
        if longest < 1e-4:  # Convergence is quadratic, so the error is now about 1e-8.
            return likelihood, objective, True
        if alpha == 0 and largest > RUNAWAY:
            break
    return likelihood, objective, False


@kernel()
def fit_models(
    columns: Array, target: Array, models: Array, alpha: float
) -> tuple[Array, Array, Array]:
    """Fit an intercept and the `columns` (term, sample) that each of `models` (model, term) marks.

    Gives the log-likelihoods, the coefficients (model, 1 + term), and the ridge penalty of each
    fit: `alpha`, or `GUARD` where the classes are separated or the terms are collinear.
    """
    count, terms = models.shape
    likelihoods, penalties = np.empty(count), np.full(count, alpha)
    coefs = np.zeros((count, 1 + terms))
    design = np.ones((1 + terms, len(target)))
    for model in range(count):
        chosen = np.flatnonzero(models[model])
        for j, term in enumerate(chosen):
            for i in range(len(target)):
                design[1 + j, i] = columns[term, i]
        coef = np.zeros(1 + len(chosen))
        likelihoods[model], _, settled = newton(design[: len(coef)], target, alpha, coef, MAX_STEPS)
        if not settled:
            coef[:] = 0
            penalties[model] = guard = max(alpha, GUARD)
            likelihoods[model] = newton(design[: len(coef)], target, guard, coef, MAX_STEPS)[0]
        coefs[model, 0] = coef[0]
        for j, term in enumerate(chosen):
            coefs[model, 1 + term] = coef[1 + j]
    return likelihoods, coefs, penalties


@kernel()
def try_last_columns(
    design: Array, target: Array, alpha: float, coef: Array, trials: Array
) -> Array:
    """The penalised log-likelihood with each of `trials` (trial, sample) as the last column.

    Two steps from `coef` are enough to rank them.
    """
    objectives = np.empty(len(trials))
    design = design.copy()
    for trial in range(len(trials)):
        for i in range(len(target)):
            design[-1, i] = trials[trial, i]
        objectives[trial] = newton(design, target, alpha, coef.copy(), 2)[1]
    return objectives
