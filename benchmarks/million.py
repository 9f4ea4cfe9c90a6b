"""The coordinator with workers that cost nothing, and a simulated store of a million rows."""

import hashlib
import os
import shutil
import sys
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow as pa

import exudask
from benchmarks.measuring import command, data_folder, print_table, scratch
from exudask.execution.stages import StageTracker
from exudask.screening import coordinator
from exudask.screening.batch_work import BatchWork, Outcome, Reading
from exudask.screening.identity import photo_id
from exudask.store import sections
from exudask.store.batch import BatchWriter, Written, new_path, seal, write_rows
from exudask.store.rewrite import MAX_ROWS
from exudask.store.writer import Writer

FILES = 100_000


class NoWork(BatchWork):
    """Writes each file's two rows, and neither reads nor judges it."""

    def __call__(self, tracker: StageTracker) -> Outcome:
        photos = BatchWriter(self.store.backend, sections.PHOTOS, self.epoch)
        results, readings = [], []
        for file in self.files:
            sha256 = hashlib.sha256(file["uri"].encode()).hexdigest()
            name = {"photo_id": photo_id(file["source"], sha256)}
            photos.add(
                file | name | {"sha256": sha256, "error": "", "page": 0, "pages": 1}, blob=b"x"
            )
            results.append(name | {"status": "ok", "evidence": -9.0, "quality_score": 1.0})
            readings.append(Reading("stored", sha256, name["photo_id"]))
        findings = write_rows(self.store.backend, self.run.section, self.epoch, results)
        return Outcome(photos.finish() + findings, readings)


def coordinator_rate(folder: Path) -> list[tuple[str, str]]:
    for number in range(FILES):
        if number % 1000 == 0:
            (day := folder / "in" / f"{number:06d}").mkdir(parents=True)
        (day / f"{number}.jpg").write_bytes(b"x")
    from benchmarks.million import NoWork  # Under a name that workers can import.

    with mock.patch.object(coordinator, "BatchWork", NoWork):
        start, cpu = time.perf_counter(), time.process_time()
        summary = exudask.screen(folder / "in", folder / "rate", scheduler="local", workers=2)
        wall, cpu = time.perf_counter() - start, time.process_time() - cpu
        start = time.perf_counter()
        exudask.screen(next(day.iterdir()), folder / "one", scheduler="local", workers=2)
        start_up = time.perf_counter() - start
    assert summary.screened == summary.status.ok == FILES
    relisted, idle = (
        command("screen", *inputs, "-o", folder / "rate") for inputs in ([folder / "in"], [])
    )
    return [
        (
            f"{FILES:,} files through `local`, workers writing rows only",
            f"{FILES / wall:,.0f} a second",
        ),
        ("the same, less a job of one file", f"{FILES / (wall - start_up):,.0f} a second"),
        ("the first, by the CPU of coordinator and scheduler", f"{FILES / cpu:,.0f} a second"),
        (
            "listing known files on a local disk",
            f"{(relisted.wall - idle.wall) / FILES * 1e6:.0f} s a million",
        ),
    ]


def simulate(store: Path, original: Path, count: int, *, patients: bool = False) -> None:
    """Full batches with real tables. Their bytes and maps are links to one batch's tiny ones."""
    [run] = exudask.screen(original, store).status.runs
    rng = np.random.default_rng(0)
    with Writer(store) as writer:
        patterns = []
        for section in (sections.PHOTOS, run.section):
            batch, [row] = (
                BatchWriter(writer.backend, section, writer.epoch),
                writer.table(section).to_pylist(),
            )
            for _ in range(MAX_ROWS):
                lesions = None if section == sections.PHOTOS else writer.lesions([row])
                batch.add(row, blob=b"x", lesions=lesions)
            patterns += batch.finish()
        for first in range(0, count, MAX_ROWS):
            sources = [
                f"clinic-{n % 7}/{n // 1000:04d}/{n:07d}.jpg"
                for n in range(first, first + MAX_ROWS)
            ]
            hashes = [hashlib.sha256(source.encode()).hexdigest() for source in sources]
            columns = {
                "photo_id": list(map(photo_id, sources, hashes, strict=False)),
                "source": sources,
                "sha256": hashes,
            }
            columns |= {"uri": [f"/archive/{source}" for source in sources]}
            columns |= {"key": rng.integers(2**62, size=MAX_ROWS)}
            columns |= {"sequence": np.arange(first, first + MAX_ROWS)}
            columns |= {
                name: rng.random(MAX_ROWS)
                for name in ("evidence", "disc_x", "disc_y", "fovea_x", "fovea_y")
            }
            if patients:
                numbers = range(first, first + MAX_ROWS)
                columns["patient"] = [f"P{n // 2}" for n in numbers]
                columns["eye"] = ["LR"[n % 2] for n in numbers]
                columns["columns"] = [f'{{"clinic": "site {n // 2 % 7}"}}' for n in numbers]
            writer.commit([_like(pattern, columns, store, writer) for pattern in patterns])


def _like(pattern: Written, columns: dict, store: Path, writer: Writer) -> Written:
    path = new_path(sections.section_of(pattern.path), writer.epoch)
    shutil.copytree(
        store / pattern.path,
        store / path,
        copy_function=os.link,
        ignore=shutil.ignore_patterns("table"),
    )
    columns = columns | {"batch": [path] * MAX_ROWS}
    table = pa.table(
        [columns.get(name, pattern.table[name]) for name in pattern.table.column_names],
        schema=pattern.table.schema,
    )
    seal(writer.backend, path, table)
    return Written(path, table, 100 * 2**20)


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    first, second = sorted((data_folder() / "idrid/segmentation/train/images").iterdir())[:2]
    with scratch() as folder:
        rows, store = coordinator_rate(folder), folder / "store"
        with mock.patch("os.fsync"):  # Building it is not what is measured.
            simulate(store, first, count)
        rows.append(
            (
                f"objects in a store of {count:,}",
                f"{sum(len(files) for _, _, files in os.walk(store)):,}",
            )
        )
        for title, arguments in {
            "status": ["status", store],
            "screen, from start to end, with nothing new": ["screen", first, "-o", store],
            "screen, from start to end, with one new photograph": ["screen", second, "-o", store],
            "export --table, as Parquet": ["export", store, "--table", folder / "t.parquet"],
        }.items():
            cost = command(*arguments)
            rows.append((title, f"{cost.wall:.1f} s, {cost.megabytes:,.0f} MB"))
        print_table(["at scale", "measured"], rows)


if __name__ == "__main__":
    main()
