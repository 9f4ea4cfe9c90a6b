"""Tables with a row for each visit, eye or patient.

Each takes the whole results table, so that no filter can change a result. `chosen` is the index of
some of its rows, and only the summaries that have one of those are given.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from exudask.arrays import Array
from exudask.inputs.visit_columns import eye_column
from exudask.methods.decision import NEVER_CLEARS
from exudask.study.filing import LEFT, RIGHT, SIDE_NAMES, UNSIDED
from exudask.study.results_table import RESULT_COLUMNS
from exudask.study.targets import TARGETS, Answers, answers_of, flags, numbers
from exudask.study.visits import Visits

#: How each table starts.
VISIT_COLUMNS = ["patient", "date", "exudates_found", "referral_suggested"]
EYE_COLUMNS = ["patient", "eye", "exudates_found"]
PATIENT_COLUMNS = ["patient", "exudates_found", "reason"]

_ABSENT = "not photographed at this visit"
_RESULTS = ["exudates_found", "referral_suggested", "dme_grade", "score", "referral_score"]
_LATER = ["date", "referral_suggested", "referral_score", "misfiled"]


def by_visit(table: pd.DataFrame, chosen: pd.Index | None = None) -> pd.DataFrame:
    """A row for each patient and day, with both eyes' results and the columns that they share."""
    summary = _Summary(table, Visits(table))
    visits, eyes = summary.visits, summary.eyes
    by_side = [eyes[side::3].reset_index(drop=True) for side in range(3)]
    rows = visits[VISIT_COLUMNS].assign(reason=_visit_reasons(visits, by_side))
    rows = rows.join(visits[_RESULTS[2:]])
    for side in (LEFT, RIGHT):
        rows = rows.join(by_side[side][_RESULTS].add_prefix(f"{SIDE_NAMES[side]}_"))
    rows = rows.join(visits[["eyes", "photographs", "misfiled"]])
    texts = [name for name in table if table[name].dtype == "str"]
    own = [name for name in texts if name not in RESULT_COLUMNS and not eye_column([name])]
    for name in ("camera", *own):
        rows[f"given_{name}" if name in rows else name] = summary.groups.shared(table[name])
    return _showing(rows, summary.groups.visit, table, chosen)


def by_eye(table: pd.DataFrame, chosen: pd.Index | None = None) -> pd.DataFrame:
    """A row for each eye that was ever photographed, as of its patient's latest visit."""
    summary = _Summary(table, Visits(table, latest=True))
    columns = [*EYE_COLUMNS, "reason", "dme_grade", "score", "photographs", "judged", *_LATER]
    is_eye = summary.groups.counted | (summary.groups.side != UNSIDED)
    return _showing(summary.eyes[columns], summary.groups.eye[is_eye], table[[]][is_eye], chosen)


def eyes_by_visit(table: pd.DataFrame) -> pd.DataFrame:
    """Every visit's eyes, numbered as `Visits.eye` does. An absent one has no `photographs`."""
    return _Summary(table, Visits(table)).eyes


def by_patient(table: pd.DataFrame, chosen: pd.Index | None = None) -> pd.DataFrame:
    """A row for each patient, as of the latest visit."""
    summary = _Summary(table, Visits(table, latest=True))
    patients = summary.visits
    lacking = summary.eyes["reason"].isin(["", _ABSENT]).to_numpy().reshape(-1, 3).all(1)
    reason = _first_that_applies(
        {"not both eyes were photographed": lacking, "an eye could not be judged": ~lacking}
    )
    reason = _joined(reason, patients["misfiled"]).where(patients["exudates_found"].isna(), "")
    columns = [*PATIENT_COLUMNS, "dme_grade", "score", "eyes", "photographs", *_LATER]
    return _showing(patients.assign(reason=reason)[columns], summary.groups.visit, table, chosen)


class _Summary:
    """`visits` has a row for each visit, and `eyes` three, photographed or not."""

    def __init__(self, table: pd.DataFrame, groups: Visits) -> None:
        self.groups = groups
        photos = [answers_of(table, target) for target in TARGETS]
        of_eyes, of_visits = zip(*map(groups.judge, photos), strict=True)
        grade, photographs = groups.highest(numbers(table["dme_grade"])), groups.count()
        days = pd.array(pa.array(groups.days, from_pandas=True), pd.ArrowDtype(pa.date32()))
        who = pd.DataFrame({"patient": groups.names, "date": days})
        noted = groups.highest(np.where(groups.misfiled, np.arange(len(table)), np.nan))

        def notes(rows: Array) -> Any:
            at = np.nan_to_num(rows.ravel(), nan=-1).astype(int)
            return table["misfiled"].array.take(at, allow_fill=True, fill_value="")

        self.visits = who.assign(
            **_results(of_visits, np.fmax.reduce(grade, 1)),
            eyes=(photographs[:, :UNSIDED] > 0).sum(1),
            photographs=photographs.sum(1),
            misfiled=notes(np.fmax.reduce(noted, 1)),
        )
        side = np.tile(np.arange(3), len(groups))
        eyes = who.take(np.arange(len(side)) // 3).reset_index(drop=True)
        eyes = eyes.assign(
            eye=pd.array(SIDE_NAMES, "str").take(side),
            **_results(of_eyes, grade),
            photographs=photographs.ravel(),
            judged=groups.count(flags(table["status"] == "ok")).ravel(),
            misfiled=notes(noted),
        )
        exudates = photos[0]
        undecided = flags(table["status"] == "ok") & flags(table["exudates_found"].isna())
        doubt = _first_that_applies(
            {
                _ABSENT: photographs == 0,
                "photographs are pending": groups.any(exudates.held),
                NEVER_CLEARS: groups.any(undecided),
                "nothing tells which eye it is": side == UNSIDED,
                "undated photographs cannot clear it": groups.any(groups.stray),
                "a photograph that may be of either eye is not clear": of_eyes[0].seen,
                "no gradable view of the macula": ~groups.any(exudates.seen),
            }
        )
        reason = _joined(doubt, eyes["misfiled"]).where(eyes["exudates_found"].isna(), "")
        self.eyes = eyes.assign(reason=reason.mask((side == UNSIDED) & (doubt == _ABSENT), ""))


def _results(by_target: Sequence[Answers], grade: Array) -> dict[str, Any]:
    """Grade 2 needs no other view. A lower one stands only where nothing could be worse."""
    exudates, maculopathy, referral = (each.flat() for each in by_target)
    ungraded = ~(maculopathy.judged & exudates.judged)
    return {
        "exudates_found": exudates.decisions(),
        "referral_suggested": referral.decisions(),
        "dme_grade": pd.arrays.IntegerArray(np.nan_to_num(grade.ravel()).astype(int), ungraded),
        "score": np.where(exudates.judged, exudates.score, np.nan),
        "referral_score": np.where(referral.judged, referral.score, np.nan),
    }


def _visit_reasons(visits: pd.DataFrame, by_side: list[pd.DataFrame]) -> pd.Series:
    """Why each visit is referred, or is not cleared."""
    reason = pd.Series("", visits.index)
    for name, eyes in zip(("left eye", "right eye", "unknown eye"), by_side, strict=True):
        refer, found = flags(eyes["referral_suggested"]), flags(eyes["exudates_found"])
        finding = _first_that_applies(
            {
                "exudates at the macula": flags(eyes["dme_grade"] == 2),
                "exudates that may be at the macula": found & flags(eyes["dme_grade"].isna()),
                "signs of referable retinopathy": refer,
                "exudates away from the macula": found,
            }
        )
        said = _joined(finding, eyes["reason"].mask(finding != "", eyes["misfiled"]), ", ")
        reason = _joined(reason, said.mask(said != "", f"{name}: " + said))
    unexplained = visits["referral_suggested"].isna() & (reason == "")
    reason = reason.mask(unexplained, "the model sees only exudates, and clears no referral")
    return reason.mask(flags(~visits["referral_suggested"] & ~visits["exudates_found"]), "")


def _first_that_applies(texts: dict[str, Array]) -> pd.Series:
    which = np.select([np.ravel(each) for each in texts.values()], range(len(texts)), len(texts))
    return pd.Series(pd.array([*texts, ""], "str").take(which))


def _joined(first: pd.Series, second: pd.Series, between: str = "; ") -> pd.Series:
    if not (second != "").any():
        return first
    glue = pd.array(["", between], "str").take(flags((first != "") & (second != "")).astype(int))
    return first + glue + second


def _showing(
    summaries: pd.DataFrame, numbers: Array, table: pd.DataFrame, chosen: pd.Index | None
) -> pd.DataFrame:
    """`numbers` says which summary each row of `table` belongs to."""
    wanted = numbers if chosen is None else numbers[table.index.isin(chosen)]
    return summaries[np.bincount(wanted, minlength=len(summaries)) > 0].reset_index(drop=True)
