"""Visits and the audit on a simulated programme: a million photographs, all of them graded.

Each patient has two visits, with two views of each eye. The store has real tables and no pictures.
"""

import hashlib
import json
import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow as pa

from benchmarks.measuring import command, print_table, scratch
from exudask.methods.decision import Rule
from exudask.methods.registry import load_method
from exudask.models.model import Calibration
from exudask.screening.run_choice import run_of
from exudask.store import sections
from exudask.store.batch import Written, new_path, now, seal
from exudask.store.runs import register
from exudask.store.writer import Writer

# About what a store's indexes hold each, which are what readers read.
_ROWS_A_TABLE = 50_000


def simulate(store: Path, count: int) -> None:
    method = load_method()
    run = replace(run_of(method), rule=Rule(Calibration(), referral=Calibration()))
    with Writer(store, create=True) as writer:
        register(writer, run, method.model)
        for first in range(0, count, _ROWS_A_TABLE):
            numbers = np.arange(first, min(count, first + _ROWS_A_TABLE))
            parts = zip((sections.PHOTOS, run.section, sections.TRUTH), _rows(numbers), strict=True)
            writer.commit([_written(writer, section, columns) for section, columns in parts])


def _rows(numbers: np.ndarray) -> tuple[dict, dict, dict]:
    """The columns of some photographs, of their findings, and of their grades."""
    rng, size = np.random.default_rng(numbers[0]), len(numbers)
    patient, right = numbers // 8 * 7919 % 10**7, numbers // 2 % 2 == 1
    days = np.datetime64("2025-01-01") + patient % 365 + numbers // 4 % 2 * 365
    names = [f"{9_000_000_000 + each}" for each in patient]
    sources = [
        f"{day}/{name}-{n % 4}.jpg" for day, name, n in zip(days, names, numbers, strict=True)
    ]
    hashes = [hashlib.sha256(source.encode()).hexdigest() for source in sources]
    ids, side = {"photo_id": [each[:16] for each in hashes]}, np.where(right, "R", "L")
    given = [
        json.dumps(
            {"clinic": f"clinic {int(name) % 12}", "nhs_number": name, "visit_date": str(day)}
        )
        for name, day in zip(names, days, strict=True)
    ]
    photos = ids | {"source": sources, "uri": [f"/archive/{each}" for each in sources]}
    photos |= {"sha256": hashes, "columns": given, "patient": names, "eye": side}
    photos |= {"taken_at": days.astype("M8[ms]"), "key": rng.integers(2**62, size=size)}
    photos |= {"sequence": numbers, "ingested_at": now(), "page": 0, "pages": 1, "camera": "TRC"}
    photos |= dict.fromkeys(("error", "pseudonym", "laterality"), "")
    photos |= dict.fromkeys(("width", "height", "offset", "length", "crc32"), 2000)

    grade = rng.choice(5, size, p=[0.8, 0.16, 0.02, 0.01, 0.01])
    maculopathy = (grade > 0) & (rng.random(size) < 0.1)
    findings = {
        field.name: rng.uniform(0.5, 3, size) if field.type == pa.float64() else 1
        for field in sections.schema(sections.FINDINGS)
        if field.type in (pa.float64(), pa.int64())
    }
    findings |= ids | {"status": np.where(rng.random(size) < 0.03, "ungradable", "ok")}
    findings |= {"reason": "", "screened_at": now(), "peaks_on_disc": False}
    findings["laterality_seen"] = np.where(right ^ (rng.random(size) < 0.001), "R", "L")
    findings["evidence"] = rng.normal(np.where(maculopathy, 2, -4), 1.5)
    findings["referral_evidence"] = rng.normal(2 * grade - 3.5, 1.5)
    truth = ids | {"retinopathy": grade, "maculopathy": maculopathy}
    truth |= {"referable": maculopathy | (grade >= 2)}
    codes = zip(grade, maculopathy.astype(int), strict=True)
    return photos, findings, truth | {"columns": [f'{{"grade": "R{r}M{m}"}}' for r, m in codes]}


def _written(writer: Writer, section: str, columns: dict) -> Written:
    path, size = new_path(section, writer.epoch), len(columns["photo_id"])
    whole = {
        name: values if isinstance(values, list | np.ndarray) else pa.repeat(values, size)
        for name, values in (columns | {"batch": path}).items()
    }
    table = sections.in_schema(pa.table(whole), sections.schema(section))
    seal(writer.backend, path, table)
    return Written(path, table, 100 * 2**20)


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with scratch() as folder:
        with mock.patch("os.fsync"):  # Building it is not what is measured.
            simulate(store := folder / "store", count)
        jobs = (
            ["export", "--visits", folder / "visits.csv"],
            ["evaluate", "--level", "visit", "--target", "referral"],
            ["evaluate", "--level", "eye", "--target", "maculopathy", "--by", "clinic"],
        )
        rows = []
        for name, *options in jobs:
            cost = command(name, store, *options)
            title = " ".join([name, *(getattr(each, "name", each) for each in options)])
            rows.append((f"`{title}`", f"{cost.cpu:.1f}", f"{cost.megabytes:,.0f}"))
        print_table([f"{count:,} photographs", "CPU seconds", "peak MB"], rows)


if __name__ == "__main__":
    main()
