"""Which photograph a file is. `docs/store.md` states the rules."""

import hashlib
import json
from collections.abc import Iterable
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from exudask.inputs.found import Found
from exudask.store import sections
from exudask.store.batch import Row, Written
from exudask.store.snapshot import Snapshot
from exudask.study.photographs import live_photos

ID_LENGTH = 16


def photo_id(source: str, sha256: str, page: int = 0) -> str:
    file_id = hashlib.sha256(f"{source}\0{sha256}".encode()).hexdigest()[:ID_LENGTH]
    return f"{file_id}-{page + 1}" if page else file_id


def queue_row(found: Found) -> Row:
    """A listed file. Its key is a hash of its location, size and modification time."""
    place = f"{found.uri}\0{found.size}\0{found.stamp}".encode()
    return {
        "key": int.from_bytes(hashlib.blake2b(place, digest_size=8).digest(), signed=True),
        "uri": found.uri,
        "columns": json.dumps(dict(found.columns), sort_keys=True) if found.columns else "",
        "pseudonym": found.pseudonym,
        "patient": found.patient,
        "eye": found.eye,
        "taken_at": found.taken_at,
        "source": found.source,
        "size": found.size,
        "modified": found.modified,
        "root": found.root,
        "problem": found.problem,
    }


def _details(columns: str, pseudonym: str) -> int:
    return hash((columns, pseudonym)) if columns or pseudonym else 0


class KnownFiles:
    """What a coordinator remembers of the files in its store, kept current as it commits."""

    def __init__(self, store: Snapshot, *, retry_failed: bool = False) -> None:
        self.photos, sightings = live_photos(store), store.table(sections.SIGHTINGS)
        self._details: dict[int, int] = {}
        #: Failed rows that no listing of this job has met, by source and by location.
        self._failed: dict[str, list[Row]] = {}
        self._met: set[int] = set()
        failed = self.photos.filter((pc.field("error") != "") & pc.field("length").is_null())
        self._note_failed(failed.to_pylist())
        # A file that could not even be read may be readable now, with nothing else changed.
        settled = pc.field("error") == "" if retry_failed else pc.field("sha256") != ""
        places = self.photos.select(["key", "columns", "pseudonym", "error", "sha256"])
        self._note_places(places.filter(settled))
        self._note_places(sightings)
        self._failed_keys = set(failed["key"].to_pylist())
        self._pseudonyms: dict[int, str] = {}
        for table in (self.photos, sightings):
            named = table.filter(pc.field("pseudonym") != "")
            uris = map(hash, named["uri"].to_pylist())
            self._pseudonyms.update(zip(uris, named["pseudonym"].to_pylist(), strict=True))

    def claim(self, file: Row) -> bool:
        """Whether a listed file has to be read. It then counts as known, so it is read once."""
        key, details = file["key"], _details(file["columns"], file["pseudonym"])
        known = self._details.get(key)
        if known is not None and details in (0, known):
            if key in self._failed_keys:
                self._met.add(key)
            return False
        self._details[key] = details
        return True

    def with_earlier_details(self, file: Row) -> Row:
        """A file keeps its pseudonym, and a failed one its columns, however it is reached now."""
        pseudonym = file["pseudonym"] or self._pseudonyms.get(hash(file["uri"]), "")
        failures = (row["columns"] for row in self._failed.get(file["uri"], ()))
        return file | {"pseudonym": pseudonym, "columns": file["columns"] or next(failures, "")}

    def knows(self, file: Row) -> bool:
        return file["key"] in self._details

    def unclaim(self, file: Row) -> None:
        self._details.pop(file["key"], None)

    def candidates(self, file: Row) -> dict[str, str]:
        """The photographs that a file is if it has their bytes: SHA-256 to photo id."""
        entries = self._stored.get(hash(file["uri"]), "") + self._stored.get(
            hash(file["source"]), ""
        )
        return {entry[:64]: entry[64:] for entry in entries.split()}

    def learn(self, written: Iterable[Written]) -> list[Row]:
        """Take in batches about to be committed. Gives the failed rows that they replace."""
        replaced = []
        for batch in written:
            section = sections.section_of(batch.path)
            if section == sections.PHOTOS:
                self._note_stored(self._stored, batch.table)
            if section in (sections.PHOTOS, sections.SIGHTINGS):
                replaced += self._replace_failed(batch.table)
            if section == sections.PHOTOS:
                failed = batch.table.filter(pc.field("length").is_null()).to_pylist()
                self._note_failed(failed)
                self._met.update(row["key"] for row in failed)
        return replaced

    def _replace_failed(self, table: pa.Table) -> list[Row]:
        replaced: dict[str, Row] = {}
        rows = table.to_pylist() if self._failed else []
        for row in rows:
            for name in (row["uri"], row.get("source")):
                for old in self._failed.get(name, []):
                    # A namesake elsewhere that this job was also given keeps its own row.
                    if not old.get("gone") and (name == old["uri"] or old["key"] not in self._met):
                        old["gone"] = True
                        replaced[old["photo_id"]] = {"photo_id": old["photo_id"], "replaced": True}
                        if old["key"] != row["key"]:
                            self.unclaim(old)
        rewritten = {row["photo_id"] for row in rows}
        return [row for name, row in replaced.items() if name not in rewritten]

    @cached_property
    def _stored(self) -> dict[int, str]:
        # Built on first use, and packed tightly: there may be millions.
        stored: dict[int, str] = {}
        self._note_stored(stored, self.photos)
        return stored

    @staticmethod
    def _note_stored(stored: dict[int, str], photos: pa.Table) -> None:
        kept = pc.and_(pc.equal(photos["error"], ""), pc.is_valid(photos["length"]))
        names = photos.select(["source", "uri", "sha256", "photo_id"]).filter(kept)
        for part in names.to_batches(2**16):
            for source, uri, sha256, name in zip(*part.to_pydict().values(), strict=True):
                entry = f"{sha256}{name[:ID_LENGTH]} "
                for place in (hash(source), hash(uri)):
                    stored[place] = stored[place] + entry if place in stored else entry

    def _note_failed(self, rows: list[Row]) -> None:
        for row in rows:
            for name in (row["source"], row["uri"]):
                self._failed.setdefault(name, []).append(row)

    def _note_places(self, table: pa.Table) -> None:
        self._details |= dict.fromkeys(table["key"].to_pylist(), 0)
        detailed = table.filter((pc.field("columns") != "") | (pc.field("pseudonym") != ""))
        rows = zip(
            *detailed.select(["key", "columns", "pseudonym"]).to_pydict().values(), strict=True
        )
        self._details |= {key: _details(columns, pseudonym) for key, columns, pseudonym in rows}
