"""`ingest`: copy photographs and their ground truth into a store."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

from exudask.api.arguments import Paths, as_list
from exudask.api.status import Status, status_in
from exudask.errors import UsageError
from exudask.execution.engine import Compute
from exudask.execution.schedulers import open_engine
from exudask.inputs.grades import Scale
from exudask.inputs.visit_columns import DateOrder
from exudask.learning.truth import TruthFiles, add_truth
from exudask.learning.truth_changes import TruthSummary
from exudask.screening.coordinator import Coordinator, Done, Plan
from exudask.screening.details import Change
from exudask.screening.inputs import Inputs, TableOptions
from exudask.store.repair import repair
from exudask.store.writer import Writer
from exudask.study.census import Census


@dataclass(frozen=True)
class Summary:
    """What one call did, and the `status` of the store after it.

    `known` files were skipped or recognised, and `forgotten` ones refused. `passed_over` counts
    what is no photograph, by kind. `changed` lists the stored values that a table overruled.
    """

    status: Status
    ingested: int = 0
    screened: int = 0
    flagged: int = 0
    ungradable: int = 0
    failed: int = 0
    known: int = 0
    forgotten: int = 0
    passed_over: Mapping[str, int] = field(default_factory=dict)
    truth: TruthSummary | None = None
    changed: tuple[Change, ...] = ()

    @classmethod
    def of(
        cls, done: Done, writer: Writer, run: str | None, truth: TruthSummary | None = None
    ) -> Summary:
        counts, census = done.counts, done.census or Census(writer, run)
        if len(done.judged):
            counts += Counter(census.outcomes(done.judged))
        status = status_in(census)
        return cls(
            status, **counts, passed_over=done.passed_over, truth=truth, changed=done.changed
        )


def ingest(
    inputs: Paths | None,
    store: str | Path,
    *,
    masks: str | Path | None = None,
    labels: str | Path | None = None,
    label_column: str | None = None,
    name_column: str | None = None,
    scale: Scale | None = None,
    replace_labels: bool = False,
    id_column: str | None = None,
    path_column: str | None = None,
    patient_column: str | None = None,
    date_order: DateOrder | None = None,
    header_ids: bool = False,
    retry_failed: bool = False,
    **compute: Unpack[Compute],
) -> Summary:
    """Copy new photographs into the store, with their `masks` and `labels` if given.

    A mask or label that contradicts a stored one is refused, unless `replace_labels` is set.
    `scale` names the graders' codes in `labels`. The other options are those of `screen`.

    >>> exudask.ingest("photos", "study.zarr", labels="grades.csv").ingested
    6
    """
    paths = as_list(inputs)
    truth = TruthFiles.find(
        masks, labels, label_column, name_column, scale, patient_column, date_order
    )
    if not (paths or truth or header_ids):
        raise UsageError("Give photographs, --masks or --labels to ingest.")
    if masks and Path(masks).resolve() in {Path(each).resolve() for each in paths}:
        raise UsageError(
            "Masks would be taken for photographs: keep them in a folder of their own."
        )
    tables = TableOptions(id_column, path_column, patient_column, date_order)
    listed = Inputs(paths, store, tables, exclude=as_list(masks)) if paths else None
    plan = Plan(inputs=listed, retry_failed=retry_failed, header_ids=header_ids)
    with open_engine("ingest", **compute) as engine, Writer(store, create=bool(listed)) as writer:
        repair(writer)
        done = Coordinator(writer, engine, plan).run()
        added = add_truth(writer, engine, truth, replace=replace_labels) if truth else None
        return Summary.of(done, writer, writer.state.current_run, added)
