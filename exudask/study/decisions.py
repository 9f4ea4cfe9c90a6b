"""A run's decisions, worked out from its stored findings whenever they are read."""

from collections.abc import Sequence

import pyarrow as pa

from exudask.methods.decision import GROUNDS, decide
from exudask.store import sections
from exudask.store.runs import Run
from exudask.store.snapshot import Snapshot
from exudask.study.photographs import aligned

_DECIDED = pa.schema({"referral_score": pa.float64(), "referral_suggested": pa.bool_()})


def run_results(
    store: Snapshot,
    run: Run | None,
    photo_ids: pa.ChunkedArray,
    groups: pa.Array | None = None,
    *,
    only: Sequence[str] = (),
) -> pa.Table:
    """A row for each id, of nulls where there is no result. `only` spares reading other columns.

    `groups` is each photograph's text in the column that the run is calibrated by.
    """
    return decided(run, aligned(store.table(*needed_for(run, only)), photo_ids), groups)


def needed_for(run: Run | None, only: Sequence[str]) -> tuple[str, list[str]]:
    """The section and the columns from which `only` these results follow, or all of them."""
    section = run.section if run else f"{sections.RUNS}/"
    wanted = {*only, *GROUNDS} if only and run and run.rule else set(only)
    return section, [name for name in sections.schema(section).names if name in wanted]


def decided(run: Run | None, stored: pa.Table, groups: pa.Array | None = None) -> pa.Table:
    """Some stored rows of a run as users see them. Those of format 1 hold their decisions."""
    if run and run.rule:
        return decide(run.rule, stored, groups)
    return sections.in_schema(stored, pa.schema([*stored.schema, *_DECIDED]))
