"""`status`: what a store holds, what is left to do, and whether it is whole."""

import contextlib
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Unpack

from exudask.errors import Damaged
from exudask.execution.engine import Compute
from exudask.execution.schedulers import open_engine
from exudask.store.log import read_state
from exudask.store.marks import Marks
from exudask.store.rebuild import rebuild_log
from exudask.store.repair import Damage, find_damage, note_damage
from exudask.store.repair import repair as set_damage_aside
from exudask.store.root import LOG
from exudask.store.runs import Run, all_runs, find_run
from exudask.store.snapshot import Snapshot
from exudask.store.writer import Writer
from exudask.study.census import Census


@dataclass(frozen=True)
class Status:
    """The rows of one `run` by status; `flagged` and `referred` ones are among the `ok`.

    So are the `undecided`, which a model that clears no eye has outlined and not flagged.
    The `labelled` have ground truth, the `outlined` a mask, and the `graded` graders' codes.
    `listing_unfinished` says that the last job has not listed all of its input, so more may be
    pending than is known. `damaged` names the batches that `verify` found damaged, and is None
    if nothing was checked. `repaired` names those that `repair` dealt with, and "log" if it was
    rebuilt.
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
    repaired: tuple[str, ...] = ()
    referred: int = 0
    undecided: int = 0
    graded: int = 0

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
    repair: bool = False,
    **compute: Unpack[Compute],
) -> Status:
    """Count a store's photographs, by their status in one run.

    `verify` also checks the log and reads every chunk, and notes any damage for the next job.
    `repair` rebuilds a damaged log, verifies, and sets damaged rows aside: the next `screen` then
    reads or computes them again.

    >>> found = exudask.status("study.zarr", verify=True)
    >>> found.ok, found.pending, found.damaged
    (412, 0, ())
    """
    repaired = _repair(store, **compute) if repair else ()
    snapshot = Snapshot.open(store)
    damage = _verify(snapshot, **compute) if verify and not repair else []
    if damage:
        with contextlib.suppress(OSError):  # Checking needs no write access.
            note_damage(snapshot, damage)
    if verify or repair:
        Marks(snapshot.backend).history()  # Raises if any are damaged: nothing can restore them.
    damaged = tuple(each.path for each in damage) if verify or repair else None
    try:
        chosen = find_run(snapshot, method=method, run=run)
        counts = status_in(Census(snapshot, chosen.name if chosen else None))
    except Damaged:
        if not damaged:
            raise
        raise Damaged(
            f"Damaged: {', '.join(damaged)}. Run `exudask status --repair`, then the job again."
        ) from None
    return replace(counts, damaged=damaged, repaired=repaired)


def status_in(census: Census) -> Status:
    store = census.store
    return Status(
        store.backend.url,
        census.run.name if census.run else None,
        store.state.current_run,
        tuple(all_runs(store)),
        **census.counts(),
        listing_unfinished=census.listing_unfinished,
        damaged=None,
        repaired=(),
    )


def _verify(store: Snapshot, **compute: Unpack[Compute]) -> list[Damage]:
    store.state = read_state(store.backend, thoroughly=True)
    paths = store.state.paths()
    with open_engine("verify", **compute) as engine:
        checks = (partial(find_damage, store, path) for path in paths)
        found = list(engine.map(checks, "verify", len(paths)))
    still_there = set(read_state(store.backend).paths())  # A running job may have merged some.
    return [each for each in found if each and each.path in still_there]


def _repair(store: str | Path, **compute: Unpack[Compute]) -> tuple[str, ...]:
    rebuilt = [LOG] if rebuild_log(store) else []
    damage = _verify(Snapshot(store), **compute)
    if rebuilt or damage:
        with Writer(store) as writer:
            note_damage(writer, damage)
            set_damage_aside(writer)
            writer.checkpoint()  # It indexes the batches anew.
    return (*rebuilt, *(each.path for each in damage))
