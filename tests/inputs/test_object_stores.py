"""Listing and reading inputs on object stores."""

from enum import Enum

import pytest
from fsspec import AbstractFileSystem

from exudask.errors import StorageError
from exudask.inputs import object_store
from exudask.inputs.discovery import discover
from exudask.inputs.locations import read_bytes, why_unreadable
from tests.execution.conftest import s3, s3_server  # noqa: F401

pytestmark = pytest.mark.usefixtures("s3")

KEYS = [
    *("in/b.jpg", "in//b.jpg", "in///c.jpg", "in//sub/d.jpg", "in/./e.jpg", "in/../f.jpg"),
    *("in/g.jpg", "in/g.jpg/h.jpg", "in/a::b.jpg", "in/x::y/i.jpg", "in/50%25 #+?.jpg"),
]


@pytest.fixture
def bucket(request):
    """Objects that hold their own keys, among folder markers and litter."""
    server = request.getfixturevalue("s3")
    for key in [*KEYS, "in", "in/", "in//", "in//store/zarr.json", "in//store/j.jpg"]:
        body = key.encode() if "." in key else b""
        server.files.call_s3("put_object", Bucket=server.bucket[5:], Key=key, Body=body)
    return server.bucket


def keys_read(*inputs):
    return sorted(read_bytes(file.uri).decode() for file in discover(inputs))


def test_every_key_gets_a_row(bucket):
    for given in (bucket, f"{bucket}/in", f"{bucket}/in/", f"{bucket}/**/*.jpg"):
        assert keys_read(given) == sorted(KEYS)
    assert keys_read(*(f"{bucket}/{key}" for key in KEYS)) == sorted(KEYS)


def test_a_table_names_odd_keys_exactly(bucket, request):
    cells = "path\nin//b.jpg\nin/./e.jpg\nin/./g.jpg\n"
    request.getfixturevalue("s3").files.pipe_file(f"{bucket}/t.csv", cells.encode())
    assert keys_read(f"{bucket}/t.csv") == ["in/./e.jpg", "in//b.jpg", "in/g.jpg"]


def test_an_archived_object_is_not_blamed_on_permissions(request):
    server = request.getfixturevalue("s3")
    server.files.pipe_file(f"{server.bucket}/a.jpg", b"photo", StorageClass="GLACIER")
    [file] = discover([server.bucket])
    with pytest.raises(PermissionError) as refusal:
        read_bytes(file.uri)
    assert "archived: restore it" in why_unreadable(refusal.value)


def failing(error, **attributes):
    """A file system that fails as gcsfs or adlfs does."""

    class Failing(AbstractFileSystem):
        cachable = False

        def cat_file(self, *_, **__):
            vars(error).update(attributes)
            raise error

        pipe_file = cat_file

    return object_store.ObjectStore(Failing(), "the bucket")


def test_other_clouds_errors_speak_of_one_object_or_of_all():
    codes = Enum("Code", {"ARCHIVED": "BlobArchived", "KEYS": "AuthenticationFailed"}, type=str)
    for system, expected in [
        (failing(OSError("Forbidden: b/a.jpg\nNo access.")), object_store.Denied),
        (failing(Exception(), status_code=403, error_code="Other"), object_store.Denied),
        (failing(Exception(), status_code=409, error_code=codes.ARCHIVED), object_store.Archived),
        (failing(Exception(), status_code=403, error_code=codes.KEYS), StorageError),
        (failing(Exception(), code=401), StorageError),
    ]:
        with pytest.raises(expected) as raised:
            system.cat_file("a.jpg")
        assert "a.jpg" not in str(raised.value) and "network" not in str(raised.value)


def test_an_unsupported_request_is_not_blamed_on_the_network():
    system = failing(OSError(), response={"Error": {"Code": "NotImplemented"}})
    with pytest.raises(NotImplementedError):
        system.pipe_file("a", b"", mode="create")
    with pytest.raises(StorageError, match="does not support"):
        system.cat_file("a")
