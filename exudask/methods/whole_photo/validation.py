"""Repeated 70/30 splits, with the whole selection made afresh inside each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from exudask.arrays import Array
from exudask.errors import UsageError
from exudask.methods.training import Example, hold_out, patients_by_kind
from exudask.methods.whole_photo.selection import select
from exudask.methods.whole_photo.settings import Settings
from exudask.metrics.ranking import roc_auc, score_counts

TEST_SHARE = 0.3
_LEAST_OF_EACH = 3

#: A classifier's kind, and whether its search had interactions.
Variant = tuple[str, bool]


@dataclass(frozen=True)
class Split:
    """One split's test photographs: their labels, and each variant's log-odds for them."""

    has_exudates: Array
    log_odds: dict[Variant, Array]

    def figures(self, variant: Variant) -> tuple[float, float, float]:
        """The AUC, and the sensitivity and specificity at even odds, as the paper decides."""
        odds, positive = self.log_odds[variant], self.has_exudates
        auc = float(roc_auc(score_counts(odds, positive)))
        return auc, float((odds[positive] > 0).mean()), float((odds[~positive] <= 0).mean())


def held_out(examples: Sequence[Example], seed: int, split: int) -> Array:
    """Which examples one split tests on: 30 % of the patients with exudates, and of the rest."""
    diseased, others = patients_by_kind(examples)
    if min(len(diseased), len(others)) < _LEAST_OF_EACH:
        raise UsageError(
            f"Training multimodel needs at least {_LEAST_OF_EACH} patients or photographs with "
            f"exudates and as many without; there are {len(diseased)} and {len(others)}."
        )
    tested = hold_out(examples, TEST_SHARE, f"{seed} {split}")
    return np.array([example.group in tested for example in examples])


def validate(
    features: Array,
    examples: Sequence[Example],
    settings: Settings,
    seed: int,
    run: Callable[[Callable[[Array], Split], Sequence[Array]], Any] = map,
) -> list[Split]:
    """Test every variant on `settings.splits` splits. `run` maps a function over the splits."""
    has_exudates = np.array([example.has_exudates for example in examples])
    tests = [held_out(examples, seed, split) for split in range(settings.splits)]
    return list(run(partial(_try_split, features, has_exudates, settings, seed), tests))


def _try_split(
    features: Array, has_exudates: Array, settings: Settings, seed: int, test: Array
) -> Split:
    log_odds = {}
    for interactions in (True, False):
        variant = replace(settings, interactions=interactions)
        selection = select(features[~test], has_exudates[~test], variant, seed)
        for kind, classifier in selection.classifiers.items():
            log_odds[kind, interactions] = classifier.log_odds(features[test])
    return Split(has_exudates[test], log_odds)
