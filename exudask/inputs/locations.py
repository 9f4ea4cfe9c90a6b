"""Where files are: one way to name, list and read them, on a disk or behind a URL.

A local file's uri is its absolute path. Where that is not valid UTF-8, or fsspec would take it for
a chain of URLs, it is a percent-encoded `file://` URL instead. `locate` opens them all.
"""

import os
import posixpath
import re
import stat
import unicodedata
from datetime import datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import quote, unquote, unquote_to_bytes

import fsspec

from exudask.errors import UsageError
from exudask.inputs.object_store import Archived, ObjectStore
from exudask.inputs.pictures import check_bytes

_URL = re.compile(r"(\w+::)*[A-Za-z][\w+.-]+://")
_UNDECODABLE = re.compile("[\udc80-\udcff]")
_SECRETS = re.compile(r"(?<=://)[^/?#]*@")
# These have keys, not folders: "a//b", "a/./b" and both "a" and "a/b" are all possible.
_KEYED = ("s3://", "s3a://", "gs://", "gcs://", "az://", "abfs://", "abfss://")

Kind = Literal["file", "folder", "special"]


class Facts(NamedTuple):
    """What is known of a file without reading it."""

    kind: Kind
    size: int
    stamp: str
    modified: float


def is_url(address: str) -> bool:
    return "://" in address and bool(_URL.match(address))


def is_web(address: str) -> bool:
    return address.startswith(("http://", "https://"))


def has_keys(address: str) -> bool:
    return address.startswith(_KEYED)


def to_uri(address: str) -> str:
    """The uri of a URL or an absolute path."""
    is_odd = "::" in address or (not address.isascii() and _UNDECODABLE.search(address))
    if is_odd and not is_url(address):
        return "file://" + quote(os.fsencode(address))
    return address


def to_address(uri: str) -> str:
    """The URL or the absolute path that a uri, or whatever a user typed, stands for."""
    if uri.startswith("file://"):
        path = uri.removeprefix("file://").replace("%00", "%2500")  # No name holds a zero byte.
        return os.fsdecode(unquote_to_bytes(os.fsencode(path)))
    return uri if is_url(uri) else str(Path(os.path.expanduser(uri)).absolute())  # noqa: PTH111


def locate(uri: str) -> tuple[Any, str]:
    """The fsspec file system that holds `uri`, and its path there."""
    address = to_address(uri)
    if not is_url(address):
        return fsspec.filesystem("file"), address
    scheme = address.partition(":")[0]
    # To read an object in parallel, s3fs would first ask for its size.
    options = {"max_concurrency": 1} if scheme == "s3" else {}
    # fsspec would take a key with "::" in it for a chain of URLs.
    head, *tail = re.split("(?=::)", address, maxsplit=1) if has_keys(address) else [address]
    try:
        # Others write while we read, so a listing is never reused.
        system, path = fsspec.url_to_fs(head + "_" * len(tail), use_listings_cache=False, **options)
    except (ImportError, ValueError) as error:
        remedy = "install exudask with its s3 extra" if scheme == "s3" else error
        raise UsageError(f"Cannot open {scheme}:// addresses: {remedy}.") from None
    if tail:
        path = path.removesuffix("_") + tail[0]
    bucket = "/".join(printable(address).split("/")[:3])
    return (system if is_web(address) else ObjectStore(system, bucket)), path


def read_bytes(uri: str) -> bytes:
    """A file's bytes. A local file over the limit raises `BadPhoto`, unread."""
    system, path = locate(uri)
    if not is_url(to_address(uri)):
        check_bytes(system.size(path))
    return bytes(system.cat_file(path))


def read_head(address: str, count: int) -> bytes:
    system, path = locate(address)
    return bytes(system.cat_file(path, start=0, end=count)[:count])


def examine(address: str) -> Facts:
    if not is_url(address):
        return local_facts(os.stat(address))  # noqa: PTH116
    system, path = locate(address)
    try:
        return remote_facts(system.info(path))
    except PermissionError:
        read_head(address, 1)  # Only a reply with a body tells bad keys from a private file.
        raise


def local_facts(status: os.stat_result) -> Facts:
    mode = status.st_mode
    kind: Kind = "file" if stat.S_ISREG(mode) else "folder" if stat.S_ISDIR(mode) else "special"
    # A copy can keep the size and modification time of the file that it replaces, but not this.
    stamp = f"{status.st_mtime_ns}-{status.st_ctime_ns}"
    return Facts(kind, status.st_size, stamp, status.st_mtime)


def remote_facts(details: dict[str, Any]) -> Facts:
    """Each of fsspec's file systems has its own words for the same facts."""
    known = {re.sub("[-_]", "", key).lower(): value for key, value in details.items()}
    when = next(filter(None, map(known.get, ("lastmodified", "mtime", "updated", "created"))), 0)
    is_folder = known["type"] == "directory" or known.get("mimetype") == "text/html"
    stamp = str(known.get("etag") or when or "").strip('"')
    return Facts("folder" if is_folder else "file", known.get("size") or 0, stamp, _seconds(when))


def _seconds(when: datetime | str | float) -> float:
    if isinstance(when, str):
        try:
            when = parsedate_to_datetime(when) if "," in when else datetime.fromisoformat(when)
        except ValueError:
            return 0.0
    return when.timestamp() if isinstance(when, datetime) else float(when)


def why_unreadable(error: Exception) -> str:
    """A reason for a row. An error's own text would name the path."""
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        # fsspec reports a server that is down, or that refuses, as a missing file.
        cause = error.__cause__
        if not is_web(str(error)) or cause is None or getattr(cause, "status", 0) == 404:
            return "no such file"
        return "the server refuses it or cannot be reached"
    if isinstance(error, Archived):
        return "it is archived: restore it, and run the same command again"
    if isinstance(error, PermissionError):
        return "permission to read it is denied"
    code = getattr(error, "errno", None)
    return f"it cannot be read ({os.strerror(code) if code else type(error).__name__})"


def printable(address: str) -> str:
    """An address as valid UTF-8, without a URL's credentials or query."""
    if is_url(address):
        address = _SECRETS.sub("", re.split("[?#]", address)[0] if is_web(address) else address)
    if address.isascii():
        return address
    return _UNDECODABLE.sub(lambda byte: f"%{ord(byte[0]) - 0xDC00:02X}", address)


def plain_path(address: str) -> str:
    """An address as it would appear in a source: a URL loses its scheme and its secrets."""
    if not is_url(address):
        return address
    path = printable(address).partition("://")[2]
    return unquote(path) if is_web(address) else path


def to_source(path: str) -> str:
    """A relative, `/`-separated NFC name that cannot climb out of a folder."""
    parts = [
        part
        for part in printable(path).replace(os.sep, "/").split("/")
        if part not in ("", ".", "..")
    ]
    return unicodedata.normalize("NFC", "/".join(parts))


def folder_name(address: str) -> str:
    """What a folder is called in the sources of its files."""
    if is_url(address):
        return plain_path(address).rstrip("/").rpartition("/")[2]
    return os.path.basename(os.path.normpath(address))  # noqa: PTH119


def relative_to(folder: str, address: str) -> str:
    """The path of what a table in `folder` names, as far as it can be told from that folder."""
    if is_web(address):
        return plain_path(address).partition("/")[2]
    if is_url(address) or is_url(folder):
        return posixpath.normpath(plain_path(address))
    if not os.path.isabs(address):  # noqa: PTH117
        return os.path.normpath(address)
    (drive, path), (own_drive, own_path) = map(os.path.splitdrive, (address, folder))
    return os.path.relpath(path, own_path) if drive.lower() == own_drive.lower() else path


def split(address: str) -> tuple[str, str]:
    """An address's folder and its last name."""
    if not is_url(address):
        return os.path.split(address)
    scheme, _, rest = (address.partition("?")[0] if is_web(address) else address).partition("://")
    folder, _, name = rest.rstrip("/").rpartition("/")
    return f"{scheme}://{folder}", unquote(name) if is_web(address) else name


def canonical_folder(address: str) -> str:
    """The one address of a folder, by whichever links or spelling it was reached."""
    if not is_url(address):
        return os.path.realpath(address)
    scheme, _, rest = address.partition("://")
    return f"{scheme}://{rest.strip('/')}"


def join(folder: str, name: str) -> str:
    name = quote(name) if is_web(folder) else name
    separator = "/" if os.sep == "/" or is_url(folder) else os.sep
    return folder + name if folder.endswith(separator) else f"{folder}{separator}{name}"
