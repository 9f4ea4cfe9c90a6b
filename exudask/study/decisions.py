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
    brief: bool = False,
) -> pa.Table:
    """A row for each id, of nulls where there is no result. `brief` has only status and decisions.

    `groups` is each photograph's text in the column that the run is calibrated by.
    """
    if run and run.rule:
        findings = aligned(store.table(run.section, GROUNDS if brief else ()), photo_ids)
        return decide(run.rule, findings, groups)
    needed: Sequence[str] = ("status", "exudates_found") if brief else ()
    stored = store.table(run.section if run else f"{sections.RUNS}/", needed)
    return sections.in_schema(aligned(stored, photo_ids), pa.schema([*stored.schema, *_DECIDED]))
