"""The files that an earlier job queued and did not read."""

import logging

import pyarrow as pa
import pyarrow.compute as pc

from exudask.screening.details import BLANK, merged
from exudask.screening.inputs import is_mounted
from exudask.screening.known_files import KnownFiles
from exudask.store.batch import Row
from exudask.study.photographs import unread_files

log = logging.getLogger(__name__)


class LeftOvers:
    def __init__(self, queue: pa.Table, known: KnownFiles) -> None:
        # A repair queues photographs whose bytes were damaged, however often they were seen.
        repaired = pc.field("root") == ""
        unread = unread_files(queue.filter(~repaired), known.photos, known.sightings)
        self._files = pa.concat_tables([unread, queue.filter(repaired)])
        roots = self._files["root"].unique().to_pylist()
        gone = pa.array([root for root in roots if not is_mounted(root)], pa.string())
        self._is_stranded = pc.field("root").isin(gone)
        #: Once the listing has ended, those in folders that are not there now. They stay pending.
        self.stranded = queue.slice(0, 0)

    def yield_to(self, listed: list[Row]) -> list[Row]:
        """The same files listed now, moved or not, take their place and keep their details."""
        if not (self._files.num_rows and listed):
            return listed
        same = pc.field("uri").isin([file["uri"] for file in listed])
        moved = self._is_stranded & pc.field("source").isin([file["source"] for file in listed])
        earlier = {
            (column, file[column]): file
            for column, chosen in (("uri", same), ("source", moved))
            for file in _rows(self._files.filter(chosen))
        }
        self._files = self._files.filter(~(same | moved))
        for file in listed:
            if old := earlier.get(("uri", file["uri"])) or earlier.get(("source", file["source"])):
                file |= merged(old, file)
        return listed

    def take(self) -> list[Row]:
        """All that were not listed again, but for those whose folder is not there now."""
        if not self._files.num_rows:
            return []
        resumed = self._files.filter(~self._is_stranded)
        self.stranded, self._files = self._files.filter(self._is_stranded), self._files.slice(0, 0)
        if self.stranded.num_rows:
            log.warning("%d files stay pending: their folder is not there.", self.stranded.num_rows)
        return _rows(resumed)


def _rows(files: pa.Table) -> list[Row]:
    """A repair's row has the details that were first given, which must undo no correction."""
    return [file if file["root"] else file | BLANK for file in files.to_pylist()]
