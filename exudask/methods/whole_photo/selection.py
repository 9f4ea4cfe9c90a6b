"""The whole selection on one training set: grouping, model search, and the two classifiers."""

from dataclasses import dataclass, replace

import numpy as np

from exudask.arrays import Array
from exudask.estimators.mlp import ScaledConjugateMLP
from exudask.estimators.multimodel_logit import MultimodelLogit
from exudask.estimators.pelora import Pelora
from exudask.methods.whole_photo.classifier import Classifier
from exudask.methods.whole_photo.settings import Settings

#: Features are held between these quantiles, so that one odd photograph cannot set a scale.
_LIMITS = (0.02, 0.98)


@dataclass(frozen=True)
class Selection:
    """What was chosen, and a classifier of each kind: `logistic` and `network`."""

    pelora: Pelora
    logit: MultimodelLogit
    classifiers: dict[str, Classifier]


def select(
    features: Array, has_exudates: Array, settings: Settings, seed: int, resamples: int = 0
) -> Selection:
    """Fit everything to (photograph, feature) values, with `resamples` for the bootstrap."""
    seed %= 2**32  # scikit-learn takes no larger.
    limits = np.quantile(features, _LIMITS, axis=0)
    held = np.clip(features, *limits)
    pelora = Pelora(settings.groups, max_group_size=settings.group_size, overlap=False)
    pelora.fit(held, has_exudates)
    centroids = pelora.transform(held)
    logit = MultimodelLogit(
        interactions=settings.interactions,
        max_terms=settings.max_terms,
        n_bootstrap=resamples,
        random_state=seed,
    ).fit(centroids, has_exudates)
    to_groups = (pelora.components_ / pelora.scale_).T / logit.scale_
    factors = np.array([(*term, -1)[:2] for term in logit.terms_])
    logistic = Classifier(
        limits,
        to_groups,
        -pelora.mean_ @ to_groups - logit.mean_ / logit.scale_,
        factors,
        logit.coef_,
        np.array(logit.intercept_),
    )

    # The network takes the terms of the best model that has any.
    chosen = next((model for model in logit.models_ if model.any()), ~logit.models_[0])
    mlp = ScaledConjugateMLP(settings.hidden_units, alpha=settings.weight_decay, random_state=seed)
    mlp.fit(logit.term_values(centroids)[:, chosen], has_exudates)
    to_hidden = mlp.coefs_[0] / mlp.scale_[:, None]
    network = replace(
        logistic,
        factors=factors[chosen],
        weights=mlp.coefs_[1],
        intercept=mlp.intercepts_[1],
        to_hidden=to_hidden,
        hidden_offset=mlp.intercepts_[0] - mlp.mean_ @ to_hidden,
    )
    return Selection(pelora, logit, {"logistic": logistic, "network": network})
