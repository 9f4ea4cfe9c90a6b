"""An evaluation as one table, with a column for each run."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

PIXELS_COUNTED = (
    "Pixels are those inside the field of view, and outlined ones outside it, at original size, "
    "in the judged photographs that have a mask or are labelled as having no exudates. "
    "Brackets are 95 % intervals over patients where known, else over photographs."
)
AUDIT_COUNTED = (
    "In the audit, whatever was not judged counts as referred, and cleared is the share that "
    "graders need not see. Brackets are 95 % intervals over patients where known."
)
_NAMES = {"ppv": "PPV", "plr": "PLR", "auc": "ROC AUC", "dice": "Dice", "youden": "Youden's index"}
_NAMES |= {"aupr_11": "AUPR, 11 thresholds", "aupr_33": "AUPR, 33 thresholds"}
_NAMES |= {name: name.upper() for name in ("tp", "fp", "fn", "tn")}
_NAMES |= {"left_out": "left out: trained on", "lesions": "true lesions", "npv": "NPV"}
_NAMES |= {"ungradable_yet_cleared": "of those, cleared"}
_LAST = ("tp", "fp", "fn", "tn")


def comparison_table(runs: Mapping[str, Mapping[str, Any]]) -> pd.DataFrame:
    """Text cells, indexed by section and measure."""
    columns = {run: _cells(measures) for run, measures in runs.items()}
    index = pd.MultiIndex.from_tuples(
        dict.fromkeys(key for cells in columns.values() for key in cells)
    )
    table = {run: [cells.get(key, "") for key in index] for run, cells in columns.items()}
    return pd.DataFrame(table, index=index)


def grade_table(audit: Mapping[str, Any]) -> pd.DataFrame:
    """An audit's counts of each grade and result, as text."""
    counts = pd.DataFrame.from_dict(audit["grades"], orient="index")
    return counts.map("{:,}".format).rename_axis("graders' grade")


def threshold_table(audit: Mapping[str, Any]) -> pd.DataFrame:
    """What each threshold would come to, as text."""
    rows = {
        f"{row['threshold']:.3g}{' (in use)' * (row['threshold'] == audit['threshold'])}": {
            name: figure(row, name) for name in row["intervals"]
        }
        for row in audit["thresholds"]
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("threshold")


def paired_table(audit: Mapping[str, Any]) -> pd.DataFrame:
    """Two runs' measures of the same cases, and their difference, as text."""
    parts = {"A": audit["a"], "B": audit["b"], "B − A": audit["difference"]}
    rows = {
        title_of(name): {title: figure(part, name) for title, part in parts.items()}
        for name in audit["difference"]["intervals"]
    }
    return pd.DataFrame.from_dict(rows, orient="index")


def change_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows of `Comparison.table` as text, with each decision's change in one cell."""
    names = rows.filter(["source", "patient", "date", "eye"]).astype("string").fillna("")
    text = rows.astype("string").fillna("-")
    changes = {}
    for name in ("status", "exudates_found", "dme_grade", "referral_suggested"):
        if f"{name}_a" in text:
            a, b = (text[f"{name}_{run}"].replace({"True": "yes", "False": "no"}) for run in "ab")
            changes[name] = a.mask(a != b, a + " → " + b)
    return pd.DataFrame(changes).set_axis(names.agg(" ".join, axis=1))


def title_of(name: str) -> str:
    return _NAMES.get(name, name.replace("_", " "))


def figure(values: Mapping[str, Any], name: str) -> str:
    """One of some measures, with its interval if it has one."""
    value, interval = values[name], values.get("intervals", {}).get(name)
    if value is None:
        return "-"
    if isinstance(value, int):
        return f"{value:,}"
    digits = 1 if value >= 10 else 4 if 0 < abs(value) < 0.01 or 0.99 < value < 1 else 3
    low_high = f" [{interval[0]:.{digits}f}, {interval[1]:.{digits}f}]" if interval else ""
    return f"{value:.{digits}f}{low_high}"


def _cells(measures: Mapping[str, Any]) -> dict[tuple[str, str], str]:
    sections = {}
    if "counts" in measures:
        sections["photographs"] = measures["counts"] | (measures.get("photographs") or {})
    by = measures.get("by_each") or {measures.get("by_column"): measures.get("by", {})}
    for column, parts in by.items():
        for value, part in parts.items():
            sections[f"{column} = {value}"] = part["counts"] | (part["photographs"] or {})
    if audit := measures.get("audit"):
        parts = {f"audit of {audit['level']}s for {audit['target']}": audit}
        for column, values in audit["by"].items() if "counts" not in measures else ():
            parts |= {f"{column} = {value}": part for value, part in values.items()}
        for title, part in parts.items():
            sections[title] = part["counts"] | {
                name: part[name] for name in (*part["intervals"], *_LAST, "intervals")
            }
    if pixels := measures.get("pixels"):
        pooled = {"photographs": pixels["photographs"], "intervals": pixels["intervals"]}
        sections["pixels, pooled"] = pooled | pixels["pooled"]
        sections["pixels, mean over photographs"] = pixels["mean"]
        sections["lesions"] = measures["lesions"]
    return {
        (section, title_of(name)): figure(values, name)
        for section, values in sections.items()
        for name in sorted(values, key=lambda name: name in _LAST)
        if not isinstance(values[name], dict)
    }
