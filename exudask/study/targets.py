"""The questions that a run answers, and what each photograph says to them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from exudask.arrays import Array

TARGETS = ("exudates", "maculopathy", "referral")


@dataclass(frozen=True)
class Answers:
    """Of each photograph, eye or visit. One that is neither `positive` nor `seen` is unjudged."""

    positive: Array
    #: Seen well enough to be cleared.
    seen: Array
    #: NaN where there is none.
    score: Array
    #: Cannot be cleared at any threshold, whatever other views show.
    held: Array

    @property
    def judged(self) -> Array:
        return np.asarray(self.positive | (self.seen & ~self.held))

    def flat(self) -> Answers:
        return Answers(*map(np.ravel, vars(self).values()))

    def decisions(self) -> pd.arrays.BooleanArray:
        return pd.arrays.BooleanArray(self.positive, ~self.judged)


def answers_of(table: pd.DataFrame, target: str) -> Answers:
    """From rows of the results table. Maculopathy is exudates at the macula: grade 2."""
    found, grade = flags(table["exudates_found"]), numbers(table["dme_grade"])
    score, seen = numbers(table["score"]), ~np.isnan(grade)
    pending = flags(table["status"] == "pending")
    unplaced = found & ~seen  # These exudates may be on the fovea.
    if target == "exudates":
        return Answers(found, seen, score, pending)
    if target == "maculopathy":
        return Answers(grade == 2, seen, np.where(grade == 1, 0, score), pending | unplaced)
    score = numbers(table["referral_score"])
    held = pending | unplaced | (grade == 2)
    return Answers(flags(table["referral_suggested"]), seen & ~np.isnan(score), score, held)


def flags(column: pd.Series) -> Array:
    return np.asarray(column.to_numpy(bool, na_value=False))


def numbers(column: pd.Series) -> Array:
    return np.asarray(column.to_numpy(float, na_value=np.nan))
