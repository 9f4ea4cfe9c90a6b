"""Batches that are in the store and not in its log: left-overs, or a sign of lost records."""

import re

from exudask.store import format_1, sections
from exudask.store.backend import Backend
from exudask.store.root import Root, damaged
from exudask.store.state import State

_BATCH = re.compile(r"[0-9]+-[0-9a-f]+")


def epoch_of(batch: str) -> int:
    return int(batch.rpartition("/")[2].partition("-")[0])


def list_batches(backend: Backend) -> list[str]:
    """Every batch and index that is there, committed or not."""
    present = set(backend.children(""))
    folders = [kind for kind in (*sections.FLAT, sections.INDEX) if kind in present]
    for kind in present & {*sections.NESTED}:
        folders += [f"{kind}/{name}" for name in backend.children(kind)]
    listings = zip(folders, backend.each(backend.children, folders), strict=True)
    return [f"{at}/{name}" for at, names in listings for name in names if _BATCH.fullmatch(name)]


def strays(state: State, present: list[str]) -> list[str]:
    live = set(state.paths())
    return [path for path in present if path not in live]


def check_strays(backend: Backend, root: Root, state: State, present: list[str]) -> None:
    """Raise `Damaged` unless each stray is known to be uncommitted, or to have been dropped."""
    dropped = set(state.newest.drop if state.newest else ())
    lacks_batches = not state.batches.keys() <= set(present)

    def is_left_over(path: str) -> bool:
        section, epoch = sections.section_of(path), epoch_of(path)
        if epoch > state.epoch:  # Its writer's first record is lost.
            return False
        if path in dropped or section == sections.INDEX:
            return True
        try:
            stamp = backend.attributes(path)
        except ValueError:
            return False
        # Metadata is written last and deleted first. A stalled writer can stamp what is gone.
        if stamp is None or not backend.children(path):
            return True
        if root.is_current:
            return not stamp
        # A stray beside a missing batch may be that batch, or its successor.
        return not lacks_batches and format_1.was_cut_short(backend, state, section, epoch)

    found = strays(state, present)
    for path, left_over in zip(found, backend.each(is_left_over, found), strict=True):
        if not left_over:
            raise damaged(backend, f"its log has lost the batch {path}")
