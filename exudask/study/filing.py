"""Which eye a photograph is of, and whether it was filed in a way that cannot be right."""

import numpy as np
import pandas as pd

from exudask.arrays import Array
from exudask.inputs.visit_columns import read_eye

LEFT, RIGHT, UNSIDED = range(3)
SIDE_NAMES = ("left", "right", "")
# From the one that files a photograph to the one that only fills a gap.
_WITNESSES = {"eye": "the table", "laterality": "the header", "laterality_seen": "the picture"}


def sides_of(table: pd.DataFrame) -> Array:
    """Each row's `LEFT`, `RIGHT` or `UNSIDED`."""
    said = _sides_said(table)
    return np.select(list(said != UNSIDED), list(said), UNSIDED)


def misfiled(table: pd.DataFrame) -> pd.Series:
    """Why a row may not be of the eye, patient or day that it is filed under, or else "".

    `laterality` must still be the header's own, and `duplicate_of` be filled in.
    """
    said = _sides_said(table)
    notes = pd.array([_disagreement(sides) for sides in np.ndindex(3, 3, 3)], "str")
    problems = pd.Series(notes.take(np.ravel_multi_index(tuple(said), (3, 3, 3))), table.index)
    is_copy = table["duplicate_of"] != ""
    copied = is_copy | table["source"].isin(table["duplicate_of"][is_copy])
    copies = table[copied & (table["patient"] != "") & ~table["superseded"]]
    if copies.empty:
        return problems
    side, day = sides_of(copies), copies["taken_at"].dt.normalize()
    filed = copies[["patient"]].assign(day=day, left=side == LEFT, right=side == RIGHT)
    same = filed.groupby(copies["duplicate_of"].mask(~is_copy, copies["source"]))
    for problem, wrong in {
        "at an earlier visit too": day > same["day"].transform("min"),
        "as both eyes": same["left"].transform("any") & same["right"].transform("any"),
        "for several patients": same["patient"].transform("nunique") > 1,
    }.items():
        problems[copies.index[wrong]] = f"the same picture is filed {problem}"
    return problems


def _sides_said(table: pd.DataFrame) -> Array:
    """(witness, row)."""
    said = []
    for name in _WITNESSES:
        codes, spellings = pd.factorize(table[name])
        sides = [("L", "R", "").index(read_eye(each)) for each in spellings]
        said.append(np.array([*sides, UNSIDED], np.int8)[codes])
    return np.stack(said)


def _disagreement(sides: tuple[int, ...]) -> str:
    if not {LEFT, RIGHT} <= set(sides):
        return ""
    said = zip(_WITNESSES.values(), sides, strict=True)
    claims = (f"{who} says {SIDE_NAMES[side]}" for who, side in said if side != UNSIDED)
    return f"the eye is in doubt: {', '.join(claims)}"
