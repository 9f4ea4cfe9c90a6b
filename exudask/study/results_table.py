"""The table that users get: its columns, and the names that it shows."""

import json
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from exudask.arrays import Array
from exudask.inputs.locations import printable
from exudask.inputs.visit_columns import read_patient
from exudask.store import sections
from exudask.store.fingerprints import fingerprints, repeated
from exudask.study.filing import misfiled
from exudask.study.photographs import superseded
from exudask.study.selection import as_text, column_named
from exudask.study.visit_columns import read_cells, with_visit_columns

RESULT_COLUMNS = [
    *("photo_id", "source", "uri", "sha256", "run", "screened_at", "status", "reason", "score"),
    *("exudates_found", "width", "height", "exudate_pixels", "lesions", "disc_x", "disc_y"),
    *("disc_diameter", "fovea_x", "fovea_y", "exudate_area_da", "nearest_exudate_dd", "dme_grade"),
    *("duplicate_of", "laterality", "camera", "label"),
    *("referral_score", "referral_suggested", "haemorrhage_count", "microaneurysm_count"),
    *("soft_exudate_count", "quality_score", "laterality_seen", "patient", "eye", "taken_at"),
    *("superseded", "misfiled"),
]
#: Those that come from a run, and say nothing of the photograph itself.
FOUND_COLUMNS = {
    "run",
    "referral_score",
    "referral_suggested",
    *sections.schema(sections.RUNS).names,
}
FOUND_COLUMNS = FOUND_COLUMNS.intersection(RESULT_COLUMNS) - {"photo_id"}
_TEXTS = ["photo_id", "sha256", "reason", "laterality", "camera", "label", "laterality_seen"]
_WORKED_ON = [*_TEXTS, "source", "uri", "status", "pseudonym", "page", "pages"]
_WORKED_ON += ["patient", "eye", "taken_at"]
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}


def results_table(
    photos: pa.Table,
    results: pa.Table,
    truth: pa.Table,
    unread: pa.Table,
    run: str | None,
    patient_column: str | None = None,
) -> pd.DataFrame:
    """The first three are aligned, and `unread` holds the queue's files. Sorted by source."""
    pa.default_memory_pool().release_unused()  # NumPy cannot use what Arrow keeps spare.
    stored = _joined(photos, results, truth, unread)
    del results  # So that each of its columns is freed once it has been sorted.
    table = pa.table({name: stored.pop(name) for name in _WORKED_ON})
    table = table.to_pandas(types_mapper=_NULLABLE.get)
    table["source"], order = _shown_sources(table)
    table["uri"] = _shown_uris(table)
    table["duplicate_of"] = _duplicates(table, order)
    table, carried = with_visit_columns(table, _carried(photos, unread, truth))
    added = _as_shown(table, carried)
    if patient_column is not None:
        chosen = (whole := table.assign(**added))[column_named(whole, patient_column)]
        table["patient"] = read_cells(as_text(chosen), read_patient)
    table["superseded"] = _superseded(table, photos)
    table["misfiled"] = problem = misfiled(table)
    if (problem != "").any():
        both = (table["reason"] != "") & (problem != "")
        table["reason"] = table["reason"].mask(both, table["reason"] + "; ") + problem

    def in_order(name: str) -> Any:
        """A column at a time, so that a large table is never held twice."""
        if name == "run":
            return pa.repeat(run or "", len(order)).to_pandas().array
        if name in added or name in table:
            return (added if name in added else table).pop(name).array.take(order)
        return stored.pop(name).take(order).to_pandas(types_mapper=_NULLABLE.get).array

    pa.default_memory_pool().release_unused()
    names = dict.fromkeys([*RESULT_COLUMNS, *added])
    return pd.DataFrame({name: in_order(name) for name in names}, order, copy=False)


def statuses(photos: pa.Table, results: pa.Table) -> pa.ChunkedArray:
    judged = pc.fill_null(results["status"], "pending")
    return pc.if_else(pc.not_equal(photos["error"], ""), "failed", judged)


def _joined(
    photos: pa.Table, results: pa.Table, truth: pa.Table, unread: pa.Table
) -> dict[str, pa.ChunkedArray]:
    """The photographs, and then the unread files."""
    columns = {name: results[name] for name in RESULT_COLUMNS if name in results.column_names}
    columns |= {name: photos[name] for name in RESULT_COLUMNS if name in photos.column_names}
    failed = pc.not_equal(photos["error"], "")
    columns["reason"] = pc.if_else(failed, photos["error"], columns["reason"])
    columns |= {"status": statuses(photos, results), "label": truth["label"]}
    columns |= {name: photos[name] for name in ("pseudonym", "page", "pages")}
    waiting = unread.select(["source", "uri", "pseudonym", "patient", "eye", "taken_at"])
    waiting = waiting.append_column("status", pa.repeat("pending", unread.num_rows))
    both = pa.concat_tables([pa.table(columns), waiting], promote_options="default")
    return {n: pc.fill_null(both[n], "") if n in _TEXTS else both[n] for n in both.column_names}


def _in_order(keys: pd.DataFrame) -> Array:
    table = pa.Table.from_pandas(keys, preserve_index=False).combine_chunks()
    return np.asarray(pc.sort_indices(table, [(name, "ascending") for name in keys]), int)


def _shown_uris(table: pd.DataFrame) -> pd.Series:
    uris = table["uri"].mask(table["pseudonym"] != "", "")
    signed = uris.str.contains("://.*[?@#]")  # A URL may carry credentials.
    return uris.mask(signed, uris[signed].map(printable)) if signed.any() else uris


def _superseded(table: pd.DataFrame, photos: pa.Table) -> Array:
    """With no patient, a name that is used again may be somebody else's."""
    read = table[: photos.num_rows]
    visit = map(pa.array, (read["patient"], read["eye"], read["taken_at"].dt.normalize()))
    stale = superseded(photos, *visit) & np.asarray(read["patient"] != "")
    return np.pad(stale, (0, len(table) - len(read)))


def _shown_sources(table: pd.DataFrame) -> tuple[pd.Series, Array]:
    """The names, and the order that sorts them.

    Every one of several clashing sources gets a suffix, so the order of work plays no part.
    """
    sources = table["source"].mask(table["pseudonym"] != "", table["pseudonym"])
    paged = (table["pages"] > 1).fillna(False)
    if paged.any():
        sources[paged] += "#" + (table["page"][paged] + 1).astype(str)
    order = _in_order(sources.to_frame())
    names = sources.array.take(order)
    if not len(same := np.flatnonzero(names[1:] == names[:-1])):
        return sources, order
    alike = table[["sha256", "photo_id"]].assign(source=sources)
    read = alike.take(np.union1d(order[same], order[same + 1])).query("photo_id != ''")
    clashing = read[read["source"].duplicated(keep=False)]
    twins = clashing.duplicated(["source", "sha256"], keep=False) | (clashing["sha256"] == "")
    tags = clashing["sha256"].mask(twins, clashing["photo_id"]).str[:8]
    parts = clashing["source"].str.extract(r"(?s)^(.*?)(\.[A-Za-z0-9]{1,5})?$").fillna("")
    sources[clashing.index] = parts[0] + "~" + tags + parts[1]
    return sources, _in_order(sources.to_frame().join(table["photo_id"]))


def _duplicates(table: pd.DataFrame, order: Array) -> pd.Series:
    """For each later copy of the same picture, the source of the first one in that `order`."""
    read = np.asarray((table["sha256"] != "") & (table["status"] != "failed"))
    hashes = pa.table({"sha256": table["sha256"]})["sha256"]
    copied = read & repeated(fingerprints(hashes))
    copies = table[["sha256", "page", "source"]].take(order[copied[order]])
    first = copies.groupby(["sha256", "page"])["source"].transform("first")
    return first[first != copies["source"]].reindex(table.index, fill_value="").astype(str)


def _carried(photos: pa.Table, unread: pa.Table, truth: pa.Table) -> pd.DataFrame:
    """The user's own columns. Those of a table of paths come before those of a table of labels."""
    nothing = pa.nulls(unread.num_rows, pa.string())
    listed = expand_columns([*photos["columns"].chunks, *unread["columns"].chunks])
    labelled = expand_columns([*truth["columns"].chunks, nothing])
    columns = {
        name: pc.coalesce(*(each[name] for each in (listed, labelled) if name in each), "")
        for name in listed | labelled
    }
    rows = pd.RangeIndex(photos.num_rows + unread.num_rows)
    return pd.DataFrame({name: column.to_pandas() for name, column in columns.items()}, rows)


def expand_columns(chunks: list[pa.Array]) -> dict[str, pa.ChunkedArray]:
    """Columns of text, from a JSON object or nothing for each row."""
    encoded = pa.chunked_array(chunks, pa.string()).combine_chunks().dictionary_encode()
    documents = pc.if_else(pc.equal(encoded.dictionary, ""), "{}", encoded.dictionary)
    if not len(documents):
        return {}
    lines = pc.binary_join(pa.ListArray.from_arrays([0, len(documents)], documents), "\n")
    names = list(json.loads(documents[0].as_py()))
    while True:
        # Arrow would guess at the type of a column that it is not told of.
        options = pyarrow.json.ParseOptions(pa.schema(dict.fromkeys(names, pa.string())))
        read = pyarrow.json.read_json(pa.BufferReader(lines[0].as_buffer()), None, options)
        if read.column_names == names:
            return {name: read[name].take(encoded.indices) for name in names}
        names = read.column_names


def _as_shown(table: pd.DataFrame, carried: pd.DataFrame) -> dict[str, pd.Series]:
    """A user's column fills in the camera or eye, and otherwise never hides one of ours."""
    added = {}
    for name, values in carried.items():
        if name in ("laterality", "camera"):
            added[name] = values.mask(values == "", table[name])
        else:
            added[f"given_{name}" if name in RESULT_COLUMNS else name] = values
    return added
