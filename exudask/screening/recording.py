"""From what became of some files to the rows that say so."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from exudask.screening.batch_work import Reading
from exudask.screening.details import (
    Change,
    details_of,
    differences,
    is_another_visit,
    merged,
    who,
    with_header,
)
from exudask.screening.identity import has_failed, page_id, photo_id, photo_row
from exudask.screening.triage import Arrival, Triage
from exudask.store import sections
from exudask.store.batch import Row, Written
from exudask.store.writer import Writer
from exudask.study.pseudonyms import is_pseudonymised

log = logging.getLogger(__name__)


class Recorder:
    """Commits a worker's batches together with failures, sightings, and the rows they replace."""

    def __init__(self, writer: Writer, triage: Triage, counts: Counter[str]) -> None:
        self._writer, self._triage, self._counts = writer, triage, counts
        known = triage.known
        self._hides_names = known.has_pseudonyms or is_pseudonymised(writer, known.sightings)
        self._rows: defaultdict[str, list[Row]] = defaultdict(list)
        self.changes: list[Change] = []

    def commit(self, read: Iterable[tuple[Arrival, Reading]], written: Sequence[Written]) -> None:
        for arrival, reading in read:
            if reading.result == "forgotten":
                self._refuse(arrival, reading)
            elif reading.result == "failed":
                self._fail(arrival, reading)
            elif reading.result == "recognised" or arrival.here or arrival.namesakes:
                self._accept(arrival, reading)
        rows, self._rows = self._rows, defaultdict(list)
        own = [batch for section in rows for batch in self._writer.write(section, rows[section])]
        self._writer.commit([*written, *own])
        self._triage.known.add([*written, *own])

    def name_of(self, photo: Row) -> str:
        """What a log may call a photograph."""
        return str(photo["pseudonym"] or photo["photo_id" if self._hides_names else "source"])

    def _accept(self, arrival: Arrival, reading: Reading) -> None:
        file = arrival.file
        if file["problem"] and arrival.known:  # Only the details are new, and not the place.
            file = file | {name: arrival.known[name] for name in ("key", "uri")}
        details = self._take_over(arrival, reading)
        if reading.result == "recognised":
            self._counts["known"] += 1
        elif details == with_header(details_of(file), reading.header):
            return  # The worker's row says it all.
        self._rows[sections.SIGHTINGS].append(file | details | {"photo_id": reading.photo_id})

    def _fail(self, arrival: Arrival, reading: Reading) -> None:
        file = arrival.file | with_header(details_of(arrival.file), reading.header)
        if self._triage.forgotten.covers(file, occupied=bool(arrival.here)):
            self._counts["forgotten"] += 1
            return
        row = photo_row(arrival.file, reading.sha256) | {"error": reading.reason}
        for other in arrival.namesakes:
            if other["photo_id"] == row["photo_id"] and not self._gives_way(other, file):
                # Two patients' empty files are alike in all but their locations.
                row["photo_id"] = photo_id(file["uri"], reading.sha256)
        row |= self._take_over(arrival, reading._replace(photo_id=row["photo_id"]))
        self._rows[sections.PHOTOS].append(row)
        self._triage.failures_met.add(row["photo_id"])
        self._counts["failed"] += 1
        log.warning("Failed: %r: %s", self.name_of(row), row["error"])

    def _refuse(self, arrival: Arrival, reading: Reading) -> None:
        file = arrival.file
        self._rows[sections.SIGHTINGS].append({"key": file["key"]})
        self._rows[sections.FORGOTTEN] += self._triage.forgotten.learn(file, reading.sha256)
        self._counts["forgotten"] += 1
        for photo in arrival.here:
            if has_failed(photo) and photo["uri"] == file["uri"]:
                self._retire(photo, None)

    def _take_over(self, arrival: Arrival, reading: Reading) -> Row:
        """Retire the rows that a file replaces, and give its details joined with theirs."""
        file, earlier = arrival.file, details_of({})
        said = file | with_header(details_of(file), reading.header)
        if arrival.here and not is_another_visit(said, arrival.here[-1]):
            earlier["pseudonym"] = arrival.here[-1]["pseudonym"]
        others = {photo["photo_id"]: photo for photo in (*arrival.namesakes, *arrival.here)}
        same = others.pop(reading.photo_id, {})
        for photo in others.values():
            unfinished = photo["photo_id"] == reading.completes and not (
                is_another_visit(said, photo) or self._has_truth(photo)
            )
            if unfinished or (has_failed(photo) and self._gives_way(photo, said)):
                self._retire(photo, file["uri"])
                if _is_same_case(photo, said, same):
                    earlier = merged(earlier, photo | {"header_read": None})
        earlier = merged(earlier, same)
        details = with_header(merged(earlier, file), reading.header)
        self._report(earlier, file | details | {"photo_id": reading.photo_id})
        return details

    def _gives_way(self, failure: Row, file: Row) -> bool:
        """A namesake elsewhere keeps its row if it was given too, or may be somebody else's."""
        return failure["uri"] == file["uri"] or (
            failure["photo_id"] not in self._triage.failures_met
            and failure["source"] == file["source"]
            and who(failure) in ("", who(file))
        )

    def _retire(self, photo: Row, successor: str | None) -> None:
        """The successor's location is kept so that `forget` finds what is left of the row."""
        for page in range(photo["pages"] or 1):
            name = page_id(photo["photo_id"], page)
            self._rows[sections.PHOTOS].append(
                {"photo_id": name, "replaced": True, "uri": successor}
            )

    def _has_truth(self, photo: Row) -> bool:
        return photo["photo_id"] in self._with_truth

    @cached_property
    def _with_truth(self) -> set[str]:
        """Somebody's work on a photograph is never dropped with it."""
        return set(self._writer.table(sections.TRUTH, ["photo_id"])["photo_id"].to_pylist())

    def _report(self, earlier: Row, photo: Row) -> None:
        for column, *values in differences(earlier, photo):
            change = Change(self.name_of(photo), column, *([] if self._hides_names else values))
            self.changes.append(change)
            log.warning("Changed: %s", change)


def _is_same_case(replaced: Row, file: Row, stored: Row) -> bool:
    """Whether what was said of a replaced file holds for its successor, which may be `stored`."""
    if replaced["uri"] != file["uri"]:
        return bool(who(replaced))
    # A table that names another patient corrects itself. Bytes that do are another photograph.
    patient = who(stored) or (who(file) if file["header_read"] else "")
    return not patient or who(replaced) in ("", patient)
