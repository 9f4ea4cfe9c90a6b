"""What `train` prints: the groups, the averaged model, the best models and the validation."""

from collections.abc import Sequence

import numpy as np

from exudask.methods.whole_photo.feature_sets import FEATURE_SETS
from exudask.methods.whole_photo.selection import Selection
from exudask.methods.whole_photo.settings import Settings
from exudask.methods.whole_photo.validation import Split

_SHOWN_MODELS = 5
_LEAST_IMPORTANCE = 0.05


def summarise(selection: Selection, splits: Sequence[Split], settings: Settings) -> str:
    """Plain text with aligned columns."""
    names = selection.logit.term_names([f"g{n + 1}" for n in range(len(selection.pelora.groups_))])
    sections = [
        _groups(selection, FEATURE_SETS[settings.features]),
        _averaged(selection, names),
        _best_models(selection, names),
        _validation(splits, settings),
    ]
    return "\n\n".join(sections)


def _groups(selection: Selection, features: Sequence[str]) -> str:
    lines = [f"Pelora's groups, from {len(features)} features: signed means, standardised"]
    for number, weights in enumerate(selection.pelora.components_, 1):
        members = [f"{'+' if weights[i] > 0 else '-'} {features[i]}" for i in weights.nonzero()[0]]
        lines.append(f"  g{number} = {' '.join(members).removeprefix('+ ')}")
    return "\n".join(lines)


def _averaged(selection: Selection, names: list[str]) -> str:
    logit = selection.logit

    def row(name: str, estimate: float, error: float, importance: float) -> list[str]:
        interval = f"{estimate - 1.96 * error:.2f} to {estimate + 1.96 * error:.2f}"
        return [name, f"{estimate:.3f}", f"{error:.3f}", interval, f"{importance:.2f}"]

    order = np.argsort(-logit.importance_, kind="stable")
    shown = order[logit.importance_[order] >= _LEAST_IMPORTANCE]
    rows = [["term", "log-odds", "uncond. SE", "95 % interval", "importance"]]
    rows += [row("intercept", logit.intercept_, logit.intercept_stderr_, 1)]
    rows += [row(names[t], logit.coef_[t], logit.stderr_[t], logit.importance_[t]) for t in shown]
    title = (
        f"Logistic model averaged over the best {len(logit.models_)} of {logit.n_visited_} tried"
    )
    lines = [title, _table(rows)]
    if hidden := len(order) - len(shown):
        lines.append(f"  Terms left out here, of importance below {_LEAST_IMPORTANCE}: {hidden}.")
    if guarded := int(logit.guarded_.sum()):
        lines.append(f"  Models fitted under a weak prior, as separated or collinear: {guarded}.")
    lines.append("  The errors take the groups as given, though the same labels chose them.")
    return "\n".join(lines)


def _best_models(selection: Selection, names: list[str]) -> str:
    logit = selection.logit
    rows = [["model", "log-lik.", "AICc", "delta", "weight", "bootstrap"]]
    for index, model in enumerate(logit.models_[:_SHOWN_MODELS]):
        values = (
            logit.log_likelihood_[index],
            logit.aicc_[index],
            logit.aicc_[index] - logit.aicc_[0],
            logit.weights_[index],
            logit.bootstrap_frequency_[index],
        )
        formula = " + ".join(names[term] for term in np.flatnonzero(model)) or "intercept only"
        rows.append([formula, *(f"{value:.2f}" for value in values)])
    return f"Best models, and the share of {logit.n_bootstrap} resamples each won\n{_table(rows)}"


def _validation(splits: Sequence[Split], settings: Settings) -> str:
    rows = [["classifier", "interactions", "AUC", "SD", "sensitivity", "specificity"]]
    for variant in sorted(splits[0].log_odds):
        figures = np.array([split.figures(variant) for split in splits])
        auc, *at_even_odds = figures.mean(0)
        kind, interactions = variant
        mark = " *" if variant == (settings.classifier, settings.interactions) else ""
        numbers = (f"{value:.3f}" for value in (auc, figures[:, 0].std(), *at_even_odds))
        rows.append([kind + mark, "yes" if interactions else "no", *numbers])
    title = f"Test means over {len(splits)} random 70/30 splits, selecting afresh in each"
    return f"{title}\n{_table(rows)}\n  * this model. Sensitivity and specificity are at even odds."


def _table(rows: list[list[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join(["", name.ljust(first), *map(str.rjust, cells, widths, strict=False)])
        for name, *cells in rows
    )
