"""An evaluation as one table, with a column for each run."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

PIXELS_COUNTED = (
    "Pixels are those inside the field of view, and outlined ones outside it, at original size, "
    "in the judged photographs that have a mask or are labelled as having no exudates. "
    "Brackets are 95 % bootstrap intervals over patients where known, else over photographs."
)
_NAMES = {"ppv": "PPV", "plr": "PLR", "auc": "ROC AUC", "dice": "Dice", "youden": "Youden's index"}
_NAMES |= {"aupr_11": "AUPR, 11 thresholds", "aupr_33": "AUPR, 33 thresholds"}
_NAMES |= {name: name.upper() for name in ("tp", "fp", "fn", "tn")}
_NAMES |= {"left_out": "left out: trained on", "lesions": "true lesions"}
_LAST = ("tp", "fp", "fn", "tn")


def comparison_table(runs: Mapping[str, Mapping[str, Any]]) -> pd.DataFrame:
    """Text cells, indexed by section and measure."""
    columns = {run: _cells(measures) for run, measures in runs.items()}
    index = pd.MultiIndex.from_tuples(
        dict.fromkeys(key for cells in columns.values() for key in cells)
    )
    table = {run: [cells.get(key, "") for key in index] for run, cells in columns.items()}
    return pd.DataFrame(table, index=index)


def _cells(measures: Mapping[str, Any]) -> dict[tuple[str, str], str]:
    sections = {"photographs": measures["counts"] | (measures["photographs"] or {})}
    for value, part in measures["by"].items():
        sections[f"{measures['by_column']} = {value}"] = part["counts"] | (
            part["photographs"] or {}
        )
    if pixels := measures["pixels"]:
        pooled = {"photographs": pixels["photographs"], "intervals": pixels["intervals"]}
        sections["pixels, pooled"] = pooled | pixels["pooled"]
        sections["pixels, mean over photographs"] = pixels["mean"]
        sections["lesions"] = measures["lesions"]
    return {
        (section, _NAMES.get(name, name.replace("_", " "))): _cell(
            values[name], values.get("intervals", {}).get(name)
        )
        for section, values in sections.items()
        for name in sorted(values, key=lambda name: name in _LAST)
        if not isinstance(values[name], dict)
    }


def _cell(value: float | None, interval: list[float] | None) -> str:
    if value is None:
        return "-"
    if isinstance(value, int):
        return f"{value:,}"
    digits = 1 if value >= 10 else 4 if 0 < value < 0.01 or 0.99 < value < 1 else 3
    low_high = f" [{interval[0]:.{digits}f}, {interval[1]:.{digits}f}]" if interval else ""
    return f"{value:.{digits}f}{low_high}"
