"""`ingest`: copy photographs and their ground truth into a store."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

from exudask.api.arguments import Paths, as_list
from exudask.api.status import Status, status_of
from exudask.errors import UsageError
from exudask.execution.engine import Compute
from exudask.execution.schedulers import open_engine
from exudask.learning.truth import TruthFiles, TruthSummary, add_truth
from exudask.screening.coordinator import Coordinator, Plan
from exudask.screening.listing import Inputs
from exudask.store.backend import Backend
from exudask.store.repair import repair
from exudask.store.writer import Writer


@dataclass(frozen=True)
class Summary:
    """What one call did, and the `status` of the store after it.

    `known` files were skipped or recognised, and `forgotten` ones refused. `passed_over` counts
    what is no photograph, by kind.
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

    @classmethod
    def of(
        cls, coordinator: Coordinator, status: Status, truth: TruthSummary | None = None
    ) -> Summary:
        return cls(status, **coordinator.counts, passed_over=coordinator.passed_over, truth=truth)


def ingest(
    inputs: Paths | None,
    store: str | Path,
    *,
    masks: str | Path | None = None,
    labels: str | Path | None = None,
    label_column: str | None = None,
    name_column: str | None = None,
    replace_labels: bool = False,
    id_column: str | None = None,
    path_column: str | None = None,
    retry_failed: bool = False,
    **compute: Unpack[Compute],
) -> Summary:
    """Copy new photographs into the store, with their `masks` and `labels` if given.

    A mask or label that contradicts a stored one is refused, unless `replace_labels` is set.
    """
    paths, truth = as_list(inputs), TruthFiles.find(masks, labels, label_column, name_column)
    if not paths and truth is None:
        raise UsageError("Give photographs, --masks or --labels to ingest.")
    if masks and Path(masks).resolve() in {Path(each).resolve() for each in paths}:
        raise UsageError(
            "Masks would be taken for photographs: keep them in a folder of their own."
        )
    exclude = [Backend(store).url, *as_list(masks)]
    listed = Inputs(paths, exclude, id_column, path_column) if paths else None
    with open_engine("ingest", **compute) as engine, Writer(store, create=bool(listed)) as writer:
        repair(writer)
        coordinator = Coordinator(writer, engine, Plan(inputs=listed, retry_failed=retry_failed))
        coordinator.run()
        added = add_truth(writer, engine, truth, replace=replace_labels) if truth else None
        return Summary.of(coordinator, status_of(writer, writer.state.current_run), added)
