"""Replacing batches by a successor: the one move that merges, forgets and repairs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow.compute as pc

from exudask.lesion_types import EXUDATES
from exudask.store import sections
from exudask.store.batch import BatchWriter, Row, Written
from exudask.store.maps import pack_maps
from exudask.store.snapshot import Snapshot

MAX_ROWS = 512
MAX_BYTES = 512 * 2**20
_CROWD = 16


@dataclass(frozen=True)
class Rewrite:
    """A task that copies `rows` out of `batches`. Commit what it returns, and drop `batches`."""

    store: Snapshot
    epoch: int
    batches: list[str]
    rows: list[Row]

    def __call__(self) -> list[Written]:
        successor = BatchWriter(
            self.store.backend, sections.section_of(self.batches[0]), self.epoch
        )
        lesions = self.store.lesions(list(filter(sections.has_lesions, self.rows)))
        for row in self.rows:
            own = pc.field("photo_id") == row.get("photo_id")
            successor.add(
                row,
                blob=self._blob(row),
                lesions=lesions.filter(own) if sections.has_lesions(row) else None,
            )
        return successor.finish()

    def _blob(self, row: Row) -> bytes | None:
        if row.get("slot") is not None:
            return pack_maps({EXUDATES: self.store.probability(row)})
        return self.store.blob(row) if row.get("length") else None


def rewrites(store: Snapshot, section: str, groups: list[list[str]]) -> Iterator[Rewrite]:
    """One task for each group of a section's batches, with those of its rows that still count."""
    if groups:
        paths = [path for group in groups for path in group]
        table = store.table(section).filter(pc.field("batch").isin(paths))
        for group in groups:
            rows = table.filter(pc.field("batch").isin(group)).to_pylist()
            yield Rewrite(store, store.state.epoch, group, rows)


def merges(store: Snapshot) -> Iterator[Rewrite]:
    """Merge crowds of small batches. Like sizes go together, so a row is seldom copied."""
    for section in set(store.state.sections()) - {sections.QUEUE}:
        batches = store.state.in_section(section)
        tiers: dict[int, list[str]] = {}
        for path, entry in batches.items():
            if entry.rows < MAX_ROWS // 4 and entry.size < MAX_BYTES // 4:
                tiers.setdefault(int(math.log2(entry.rows)) // 3, []).append(path)
        groups: list[list[str]] = []
        for crowd in (tier for tier in tiers.values() if len(tier) >= _CROWD):
            rows, size = MAX_ROWS, 0
            for path in crowd:
                rows, size = rows + batches[path].rows, size + batches[path].size
                if rows > MAX_ROWS or size > MAX_BYTES:
                    groups.append([])
                    rows, size = batches[path].rows, batches[path].size
                groups[-1].append(path)
        yield from rewrites(store, section, [group for group in groups if len(group) > 1])
