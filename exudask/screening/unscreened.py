"""The stored photographs that a run has yet to judge."""

from collections import deque
from collections.abc import Collection
from operator import itemgetter

import pyarrow as pa
import pyarrow.compute as pc

from exudask.screening.backlog import Backlog, take_batch
from exudask.screening.known_files import KnownFiles
from exudask.store.batch import Row
from exudask.store.fingerprints import fingerprints
from exudask.store.runs import Run
from exudask.store.snapshot import Snapshot
from exudask.study.census import Census


class Unscreened:
    """Finding them reads all of the run's rows, as the job's last status does.

    On most nights there are none. So unless there surely are, look when the new files are done,
    and the one `census` serves both.
    """

    def __init__(
        self,
        store: Snapshot,
        run: Run | None,
        known: KnownFiles,
        *,
        only: Collection[str] | None,
        retry_failed: bool,
    ) -> None:
        self._store, self._run, self._known, self._only = store, run, known, only
        self._statuses = ["pending", "failed"] if retry_failed else ["pending"]
        self._far = Backlog()
        self._near: deque[Row] = deque()
        self._seen: tuple[int, Census] | None = None
        self.is_found = run is None
        if run:
            judged = sum(entry.rows for entry in store.state.in_section(run.section).values())
            if retry_failed or pc.sum(_is_stored(known.photos), min_count=0).as_py() > judged:
                self.find()

    def __len__(self) -> int:
        return len(self._far) + len(self._near)

    @property
    def census(self) -> Census | None:
        """That of the run, if nothing has been committed since it was made."""
        return self._seen[1] if self._seen and self._seen[0] == self._store.state.number else None

    def find(self) -> None:
        """Call this once, with nothing in flight."""
        assert self._run
        photos, self.is_found = self._known.live(), True
        census = Census(self._store, self._run.name, photos)
        wanted = pc.and_(census.having(*self._statuses), _is_stored(photos))
        if self._only is not None:
            named = pa.array(fingerprints(pa.array(self._only, pa.string())))
            wanted = pc.and_(wanted, pc.is_in(photos["id"], named))
        if pc.any(wanted).as_py():
            self._far.extend(self._known.whole_rows(photos.filter(wanted)))
        else:
            self._seen = self._store.state.number, census

    def take(self, most: int) -> list[Row]:
        self._near.extend(self._far.take(most - len(self._near)))
        return take_batch(self._near, most, itemgetter("length"))


def _is_stored(photos: pa.Table) -> pa.ChunkedArray:
    return pc.and_not(photos["has_bytes"], photos["failed"])
