"""In which order photographs are reviewed, which are the worst mistakes, and which get pictures.

Every function takes rows of the results table, and keeps their index.
"""

from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np
import pandas as pd

from exudask.arrays import Array

#: What became of a photograph, in the order of the lists, and what the pages call it.
OUTCOMES = {
    "referred": "Referral suggested",
    "flagged": "Exudates found",
    "undecided": "Outlined, not cleared",
    "partial": "Macula not seen",
    "negative": "No exudates found",
    "ungradable": "Ungradable",
    "failed": "Failed",
    "pending": "Pending",
}
_JUDGED = ("referred", "flagged", "undecided", "partial", "negative")
_WORST = 6


@dataclass(frozen=True)
class Mistakes:
    """One kind of mistake: how many photographs have it, and the worst by index, with captions."""

    title: str
    count: int
    worst: dict[int, str]


def outcomes(table: pd.DataFrame) -> Array:
    """Each row's position in `OUTCOMES`."""
    tests = [_flags(table[name]) for name in ("referral_suggested", "exudates_found")]
    judged = _flags(table["status"] == "ok")
    tests += [judged & _flags(table[name].isna()) for name in ("exudates_found", "dme_grade")]
    tests += [judged]
    tests += [_flags(table["status"] == name) for name in ("ungradable", "failed")]
    return np.select(tests, range(len(tests)), len(tests)).astype(np.int8)


def kinds(table: pd.DataFrame) -> dict[str, Array]:
    """The rows of each list that a page can show. Every count on a page is one of these sums."""
    outcome, found = outcomes(table), _flags(table["exudates_found"])
    each = {name: outcome == place for place, name in enumerate(OUTCOMES)}
    judged, distant = outcome < len(_JUDGED), _flags(table["dme_grade"] == 1)
    return each | {
        "all": np.ones(len(table), bool),
        "screened": judged | each["ungradable"],
        "judged": judged,
        "unjudged": ~judged,
        "exudates": found,
        "urgent": found & ~distant,
        "distant": distant,
    }


def review_order(table: pd.DataFrame) -> Array:
    """Positions: by outcome; referrals by their score, other exudates by grade; then by score."""
    outcome = outcomes(table)
    score, referral, pixels = (
        table[name].fillna(0).to_numpy(float)
        for name in ("score", "referral_score", "exudate_pixels")
    )
    # Exudates at an unknown distance from the fovea may be on it.
    grade = table["dme_grade"].fillna(2).to_numpy(int)
    urgency = np.select([outcome == 0, outcome == 1], [referral, grade])
    return np.lexsort((-pixels, -score, -urgency, outcome))


def _flags(column: pd.Series) -> Array:
    return np.asarray(column.to_numpy(bool, na_value=False))


def worst_mistakes(table: pd.DataFrame, pixel_counts: pd.DataFrame) -> list[Mistakes]:
    """Of rows labelled yes or no. `pixel_counts` has `photo_id`, `tp`, `fp` and `fn` for some."""
    judged = table[table["status"] == "ok"]
    unjudged = table[(table["status"] != "ok") & (table["label"] == "yes")]
    found, has = _flags(judged["exudates_found"]), judged["label"] == "yes"
    missed = judged[has & ~found].sort_values("score", kind="stable")
    false = judged[found & ~has].sort_values("score", ascending=False, kind="stable")
    groups = [
        _mistakes("Misses", missed, "Has exudates; none found, score {score:.2f}"),
        _mistakes("With exudates, and not judged", unjudged, "Has exudates; {status}"),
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
            groups.append(_mistakes(title, rows, caption))
    return groups


def _mistakes(title: str, rows: pd.DataFrame, caption: str) -> Mistakes:
    worst = rows.head(_WORST).to_dict("index")
    return Mistakes(title, len(rows), {at: caption.format_map(row) for at, row in worst.items()})


def choose_pictured(ordered: pd.DataFrame, mistakes: list[Mistakes], count: int) -> list[int]:
    """The indices of at most `count` of these rows, which are in review order.

    Referrals and exudates come first, but leave a quarter to the mistakes and the ungradable.
    """
    of = kinds(ordered)
    flagged, judged, ungradable = (
        ordered.index[rows][:count].tolist()
        for rows in (of["referred"] | of["flagged"], of["judged"], of["ungradable"])
    )
    screened = ordered.index[of["screened"]]
    worst = [[index for index in kind.worst if index in screened] for kind in mistakes]
    others = (i for turn in zip_longest(*worst, ungradable) for i in turn if i is not None)
    first = flagged[: count - count // 4]
    return list(dict.fromkeys(chain(first, others, judged)))[:count]
