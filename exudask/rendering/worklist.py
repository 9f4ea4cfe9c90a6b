"""In which order photographs are reviewed, which are the worst mistakes, and which get pictures.

Every function takes rows of the results table, and keeps their index.
"""

from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np
import pandas as pd

from exudask.arrays import Array

#: What became of a photograph, in the order of the lists.
OUTCOMES = ("flagged", "negative", "ungradable", "failed", "pending")
_WORST = 6


@dataclass(frozen=True)
class Mistakes:
    """One kind of mistake: how many photographs have it, and the worst by index, with captions."""

    title: str
    count: int
    worst: dict[int, str]


def outcomes(table: pd.DataFrame) -> Array:
    """Each row's position in `OUTCOMES`."""
    by_status = {"ok": 1} | {name: place for place, name in enumerate(OUTCOMES)}
    flagged = table["exudates_found"].fillna(False).to_numpy(bool)
    return np.where(flagged, 0, table["status"].map(by_status).to_numpy(int))


def in_review_order(table: pd.DataFrame) -> pd.DataFrame:
    """By outcome; the flagged by grade; and then by score."""
    outcome = outcomes(table)
    # Exudates at an unknown distance from the fovea may be on it.
    grade = table["dme_grade"].fillna(2).to_numpy(int) * (outcome == 0)
    score, pixels = (table[name].fillna(0).to_numpy(float) for name in ("score", "exudate_pixels"))
    return table.iloc[np.lexsort((-pixels, -score, -grade, outcome))]


def worst_mistakes(table: pd.DataFrame, pixel_counts: pd.DataFrame) -> list[Mistakes]:
    """`pixel_counts` has `photo_id`, `tp`, `fp` and `fn` for the evaluated photographs."""
    judged = table[(table["status"] == "ok") & table["label"].isin(["yes", "no"])]
    if judged.empty:
        return []
    found, has = judged["exudates_found"].astype(bool), judged["label"] == "yes"
    missed = judged[has & ~found].sort_values("score", kind="stable")
    false = judged[found & ~has].sort_values("score", ascending=False, kind="stable")
    kinds = [
        _mistakes("Misses", missed, "Has exudates; none found, score {score:.2f}"),
        _mistakes("False alarms", false, "Has no exudates; flagged, score {score:.2f}"),
    ]
    # A user's own columns may have the names of the counts.
    hits = judged.loc[has & found, ["photo_id"]]
    hits = hits.join(pixel_counts.set_index("photo_id"), "photo_id", "inner")
    if len(hits):
        hits = hits.assign(true=hits["tp"] + hits["fn"], marked=hits["tp"] + hits["fp"])
        for title, wrong, caption in (
            ("Flagged, with true pixels missed", "fn", "{fn:,} of {true:,} true pixels missed"),
            ("Flagged, with false pixels", "fp", "{fp:,} of {marked:,} outlined pixels are false"),
        ):
            rows = hits[hits[wrong] > 0].sort_values(wrong, ascending=False, kind="stable")
            kinds.append(_mistakes(title, rows, caption))
    return kinds


def _mistakes(title: str, rows: pd.DataFrame, caption: str) -> Mistakes:
    worst = rows.head(_WORST).to_dict("index")
    return Mistakes(title, len(rows), {at: caption.format_map(row) for at, row in worst.items()})


def choose_pictured(ordered: pd.DataFrame, mistakes: list[Mistakes], count: int) -> list[int]:
    """The indices of at most `count` rows of `in_review_order`.

    Flagged photographs come first, but leave a quarter to the mistakes and the ungradable.
    """
    outcome = outcomes(ordered)
    flagged, negative, ungradable = (
        ordered.index[outcome == OUTCOMES.index(name)][:count].tolist()
        for name in ("flagged", "negative", "ungradable")
    )
    turns = zip_longest(*(kind.worst for kind in mistakes), ungradable)
    others = (index for turn in turns for index in turn if index is not None)
    first = flagged[: count - count // 4]
    return list(dict.fromkeys(chain(first, others, flagged, negative)))[:count]
