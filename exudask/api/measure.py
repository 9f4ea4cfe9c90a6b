"""`Study.measure`: a user's function over every photograph, kept as columns of the table."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Unpack

import cloudpickle
import pyarrow as pa
import pyarrow.compute as pc
from dask.tokenize import tokenize

from exudask.errors import UsageError
from exudask.execution.engine import Compute
from exudask.execution.schedulers import open_engine
from exudask.screening.coordinator import Plan
from exudask.screening.measure_job import MeasureJob, MeasureWork
from exudask.screening.user_function import OF_A_RUN, fingerprint, inputs_of
from exudask.store.repair import repair
from exudask.store.rewrite import merges
from exudask.store.writer import Writer
from exudask.study import study
from exudask.study.measures import measure_section, measure_sections

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Measured:
    """How many photographs a call `measured`, `failed` on, or found already `known`."""

    measured: int
    failed: int
    known: int


class Study(study.Study):
    __doc__ = study.Study.__doc__

    def measure(
        self,
        function: Callable[..., object],
        name: str,
        *,
        version: str | None = None,
        retry_failed: bool = False,
        timeout: float = Plan.timeout,
        **compute: Unpack[Compute],
    ) -> Measured:
        """Call `function` on each photograph that it has not measured, and store what it gives.

        Its parameters' names choose what it gets: `photo` (height, width, 3) uint8, `frame`
        (side, side, 3) uint8, its `transform`, `probability` and `mask` (side, side), or `row`.
        A value fills the column `name`, and a dict `name_key`. A changed function replaces the
        measure, unless it has the same `version`. Afterwards the study shows the store as it is.

        >>> study.measure(lambda frame, mask: frame[mask, 1].sum(), name="glow")
        >>> study.table["glow"].max()
        """
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name):
            raise UsageError(f"A measure's name has small letters, digits and _, unlike {name!r}.")
        if timeout <= 0:
            raise UsageError("timeout must be above 0.")
        inputs, run = inputs_of(function), self.run.name if self.run else None
        if (of_run := OF_A_RUN.intersection(inputs)) and not run:
            raise UsageError(f"The store has no run to give {min(of_run)}: screen it first.")
        side = self.side if {"frame", "transform"}.intersection(inputs) else 0
        recipe = fingerprint(function) if version is None else version, side, self.lesion_type
        section = measure_section(name, run if of_run else None, tokenize(recipe)[:10])
        pickled = cloudpickle.dumps(function)
        with open_engine("measure", **compute) as engine, Writer(self.store.backend.url) as writer:
            repair(writer)
            self.reopen()  # What was forgotten meanwhile must not come back.
            shown = measure_sections(writer, run)
            if name in self.table and name not in shown.values():
                raise UsageError(f"The table has a column {name}: give the measure another name.")
            # Another run's measure of this name would clash with one that every run shows.
            shown = shown if of_run else measure_sections(writer, run, of_any_run=True)
            older = [each for each in shown if shown[each] == name and each != section]
            stale = [path for each in older for path in writer.state.in_section(each)]
            if stale:
                log.warning("The function for %s has changed, so its values are replaced.", name)
            stored = writer.table(section, ["error"])
            good = stored.filter(pc.field("error") == "")
            known = (good if retry_failed else stored)["photo_id"]
            rows = self.judged if of_run else self.readable
            new = rows[~pc.is_in(pa.array(rows["photo_id"], pa.string()), known).to_numpy(False)]
            work = MeasureWork(
                *(writer, writer.epoch, None, [], []),
                name=name,
                section=section,
                function=pickled,
                inputs=inputs,
                side=side,
                lesion_type=self.lesion_type,
            )
            job = MeasureJob(writer, engine, work, stale, proven=bool(good.num_rows))
            job.run(self, new, timeout)
            for merge in list(merges(writer)):
                writer.commit(merge(), drop=merge.batches)
        self.reopen()
        if job.failed:
            log.warning("%s failed on %d photographs: see %s_error.", name, job.failed, name)
        return Measured(job.done - job.failed, job.failed, len(rows) - len(new))
