"""Each eye at each visit beside its previous visit, and the two photographs to compare."""

import numpy as np
import pandas as pd

from exudask.arrays import Array
from exudask.errors import UsageError
from exudask.study.filing import UNSIDED
from exudask.study.summaries import eyes_by_visit
from exudask.study.targets import flags, numbers
from exudask.study.visits import Visits


def visit_pairs(table: pd.DataFrame, chosen: pd.Index) -> pd.DataFrame:
    """A row for each eye, photographed then or before, at each visit after its patient's first.

    `table` is the whole results table. `chosen` is the index of some of its rows, and picks pairs
    by their later visit. `row` and `previous_row` are positions in `table`, or -1 for an eye that
    was not photographed. `obstacle` says why the two cannot be compared, or is "".
    """
    visits = Visits(table)
    if len(table) and table["taken_at"].isna().all():
        raise UsageError(
            "Changes need each photograph's date: give a table of paths with a column such as "
            "visit_date, or screen DICOM files with --header-ids."
        )
    best = _best_photographs(table, visits)
    visit, side, previous = _pairs(visits, best >= 0)
    picked = table.index.isin(chosen)
    wanted = np.where(best >= 0, visits.any(picked), ~visits.any(~picked).any(1, keepdims=True))
    visit, side, previous = (each[wanted[visit, side]] for each in (visit, side, previous))

    eyes = eyes_by_visit(table)
    pairs = eyes[["patient", "eye"]].take(3 * visit + side).reset_index(drop=True)
    obstacle = pd.Series("", pairs.index, "str")
    for prefix, words, at in (("previous_", "previous", previous), ("", "this", visit)):
        then = eyes.take(3 * at + side).reset_index(drop=True)
        for name in ("date", "exudates_found", "dme_grade"):
            pairs[prefix + name] = then[name]
        pairs[f"{prefix}row"] = rows = best[at, side]
        photos = table[["source", "status", "reason", "misfiled"]].take(rows).set_index(pairs.index)
        pairs[f"{prefix}source"] = photos["source"].where(rows >= 0, "")
        why = photos["misfiled"].where(photos["status"] == "ok", photos["reason"])
        why = why.mask(photos["status"] == "pending", "not screened yet")
        why = why.mask((why == "") & (side == UNSIDED), "nothing tells which eye it is")
        why = why.mask(then["date"].isna(), "it has no date")
        why = why.mask(rows < 0, "no photograph is known to be of this eye")
        said = f"{words} visit: " + why
        obstacle = obstacle.mask(why != "", obstacle.mask(obstacle != "", obstacle + "; ") + said)
    change = (pairs["dme_grade"] - pairs["previous_dme_grade"]).mask(obstacle != "")
    return pairs.assign(grade_change=change, obstacle=obstacle)


def _best_photographs(table: pd.DataFrame, visits: Visits) -> Array:
    """(visit, side): the position of each eye's best view of the macula, or -1."""
    middle = numbers(table["width"]) / 2
    disc, fovea = (np.abs(numbers(table[name]) - middle) for name in ("disc_x", "fovea_x"))
    weightiest_first = [
        ~visits.misfiled & flags(table["status"] == "ok"),
        flags(table["reason"] == ""),
        ~(disc < fovea),  # Of a programme's two fields, the same one at every visit.
        flags(table["exudates_found"]),
        np.nan_to_num(numbers(table["quality_score"])),
    ]
    order = np.lexsort(weightiest_first[::-1])
    order = order[visits.counted[order]][::-1]
    eyes, first = np.unique(visits.eye[order], return_index=True)
    best = np.full(3 * len(visits), -1)
    best[eyes] = order[first]
    return best.reshape(-1, 3)


def _pairs(visits: Visits, photographed: Array) -> tuple[Array, Array, Array]:
    """The visit, side and previous visit of each pair. No visit but a first goes without one."""
    number = np.arange(len(visits))[:, None]
    first = np.searchsorted(visits.patient, visits.patient)[:, None]
    own = np.where(photographed, number, -1)
    before = np.maximum.accumulate(np.vstack([[-1, -1, -1], own]))[:-1]
    paired = (before >= first) | photographed
    paired[:, UNSIDED] = ~paired[:, :UNSIDED].any(1)
    visit, side = np.nonzero(paired & (number > first))
    return visit, side, np.where(before >= first, before, number - 1)[visit, side]
