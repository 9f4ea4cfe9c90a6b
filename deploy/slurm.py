"""Run an exudask command on SLURM workers that come and go with the work.

    python deploy/slurm.py --interface ib0 --max-jobs 20 -- screen /data/photos -o /data/store

Other settings of the site (account, modules, log folder) come from dask-jobqueue's configuration.
"""

import argparse
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dask.config
from dask_jobqueue import SLURMCluster
from distributed import Client, Security

from exudask.cli.main import run
from exudask.execution import tls

# Results are tiny, so spilling frees nothing, and a paused worker would never resume.
NEVER_PAUSE = [
    f"export DASK_DISTRIBUTED__WORKER__MEMORY__{limit}=False"
    for limit in ("TARGET", "SPILL", "PAUSE")
]
NO_DASHBOARD = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--interface", required=True, help="the cluster's internal network, such as ib0")
    add("--queue", help="the partition")
    add("--cores", type=int, default=4, help="threads of each SLURM job (4)")
    add("--gigabytes", type=float, default=2, help="memory for each thread (2)")
    add("--minutes", type=int, default=120, help="walltime of each SLURM job (120)")
    add("--margin", type=int, default=5, help="minutes before it at which workers retire (5)")
    add("--min-jobs", type=int, default=0, help="SLURM jobs to ask for at once (0)")
    add("--max-jobs", type=int, default=10, help="most SLURM jobs at a time (10)")
    add("--shared", type=Path, default=Path.home(), help="a folder that all nodes see (~)")
    add("command", nargs="+", help="what would follow `exudask`")
    options = parser.parse_args(arguments)
    if options.minutes < 2 * options.margin:
        parser.error("--minutes must be at least twice --margin")
    return options


def new_keys(file: Path) -> Security:
    """Every party shows, and trusts, one self-signed certificate."""
    made = Security.temporary()
    file.write_text(made.tls_client_key + made.tls_client_cert)
    roles = ("client", "scheduler", "worker")
    files = {f"tls_{role}_{part}": str(file) for role in roles for part in ("cert", "key")}
    return Security(require_encryption=True, tls_ca_file=str(file), **files)


@contextmanager
def slurm_cluster(options: argparse.Namespace) -> Iterator[SLURMCluster]:
    # A worker's clock starts only once it has loaded. They do not all leave at once.
    lifetime = 60 * (options.minutes - options.margin)
    retire = ["--lifetime", f"{lifetime}s", "--lifetime-stagger", f"{10 * options.margin}s"]
    with (
        # The TLS keys are made for this one job, in a folder that only its user can read.
        tempfile.TemporaryDirectory(prefix=".exudask-keys-", dir=options.shared) as keys,
        SLURMCluster(
            job_name="exudask",
            queue=options.queue,
            cores=options.cores,
            processes=1,  # Dask does not replace a job that held several workers.
            memory=f"{options.cores * options.gigabytes}GB",
            walltime=str(options.minutes),
            interface=options.interface,
            security=new_keys(Path(keys).resolve() / "keys.pem"),
            scheduler_options={"dashboard_address": "127.0.0.1:0"},
            worker_extra_args=[*retire, *NO_DASHBOARD, "--preload", tls.__name__],
            job_script_prologue=[
                *dask.config.get("jobqueue.slurm.job-script-prologue"),
                *NEVER_PAUSE,
            ],
        ) as cluster,
    ):
        yield cluster


def main() -> int:
    options = parse(sys.argv[1:])
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the jobs are cancelled.
    tls.dask_setup()
    with slurm_cluster(options) as cluster, Client(cluster):
        print(f"Dashboard: http://127.0.0.1:{cluster.scheduler.http_server.port}", file=sys.stderr)
        # A pause between two stages of the job should not cost a place in SLURM's queue.
        cluster.adapt(minimum_jobs=options.min_jobs, maximum_jobs=options.max_jobs, wait_count=60)
        return run(options.command)


if __name__ == "__main__":
    sys.exit(main())
