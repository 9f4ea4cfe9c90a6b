"""Looking up many files at once among those that a store has seen."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from exudask.screening.details import BLANK
from exudask.store import sections
from exudask.store.batch import Row, Written
from exudask.store.snapshot import Snapshot, last_of_each_key
from exudask.study.photographs import (
    ID_LENGTH,
    file_ids,
    live_photos,
    with_latest_details,
    without_replaced,
)

_SEARCHED = ("key", "uri", "source", "sequence", "pseudonym", "error", "replaced", "length")
# These are read only once a file proves to be known.
_DESCRIBING = (*BLANK, "pages", "offset", "crc32")
_MOST_PIECES = 64


class Seen(NamedTuple):
    """A file that was once at a location, and its photograph, with the latest details."""

    sequence: int
    key: int | None
    photo: Row


class _Rows:
    """A table that grows by small pieces, and is searched whole. There may be millions of rows."""

    def __init__(self, table: pa.Table) -> None:
        self._settled = table
        self._pieces: list[pa.Table] = []

    @property
    def table(self) -> pa.Table:
        return pa.concat_tables([self._settled, *self._pieces])

    def add(self, piece: pa.Table) -> None:
        self._pieces.append(piece.select(self._settled.column_names))
        if len(self._pieces) >= _MOST_PIECES:
            joined, self._pieces = pa.concat_tables(self._pieces).combine_chunks(), []
            self._settled = pa.concat_tables([self._settled, joined])

    def having(self, column: str, values: pa.Array) -> pa.Table:
        table = self.table
        if len(values) and pc.any(wanted := pc.is_in(table[column], values)).as_py():
            return table.filter(wanted)
        return table.schema.empty_table()


class KnownFiles:
    """The photographs and sightings of a store, kept current as its writer commits.

    A look-up reads a whole column, so ask for thousands of files at a time. A file of several
    pages is known by its first.
    """

    def __init__(self, store: Snapshot) -> None:
        self._store = store
        self._photos = _Rows(live_photos(store, _SEARCHED))
        self._sightings = _Rows(store.table(sections.SIGHTINGS))
        tables = (self.photos, self.sightings)
        self._sequence = max(pc.max(table["sequence"]).as_py() or 0 for table in tables)

    @property
    def photos(self) -> pa.Table:
        """Some columns of the photographs. Once files are added, it has replaced rows too."""
        return self._photos.table

    @property
    def sightings(self) -> pa.Table:
        return self._sightings.table

    def give_up(self, columns: list[str]) -> pa.Table:
        """What `live_photos` would read. Other columns are let go until a look-up needs them."""
        rows = last_of_each_key(self.photos.select(["photo_id", "replaced", *columns]))
        self._photos = _Rows(rows)
        return without_replaced(rows)

    def _with(self, *columns: str) -> _Rows:
        if not set(columns) <= set(self.photos.column_names):
            self._photos = _Rows(live_photos(self._store, list(dict.fromkeys(columns))))
        return self._photos

    def next_sequence(self) -> int:
        self._sequence += 1
        return int(self._sequence)

    def add(self, committed: Iterable[Written]) -> None:
        kept = {sections.PHOTOS: self._photos, sections.SIGHTINGS: self._sightings}
        for batch in committed:
            if rows := kept.get(sections.section_of(batch.path)):
                rows.add(batch.table)

    def undisturbed(self, uris: Collection[str]) -> set[int]:
        """The keys seen at those locations that only ever held one photograph, which is stored."""
        found = self._seen_at(uris)
        found = found.set_column(0, "photo_id", file_ids(found))
        counts = found.group_by("uri").aggregate([("photo_id", "count_distinct")])
        shared = counts["uri"].filter(pc.greater(counts["photo_id_count_distinct"], 1))
        rows = self._photos.having("photo_id", found["photo_id"].combine_chunks())
        lacking = rows["photo_id"].filter(rows["length"].is_null())
        plain = pc.and_not(
            pc.is_in(found["photo_id"], rows["photo_id"]),
            pc.or_(pc.is_in(found["photo_id"], lacking), pc.is_in(found["uri"], shared)),
        )
        return set(found["key"].filter(plain).to_pylist())

    def _seen_at(self, uris: Collection[str]) -> pa.Table:
        columns, wanted = ["photo_id", "uri", "sequence", "key"], pa.array(uris, pa.string())
        both = (self._with(*_SEARCHED), self._sightings)
        return pa.concat_tables(rows.having("uri", wanted).select(columns) for rows in both)

    def at(self, uris: Collection[str]) -> dict[str, list[Seen]]:
        """What has been at each location, oldest first."""
        found = self._seen_at(uris)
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
        found = self._with(*_SEARCHED).having("source", pa.array(sources, pa.string()))
        namesakes: dict[str, list[Row]] = {}
        for photo in self.by_id(found["photo_id"]).values():
            namesakes.setdefault(photo["source"], []).append(photo)
        return namesakes

    def by_id(self, photo_ids: pa.ChunkedArray) -> dict[str, Row]:
        """Those of these photographs that still count, with their latest details."""
        ids = photo_ids.filter(pc.equal(pc.binary_length(photo_ids), ID_LENGTH)).combine_chunks()
        if not len(ids):
            return {}
        photos = self._with(*_SEARCHED, *_DESCRIBING)
        rows = (each.having("photo_id", ids) for each in (photos, self._sightings))
        last = {photo["photo_id"]: photo for photo in with_latest_details(*rows).to_pylist()}
        return {name: photo for name, photo in last.items() if not photo["replaced"]}
