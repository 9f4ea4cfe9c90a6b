import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from exudask.metrics import intervals

TRIALS = 400
# Three standard errors of the simulation below 0.95.
LEAST = 0.95 - 3 * np.sqrt(0.95 * 0.05 / TRIALS)


def alike(rng, patients, each, correlation):
    """Standard normal values, `each` for a patient, and their patients' numbers."""
    group = np.repeat(np.arange(patients), each)
    own, shared = rng.normal(size=len(group)), rng.normal(size=patients)[group]
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own, group


def coverage(trial, truth):
    rng = np.random.default_rng(0)
    return np.mean([each.low <= truth <= each.high for each in (trial(rng) for _ in range(TRIALS))])


@pytest.mark.parametrize(("hits", "cases"), [(5, 5), (0, 7), (1, 3), (70, 71), (400, 1000)])
def test_a_share_of_strangers_has_the_exact_interval(hits, cases):
    found = intervals.share(np.arange(cases) < hits, np.ones(cases))
    assert (found.low, found.high) == pytest.approx(stats.binomtest(hits, cases).proportion_ci())


@pytest.mark.parametrize(
    ("share", "patients", "each", "correlation"),
    [(0.95, 5, 1, 0), (0.8, 5, 4, 0.9), (0.97, 20, 4, 0.95), (0.5, 10, 8, 0.5), (0.9, 200, 4, 0.8)],
)
def test_a_shares_interval_covers(share, patients, each, correlation):
    def trial(rng):
        values, group = alike(rng, patients, each, correlation)
        return intervals.share_of(values < stats.norm.ppf(share), group >= 0, group)

    assert coverage(trial, share) >= LEAST


def scored(rng, area, ill, well, each, correlation):
    values, group = alike(rng, ill + well, each, correlation)
    return values + (group < ill) * np.sqrt(2) * stats.norm.ppf(area), group < ill, group


@pytest.mark.parametrize(
    "case",
    [
        (0.97, 5, 5, 1, 0),
        (0.9, 5, 60, 1, 0),
        (0.7, 8, 8, 4, 0.9),
        (0.97, 15, 40, 2, 0.8),
        (0.9, 100, 300, 4, 0.7),
    ],
)
def test_an_aucs_interval_covers(case):
    assert coverage(lambda rng: intervals.auc(*scored(rng, *case)), case[0]) >= LEAST


def test_an_aucs_interval_is_no_wider_than_it_need_be():
    rng = np.random.default_rng(0)
    found = [intervals.auc(*scored(rng, 0.9, 200, 600, 2, 0.7)) for _ in range(200)]
    width = np.mean([each.high - each.low for each in found])
    assert width == pytest.approx(2 * 1.96 * np.std([each.value for each in found]), rel=0.2)


def test_the_auc_is_scikit_learns_with_ties_and_has_a_width_at_one():
    scores, positive, group = scored(np.random.default_rng(0), 0.8, 30, 50, 2, 0.5)
    found = intervals.auc(scores.round(), positive, group)
    assert found.value == pytest.approx(roc_auc_score(positive, scores.round()))
    perfect = intervals.auc(np.arange(10), np.arange(10) >= 5, np.arange(10))
    assert perfect.low < 0.8 and perfect.high == 1


@pytest.mark.parametrize(("patients", "each"), [(6, 1), (15, 4), (200, 2)])
def test_the_intervals_of_paired_differences_cover(patients, each):
    def of_shares(rng):
        first, group = alike(rng, patients, each, 0.8)
        second = 0.9 * first + np.sqrt(1 - 0.9**2) * alike(rng, patients, each, 0.8)[0]
        cuts = stats.norm.ppf([0.85, 0.95])
        return intervals.paired_shares(first < cuts[0], second < cuts[1], group >= 0, group)

    def of_aucs(rng):
        first, group = alike(rng, 2 * patients, each, 0.8)
        second = 0.9 * first + np.sqrt(1 - 0.9**2) * alike(rng, 2 * patients, each, 0.8)[0]
        ill, lifts = group < patients, np.sqrt(2) * stats.norm.ppf([0.85, 0.95])
        areas = (
            intervals.auc(v + ill * lift, ill, group)
            for v, lift in zip((first, second), lifts, strict=True)
        )
        return intervals.difference(*areas)

    assert coverage(of_shares, 0.1) >= LEAST
    assert coverage(of_aucs, 0.1) >= LEAST
