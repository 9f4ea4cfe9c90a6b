"""Run the benchmarks, or those named, and keep each one's tables in `benchmarks/results/`."""

import os
import subprocess
import sys
from pathlib import Path

ALL = (
    *(
        "accuracy",
        "network_accuracy",
        "landmarks",
        "kills",
        "kills_on_s3",
        "gradability",
        "changes",
        "multimodel",
        "estimators",
    ),
    *("speed", "report", "million", "arrays", "programme", "scaling", "interfaces"),
)

results = Path(__file__).parent / "results"
results.mkdir(exist_ok=True)
one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
for name in sys.argv[1:] or ALL:
    print(f"\n## {name}", flush=True)
    line = [sys.executable, "-m", f"benchmarks.{name}"]
    tables = subprocess.run(
        line, env=one_thread, stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    (results / f"{name}.md").write_text(tables)
    print(tables, flush=True)
