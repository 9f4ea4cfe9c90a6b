"""Photographs gathered into eyes and visits, and the rule by which those are cleared."""

import numpy as np
import pandas as pd

from exudask.arrays import Array
from exudask.errors import UsageError
from exudask.study.filing import UNSIDED, sides_of
from exudask.study.targets import Answers, flags
from exudask.study.visit_columns import check_dates

_UNDATED = 2**20 - 1
_FIRST_DAY = np.datetime64("1000-01-01")


class Visits:
    """The rows of a whole results table, by patient and day. A selection of rows would mislead.

    `visit` numbers each row's visit in order of patient and day, and `eye` is three times that
    plus its `side`. With `latest`, each patient has one visit, the last, and earlier rows are not
    `counted`.
    """

    def __init__(self, table: pd.DataFrame, *, latest: bool = False) -> None:
        nobody = table["patient"] == ""
        if len(table) and nobody.all():
            raise UsageError(
                "A summary by eye or visit needs the columns patient and eye, from a table of "
                "paths or --header-ids. If another column names the patient, give --patient-column."
            )
        check_dates(table)
        # A photograph of nobody in particular must not be pooled with others like it.
        names = table["patient"].mask(nobody, "unknown: " + table["source"][nobody])
        patient, patients = pd.factorize(names, sort=True)
        undated = flags(table["taken_at"].isna())
        day = (table["taken_at"].to_numpy().astype("M8[D]") - _FIRST_DAY).astype(int)
        last = np.full(len(patients), -1)
        np.maximum.at(last, patient[~undated], day[~undated])
        day[undated] = _UNDATED
        #: Undated beside dated ones, and so of any age.
        self.stray = undated & (last[patient] >= 0)
        self.counted = ~flags(table["superseded"])
        if latest:
            self.counted &= undated | (day == last[patient])
            day = np.where(last < 0, _UNDATED, last)[patient]
        keys, self.visit = np.unique(patient * (_UNDATED + 1) + day, return_inverse=True)
        #: Of each visit: its patient's number and name, and its day or NaT.
        self.patient, days = np.divmod(keys, _UNDATED + 1)
        self.names = patients.take(self.patient)
        self.days = np.where(days == _UNDATED, np.datetime64("NaT", "D"), _FIRST_DAY + days)
        self.side = sides_of(table)
        self.eye = 3 * self.visit + self.side
        self.misfiled = flags(table["misfiled"] != "")

    def __len__(self) -> int:
        return len(self.patient)

    def count(self, rows: Array | bool = True) -> Array:
        """(visit, side): how many of each eye's counted photographs are among `rows`."""
        return np.bincount(self.eye[rows & self.counted], minlength=3 * len(self)).reshape(-1, 3)

    def any(self, rows: Array | bool = True) -> Array:
        return self.count(rows) > 0

    def highest(self, values: Array) -> Array:
        """(visit, side): the highest of each eye's counted values, or NaN."""
        highest = np.full(3 * len(self), np.nan)
        np.fmax.at(highest, self.eye[self.counted], values[self.counted])
        return highest.reshape(-1, 3)

    def of_either_eye(self, rows: Array) -> Array:
        """(visit, 1): whether any of `rows` could be of the one eye as well as of the other."""
        return np.asarray(self.any(rows & (self.misfiled | (self.side == UNSIDED))).any(1))[:, None]

    def judge(self, photos: Answers) -> tuple[Answers, Answers]:
        """The answers of the eyes, (visit, side), and of the visits.

        Any photograph can flag. Only one that is surely of this eye on this day can clear it, and
        a visit is clear when both eyes are.
        """
        trusted = ~self.misfiled & ~self.stray & (self.side != UNSIDED)
        holding = photos.held | (self.stray & ~photos.seen)
        positive, seen = self.any(photos.positive), self.any(photos.seen & trusted)
        held, score = self.any(holding), self.highest(photos.score)
        in_doubt = self.of_either_eye(holding | photos.positive)
        return Answers(positive, seen, score, held | in_doubt), Answers(
            positive.any(1), seen[:, :UNSIDED].all(1), np.fmax.reduce(score, 1), held.any(1)
        )

    def shared(self, column: pd.Series, *, by_eye: bool = False, otherwise: str = "") -> pd.Series:
        """The text that all of a visit's or an eye's counted photographs have in a column."""
        unit, units = (self.eye, 3 * len(self)) if by_eye else (self.visit, len(self))
        codes, texts = pd.factorize(column)
        unit, codes = unit[self.counted], codes[self.counted]
        one = np.full(units, -1)
        one[unit] = codes
        one[unit[one[unit] != codes]] = -1
        return pd.Series(texts.array.take(one, allow_fill=True, fill_value=otherwise))
