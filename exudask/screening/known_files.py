"""Looking up many files at once among those that a store has seen."""

from collections.abc import Callable, Collection, Iterable
from functools import cache, lru_cache, partial
from itertools import count
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from exudask.screening.details import BLANK
from exudask.store import sections
from exudask.store.batch import Row, Written
from exudask.store.fingerprints import fingerprints
from exudask.store.snapshot import Snapshot, last_of_each_key
from exudask.study.census import COUNTED, in_numbers
from exudask.study.photographs import ID_LENGTH, file_ids, with_latest_details, without_replaced

_SEARCHED = (*COUNTED, "uri", "source", "sequence", "pseudonym")
# These are read only where a file proves to be known.
_DESCRIBING = [
    *dict.fromkeys(["photo_id", *_SEARCHED, *BLANK, "pages", "offset", "crc32", "batch"])
]
_NO_PHOTOS = sections.schema(sections.PHOTOS).empty_table()
_MOST_PIECES = 64


def files_at_once(searched: int) -> int:
    """How many to look up together among so many rows: each look-up reads all of those."""
    return min(20_000, max(1000, searched // 50))


class Seen(NamedTuple):
    """A file that was once at a location, and its photograph, with the latest details."""

    sequence: int
    key: int | None
    photo: Row


class _Rows:
    """A table that grows by small pieces, and is searched whole. There may be millions of rows."""

    def __init__(self, table: pa.Table) -> None:
        self.count, self._settled = table.num_rows, table
        self._pieces: list[pa.Table] = []

    @property
    def table(self) -> pa.Table:
        return pa.concat_tables([self._settled, *self._pieces])

    def add(self, piece: pa.Table) -> None:
        self.count += piece.num_rows
        self._pieces.append(piece.select(self._settled.column_names))
        if len(self._pieces) >= _MOST_PIECES:
            joined, self._pieces = pa.concat_tables(self._pieces).combine_chunks(), []
            self._settled = pa.concat_tables([self._settled, joined])

    def has(self, column: str, values: pa.Array) -> bool:
        return bool(self.count and pc.any(pc.is_in(self.table[column], values)).as_py())

    def having(self, column: str, values: pa.Array) -> pa.Table:
        table = self.table
        if len(values) and pc.any(wanted := pc.is_in(table[column], values)).as_py():
            return table.filter(wanted)
        return table.slice(0, 0)


class KnownFiles:
    """The photographs and sightings of a store, kept current as its writer commits.

    Of a photograph it keeps only numbers, which say where its row is. A look-up reads a whole
    column of them, so ask for `files_at_once`. A file of several pages is known by
    its first.
    """

    def __init__(self, store: Snapshot) -> None:
        self._store, self._next_part = store, count()
        #: The path of each batch or index that was read, and its highest sequence.
        self._parts: dict[int, tuple[str, int]] = {}
        self._read = partial(store.reader.rows, section=sections.PHOTOS)
        self._described = cache(partial(self._read, only=_DESCRIBING))
        self.read_again()
        self._sightings = _Rows(store.table(sections.SIGHTINGS))
        self.has_pseudonyms = bool(pc.any(self.photos["has_pseudonym"]).as_py())
        self._sequence = max(_last(self.sightings), *(last for _, last in self._parts.values()))

    def read_again(self) -> None:
        """Call this when batches of photographs have been merged, and their rows have moved."""
        self._parts.clear()
        self._described.cache_clear()
        numbers = self._store.table(sections.PHOTOS, _SEARCHED, self._in_numbers)
        self._photos = _Rows(without_replaced(numbers))

    def _in_numbers(self, rows: pa.Table, path: str) -> pa.Table:
        part, numbers = next(self._next_part), in_numbers(rows)
        self._parts[part] = path, _last(rows)
        paged = (pc.max(pc.binary_length(rows["photo_id"])).as_py() or 0) > ID_LENGTH
        more = {
            "file": fingerprints(file_ids(rows)) if paged else numbers["id"],
            "uri": fingerprints(rows["uri"]),
            "source": fingerprints(rows["source"]),
            "has_pseudonym": pc.not_equal(rows["pseudonym"], ""),
            "part": np.full(rows.num_rows, part, np.int32),
            "row": np.arange(rows.num_rows, dtype=np.int32),
        }
        return pa.table(dict(zip(numbers.column_names, numbers.columns, strict=True)) | more)

    def __len__(self) -> int:
        return int(self._photos.count + self._sightings.count)

    @property
    def photos(self) -> pa.Table:
        """The photographs `in_numbers`. Once files are added, it has replaced rows too."""
        return self._photos.table

    @property
    def sightings(self) -> pa.Table:
        return self._sightings.table

    def live(self) -> pa.Table:
        """Those of `photos` that count. The rows that look-ups have read are let go."""
        self._described.cache_clear()
        return without_replaced(last_of_each_key(self.photos))

    def whole_rows(self, some: pa.Table) -> pa.Table:
        """The stored rows behind some of `photos`."""
        return self._rows_behind(some, lru_cache(2)(self._read), _NO_PHOTOS.column_names)

    def _rows_behind(
        self, some: pa.Table, read: Callable[[str], pa.Table], columns: list[str]
    ) -> pa.Table:
        parts, rows = (some[name].to_numpy() for name in ("part", "row"))
        ends = np.flatnonzero(np.diff(parts, append=-1)) + 1
        found = [
            read(self._parts[parts[end - 1]][0]).take(chosen)
            for end, chosen in zip(ends, np.split(rows, ends), strict=False)
        ]
        return pa.concat_tables(found) if found else _NO_PHOTOS.select(columns)

    def _photos_having(self, column: str, values: pa.Array) -> pa.Table:
        """Some columns of the photographs with these values of `photo_id`, `uri` or `source`."""
        alike = self._photos.having("id" if column == "photo_id" else column, _printed(values))
        rows = self._rows_behind(alike, self._described, _DESCRIBING)
        return rows.filter(pc.is_in(rows[column], values))

    def next_sequence(self) -> int:
        self._sequence += 1
        return int(self._sequence)

    def add(self, committed: Iterable[Written]) -> None:
        for batch in committed:
            if (section := sections.section_of(batch.path)) == sections.PHOTOS:
                self._photos.add(self._in_numbers(batch.table, batch.path))
            elif section == sections.SIGHTINGS:
                self._sightings.add(batch.table)

    def may_know(self, uris: Collection[str]) -> bool:
        """False if nothing has been at any of these locations."""
        wanted = pa.array(uris, pa.string())
        return self._photos.has("uri", _printed(wanted)) or self._sightings.has("uri", wanted)

    def undisturbed(self, uris: Collection[str]) -> set[int]:
        """The keys seen at those locations that only ever held one photograph, which is stored."""
        wanted = pa.array(uris, pa.string())
        again = self._sightings.having("uri", wanted)
        sighted = [fingerprints(file_ids(again)), fingerprints(again["uri"]), again["key"]]
        first = self._photos.having("uri", _printed(wanted)).select(["file", "uri", "key"])
        found = pa.concat_tables([first, pa.table(sighted, first.schema)])
        counts = found.group_by("uri").aggregate([("file", "count_distinct")])
        shared = counts["uri"].filter(pc.greater(counts["file_count_distinct"], 1))
        rows = self._photos.having("id", found["file"].combine_chunks())
        lacking = rows["id"].filter(pc.invert(rows["has_bytes"]))
        plain = pc.and_not(
            pc.is_in(found["file"], rows["id"]),
            pc.or_(pc.is_in(found["file"], lacking), pc.is_in(found["uri"], shared)),
        )
        return set(found["key"].filter(plain).to_pylist())

    def at(self, uris: Collection[str]) -> dict[str, list[Seen]]:
        """What has been at each location, oldest first."""
        columns, wanted = ["photo_id", "uri", "sequence", "key"], pa.array(uris, pa.string())
        both = self._photos_having("uri", wanted), self._sightings.having("uri", wanted)
        found = pa.concat_tables(rows.select(columns) for rows in both)
        photos = self.by_id(found["photo_id"])
        places: dict[str, list[Seen]] = {}
        for name, uri, sequence, key in zip(*found.to_pydict().values(), strict=True):
            if name in photos:
                places.setdefault(uri, []).append(Seen(sequence or 0, key, photos[name]))
        for seen in places.values():
            seen.sort(key=lambda each: each.sequence)
        return places

    def named(self, sources: Collection[str]) -> dict[str, list[Row]]:
        """The photographs with each source, wherever they were."""
        found = self._photos_having("source", pa.array(sources, pa.string()))
        namesakes: dict[str, list[Row]] = {}
        for photo in self.by_id(found["photo_id"]).values():
            namesakes.setdefault(photo["source"], []).append(photo)
        return namesakes

    def by_id(self, photo_ids: pa.ChunkedArray) -> dict[str, Row]:
        """Those of these photographs that still count, with their latest details."""
        ids = photo_ids.filter(pc.equal(pc.binary_length(photo_ids), ID_LENGTH)).combine_chunks()
        if not len(ids):
            return {}
        rows = self._photos_having("photo_id", ids), self._sightings.having("photo_id", ids)
        last = {photo["photo_id"]: photo for photo in with_latest_details(*rows).to_pylist()}
        return {name: photo for name, photo in last.items() if not photo["replaced"]}


def _printed(texts: pa.Array) -> pa.Array:
    return pa.array(fingerprints(texts))


def _last(rows: pa.Table) -> int:
    return pc.max(rows["sequence"]).as_py() or 0
