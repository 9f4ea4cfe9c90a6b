"""The files that a call was given."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from exudask.errors import UsageError
from exudask.inputs.discovery import discover
from exudask.inputs.found import Found
from exudask.inputs.visit_columns import DateOrder
from exudask.store import sections
from exudask.store.backend import Backend
from exudask.store.snapshot import Snapshot
from exudask.store.writer import Writer
from exudask.study.pseudonyms import ID_COLUMN, stored_id_column


@dataclass(frozen=True)
class TableOptions:
    """What a call says about its tables of paths."""

    id_column: str | None = None
    path_column: str | None = None
    patient_column: str | None = None
    date_order: DateOrder | None = None


class Inputs:
    """One pass over the inputs, started at once so that wrong ones are refused before any write."""

    files: Iterator[Found]
    passed_over: Counter[str]

    def __init__(
        self,
        paths: list[str],
        store: str | Path,
        options: TableOptions,
        *,
        exclude: list[str] | None = None,
        watch: bool = False,
    ) -> None:
        self.watch, self._id_column, backend = watch, options.id_column, Backend(store)
        self._stored_id_column = None
        if backend.children(""):
            self._stored_id_column = stored_id_column(Snapshot.open(store))
        self._discover = partial(
            discover,
            paths,
            exclude=[backend.url, *(exclude or ())],
            id_column=self._id_column or self._stored_id_column,
            path_column=options.path_column,
            patient_column=options.patient_column,
            date_order=options.date_order,
            needs_ids=bool(self._id_column),
        )
        self.restart()
        first = next(self.files, None)
        if first is None and not watch:
            others = ", ".join(f"{count} {kind}" for kind, count in self.passed_over.items())
            raise UsageError(
                f"The input holds no photographs{f' (only {others})' if others else ''}."
            )
        self.files = chain([first] if first else [], self.files)

    def restart(self) -> None:
        self.passed_over = Counter()
        self.files = self._discover(passed_over=self.passed_over)

    def begin(self, writer: Writer) -> None:
        """Tell the store that a listing is under way, and have it remember `--id-column`."""
        is_new = self._id_column and self._id_column != self._stored_id_column
        settings = [{"name": ID_COLUMN, "value": self._id_column}] if is_new else []
        writer.commit(writer.write(sections.SETTINGS, settings), listing_unfinished=True)


def is_mounted(root: str) -> bool:
    """A local folder that is missing or empty is more likely unmounted than cleared out."""
    return not root or "://" in root or (Path(root).is_dir() and any(Path(root).iterdir()))
