"""Rows of the results table as the pages get them, and the lists that are made of them.

`web/disk.js` makes the same lists in the browser, for a report that has no server.
"""

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache, cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from exudask.arrays import Array
from exudask.inputs.visit_columns import read_eye
from exudask.lesion_types import COUNT_COLUMNS
from exudask.rendering.worklist import OUTCOMES, kinds, outcomes, review_order

#: The numbers that the pages show, and sort by.
NUMBERS = (
    *("dme_grade", "referral_score", "score", "quality_score", *COUNT_COLUMNS.values()),
    *("exudate_area_da", "nearest_exudate_dd"),
)
# All that a blind reader learns of a photograph before marking it.
_NEUTRAL = {"photo_id", "source", "patient", "side", "laterality_seen", "taken_at"}
_NEUTRAL |= {"pictured", "withheld"}
_SIDES = {"L": "left", "R": "right", "": ""}


class Listing:
    """`rows` are sorted by source, and a row is known by its position among them.

    `given` names the user's own columns that may show, and `patient` where that may. `pictured`
    and `withheld` say which rows have a picture, and which must not have one.
    """

    def __init__(
        self, rows: pd.DataFrame, given: Sequence[str], pictured: Array, withheld: Array
    ) -> None:
        self.rows, self.pictured, self.withheld = rows, pictured, withheld
        self.given = [name for name in given if name != "patient"]
        self._patients = rows["patient"] if "patient" in given else rows["patient"].str[:0]
        self.kinds = kinds(rows) | {"pictured": pictured}
        self._searched = cache(self._texts)

    @cached_property
    def order(self) -> Array:
        return review_order(self.rows)

    @cached_property
    def verdicts(self) -> Array:
        """The mark that would agree with each result."""
        tests = [self.kinds[name] for name in ("exudates", "undecided", "judged", "ungradable")]
        marks = np.array(["yes", "", "no", "ungradable", ""], object)
        return marks.take(np.select(tests, range(4), 4))

    def prepare_search(self, *, blind: bool) -> None:
        """Otherwise the first search waits for the texts to be joined."""
        self._searched(blind)

    def find(self, show: str, search: str, sort: str, *, blind: bool = False) -> Array:
        """The positions of a list's rows. `sort` is `order`, `who` or a number, or `-` and one."""
        chosen = self.kinds[show].copy()
        for term in self._terms(search):
            chosen &= self._matching(term, blind=blind)
        name, sign = sort.removeprefix("-"), -1 if sort.startswith("-") else 1
        if name in ("order", "who"):
            order = self.order if name == "order" else self.by_person
            return np.asarray(order[chosen[order]][::sign])
        found = self.order[chosen[self.order]]
        keys = self.rows[name].to_numpy(float, na_value=np.nan)[found]
        return np.asarray(found[np.argsort(sign * keys, kind="stable")])

    @cached_property
    def by_person(self) -> Array:
        """Positions by patient, with P2 before P10, and then by date and name."""
        parts = pc.extract_regex(_arrow(self._patients), r"(?s)^(?P<start>.*?)(?P<number>\d*)$")
        start, number = parts.flatten()
        keys = [start, pc.binary_length(number), number]
        keys.append(pa.array(self.rows["taken_at"].where(self._patients != "")))
        table = pa.table(keys, list("abcd"))
        order = pc.sort_indices(table, [(name, "ascending") for name in table.column_names])
        return np.asarray(order.to_numpy().astype(int))

    def of_same_patient(self, position: int) -> Array:
        patient = self.rows["patient"].iloc[position]
        return np.flatnonzero(self.rows["patient"] == patient) if patient else np.array([position])

    def block(self, positions: Array, hidden: Array | None = None) -> dict[str, pd.Series]:
        """Some rows by column. The `hidden` ones tell nothing of any result."""
        rows = self.rows.iloc[positions]
        same = ("photo_id", "source", "reason", "misfiled", "camera", "label", "duplicate_of")
        shown = rows[[*same, "laterality_seen", *NUMBERS]].assign(
            patient=self._patients.iloc[positions],
            side=_sides(rows),
            taken_at=rows["taken_at"].dt.date.astype("string"),
            screened_at=rows["screened_at"].dt.date.astype("string"),
            outcome=np.array(list(OUTCOMES))[outcomes(rows)],
            verdict=self.verdicts[positions],
            superseded=rows["superseded"].astype(int),
            pictured=self.pictured[positions].astype(int),
            withheld=self.withheld[positions].astype(int),
        )
        # By number, since a user's column may have any name.
        columns = dict(shown.items()) | {
            f"given{number}": _text(rows[name]) for number, name in enumerate(self.given)
        }
        if hidden is not None:
            columns |= {n: c.mask(hidden) for n, c in columns.items() if n not in _NEUTRAL}
        return columns

    def whole(self) -> dict[str, pd.Series]:
        """Every row in review order, with what a page needs to make lists by itself."""
        patients = self.rows["patient"]
        extra = {
            "kinds": sum(rows.astype(int) << bit for bit, rows in enumerate(self.kinds.values())),
            "who": np.argsort(self.by_person),
            "person": pd.factorize(patients.mask(patients == ""))[0],
        }
        return self.block(self.order) | {n: pd.Series(v).iloc[self.order] for n, v in extra.items()}

    def _terms(self, search: str) -> list[str]:
        whole = unicodedata.normalize("NFC", search).lower().strip()
        has_spaces = len(words := whole.split()) > 1
        return [whole] if has_spaces and self._is_patient(whole).any() else words

    def _matching(self, term: str, *, blind: bool) -> Array:
        """A patient's id finds that patient alone, and a number never part of a longer one."""
        if (theirs := self._is_patient(term)).any():
            return theirs
        # A reason may speak of the other eye.
        texts = self._searched(blind or term in _SIDES.values())
        before, after = (r"(^|\D)" * term[0].isdecimal(), r"(\D|$)" * term[-1].isdecimal())
        plain = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", term)
        found = pc.match_substring_regex(texts, f"{before}{plain}{after}")
        return np.asarray(found) | np.asarray(self.rows["photo_id"] == term)

    def _is_patient(self, term: str) -> Array:
        return np.asarray(pc.equal(self._folded_patients, term))

    @cached_property
    def _folded_patients(self) -> pa.Array:
        return pc.utf8_lower(_arrow(self._patients))

    def _texts(self, names_only: bool) -> pa.Array:
        others = [self.rows[name] for name in ("reason", "camera", *self.given) if not names_only]
        return _joined([self.rows["source"], self._patients, _sides(self.rows), *others])


def as_json(columns: Mapping[str, pd.Series]) -> str:
    """By column, which parses quickest."""
    pairs = (
        f"{json.dumps(name)}:{column.to_json(orient='values', double_precision=5)}"
        for name, column in columns.items()
    )
    return f"{{{','.join(pairs)}}}"


def _sides(rows: pd.DataFrame) -> pd.Series:
    """`left`, `right` or nothing, as the user's table or else the file's header has it."""
    codes, cells = pd.factorize(rows["eye"].mask(rows["eye"] == "", rows["laterality"]))
    names = pd.array([_SIDES[read_eye(cell)] for cell in cells], "str")
    return pd.Series(names.take(codes), rows.index)


def _text(column: pd.Series) -> pd.Series:
    """Users' measures may be numbers."""
    return (column.round(4) if column.dtype.kind == "f" else column).astype("str").fillna("")


def _arrow(column: pd.Series) -> pa.Array:
    return pa.table({"text": _text(column)})["text"].cast(pa.large_string()).combine_chunks()


def _joined(columns: list[pd.Series]) -> pa.Array:
    space = pa.scalar(" ", pa.large_string())
    return pc.utf8_lower(pc.binary_join_element_wise(*map(_arrow, columns), space))
