"""What tables and headers say of a photograph. A later table adds to it, and blanks nothing."""

import json
from dataclasses import dataclass

from exudask.inputs import visit_columns
from exudask.store.batch import Row
from exudask.study.photographs import DETAILS

#: The details of which nothing is known. With them goes whether the header has been asked.
BLANK: Row = dict.fromkeys(DETAILS, "") | {"taken_at": None, "header_read": None}
_COLUMN_FOR = {
    "patient": visit_columns.patient_column,
    "eye": visit_columns.eye_column,
    "taken_at": visit_columns.date_column,
}


@dataclass(frozen=True)
class Change:
    """A stored value that a later table overruled. A pseudonymised store withholds the values."""

    source: str
    column: str
    before: str | None = None
    after: str | None = None

    def __str__(self) -> str:
        values = "" if self.before is None else f" from {self.before!r} to {self.after!r}"
        return f"{self.source!r}: {self.column}{values}"


def details_of(row: Row) -> Row:
    return {name: row.get(name) or blank for name, blank in BLANK.items()}


def merged(earlier: Row, later: Row) -> Row:
    """The details of both rows. Where both give a value, the later one's counts."""
    details = {name: later.get(name) or earlier.get(name) or blank for name, blank in BLANK.items()}
    if earlier.get("columns") and earlier["columns"] != later.get("columns"):
        before = _own_columns(earlier)
        # Format 1 kept the patient, eye and date among the user's own columns.
        kept = {k: v for k, v in before.items() if not (k in _COLUMN_FOR and later.get(k))}
        kept |= {k: v for k, v in _own_columns(later).items() if v or k not in kept}
        same = kept == before
        details["columns"] = earlier["columns"] if same else json.dumps(kept, sort_keys=True)
    return details


def with_header(details: Row, header: Row | None) -> Row:
    """A header's patient, eye and date fill in what no table has given."""
    if header is None:
        return details
    own = [name for name, cell in _own_columns(details).items() if visit_columns.read_patient(cell)]
    gaps = (name for name, among in _COLUMN_FOR.items() if not (details[name] or among(own)))
    return details | {name: header[name] for name in gaps} | {"header_read": True}


def differences(earlier: Row, now: Row) -> list[tuple[str, str, str]]:
    """The column, old value and new value of all that was overruled."""
    before, after = _values(earlier), _values(now)
    changed = [
        (name, old, after[name]) for name, old in before.items() if after.get(name, old) != old
    ]
    # The patient, say, is also the user's own column `patient_id`, and changed only once.
    own = {(old, new) for name, old, new in changed if name not in DETAILS}
    return [each for each in changed if each[0] not in DETAILS or each[1:] not in own]


def who(row: Row) -> str:
    """The patient, as far as the row itself tells."""
    if row.get("patient") or not row.get("columns"):
        return str(row.get("patient") or row.get("pseudonym") or "")
    own = _own_columns(row)
    column = visit_columns.patient_column(own)
    return (visit_columns.read_patient(own[column]) if column else "") or row.get("pseudonym") or ""


def is_another_visit(file: Row, photo: Row) -> bool:
    pairs = (who(file), who(photo)), (file["taken_at"], photo["taken_at"])
    return any(given and stored and given != stored for given, stored in pairs)


def _own_columns(row: Row) -> dict[str, str]:
    return dict(json.loads(row.get("columns") or "{}"))


def _values(row: Row) -> dict[str, str]:
    values = _own_columns(row)
    values.pop("taken_at", None)  # As text, it cannot be compared with a date.
    values["eye"] = visit_columns.read_eye(values.get("eye", ""))
    values |= {name: str(row[name]) for name in DETAILS if name != "columns" and row.get(name)}
    return {name: value for name, value in values.items() if value}
