"""The files that an earlier job queued and did not read."""

import logging

import pyarrow as pa
import pyarrow.compute as pc

from exudask.inputs.found import Found
from exudask.screening.details import merged
from exudask.screening.identity import queue_row
from exudask.screening.inputs import is_mounted
from exudask.screening.known_files import KnownFiles
from exudask.store.batch import Row
from exudask.study.photographs import unread_files

log = logging.getLogger(__name__)


class LeftOvers:
    def __init__(self, queue: pa.Table, known: KnownFiles) -> None:
        listed = queue.filter(pc.field("root") != "")  # The others were queued by a repair.
        damaged = _damaged_files(known) if listed.num_rows < queue.num_rows else []
        unread = unread_files(listed, known.photos, known.sightings)
        self._files = pa.concat_tables([unread, pa.Table.from_pylist(damaged, queue.schema)])
        roots = self._files["root"].unique().to_pylist()
        gone = pa.array([root for root in roots if not is_mounted(root)], pa.string())
        self._is_stranded = pc.field("root").isin(gone)
        #: Once the listing has ended, those in folders that are not there now. They stay pending.
        self.stranded = queue.slice(0, 0)

    def __len__(self) -> int:
        return int(self._files.num_rows)

    def yield_to(self, listed: list[Row]) -> list[Row]:
        """The same files listed now, moved or not, take their place and keep their details."""
        if not (self._files.num_rows and listed):
            return listed
        same = pc.field("uri").isin([file["uri"] for file in listed])
        moved = self._is_stranded & pc.field("source").isin([file["source"] for file in listed])
        earlier = {
            (column, file[column]): file
            for column, chosen in (("uri", same), ("source", moved))
            for file in self._files.filter(chosen).to_pylist()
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
        return resumed.to_pylist()  # type: ignore[no-any-return]


def _damaged_files(known: KnownFiles) -> list[Row]:
    """Photographs that have lost their bytes are read again where they were last seen."""
    lost = known.photos.filter(~pc.field("failed") & ~pc.field("has_bytes"))
    photos = known.by_id(known.whole_rows(lost)["photo_id"]).values()
    return [queue_row(Found(photo["uri"], photo["source"], 0, "", 0, "")) for photo in photos]
