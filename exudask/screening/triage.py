"""Telling which listed files need nothing, which only bring new details, and which must be read."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import compress
from operator import itemgetter

import pyarrow.compute as pc

from exudask.screening.details import details_of, is_another_visit, merged, who
from exudask.screening.forgotten import Forgotten
from exudask.screening.identity import has_failed, was_read
from exudask.screening.known_files import KnownFiles, Seen
from exudask.store.batch import Row
from exudask.store.snapshot import Snapshot
from exudask.study.photographs import DETAILS

_details = itemgetter(*DETAILS)


@dataclass(slots=True)
class Arrival:
    """A listed file that needs something done, and what the store has that it may be or replace.

    `here` are the photographs that have been at its location, oldest first. `known` is the one
    that it is, if that can be told without reading it.
    """

    file: Row
    here: list[Row]
    known: Row | None = None
    namesakes: list[Row] = field(default_factory=list)


class Triage:
    def __init__(
        self, store: Snapshot, counts: Counter[str], *, retry_failed: bool, header_ids: bool
    ) -> None:
        self.known = KnownFiles(store)
        sightings = self.known.sightings
        refused = sightings["key"].filter(pc.is_null(sightings["photo_id"]))
        self.forgotten = Forgotten(store, refused.to_pylist())
        self._counts, self._retry_failed, self._header_ids = counts, retry_failed, header_ids
        #: The ids of the failed rows whose files were given to this job.
        self.failures_met: set[str] = set()
        #: The ids of stored photographs that were given, and whose headers are now wanted.
        self.unread_headers: list[str] = []

    def sort(self, files: list[Row]) -> list[Arrival]:
        """Count the files that need nothing, and give the others."""
        places = {}
        if files and self.known.may_know([file["uri"] for file in files]):
            files = self._without_the_undisturbed(files)
            places = self.known.at([file["uri"] for file in files])
        arrivals = []
        for file in files:
            seen = places.get(file["uri"], [])
            if self.forgotten.refuses(file, occupied=bool(seen)) and not _came_back(file, seen):
                self._counts["forgotten"] += 1
                continue
            photo = self._recognise(file, seen) if seen else None
            if photo and photo is seen[-1].photo and _says_nothing_new(file, photo):
                self._counts["known"] += 1
            else:
                arrivals.append(Arrival(file, [each.photo for each in seen], photo))
        return arrivals

    def _without_the_undisturbed(self, files: list[Row]) -> list[Row]:
        """Most of a nightly listing is such, and Arrow tells so without a row for each."""
        bare = [not (self._header_ids or any(_details(file))) for file in files]
        keys = self.known.undisturbed([file["uri"] for file in compress(files, bare)])
        rest = [
            f for f, is_bare in zip(files, bare, strict=True) if not (is_bare and f["key"] in keys)
        ]
        self._counts["known"] += len(files) - len(rest)
        return rest

    def _recognise(self, file: Row, seen: list[Seen]) -> Row | None:
        last = seen[-1].photo
        # Originals may be deleted once stored, but cameras also use a name again.
        if _is_absent(file) and last["length"] and not is_another_visit(file, last):
            photo = last
        elif same := [each.photo for each in seen if each.key == file["key"]]:
            photo = same[-1]
        else:
            return None
        wants_header = self._header_ids and not photo["header_read"]
        if photo["length"]:
            if wants_header:
                self.unread_headers.append(photo["photo_id"])
            return photo
        if not has_failed(photo):
            return None  # Its stored bytes were damaged.
        # A file that could not even be read may be readable now, with nothing else changed.
        if photo["photo_id"] not in self.failures_met and (
            self._retry_failed or wants_header or not was_read(photo)
        ):
            return None
        self.failures_met.add(photo["photo_id"])
        return photo


def _came_back(file: Row, seen: list[Seen]) -> bool:
    """Whether a forgotten patient has since had a new photograph stored at this location."""
    return bool(seen and who(file) and who(seen[-1].photo) == who(file))


def _is_absent(file: Row) -> bool:
    """A file with no root was not listed: it is wanted only to mend a damaged photograph."""
    return bool(file["problem"] or not file["root"])


def _says_nothing_new(file: Row, photo: Row) -> bool:
    return merged(photo, file) == details_of(photo)
