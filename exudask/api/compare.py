"""`compare`: where two runs of a store decide differently, and which agrees more with graders."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from exudask.api.arguments import as_list
from exudask.api.evaluate import json_file_path
from exudask.atomic_files import write_atomically
from exudask.errors import UsageError
from exudask.exporting.tables import TableFile
from exudask.learning.cases import Question, graded_targets, question_for
from exudask.learning.comparing import differing, paired_audit
from exudask.store.runs import Run, all_runs, stored_model
from exudask.store.snapshot import Snapshot
from exudask.study.catalogue import Catalogue
from exudask.study.selection import Where, rows_matching


@dataclass(frozen=True)
class Comparison:
    """`table` lists what the two `runs`, a and b, decide differently.

    `counts` has how many were `compared`, `differing`, and `pending` in either run. With ground
    truth, `audit` has each run's measures, `a` and `b`, and `difference`, which is b less a.
    """

    runs: tuple[Run, ...]
    level: str
    table: pd.DataFrame
    counts: dict[str, int]
    audit: dict[str, Any] | None


def compare(
    store: str | Path,
    run: Iterable[str],
    *,
    level: str = "photograph",
    target: str | None = None,
    where: Where | None = None,
    patient_column: str | None = None,
    table: str | Path | None = None,
    json_file: str | Path | None = None,
) -> Comparison:
    """Compare two runs, named as `status` names them. It screens nothing, and only reads.

    `level`, `target` and `where` are as in `evaluate`, and `where` is tried on the first run.

    >>> first, second = (each.name for each in exudask.status("study.zarr").runs)
    >>> exudask.compare("study.zarr", [first, second], level="visit").counts
    {'compared': 412, 'differing': 9, 'pending': 0}
    """
    snapshot, names = Snapshot.open(store), as_list(run)
    if len(names) != 2 or names[0] == names[1]:
        known = "".join(f"\n  {each.name}: {each.describe()}" for each in all_runs(snapshot))
        raise UsageError(f"Name two runs, as --run A --run B. The store has:{known or ' none.'}")
    Question(level)
    measures_file = json_file and json_file_path(json_file)
    first, second = (Catalogue(snapshot, name, patient_column=patient_column) for name in names)
    runs = tuple(each.run for each in (first, second) if each.run)
    chosen = rows_matching(first.table, where or {}).index
    rows, counts = differing((first, second), level, chosen)
    audit = None
    if target or any(graded_targets(first)):
        seen = {sha256 for each in runs for sha256 in stored_model(snapshot, each).trained_on}
        audit = paired_audit((first, second), question_for(first, level, target), seen, chosen)
    if table:
        file = TableFile(table, [rows])
        if file.in_the_way:
            raise UsageError(f"{file.in_the_way[0]}, is not overwritten: choose another name.")
        file.write()
    if measures_file:
        measures = {"runs": names, "level": level, "counts": counts, "audit": audit}
        write_atomically(measures_file, json.dumps(measures, indent=1).encode())
    return Comparison(runs, level, rows, counts, audit)
