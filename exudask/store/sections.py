"""The store's sections, and the rows that each holds. `docs/store.md` explains every column.

A section is a sequence of immutable batches. The first column is its key, and of the rows with one
key the last one counts.
"""

from typing import Any

import pyarrow as pa

from exudask.lesion_types import COUNT_COLUMNS, LEVEL_COLUMNS

#: Files that were listed and are not yet read.
QUEUE = "queue"
PHOTOS = "photos"
#: Further places in which a known photograph was seen.
SIGHTINGS = "sightings"
TRUTH = "truth"
FORGOTTEN = "forgotten"
#: What the store remembers of earlier calls' options.
SETTINGS = "settings"
MODELS = "models"
EVALUATIONS = "evaluations"
#: These have several sections, such as `findings/<name>`.
FINDINGS = "findings"
#: The results of format 1, which hold their decisions too.
RUNS = "runs"
#: Ground truth by lesion type, but for exudates, which are in `TRUTH`.
MASKS = "masks"
METRICS = "metrics"
FEATURES = "features"
#: What users' own functions gave.
MEASURES = "measures"
#: Not a section: copies of many batches' tables, so that readers make few requests.
INDEX = "index"

#: What format 1 calls these columns.
FORMER_NAMES = {"page": "frame", "pages": "frames"}

NESTED = (FINDINGS, RUNS, MASKS, METRICS, FEATURES, MEASURES)
#: The findings' columns for where each frame lies in its photograph.
PLACEMENT = ("frame_left", "frame_top", "frame_step_x", "frame_step_y")

_TEXT, _INTEGER, _REAL, _FLAG = pa.string(), pa.int64(), pa.float64(), pa.bool_()
_TIME = pa.timestamp("ms", tz="UTC")  # Parquet has no coarser unit.
_BLOB = {"offset": _INTEGER, "length": _INTEGER, "crc32": _INTEGER}
_PLACE = {"key": _INTEGER, "uri": _TEXT, "columns": _TEXT, "pseudonym": _TEXT}
# A clinic's clock, as it was written down: a visit's day must not move with the reader's zone.
_PLACE |= {"patient": _TEXT, "eye": _TEXT, "taken_at": pa.timestamp("ms")}
# Merging reorders batches, so `sequence` says in which order files were seen.
_SEEN = {"sequence": _INTEGER, "header_read": _FLAG}

_FINDINGS = (
    {"photo_id": _TEXT, "status": _TEXT, "reason": _TEXT, "screened_at": _TIME}
    | {"quality_score": _REAL, "fundus": _FLAG, "laterality_seen": _TEXT}
    | {"evidence": _REAL, "referral_evidence": _REAL, "peaks_on_disc": _FLAG}
    | dict.fromkeys(("disc_x", "disc_y", "disc_diameter", "fovea_x", "fovea_y"), _REAL)
    | {"exudate_pixels": _INTEGER, "exudate_area_da": _REAL, "nearest_exudate_dd": _REAL}
    | dict.fromkeys([*COUNT_COLUMNS.values(), *LEVEL_COLUMNS.values()], _INTEGER)
    | dict.fromkeys(PLACEMENT, _REAL)
    | _BLOB
)

_COLUMNS = {
    QUEUE: {**_PLACE, "source": _TEXT, "size": _INTEGER, "modified": _REAL}
    | {"root": _TEXT, "problem": _TEXT, "followers": _INTEGER},
    PHOTOS: {"photo_id": _TEXT, "source": _TEXT, "sha256": _TEXT, **_PLACE}
    | {"page": _INTEGER, "pages": _INTEGER, "width": _INTEGER, "height": _INTEGER}
    | {"laterality": _TEXT, "camera": _TEXT, "error": _TEXT, "ingested_at": _TIME}
    | {"mm_per_pixel": _REAL, "replaced": _FLAG, **_SEEN, **_BLOB},
    SIGHTINGS: {**_PLACE, "photo_id": _TEXT, **_SEEN},
    TRUTH: {"photo_id": _TEXT, "label": _TEXT, "columns": _TEXT, **_BLOB}
    | {"overruled": _FLAG, "retinopathy": _INTEGER, "maculopathy": _FLAG, "referable": _FLAG},
    FORGOTTEN: {"sha256": _TEXT, "lifted": _FLAG},
    SETTINGS: {"name": _TEXT, "value": _TEXT},
    MODELS: {"digest": _TEXT, **_BLOB},
    EVALUATIONS: {"run": _TEXT, "summary": _TEXT},
    FINDINGS: _FINDINGS,
    RUNS: _FINDINGS
    | {"score": _REAL, "exudates_found": _FLAG, "dme_grade": _INTEGER}
    | {"slot": _INTEGER, "nonzero": _INTEGER},
    MASKS: {"photo_id": _TEXT, **_BLOB},
    METRICS: {"photo_id": _TEXT} | dict.fromkeys(("tp", "fp", "fn", "tn", "mask_crc32"), _INTEGER),
    FEATURES: {"photo_id": _TEXT, "values": pa.list_(pa.field("element", _REAL))},
    MEASURES: {"photo_id": _TEXT, "error": _TEXT}
    | {"flags": pa.map_(_TEXT, _FLAG), "integers": pa.map_(_TEXT, _INTEGER)}
    | {"reals": pa.map_(_TEXT, _REAL), "texts": pa.map_(_TEXT, _TEXT)},
}
FLAT = tuple(kind for kind in _COLUMNS if kind not in NESTED)

LESIONS = pa.schema(
    {"photo_id": _TEXT, "lesion": _INTEGER, "x": _REAL, "y": _REAL}
    | dict.fromkeys(("left", "top", "width", "height", "area_pixels"), _INTEGER)
    | {"confidence": _REAL, "area_da": _REAL, "fovea_distance_dd": _REAL, "lesion_type": _TEXT}
)


def schema(section: str) -> pa.Schema:
    """Every row also names its batch, so that it leads to its own bytes and maps."""
    return pa.schema(_COLUMNS[section.partition("/")[0]] | {"batch": _TEXT})


def in_schema(table: pa.Table, wanted: pa.Schema) -> pa.Table:
    """A table of any age with exactly the `wanted` columns. Those that it lacks are null."""
    stored = dict(zip(table.column_names, table.columns, strict=True))
    columns = [
        stored.get(field.name, stored.get(FORMER_NAMES.get(field.name, "")))
        or pa.nulls(table.num_rows, field.type)
        for field in wanted
    ]
    return pa.table(columns, schema=wanted)


def section_of(batch: str) -> str:
    return batch.rpartition("/")[0]


def has_lesions(row: dict[str, Any]) -> bool:
    return any(row.get(column) for column in COUNT_COLUMNS.values())
