"""How many of a store's photographs have each status, counted without holding any text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from exudask.arrays import Array
from exudask.store import sections
from exudask.store.fingerprints import fingerprints
from exudask.store.marks import Marks
from exudask.store.runs import find_run
from exudask.store.snapshot import Snapshot
from exudask.study.catalogue import Catalogue
from exudask.study.decisions import decided, needed_for
from exudask.study.photographs import aligned, unread_files, without_replaced
from exudask.study.readings import with_marks

STATUSES = ("ok", "ungradable", "failed", "pending")
#: What `in_numbers` reads of the photographs.
COUNTED = ("key", "error", "length", "replaced")

_FAILED, _PENDING = (pa.scalar(STATUSES.index(name), pa.int8()) for name in STATUSES[2:])
_CODES = ("retinopathy", "maculopathy", "referable")
_DECISIONS = {"flagged": "exudates_found", "referred": "referral_suggested"}


def in_numbers(photos: pa.Table) -> pa.Table:
    """Photographs in 17 bytes each. `id` is the fingerprint of `photo_id`."""
    return pa.table(
        {
            "id": fingerprints(photos["photo_id"]),
            "key": photos["key"],
            "failed": pc.not_equal(photos["error"], ""),
            "has_bytes": photos["length"].is_valid(),
            "replaced": photos["replaced"],
        }
    )


class Census:
    """One run's counts, or with no run, those of a store in which nothing is screened."""

    def __init__(self, store: Snapshot, run: str | None, photos: pa.Table | None = None) -> None:
        """`photos` are the live ones `in_numbers`, if the caller has them."""
        self.store, self.run = store, find_run(store, run=run) if run else None
        self.listing_unfinished = store.state.listing_unfinished
        # The queue first: if a writer moves on meanwhile, its files turn up among the photographs.
        queue = store.table(sections.QUEUE, ["key"])
        sightings = store.table(sections.SIGHTINGS, ["key"])
        if photos is None:
            listed = store.table(sections.PHOTOS, COUNTED, lambda rows, _: in_numbers(rows))
            photos = without_replaced(listed)
        self._ids, self._unread = photos["id"], unread_files(queue, photos, sightings).num_rows
        found = self._read_results()
        self._results = found.drop_columns("id").take(pc.index_in(self._ids, found["id"]))
        self._status = pc.if_else(
            photos["failed"], _FAILED, pc.fill_null(self._results["status"], _PENDING)
        )

    def having(self, *statuses: str) -> pa.ChunkedArray:
        """Which of the photographs have one of these."""
        return pc.is_in(self._status, pa.array(map(STATUSES.index, statuses), pa.int8()))

    def counts(self) -> dict[str, int]:
        counts = _tally(self._status, self._results)
        counts["pending"] += self._unread
        counts["undecided"] = counts["ok"] - pc.count(self._results["flagged"]).as_py()
        return counts | self._count_truth()

    def outcomes(self, photo_ids: Array) -> dict[str, int]:
        """How many of these fingerprints were screened, and were flagged, ungradable or failed."""
        results = self._results.filter(pc.is_in(self._ids, pa.array(photo_ids)))
        counts = _tally(results["status"], results)
        screened = {"screened": counts["ok"] + counts["ungradable"]}
        return screened | {name: counts[name] for name in ("flagged", "ungradable", "failed")}

    def _read_results(self) -> pa.Table:
        run, shown = self.run, ["status", *_DECISIONS.values()]
        if run and run.rule and run.rule.by:  # Only the whole table knows each one's group.
            return _outcomes(Catalogue(self.store, run.name).some_results(shown))
        section, columns = needed_for(run, shown)
        return self.store.table(section, columns, lambda rows, _: _outcomes(decided(run, rows)))

    def _count_truth(self) -> dict[str, int]:
        stored = self.store.table(sections.TRUTH, ["label", "length", "overruled", *_CODES])
        history = Marks(self.store.backend).history()
        ids = pa.chunked_array([*stored["photo_id"].chunks, list(history)], pa.string()).unique()
        if len(ids):
            ids = ids.filter(pc.is_in(pa.array(fingerprints(ids)), self._ids))
        ids = pa.chunked_array([ids])
        truth = with_marks(aligned(stored, ids), ids, history)
        counted = {"labelled": "label", "outlined": "length"}
        counts = {name: pc.count(truth[column]).as_py() for name, column in counted.items()}
        coded = pc.coalesce(*(truth[name].cast(pa.int8()) for name in _CODES))
        return counts | {"graded": pc.count(coded).as_py()}


def _outcomes(results: pa.Table) -> pa.Table:
    status = pc.index_in(results["status"], pa.array(STATUSES)).cast(pa.int8())
    decisions = {name: results[column] for name, column in _DECISIONS.items()}
    return pa.table({"id": fingerprints(results["photo_id"]), "status": status, **decisions})


def _tally(status: pa.ChunkedArray, results: pa.Table) -> dict[str, int]:
    counts = np.bincount(status.drop_null().to_numpy(), minlength=len(STATUSES)).tolist()
    decisions = {name: pc.sum(results[name], min_count=0).as_py() for name in _DECISIONS}
    return dict(zip(STATUSES, counts, strict=True)) | decisions
