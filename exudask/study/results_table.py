"""The table that users get: its columns, and the names that it shows."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from exudask.inputs.locations import printable
from exudask.store import sections
from exudask.study.visit_columns import with_visit_columns

RESULT_COLUMNS = [
    *("photo_id", "source", "uri", "sha256", "run", "screened_at", "status", "reason", "score"),
    *("exudates_found", "width", "height", "exudate_pixels", "lesions", "disc_x", "disc_y"),
    *("disc_diameter", "fovea_x", "fovea_y", "exudate_area_da", "nearest_exudate_dd", "dme_grade"),
    *("duplicate_of", "laterality", "camera", "label"),
    *("referral_score", "referral_suggested", "haemorrhage_count", "microaneurysm_count"),
    *("soft_exudate_count", "quality_score", "laterality_seen", "patient", "eye", "taken_at"),
]
#: Those that come from a run, and say nothing of the photograph itself.
FOUND_COLUMNS = {
    "run",
    "referral_score",
    "referral_suggested",
    *sections.schema(sections.RUNS).names,
}
FOUND_COLUMNS = FOUND_COLUMNS.intersection(RESULT_COLUMNS) - {"photo_id"}
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}


def results_table(
    photos: pa.Table,
    results: pa.Table,
    truth: pa.Table,
    status: pa.ChunkedArray,
    unread: pa.Table,
    run: str | None,
) -> pd.DataFrame:
    """The first four are aligned, and `unread` holds the queue's files. Sorted by source."""
    columns = {name: results[name] for name in RESULT_COLUMNS if name in results.column_names}
    columns |= {name: photos[name] for name in RESULT_COLUMNS if name in photos.column_names}
    failed = pc.not_equal(photos["error"], "")
    columns["reason"] = pc.if_else(failed, photos["error"], pc.fill_null(columns["reason"], ""))
    columns |= {"status": status, "label": truth["label"]}
    columns |= {name: photos[name] for name in ("pseudonym", "page", "pages")}
    waiting = unread.select(["source", "uri", "pseudonym", "patient", "eye", "taken_at"])
    waiting = waiting.append_column("status", pa.repeat("pending", unread.num_rows))
    both = pa.concat_tables([pa.table(columns), waiting], promote_options="default")
    table = both.to_pandas(types_mapper=_NULLABLE.get)
    text = ["photo_id", "sha256", "reason", "laterality", "camera", "label", "laterality_seen"]
    table[text] = table[text].fillna("")
    table["run"] = run or ""
    table["source"] = _shown_sources(table)
    table["uri"] = table["uri"].mask(table["pseudonym"] != "", "")
    signed = table["uri"].str.contains("://.*[?@#]")  # A URL may carry credentials.
    table.loc[signed, "uri"] = table["uri"][signed].map(printable)
    table = table.sort_values(["source", "photo_id"])
    table["duplicate_of"] = _duplicates(table)
    given = pa.chunked_array([*photos["columns"].chunks, *unread["columns"].chunks], pa.string())
    carried = _expand(given).combine_first(_expand(truth["columns"]))
    table, carried = with_visit_columns(table[RESULT_COLUMNS], carried)
    return _with_carried(table, carried)


def _shown_sources(table: pd.DataFrame) -> pd.Series:
    """Every one of several clashing sources gets a suffix, so the order of work plays no part."""
    sources = table["source"].mask(table["pseudonym"] != "", table["pseudonym"])
    paged = (table["pages"] > 1).fillna(False)
    if paged.any():
        sources[paged] += "#" + (table["page"][paged] + 1).astype(str)
    read = sources[table["photo_id"] != ""]
    clashing = table.assign(source=sources).loc[read.index[read.duplicated(keep=False)]]
    twins = clashing.duplicated(["source", "sha256"], keep=False) | (clashing["sha256"] == "")
    tags = clashing["sha256"].mask(twins, clashing["photo_id"]).str[:8]
    parts = clashing["source"].str.extract(r"(?s)^(.*?)(\.[A-Za-z0-9]{1,5})?$").fillna("")
    sources[clashing.index] = parts[0] + "~" + tags + parts[1]
    return sources


def _duplicates(table: pd.DataFrame) -> pd.Series:
    """For each later copy of the same picture, the first one's source."""
    read = table[(table["sha256"] != "") & (table["status"] != "failed")]
    copies = read[read["sha256"].duplicated(keep=False)]
    first = copies.groupby(["sha256", "page"])["source"].transform("first")
    return first[first != copies["source"]].reindex(table.index, fill_value="").astype(str)


def _expand(documents: pa.ChunkedArray) -> pd.DataFrame:
    present = documents.to_pandas().replace("", None).dropna()
    return pd.DataFrame(json.loads(f"[{','.join(present)}]"), index=present.index)


def _with_carried(table: pd.DataFrame, carried: pd.DataFrame) -> pd.DataFrame:
    """A user's column fills in the camera or eye, and otherwise never hides one of ours."""
    added = {}
    for name in carried.columns:
        values = carried[name].reindex(table.index).fillna("")
        if name in ("laterality", "camera"):
            added[name] = values.mask(values == "", table[name])
        else:
            added[f"given_{name}" if name in RESULT_COLUMNS else name] = values
    return table.assign(**added)
