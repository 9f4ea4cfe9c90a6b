"""The stored photographs that a run has yet to judge."""

from collections import deque
from collections.abc import Collection
from operator import itemgetter

import pyarrow as pa
import pyarrow.compute as pc

from exudask.screening.backlog import Backlog, take_batch
from exudask.store.batch import Row
from exudask.store.runs import Run
from exudask.store.snapshot import Snapshot
from exudask.study.catalogue import Catalogue
from exudask.study.photographs import live_photos


class Unscreened:
    def __init__(self) -> None:
        self._far = Backlog()
        self._near: deque[Row] = deque()

    def __len__(self) -> int:
        return len(self._far) + len(self._near)

    def find(
        self,
        store: Snapshot,
        run: Run,
        photos: pa.Table,
        *,
        only: Collection[str] | None,
        retry_failed: bool,
    ) -> None:
        """`photos` are the live ones, with their errors and lengths at least."""
        status = Catalogue(store, run.name, photos=photos, brief=True).status
        wanted = pc.is_in(status, pa.array(["pending", "failed"] if retry_failed else ["pending"]))
        ids = photos.select(["photo_id", "error", "length"]).filter(wanted)
        ids = ids.filter((pc.field("error") == "") & pc.field("length").is_valid())
        if only is not None:
            ids = ids.filter(pc.field("photo_id").isin(pa.array(only, pa.string())))
        if ids.num_rows:  # On most nights there are none, and the other columns stay unread.
            rows = live_photos(store)
            self._far.extend(rows.filter(pc.is_in(rows["photo_id"], ids["photo_id"])))

    def take(self, most: int) -> list[Row]:
        self._near.extend(self._far.take(most - len(self._near)))
        return take_batch(self._near, most, itemgetter("length"))
