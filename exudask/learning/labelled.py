"""The labelled photographs of a store, as training and evaluation both see them."""

from dataclasses import dataclass

from exudask.study.catalogue import Catalogue, Item
from exudask.study.selection import as_text, column_named, patient_column


@dataclass(frozen=True)
class Labelled:
    """`group` is the patient where known, else the hash. `stratum` is the value of `by`."""

    item: Item
    group: str
    has_exudates: bool
    stratum: str


def labelled_photos(catalogue: Catalogue, patients: str | None, by: str | None) -> list[Labelled]:
    """Those labelled yes or no. Of copies of one picture, only the one with the fullest truth."""
    rows = catalogue.table[catalogue.table["label"].isin(["yes", "no"])]
    patient = patient_column(rows, patients)
    groups = rows["sha256"].mask(rows["sha256"] == "", rows["photo_id"])
    groups = ("patient " + rows[patient]).mask(rows[patient] == "", groups)
    strata = as_text(rows[column_named(rows, by)]) if by else [""] * len(rows)
    chosen: dict[tuple[str, int], Labelled] = {}
    for item, group, label, stratum in zip(
        catalogue.items(rows), groups, rows["label"], strata, strict=True
    ):
        picture = (item.photo["sha256"] or item.photo["photo_id"], item.photo["page"])
        if picture not in chosen or (item.truth and item.truth["length"]):
            chosen[picture] = Labelled(item, group, label == "yes", stratum)
    return [chosen[picture] for picture in sorted(chosen)]
