"""The files in deploy/. Compose checks its own, where it is installed."""

import importlib.metadata
import json
import os
import re
import runpy
import shutil
import ssl
import stat
import subprocess
from pathlib import Path

import jsonschema
import psutil
import pytest
import yaml
from dask.utils import parse_bytes
from distributed.cli import dask_scheduler, dask_worker
from typer.main import get_command

from exudask.cli.commands import app
from exudask.version import __version__
from tests.execution.processes import listening

DEPLOY = Path(__file__).parents[2] / "deploy"
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())
POLICY, JOB = yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text())
CLUSTER = JOB["spec"]["cluster"]["spec"]
CONTAINERS = [
    part["spec"]["containers"][0]
    for part in (JOB["spec"]["job"], CLUSTER["scheduler"], CLUSTER["worker"])
]
COMMANDS = [service["command"] for service in COMPOSE["services"].values()] + [
    container.get("command", [])[-1:] + container["args"] for container in CONTAINERS
]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[1])
def test_every_command_parses_and_keeps_its_dashboard_to_itself(command):
    programs = {
        "dask": {"scheduler": dask_scheduler.main, "worker": dask_worker.main},
        "exudask": get_command(app).commands,
    }
    options = programs[command[0]][command[1]].make_context(command[1], command[2:]).params
    if command[1] == "scheduler":
        assert options["dashboard_address"].startswith("127.0.0.1:")
    elif command[1] == "worker":
        assert not options["dashboard"]
        assert parse_bytes(options["memory_limit"]) >= 2e9 * options["nthreads"]


def test_a_kubernetes_worker_is_told_its_containers_memory():
    worker = CONTAINERS[-1]
    options = dask_worker.main.make_context("worker", worker["args"][2:]).params
    limit = worker["resources"]["limits"]["memory"]
    assert parse_bytes(options["memory_limit"]) == parse_bytes(f"{limit}B")


def test_the_image_has_the_projects_python():
    version = (DEPLOY.parent / ".python-version").read_text().strip()
    assert f"\nFROM python:{version}-slim\n" in (DEPLOY / "Dockerfile").read_text()


def test_nothing_is_published_and_nothing_runs_as_root():
    assert re.search(r"^USER [1-9]\d*$", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)
    for service in COMPOSE["services"].values():
        assert not {"ports", "network_mode"} & service.keys()
        assert all(COMPOSE["networks"][name]["internal"] for name in service["networks"])
    assert CLUSTER["scheduler"]["service"]["type"] == "ClusterIP"
    own = {"matchLabels": {"dask.org/cluster-name": JOB["metadata"]["name"]}}
    assert POLICY["spec"]["podSelector"] == own
    assert POLICY["spec"]["ingress"] == [{"from": [{"podSelector": own}]}]
    for container in CONTAINERS:
        assert container["securityContext"]["runAsNonRoot"]
        assert container["image"].endswith(f":{__version__}")


def closed(schema):
    """Kubernetes drops unknown fields silently, so a misspelt one has to be caught here."""
    if isinstance(schema, dict):
        schema = {name: closed(part) for name, part in schema.items()}
        if schema.get("type") == "object" and "properties" in schema:
            schema.setdefault("additionalProperties", False)
    return schema


def test_the_job_fits_the_operators_schema():
    files = importlib.metadata.files("dask-kubernetes")
    [file] = [file for file in files if file.match("crds/daskjob.yaml")]
    [version] = yaml.load(file.read_text(), yaml.CSafeLoader)["spec"]["versions"]
    schema = closed(version["schema"]["openAPIV3Schema"]["properties"]["spec"])
    jsonschema.Draft4Validator(schema).validate(JOB["spec"])


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs docker-compose")
@pytest.mark.parametrize("dashboard", [False, True])
def test_compose_accepts_its_files(dashboard):
    files = ["-f", "compose.yaml", *["-f", "compose.dashboard.yaml"] * dashboard]
    given = {"PHOTOS": "/photos", "OUTPUT": "/output", "RUN_AS": "1000:1000"}
    command = ["docker-compose", *files, "config", "--format", "json"]
    whole = json.loads(subprocess.check_output(command, cwd=DEPLOY, env=os.environ | given))
    ports = [port for service in whole["services"].values() for port in service.get("ports", ())]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * dashboard


def test_slurm_workers_use_tls_and_retire_before_their_walltime(tmp_path):
    script = runpy.run_path(str(DEPLOY / "slurm.py"))
    [loopback] = [
        name
        for name, addresses in psutil.net_if_addrs().items()
        if any(each.address == "127.0.0.1" for each in addresses)
    ]
    arguments = ["--interface", loopback, "--minutes", "60", "--shared", str(tmp_path), "status"]
    with script["slurm_cluster"](script["parse"](arguments)) as cluster:
        job = cluster.job_script()
        assert {host for host, _ in listening([psutil.Process()])} == {"127.0.0.1"}
        assert cluster.security.get_listen_args("scheduler")["ssl_context"].verify_mode == (
            ssl.CERT_REQUIRED
        )
        [keys] = tmp_path.iterdir()
        assert stat.S_IMODE(keys.stat().st_mode) == 0o700
        words = job.splitlines()[-1].split()[3:]
        worker = dask_worker.main.make_context("worker", words).params
    assert "#SBATCH -t 60\n" in job
    assert worker["scheduler"].startswith("tls://127.0.0.1:")
    assert int(worker["lifetime"][:-1]) + int(worker["lifetime_stagger"][:-1]) <= 57 * 60
    assert not list(tmp_path.iterdir())
