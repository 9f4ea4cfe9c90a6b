"""A fitted classifier of whole photographs, as plain arrays: screening needs no estimator."""

from dataclasses import dataclass, field

import numpy as np

from exudask.arrays import Array


@dataclass(frozen=True)
class Classifier:
    """Features → standardised group centroids → terms → (tanh units →) log-odds."""

    #: (2, feature). Features are held to the range seen in training, so no product runs away.
    limits: Array
    #: (feature, group) and (group,).
    to_groups: Array
    group_offset: Array
    #: (term, 2): the two groups that each term multiplies. -1 stands for a factor of 1.
    factors: Array
    #: (term or unit,) and ().
    weights: Array
    intercept: Array
    #: (term, unit) and (unit,). Empty for a logistic model.
    to_hidden: Array = field(default_factory=lambda: np.zeros((0, 0)))
    hidden_offset: Array = field(default_factory=lambda: np.zeros(0))

    def log_odds(self, features: Array) -> Array:
        """(photograph,), from the (photograph, feature) values of its feature set."""
        # A model of format 1 knows all but the last few of the set `all`.
        features = features[:, : len(self.to_groups)]
        groups = np.clip(features, *self.limits) @ self.to_groups + self.group_offset
        values = np.column_stack([groups, np.ones(len(groups))])[:, self.factors].prod(2)
        if self.hidden_offset.size:
            values = np.tanh(values @ self.to_hidden + self.hidden_offset)
        return np.asarray(values @ self.weights + self.intercept)
