"""Results by eye and by patient."""

import pandas as pd

from exudask.errors import UsageError
from exudask.study.selection import patient_column

EYE_COLUMNS = ["patient", "eye", "exudates_found"]
PATIENT_COLUMNS = ["patient", "exudates_found", "reason"]

_SIDES = dict.fromkeys(("l", "left", "os", "le"), "left") | dict.fromkeys(
    ("r", "right", "od", "re"), "right"
)


def by_eye(table: pd.DataFrame) -> pd.DataFrame:
    """An eye is negative only with a gradable view of its macula, and nothing still pending."""
    patient = patient_column(table, None)
    side = table.get("eye", table["laterality"])
    side = side.mask(side == "", table["laterality"]).str.strip().str.lower()
    if len(table) and ((table[patient] == "").all() or (side == "").all()):
        raise UsageError(
            "A summary by eye needs the columns patient and eye, from a table of paths."
        )
    rows = table.assign(
        # A photograph of nobody in particular must not be pooled with others like it.
        patient=table[patient].mask(table[patient] == "", "unknown: " + table["source"]),
        eye=side.replace(_SIDES),
        flagged=table["exudates_found"].fillna(False),
        macula=table["dme_grade"].notna(),
        ungraded=table["exudates_found"].fillna(False) & table["dme_grade"].isna(),
        pending=table["status"] == "pending",
        judged=table["status"] == "ok",
    )
    eyes = rows.groupby(["patient", "eye"], as_index=False).agg(
        flagged=("flagged", "any"),
        macula=("macula", "any"),
        ungraded=("ungraded", "any"),
        pending=("pending", "any"),
        dme_grade=("dme_grade", "max"),
        score=("score", "max"),
        photographs=("status", "size"),
        judged=("judged", "sum"),
    )
    reason = pd.Series("", index=eyes.index).mask(~eyes["macula"], "no gradable view of the macula")
    eyes = _decide(eyes, reason.mask(eyes["pending"], "photographs are pending"), eyes["ungraded"])
    return eyes[[*EYE_COLUMNS, "reason", "dme_grade", "score", "photographs", "judged"]]


def by_patient(eyes: pd.DataFrame) -> pd.DataFrame:
    """From `by_eye`'s table. A patient is negative only when the left and right eyes both are."""
    eyes = eyes.assign(
        flagged=eyes["exudates_found"].fillna(False),
        undecided=eyes["exudates_found"].isna(),
        ungraded=eyes["dme_grade"].isna(),
        sided=eyes["eye"].isin(["left", "right"]),
    )
    patients = eyes.groupby("patient", as_index=False).agg(
        flagged=("flagged", "any"),
        undecided=("undecided", "any"),
        ungraded=("ungraded", "any"),
        dme_grade=("dme_grade", "max"),
        score=("score", "max"),
        eyes=("sided", "sum"),
        photographs=("photographs", "sum"),
    )
    one_eye = patients["eyes"] < 2
    reason = pd.Series("", index=patients.index).mask(one_eye, "not both eyes were photographed")
    reason = reason.mask(patients["undecided"], "an eye could not be judged")
    patients = _decide(patients, reason, patients["ungraded"] | one_eye)
    return patients[[*PATIENT_COLUMNS, "dme_grade", "score", "eyes", "photographs"]]


def _decide(groups: pd.DataFrame, doubt: pd.Series, ungraded: pd.Series) -> pd.DataFrame:
    """Exudates anywhere decide. Else a doubt leaves no verdict. Grade 2 needs no other view."""
    flagged = groups["flagged"].astype(bool)
    undecided = (doubt != "") & ~flagged
    may_be_worse = (ungraded | (doubt != "")) & (groups["dme_grade"] != 2).fillna(True)
    return groups.assign(
        exudates_found=flagged.astype("boolean").mask(undecided),
        reason=doubt.where(undecided, ""),
        dme_grade=groups["dme_grade"].mask(may_be_worse),
        score=groups["score"].mask(undecided),
    )
