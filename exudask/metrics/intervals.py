"""95 % intervals that hold at small counts and at the edges, for cases that come in groups.

A group is a patient, whose eyes and visits are alike and so say less than as many strangers' would.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from exudask.arrays import Array
from exudask.metrics import ranking

_Z = 1.959964
# How alike a group's cases are shows only in the rarer outcome. Until more groups than this have
# it, they are mostly taken to be fully alike.
_SCEPTICISM = 2


@dataclass(frozen=True)
class Estimate:
    """`pull` is how far each group moves `value`, which tells how two estimates go together."""

    value: float
    low: float
    high: float
    pull: Array


def share(hits: Array, cases: Array) -> Estimate | None:
    """From each group's counts. None without a case.

    It is Clopper and Pearson's interval at the effective number of cases (Korn and Graubard, 1998),
    so for groups of one it is exactly theirs.
    """
    hits, cases = np.asarray(hits, float), np.asarray(cases, float)
    if not (total := cases.sum()):
        return None
    value = hits.sum() / total
    pull = (hits - value * cases) / total
    telling = int(min(np.count_nonzero(hits), np.count_nonzero(cases - hits)))
    observed = pull @ pull * total / (value * (1 - value)) if telling else 0
    effective = total / max(1, _inflation(observed, telling, cases))
    yes, no = value * effective, (1 - value) * effective
    low = betaincinv(yes, no + 1, 0.025) if yes else 0
    high = betaincinv(yes + 1, no, 0.975) if no else 1
    return Estimate(float(value), float(low), float(high), pull)


def share_of(hit: Array, among: Array, group: Array) -> Estimate | None:
    """The share of the cases `among` that are a `hit`. `group` numbers each one's group from 0."""
    return share(np.bincount(group, hit & among), np.bincount(group, among))


def auc(scores: Array, positive: Array, group: Array) -> Estimate | None:
    """The area under the ROC curve. None without cases of both kinds.

    It is Newcombe's (2006) score interval, with the variance scaled to the one that DeLong's
    placements show, summed by group (Obuchowski, 1997).
    """
    ill, well = np.bincount(group, positive), np.bincount(group, ~positive)
    m, n = ill.sum(), well.sum()
    if not (m and n):
        return None
    level = np.unique(scores, return_inverse=True)[1]
    counts = np.stack([np.bincount(level, kind) for kind in (~positive, positive)])
    value = float(ranking.roc_auc(counts))
    outranked_by = np.stack(ranking.at_or_above(counts)) - counts / 2
    beats, beaten = 1 - outranked_by[0] / n, outranked_by[1] / m
    placed = np.where(positive, (beats[level] - value) / m, (beaten[level] - value) / n)
    pull = np.bincount(group, placed)

    def variance(area: Array | float) -> Array:
        shape = (1 - area) / (2 - area) + area / (1 + area)
        return np.asarray(area * (1 - area) * (1 + ((m + n) / 2 - 1) * shape) / (m * n))

    fewer = min(ill, well, key=np.count_nonzero)
    telling = np.count_nonzero(fewer) * min(value, 1 - value)
    scale = _inflation(pull @ pull / variance(value) if telling else 0, telling, fewer)

    def limit(outside: float) -> float:
        inside = value
        for _ in range(40):
            middle = (inside + outside) / 2
            fits = (middle - value) ** 2 <= _Z**2 * scale * variance(middle)
            inside, outside = (middle, outside) if fits else (inside, middle)
        return outside

    return Estimate(value, limit(0.0), limit(1.0), pull)


def difference(first: Estimate | None, second: Estimate | None) -> Estimate | None:
    """`second` less `first`, of the same groups, from their intervals (Zou and Donner, 2008)."""
    if first is None or second is None:
        return None
    spread = np.sqrt((first.pull @ first.pull) * (second.pull @ second.pull))
    correlation = first.pull @ second.pull / spread if spread > 1e-24 else 0

    def reach(one: float, other: float) -> float:
        return float(np.sqrt(max(0, one**2 + other**2 - 2 * correlation * one * other)))

    value = second.value - first.value
    low = value - reach(second.value - second.low, first.high - first.value)
    high = value + reach(second.high - second.value, first.value - first.low)
    return Estimate(value, max(low, -1.0), min(high, 1.0), second.pull - first.pull)


def paired_shares(first: Array, second: Array, among: Array, group: Array) -> Estimate | None:
    """How much more of the same cases `second` hits. Only those on which they differ tell."""
    lost, gained = first & ~second, second & ~first
    return difference(share_of(lost, among, group), share_of(gained, among, group))


def as_json(estimates: dict[str, Estimate | None]) -> dict[str, object]:
    """Each value by name, and all of their `intervals`."""
    values = {name: each and each.value for name, each in estimates.items()}
    intervals = {name: each and [each.low, each.high] for name, each in estimates.items()}
    return {**values, "intervals": intervals}


def _inflation(observed: float, telling: float, sizes: Array) -> float:
    """By how much grouping multiplies a variance."""
    fully_alike = sizes @ sizes / sizes.sum()
    return float((telling * observed + _SCEPTICISM * fully_alike) / (telling + _SCEPTICISM))
