"""`status`: what a store holds, what is left to do, and whether it is whole."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Unpack

import pyarrow.compute as pc

from exudask.errors import Damaged
from exudask.execution.engine import Compute
from exudask.execution.schedulers import open_engine
from exudask.store.repair import inspect, note_damage
from exudask.store.runs import Run, all_runs, find_run
from exudask.store.snapshot import Snapshot
from exudask.study.catalogue import Catalogue


@dataclass(frozen=True)
class Status:
    """The rows of one `run` by status; `flagged` ones are among the `ok`.

    `listing_unfinished` says that the last job has not listed all of its input, so more may be
    pending than is known. `damaged` names the batches that `verify` found damaged.
    """

    store: str
    run: str | None
    current_run: str | None
    runs: tuple[Run, ...]
    ok: int
    flagged: int
    ungradable: int
    failed: int
    pending: int
    labelled: int
    outlined: int
    listing_unfinished: bool
    damaged: tuple[str, ...] | None

    @property
    def photographs(self) -> int:
        return self.ok + self.ungradable + self.failed + self.pending

    @property
    def finished(self) -> bool:
        return not (self.pending or self.listing_unfinished)


def status(
    store: str | Path,
    *,
    method: str | None = None,
    run: str | None = None,
    verify: bool = False,
    **compute: Unpack[Compute],
) -> Status:
    """Count a store's rows. `verify` also reads every chunk, and notes damage for the next job."""
    snapshot = Snapshot.open(store)
    chosen = find_run(snapshot, method=method, run=run)
    damaged = _verify(snapshot, **compute) if verify else None
    try:
        return replace(status_of(snapshot, chosen.name if chosen else None), damaged=damaged)
    except Damaged:
        if not damaged:
            raise
        raise Damaged(f"Damaged: {', '.join(damaged)}. Run the job again to repair it.") from None


def status_of(store: Snapshot, run: str | None) -> Status:
    catalogue = Catalogue(store, run, brief=True)
    return Status(
        store.backend.url,
        run,
        store.state.current_run,
        tuple(all_runs(store)),
        **catalogue.counts(),
        labelled=pc.count(catalogue.truth["label"]).as_py(),
        outlined=pc.count(catalogue.truth["length"]).as_py(),
        listing_unfinished=catalogue.listing_unfinished,
        damaged=None,
    )


def _verify(store: Snapshot, **compute: Unpack[Compute]) -> tuple[str, ...]:
    def committed(snapshot: Snapshot) -> list[str]:
        batches = snapshot.state.batches
        return [*batches, *{entry.index for entry in batches.values() if entry.index}]

    paths = committed(store)
    with open_engine("verify", **compute) as engine:
        found = list(
            engine.map((partial(inspect, store, path) for path in paths), "verify", len(paths))
        )
    still_there = set(committed(Snapshot(store.backend.url)))  # A running job may have merged some.
    damage = [each for each in found if each and each.path in still_there]
    if damage:
        note_damage(store, damage)
    return tuple(each.path for each in damage)
