"""A real S3 server for one benchmark: SeaweedFS, on loopback and without telemetry."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

import fsspec

_SERVICES = ("master", "volume", "filer", "s3")


@contextlib.contextmanager
def bucket(folder: Path) -> Iterator[str]:
    """An empty bucket's URL. From here on, this server is all that the process knows of S3."""
    if not (weed := shutil.which("weed")):
        sys.exit("Put SeaweedFS's `weed` on the PATH: conda-forge has it, as `seaweedfs`.")
    key, ports = uuid.uuid4().hex, _free_ports(2 * len(_SERVICES))
    user = {"name": "benchmark", "credentials": [{"accessKey": key, "secretKey": key}]}
    user["actions"] = ["Admin", "Read", "Write", "List"]
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    options = {"dir": folder, "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.telemetry": False}
    options |= {"s3": True, "s3.config": folder / "s3.json", "s3.port.iceberg": 0}
    options |= {"master.volumeSizeLimitMB": 256, "volume.max": 64}
    options |= {f"{name}.localSocket": folder / f"{name}.socket" for name in ("filer", "s3")}
    for name in _SERVICES:
        options |= {f"{name}.port": ports.pop(), f"{name}.port.grpc": ports.pop()}
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        del os.environ[name]
    os.environ.update(
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{options['s3.port']}",
        AWS_ACCESS_KEY_ID=key,
        AWS_SECRET_ACCESS_KEY=key,
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        no_proxy="127.0.0.1",
    )
    line = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
    with (folder / "weed.log").open("w") as log:
        server = subprocess.Popen(line, cwd=folder, stdout=log, stderr=log)
    try:
        while not _listens(options["s3.port"]):
            if server.poll() is not None:
                sys.exit((folder / "weed.log").read_text())
            time.sleep(0.5)
        client = fsspec.filesystem("s3")  # It is kept, so that no fork frees it.
        client.mkdir("benchmark")
        yield "s3://benchmark"
    finally:
        server.kill()
        server.wait()


def _free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def _listens(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
