import os
import uuid

import fsspec
import pytest
import s3fs
from distributed import LocalCluster

from exudask.inputs import object_store
from tests.execution.s3_server import KEY, S3Server


@pytest.fixture(scope="module")
def cluster():
    """In this process, so that it costs little."""
    with LocalCluster(
        n_workers=1,
        threads_per_worker=3,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as started:
        yield started


@pytest.fixture(scope="module")
def s3_server():
    """All that this process and its children know of S3 is a server on loopback."""
    server = S3Server()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        for name, value in {
            "AWS_ENDPOINT_URL": server.url,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": KEY,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "BOTO_CONFIG": os.devnull,
            "AWS_MAX_ATTEMPTS": "1",  # So that every retry that a test sees is exudask's own.
            "no_proxy": "127.0.0.1",
        }.items():
            patch.setenv(name, value)
        patch.setattr(s3fs.S3FileSystem, "retries", 1)
        patch.setattr(object_store, "_PAUSES", (0, 0, 0))
        s3fs.S3FileSystem.clear_instance_cache()
        server.files = fsspec.filesystem("s3", use_listings_cache=False)
        yield server
        s3fs.S3FileSystem.clear_instance_cache()
    server.close()


@pytest.fixture
def s3(s3_server):
    """The server, behaving well, with a new bucket at `s3.bucket`."""
    s3_server.reset()
    s3_server.bucket = f"s3://b{uuid.uuid4().hex[:8]}"
    s3_server.files.mkdir(s3_server.bucket)
    return s3_server
