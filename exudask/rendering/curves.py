"""The curves of an evaluation."""

import io
from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure

# Okabe and Ito's colours, which the colour-blind can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
_DASHES = ("-", "--", "-.", ":")
_RATE = ("false_positive_rate", "1 − specificity")
_PLOTS = {
    "pixel-precision-recall": (
        "pixels",
        "Pixels: precision and recall",
        ("recall", "recall"),
        ("precision", "precision"),
    ),
    "pixel-roc": ("pixels", "Pixels: ROC", _RATE, ("recall", "sensitivity")),
    "photograph-roc": ("photographs", "Photographs: ROC", _RATE, ("recall", "sensitivity")),
    "audit-roc": ("audit", "Audit: ROC", _RATE, ("recall", "sensitivity")),
    "lesions": (
        "lesions",
        "Lesions",
        ("false_per_photograph", "false detections per photograph"),
        ("sensitivity", "sensitivity"),
    ),
}


def draw_curves(runs: Mapping[str, Mapping[str, Any]]) -> dict[str, Figure]:
    """A figure by name for each curve that some run of `Evaluation.runs` has."""
    figures = {}
    for name, (level, title, (x, x_label), (y, y_label)) in _PLOTS.items():
        figure = Figure((5, 4.2), layout="constrained")
        axes = figure.add_subplot(title=title, xlabel=x_label, ylabel=y_label, ylim=(0, 1.02))
        for index, (run, measures) in enumerate(runs.items()):
            curve = (measures.get(level) or {}).get("curve")
            repeated = level == "audit" and "photographs" in measures
            if curve and curve[x] and not repeated:
                style = {
                    "color": _COLOURS[index % len(_COLOURS)],
                    "linestyle": _DASHES[index % len(_DASHES)],
                    "marker": "o" * (level == "lesions"),
                }
                axes.plot(curve[x], curve[y], label=run, **style)  # type: ignore[arg-type]
        if axes.lines:
            if level == "lesions":
                axes.set_xscale("symlog")
            axes.set_xlim(left=0, right=None if level == "lesions" else 1)
            axes.grid(alpha=0.3)
            axes.spines[["top", "right"]].set_visible(False)
            axes.legend(fontsize="small")
            figures[name] = figure
    return figures


def curves_as_svg(runs: Mapping[str, Mapping[str, Any]]) -> dict[str, bytes]:
    """The same figures as the contents of SVG files, by title."""
    pictures = {}
    for figure in draw_curves(runs).values():
        file = io.BytesIO()
        figure.savefig(file, format="svg")
        pictures[figure.axes[0].get_title()] = file.getvalue()
    return pictures
