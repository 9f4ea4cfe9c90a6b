"""The labelled photographs of a store, as training and evaluation both see them."""

from dataclasses import dataclass

import pandas as pd

from exudask.store.catalogue import Catalogue, Item
from exudask.store.selection import column_named

_PATIENT_COLUMNS = ("patient", "patient_id", "patient id", "patientid", "subject", "subject_id")


@dataclass(frozen=True)
class Labelled:
    """`group` is the patient where known, else the hash. `stratum` is the value of `by`."""

    item: Item
    group: str
    has_exudates: bool
    stratum: str


def patient_column(table: pd.DataFrame, chosen: str | None) -> str | None:
    if chosen is not None:
        return column_named(table, chosen)
    return next((name for name in _PATIENT_COLUMNS if name in table.columns), None)


def labelled_photos(catalogue: Catalogue, patients: str | None, by: str | None) -> list[Labelled]:
    """Those labelled yes or no. Of copies of one picture, only the one with the fullest truth."""
    rows = catalogue.table[catalogue.table["label"].isin(["yes", "no"])]
    patient = patient_column(rows, patients)
    groups = rows["sha256"].mask(rows["sha256"] == "", rows["photo_id"])
    if patient is not None:
        groups = ("patient " + rows[patient]).mask(rows[patient] == "", groups)
    strata = rows[column_named(rows, by)].astype("string").fillna("") if by else [""] * len(rows)
    chosen: dict[tuple[str, int], Labelled] = {}
    for item, group, label, stratum in zip(
        catalogue.items(rows), groups, rows["label"], strata, strict=True
    ):
        picture = (item.photo["sha256"] or item.photo["photo_id"], item.photo["frame"])
        if picture not in chosen or (item.truth and item.truth["length"]):
            chosen[picture] = Labelled(item, group, label == "yes", stratum)
    return [chosen[picture] for picture in sorted(chosen)]
