"""The stored photographs that a run has yet to judge."""

from collections import deque
from collections.abc import Collection
from operator import itemgetter

import pyarrow as pa
import pyarrow.compute as pc

from exudask.screening.backlog import Backlog, take_batch
from exudask.screening.known_files import KnownFiles
from exudask.store.batch import Row
from exudask.store.runs import Run
from exudask.store.snapshot import Snapshot
from exudask.study.catalogue import Catalogue
from exudask.study.photographs import live_photos

_IS_STORED = (pc.field("error") == "") & pc.field("length").is_valid()


class Unscreened:
    """Finding them reads all of the run's rows, as the job's last status does.

    On most nights there are none. So unless there surely are, look when the new files are done,
    and the one `catalogue` serves both.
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
        self._statuses = pa.array(["pending", "failed"] if retry_failed else ["pending"])
        self._far = Backlog()
        self._near: deque[Row] = deque()
        self._seen: tuple[int, Catalogue] | None = None
        self.is_found = run is None
        if run:
            judged = sum(entry.rows for entry in store.state.in_section(run.section).values())
            stored = known.photos.select(["error", "length"]).filter(_IS_STORED).num_rows
            if retry_failed or stored > judged:
                self.find()

    def __len__(self) -> int:
        return len(self._far) + len(self._near)

    @property
    def catalogue(self) -> Catalogue | None:
        """A brief one of the run, if nothing has been committed since it was made."""
        return self._seen[1] if self._seen and self._seen[0] == self._store.state.number else None

    def find(self) -> None:
        """Call this once, with nothing in flight."""
        assert self._run
        photos, self.is_found = self._known.give_up(["key", "error", "length", "pseudonym"]), True
        catalogue = Catalogue(self._store, self._run.name, photos=photos, brief=True)
        wanted = photos.filter(pc.is_in(catalogue.status, self._statuses)).filter(_IS_STORED)
        if self._only is not None:
            wanted = wanted.filter(pc.field("photo_id").isin(pa.array(self._only, pa.string())))
        if wanted.num_rows:
            rows = live_photos(self._store)
            self._far.extend(rows.filter(pc.is_in(rows["photo_id"], wanted["photo_id"])))
        else:
            self._seen = self._store.state.number, catalogue

    def take(self, most: int) -> list[Row]:
        self._near.extend(self._far.take(most - len(self._near)))
        return take_batch(self._near, most, itemgetter("length"))
