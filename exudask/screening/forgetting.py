"""Choosing what `forget` removes: the rows asked for, and every copy of their pictures."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from exudask.errors import BadPhoto, UsageError
from exudask.inputs.photos import decode
from exudask.inputs.zarr_pixels import read_original
from exudask.screening.details import who
from exudask.screening.forgotten import hashes_of
from exudask.screening.identity import has_failed
from exudask.store import sections
from exudask.store.batch import Row
from exudask.store.snapshot import Snapshot
from exudask.study import selection
from exudask.study.catalogue import Catalogue
from exudask.study.photographs import ID_LENGTH
from exudask.study.pseudonyms import UNNAMED
from exudask.study.results_table import RESULT_COLUMNS


@dataclass(frozen=True)
class Choice:
    """`pictures` are hashes of bytes, and `places` the other hashes that keep the files out.

    `withdrawn` patients were asked for as such, and have no photograph left.
    """

    sources: tuple[str, ...]
    photo_ids: set[str]
    uris: set[str]
    pictures: set[str]
    places: set[str]
    withdrawn: set[str]


def choose(store: Snapshot, where: selection.Where, patient_column: str | None) -> Choice:
    catalogue = Catalogue(store, store.state.current_run)
    table = catalogue.table
    patient = selection.patient_column(table, patient_column)
    names = [selection.column_named(table, name) for name in where]
    chosen = table
    for name, value in zip(names, where.values(), strict=True):
        rows = selection.rows_where(table, {patient if name == "patient" else name: value})
        chosen = chosen[chosen.index.isin(rows.index)]
    if chosen.empty:
        raise UsageError("No photograph has those values, so nothing was removed.")
    files = _Files(catalogue, selection.as_text(table[patient]))
    # Unreadable files are often alike, as empty ones are, and that makes them no copies.
    pictures = {file["sha256"] for file in files.at(chosen.index) if file["readable"]}
    goes = table.index.isin(chosen.index) | table["sha256"].isin(pictures)
    goes |= table.index.isin(files.failures_beside(table.index[goes]))
    withdrawn = set[str]()
    if set(names).intersection(RESULT_COLUMNS) <= {"patient"}:
        withdrawn = {who(alias) for file in files.at(chosen.index) for alias in _aliases(file)}
        withdrawn -= {"", *files.people(table.index[~goes], withdrawn)}
    removed, places = files.at(table.index[goes]), set[str]()
    for file in removed:
        for alias in _aliases(file):
            whole_patient = who(alias) in withdrawn
            places |= hashes_of(alias, was_readable=file["readable"], withdrawn=whole_patient)
    photo_ids = {file["photo_id"] for file in removed if "photo_id" in file}
    uris = {uri for file in removed for uri in file["uris"]}
    return Choice(tuple(table["source"][goes]), photo_ids, uris, pictures, places, withdrawn)


def _aliases(file: Row) -> Iterator[Row]:
    """The file as it may be listed again: at each of its locations, and for either patient."""
    for uri in file["uris"]:
        yield file | {"uri": uri}
        yield file | {"uri": uri, "patient": file["shown_patient"] or file["patient"]}


class _Files:
    """The stored and queued files behind the rows of a catalogue's table, by its index."""

    def __init__(self, catalogue: Catalogue, patients: pd.Series) -> None:
        store, self._patients = catalogue.store, patients
        self._sightings = store.table(sections.SIGHTINGS)
        self._first_rows = store.table(sections.PHOTOS)
        self._photos, self._unread = catalogue.photos, catalogue.unread
        self._made: dict[int, Row] = {}

    def at(self, index: pd.Index) -> list[Row]:
        """Each with all of its `uris`, its `shown_patient`, and whether it is `readable`."""
        new, stored = np.asarray(index.difference(list(self._made))), self._photos.num_rows
        photos = self._photos.take(new[new < stored]).to_pylist()
        ids = pa.array([photo["photo_id"] for photo in photos], pa.string())
        uris: dict[str, set[str]] = {}
        for seen in (self._first_rows, self._sightings):
            for row in seen.filter(pc.is_in(seen["photo_id"], ids)).to_pylist():
                uris.setdefault(row["photo_id"][:ID_LENGTH], set()).add(row["uri"])
        files = [
            photo | {"uris": uris[photo["photo_id"][:ID_LENGTH]], "readable": not has_failed(photo)}
            for photo in photos
        ]
        files += map(_examined, self._unread.take(new[new >= stored] - stored).to_pylist())
        for position, file in zip(new.tolist(), files, strict=True):
            if file["pseudonym"] in (UNNAMED, file.get("photo_id", "")[:ID_LENGTH]):
                file["pseudonym"] = ""  # A stand-in, which no table will give.
            self._made[position] = file | {"shown_patient": self._patients[position]}
        return [self._made[position] for position in index]

    def failures_beside(self, index: pd.Index) -> list[int]:
        """Failed rows at these files' locations, unless they are another patient's."""
        owners = {(uri, file["shown_patient"]) for file in self.at(index) for uri in file["uris"]}
        here = pc.is_in(self._photos["uri"], pa.array({uri for uri, _ in owners}, pa.string()))
        beside = pd.Index(np.flatnonzero(here))
        return [
            position
            for position, file in zip(beside, self.at(beside), strict=True)
            if not file["readable"]
            and (not file["shown_patient"] or (file["uri"], file["shown_patient"]) in owners)
        ]

    def people(self, index: pd.Index, among: set[str]) -> set[str]:
        """Which of some patients or pseudonyms these rows have."""
        found = set(self._patients[index][self._patients[index].isin(among)])
        for name in ("patient", "pseudonym"):
            values = pa.chunked_array(
                [*self._photos[name].chunks, *self._unread[name].chunks], "str"
            )
            values = values.take(np.asarray(index))
            found.update(values.filter(pc.is_in(values, pa.array(among, pa.string()))).to_pylist())
        return found


def _examined(file: Row) -> Row:
    """A file that is only listed has to be read, to be kept out by its bytes."""
    file = file | {"uris": {file["uri"]}, "readable": False}
    try:
        data = read_original(file["uri"])
        decode(data, min_side=1)
    except OSError, BadPhoto:
        return file
    return file | {"sha256": hashlib.sha256(data).hexdigest(), "readable": True}
