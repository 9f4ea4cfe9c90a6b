"""The shelves joined into one row for every photograph given."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from exudask.errors import UsageError
from exudask.inputs.locations import printable
from exudask.store import shelves
from exudask.store.batch import Row
from exudask.store.snapshot import Snapshot

RESULT_COLUMNS = [
    *("photo_id", "source", "uri", "sha256", "run", "screened_at", "status", "reason", "score"),
    *("exudates_found", "width", "height", "exudate_pixels", "lesions", "disc_x", "disc_y"),
    *("disc_diameter", "fovea_x", "fovea_y", "exudate_area_da", "nearest_exudate_dd", "dme_grade"),
    *("duplicate_of", "laterality", "camera", "label"),
]
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}


def live_photos(store: Snapshot, only: Sequence[str] = ()) -> pa.Table:
    photos = store.table(shelves.PHOTOS, only)
    current = photos["replaced"].null_count == photos.num_rows
    return photos if current else photos.filter(pc.field("replaced").is_null())


def unread_files(queue: pa.Table, *read: pa.Table) -> pa.Table:
    """The rows of the queue that have no row among the photographs or sightings."""
    for table in read if queue.num_rows else ():
        queue = queue.filter(pc.invert(pc.is_in(queue["key"], table["key"].drop_null())))
    return queue


def aligned(table: pa.Table, photo_ids: pa.ChunkedArray) -> pa.Table:
    """The last row of `table` for each id, or a row of nulls."""
    last_first = table["photo_id"].combine_chunks()[::-1]
    return table.take(pc.subtract(table.num_rows - 1, pc.index_in(photo_ids, last_first)))


@dataclass(frozen=True)
class Item:
    """One photograph's rows, as a task needs them to reach its bytes, maps and mask."""

    source: str
    photo: Row
    result: Row | None
    truth: Row | None


class Catalogue:
    """One run's view of a store, or with no run, a view in which nothing is screened."""

    def __init__(
        self,
        store: Snapshot,
        run: str | None,
        *,
        photos: pa.Table | None = None,
        brief: bool = False,
    ) -> None:
        """`brief` reads only what `status` and `counts` need. `photos` are its `live_photos`."""
        self.store, self.run, self._brief = store, run, brief
        self.listing_unfinished = store.state.listing_unfinished
        # The queue first: if a writer moves on meanwhile, its files turn up among the photographs.
        queue = store.table(shelves.QUEUE)
        self._sightings = store.table(shelves.SIGHTINGS)
        needed = ("key", "error", "replaced") if brief else ()
        self._photos = live_photos(store, needed) if photos is None else photos
        self.unread = unread_files(queue, self._photos, self._sightings)

    @cached_property
    def photos(self) -> pa.Table:
        """The photographs, each with the last location, columns and pseudonym given for it."""
        photos = self._photos
        if self._sightings.num_rows:
            file_ids = pc.replace_substring_regex(photos["photo_id"], "-.*", "")
            for name in ("uri", "columns", "pseudonym"):
                said = self._sightings.select(["photo_id", name]).filter(pc.field(name) != "")
                newest = pc.coalesce(aligned(said, file_ids)[name], photos[name])
                photos = photos.set_column(photos.column_names.index(name), name, newest)
        return photos

    @cached_property
    def results(self) -> pa.Table:
        """Aligned with `photos`, as `truth` is."""
        shelf = shelves.run_shelf(self.run or "")
        needed = ("status", "exudates_found") if self._brief else ()
        return aligned(self.store.table(shelf, needed), self._photos["photo_id"])

    @cached_property
    def truth(self) -> pa.Table:
        return aligned(self.store.table(shelves.TRUTH), self._photos["photo_id"])

    @cached_property
    def status(self) -> pa.ChunkedArray:
        judged = pc.fill_null(self.results["status"], "pending")
        return pc.if_else(pc.not_equal(self._photos["error"], ""), "failed", judged)

    def counts(self) -> dict[str, int]:
        counts = dict.fromkeys(("ok", "ungradable", "failed", "pending"), 0)
        counts |= {
            each["values"]: each["counts"] for each in pc.value_counts(self.status).to_pylist()
        }
        counts["pending"] += self.unread.num_rows
        return counts | {"flagged": pc.sum(self.results["exudates_found"], min_count=0).as_py()}

    @cached_property
    def table(self) -> pd.DataFrame:
        """The table that users get, sorted by source. Its index is the position in `photos`."""
        photos, unread = self.photos, self.unread
        columns = {
            name: self.results[name] for name in RESULT_COLUMNS if name in self.results.column_names
        }
        columns |= {name: photos[name] for name in RESULT_COLUMNS if name in photos.column_names}
        failed = pc.not_equal(photos["error"], "")
        columns["reason"] = pc.if_else(failed, photos["error"], pc.fill_null(columns["reason"], ""))
        columns |= {"status": self.status, "label": self.truth["label"]}
        columns |= {name: photos[name] for name in ("pseudonym", "frame", "frames")}
        waiting = unread.select(["source", "uri", "pseudonym"])
        waiting = waiting.append_column("status", pa.repeat("pending", unread.num_rows))
        both = pa.concat_tables([pa.table(columns), waiting], promote_options="default")
        table = both.to_pandas(types_mapper=_NULLABLE.get)
        text = ["photo_id", "sha256", "reason", "laterality", "camera", "label"]
        table[text] = table[text].fillna("")
        table["run"] = self.run or ""
        table["source"] = _shown_sources(table)
        table["uri"] = table["uri"].mask(table["pseudonym"] != "", "")
        signed = table["uri"].str.contains("://.*[?@#]")  # A URL may carry credentials.
        table.loc[signed, "uri"] = table["uri"][signed].map(printable)
        table = table.sort_values(["source", "photo_id"])
        table["duplicate_of"] = _duplicates(table)
        given = pa.chunked_array(
            [*photos["columns"].chunks, *unread["columns"].chunks], pa.string()
        )
        carried = _expand(given).combine_first(_expand(self.truth["columns"]))
        return _with_carried(table[RESULT_COLUMNS], carried)

    def select(self, where: Mapping[str, str] | None = None, since: object = None) -> pd.DataFrame:
        """The rows with these values, and screened since that time, or never screened."""
        table = self.table
        for name, value in (where or {}).items():
            table = table[_equals(table[column_named(table, name)], str(value))]
        if since is not None:
            start = _moment(since)
            ingested = self.photos["ingested_at"].to_pandas().reindex(table.index)
            moment = table["screened_at"].fillna(ingested.where(table["status"] == "failed"))
            table = table[moment.isna() | (moment >= start)]
        return table

    def items(self, rows: pd.DataFrame) -> Iterator[Item]:
        """The stored rows behind some rows of `table`, in their order. Unread files have none."""
        rows = rows[rows.index < self.photos.num_rows]
        tables = [
            table.take(np.asarray(rows.index)) for table in (self.photos, self.results, self.truth)
        ]
        for start in range(0, len(rows), 1024):
            parts = [table.slice(start, 1024).to_pylist() for table in tables]
            sources = rows["source"].iloc[start : start + 1024]
            for source, photo, *others in zip(sources, *parts, strict=True):
                result, truth = (row if row["photo_id"] else None for row in others)
                yield Item(source, photo, result, truth)


def column_named(table: pd.DataFrame, name: str) -> str:
    if (column := name.strip().lower()) not in table.columns:
        raise UsageError(f"There is no column {name!r}; there are: {', '.join(table.columns)}.")
    return column


def _equals(column: pd.Series, value: str) -> pd.Series:
    if pd.api.types.is_bool_dtype(column):
        value = {"true": "True", "yes": "True", "false": "False", "no": "False"}.get(
            value.lower(), value
        )
    return column.astype("string").fillna("") == value


def _moment(since: object) -> pd.Timestamp:
    try:
        moment = pd.to_datetime(str(since), format="ISO8601")
    except ValueError:
        raise UsageError(f"--since takes a date such as 2027-01-31, not {since!r}.") from None
    return pd.Timestamp(moment.to_pydatetime().astimezone())


def _shown_sources(table: pd.DataFrame) -> pd.Series:
    """Every one of several clashing sources gets a suffix, so the order of work plays no part."""
    sources = table["source"].mask(table["pseudonym"] != "", table["pseudonym"])
    framed = (table["frames"] > 1).fillna(False)
    if framed.any():
        sources[framed] += "#" + (table["frame"][framed] + 1).astype(str)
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
    first = copies.groupby(["sha256", "frame"])["source"].transform("first")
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
