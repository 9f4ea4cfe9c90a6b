"""`deploy/slurm.py` on a real SLURM of one node, with a worker's job cancelled in mid-run.

It needs Debian's slurmctld, slurmd, slurm-client and munge, and starts its own daemons on loopback.
"""

import getpass
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import exudask
from benchmarks.measuring import print_table, scratch
from tests.execution.processes import family, listening
from tests.support import archive, judged, results, wait_for

PHOTOGRAPHS = 60
SCRIPT = Path(__file__).parents[1] / "deploy" / "slurm.py"
SETTINGS = """
ClusterName=exudask
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def ask(*command: str) -> list[str]:
    return subprocess.run(command, capture_output=True, text=True).stdout.split()


def jobs(states: str = "pending,running,completing") -> list[str]:
    return ask("squeue", "--noheader", "--format=%i", f"--states={states}")


@contextmanager
def running(*command: object, folder: Path) -> Iterator[subprocess.Popen[bytes]]:
    with (
        (folder / "log").open("a") as log,
        subprocess.Popen(list(map(str, command)), cwd=folder, stdout=log, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def one_node(folder: Path) -> Iterator[None]:
    host = socket.gethostname().partition(".")[0]
    if not socket.gethostbyname(host).startswith("127."):
        sys.exit("SLURM listens at the address of this host's name, which must be a loopback one.")
    given = {"host": host, "user": getpass.getuser(), "ports": (free_port(), free_port())}
    (folder / "slurm.conf").write_text(SETTINGS.format(folder=folder, **given))
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    subprocess.run(["mungekey", "--keyfile", folder / "munge.key"], check=True)
    files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
    # munged wants a socket that all users can reach, and this one is for us alone.
    munged = ("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
    with ExitStack() as stack:
        stack.enter_context(running(*munged, folder=folder))
        wait_for((folder / "munge.socket").exists, 20)
        for daemon in ("slurmctld", "slurmd"):
            stack.enter_context(running(daemon, "-D", folder=folder))
        wait_for(lambda: time.sleep(1) or ask("sinfo", "--noheader", "--format=%t") == ["idle"], 60)
        try:
            yield
        finally:
            ask("scancel", "--partition=main")
            wait_for(lambda: time.sleep(1) or not jobs(), 90)


def main() -> None:
    with scratch() as folder, one_node(folder):
        photos, store = archive(folder / "photos", PHOTOGRAPHS), folder / "store"
        options = ("--interface", "lo", "--cores", 1, "--max-jobs", 2, "--shared", folder)
        command = (sys.executable, SCRIPT, *options, "--", "screen", photos, "-o", store)
        with running(*command, folder=folder) as job:
            wait_for(lambda: time.sleep(0.5) or job.poll() is not None or judged(store), 300)
            hosts = {host for host, _ in listening(family(os.getpid()))}
            cancelled, done = jobs("running"), judged(store)
            ask("scancel", "--signal=KILL", "--full", *cancelled)
            if job.wait(600):
                raise RuntimeError((folder / "log").read_text())
        wait_for(lambda: time.sleep(1) or not jobs(), 90)
        exudask.screen(photos, folder / "threads")
        rows = {
            "SLURM": ask("sinfo", "--version")[-1],
            "Addresses listened on": ", ".join(hosts),
            "Jobs killed, and photographs done by then": f"{len(cancelled)}, {done}",
            "Jobs in all": len(jobs("all")),
            "Photographs judged": f"{judged(store)} of {PHOTOGRAPHS}",
            "The same results as on threads": results(store) == results(folder / "threads"),
            "Keys left behind": len(list(folder.glob(".exudask-keys-*"))),
        }
    print_table(["Check", "Result"], rows.items())


if __name__ == "__main__":
    main()
