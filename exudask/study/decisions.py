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
    if run and run.rule:
        needed = only and list(dict.fromkeys([*GROUNDS, *_among(only, run.section)]))
        findings = aligned(store.table(run.section, needed), photo_ids)
        return decide(run.rule, findings, groups)
    section = run.section if run else f"{sections.RUNS}/"
    stored = store.table(section, _among(only, section))
    return sections.in_schema(aligned(stored, photo_ids), pa.schema([*stored.schema, *_DECIDED]))


def _among(names: Sequence[str], section: str) -> list[str]:
    return [name for name in sections.schema(section).names if name in names]
