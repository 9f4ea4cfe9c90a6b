import ntpath
import os
import threading
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import fsspec
import pyarrow as pa
import pytest

from exudask.errors import BadPhoto, UsageError
from exudask.inputs import locations, pictures
from exudask.inputs.discovery import discover
from exudask.inputs.locations import printable, read_bytes
from exudask.inputs.walk import OUTPUT_MARKER

JPEG = b"\xff\xd8\xff\xe0 photo"


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """Makes files in the folder `archive`, which lies in the working directory."""
    monkeypatch.chdir(tmp_path)

    def make(*names, content=JPEG):
        for name in names:
            (tmp_path / "archive" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "archive" / name).write_bytes(content)
        return tmp_path / "archive"

    return make


def sources(*inputs, **options):
    return [file.source for file in discover(inputs, **options)]


def test_a_folder_in_order_of_name(archive):
    folder = archive("b/1.jpg", "a/1.jpg", "a/deep/er/2.PNG", "0.tif")
    files = list(discover(["archive/"]))
    names = ["0.tif", "a/1.jpg", "a/deep/er/2.PNG", "b/1.jpg"]
    assert [file.source for file in files] == [f"archive/{name}" for name in names]
    first, status = files[0], (folder / "0.tif").stat()
    assert (first.uri, first.root, first.size) == (str(folder / "0.tif"), str(folder), len(JPEG))
    assert first.modified == status.st_mtime
    assert sources("archive/a/..") == sources(str(folder))


@pytest.mark.parametrize(
    ("name", "source"),
    [
        *((name, name) for name in ["a b.c.jpg", "[1].jpg", "眼底.jpg", "50%41#?.jpg", "a::b.jpg"]),
        ("Mu\u0308ller.jpg", "Müller.jpg"),
        (os.fsdecode(b"M\xfcller %41.jpg"), "M%FCller %41.jpg"),
    ],
)
def test_odd_names(archive, name, source):
    archive(name)
    archive("1.jpg", content=b"what the brackets would match")
    [named] = discover([f"archive/{name}"])
    assert named.source == source
    assert named.uri in [file.uri for file in discover(["archive"])]
    assert read_bytes(pa.array([named.uri])[0].as_py()) == JPEG


def test_a_replacement_of_the_same_size_and_time_has_another_stamp(archive):
    path = archive("a.jpg") / "a.jpg"
    [before], status = discover([path]), path.stat()
    assert [file.stamp for file in discover(["archive"])] == [before.stamp]
    while path.stat().st_ctime_ns == status.st_ctime_ns:  # The clock may be coarse.
        path.write_bytes(JPEG.upper())
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    [after] = discover([path])
    assert (after.size, after.modified) == (before.size, before.modified)
    assert after.stamp != before.stamp


def test_sources_on_windows_hold_no_whole_path(monkeypatch):
    monkeypatch.setattr(locations, "os", SimpleNamespace(path=ntpath, sep="\\"))
    assert locations.folder_name("C:\\Users\\ann\\clinic\\") == "clinic"
    assert locations.join("C:\\clinic", "a.jpg") == "C:\\clinic\\a.jpg"
    cells = (r"in\a.jpg", r"c:\Users\ann\in\a.jpg", "C:/Users/ann/in/a.jpg", r"\\nas\x\in\a.jpg")
    paths = [locations.relative_to(r"C:\Users\ann", cell) for cell in cells]
    assert set(map(locations.to_source, paths)) == {"in/a.jpg"}


def test_litter_and_documents_are_counted(archive):
    archive("a.jpg", "no extension", "IM0001.7", "misnamed.txt", "phone.HEIC", "camera.cr2")
    archive("empty.jpg", "empty", content=b"")
    archive(".DS_Store", "._a.jpg", "Thumbs.db", "__MACOSX/a.jpg", "DICOMDIR", "b.jpg.part")
    archive("notes.txt", "README", content=b"BMI, and other notes")
    archive("old.zip", "store/zarr.json", "store/x.jpg", f"out/{OUTPUT_MARKER}", "out/a.jpg.png")
    os.mkfifo(archive("new/a.jpg") / "pipe")
    counts = Counter()
    found = sources("archive", exclude=["archive/new"], passed_over=counts)
    names = [
        "IM0001.7",
        "a.jpg",
        "camera.cr2",
        "empty.jpg",
        "misnamed.txt",
        "no extension",
        "phone.HEIC",
    ]
    assert found == [f"archive/{name}" for name in names]
    assert counts == {
        "system files": 6,
        "other documents": 3,
        "unfinished downloads": 1,
        "archives": 1,
        "stores and exports": 3,
    }
    assert sources("archive/README", "archive/Thumbs.db") == ["README", "Thumbs.db"]
    assert sources("archive/out") == []
    assert sources("archive/out", read_exports=True) == ["out/a.jpg.png"]


def test_links(archive, tmp_path):
    folder = archive("real/a.jpg", "../elsewhere/b.jpg", "../unrelated.jpg")
    links = {"loop": ".", "up": "..", "alias": "real", "out": "../elsewhere", "self": "self"}
    links |= {"out again": "../elsewhere", "c.jpg": "real/a.jpg", "gone.jpg": "nothing"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    assert [(f.source, f.uri, f.problem) for f in discover(["archive"])] == [
        ("archive/c.jpg", str(folder / "c.jpg"), ""),
        ("archive/gone.jpg", str(folder / "gone.jpg"), "it is a link to nothing"),
        ("archive/out/b.jpg", str(tmp_path / "elsewhere/b.jpg"), ""),
        ("archive/real/a.jpg", str(folder / "real/a.jpg"), ""),
        ("archive/self", str(folder / "self"), "it is a link to nothing"),
    ]
    ways = ["archive/alias", "archive/alias/a.jpg", "archive/al*/*.jpg"]
    assert [file.uri for file in discover(ways)] == [str(folder / "real/a.jpg")] * 3


def test_an_unreadable_folder_gets_a_row(archive, monkeypatch):
    archive("locked/a.jpg", "z.jpg")
    scandir = os.scandir

    def refuse(path):
        if path.endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    locked, other = discover(["archive"])
    assert (locked.source, locked.size, other.size) == ("archive/locked", -1, len(JPEG))
    assert "permission" in locked.problem and "locked" not in locked.problem


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("archive/*.jpg", ["archive/0.jpg"]),
        ("archive/a/?.*", ["a/1.JPG", "a/2.png"]),
        ("archive/**/*.jpg", ["archive/0.jpg", "archive/a/1.JPG", "archive/b [x]/3.jpg"]),
        ("archive/[a]", ["archive/a/1.JPG", "archive/a/2.png"]),
        ("archive/b [x]/*", ["b [x]/3.jpg"]),
    ],
)
def test_globs(archive, pattern, expected):
    archive(
        "0.jpg", "._0.jpg", "a/1.JPG", "a/2.png", "b [x]/3.jpg", f"o/{OUTPUT_MARKER}", "o/4.jpg"
    )
    assert sources(pattern) == expected


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("nowhere", "input nowhere: no such file"),
        ("archive/*.png", "No photograph matches"),
        ("nowhere/*/*.jpg", "No photograph matches"),
        ("", "is empty"),
        ("nosuch://bucket/a", "nosuch://"),
        ("memory://nowhere", "no such file"),
    ],
)
def test_wrong_inputs_are_refused_before_any_is_read(archive, given, message):
    archive("a.jpg")
    with pytest.raises(UsageError, match=message):
        discover(["archive", given])


def test_pseudonyms_need_a_table(archive):
    with pytest.raises(UsageError, match="needs tables"):
        discover([str(archive("a.jpg"))], id_column="id")


def test_a_file_over_the_limit_is_not_read(archive, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_BYTES", 4)
    with pytest.raises(BadPhoto, match="over the limit"):
        read_bytes(str(archive("a.jpg") / "a.jpg"))


def test_an_object_store(tmp_path):
    root, system = f"memory://{tmp_path.name}", fsspec.filesystem("memory")
    for name in ("a/1.jpg", "a/b/2", "a/store/zarr.json", "a/store/3.jpg", "a/new/4.jpg"):
        system.pipe(f"{root}/{name}", JPEG)
    system.pipe(f"{root}/lists/all.csv", b"path\n../a/1.jpg\n" + f"{root}/a/b/2\n".encode())
    files = list(discover([f"{root}/a/"], exclude=[f"{root}/a/new"]))
    assert [file.source for file in files] == ["a/1.jpg", "a/b/2"]
    assert all(read_bytes(file.uri) == JPEG and file.stamp and file.modified for file in files)
    uris = [f"{root}/a/1.jpg", f"{root}/a/b/2"]
    assert [file.uri for file in files] == uris
    assert [file.uri for file in discover([f"{root}/lists/all.csv"])] == uris
    assert [file.uri for file in discover([f"{root}/*/*.jpg", uris[1]])] == uris


def test_a_web_server(archive):
    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    folder = archive("eye 1.jpg", "sub/2.jpg")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder.parent))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    root = f"http://127.0.0.1:{server.server_port}/archive"
    (folder / "all.csv").write_text(
        f"url\n{root}/sub/2.jpg?key=secret\n{root}/gone.jpg\neye 1.jpg\n"
    )
    try:
        [file] = discover([f"{root}/eye%201.jpg?key=secret"])
        assert (file.source, file.size, read_bytes(file.uri)) == ("eye 1.jpg", len(JPEG), JPEG)
        assert file.modified == int((folder / "eye 1.jpg").stat().st_mtime)
        assert sources(f"{root}/") == ["archive/eye 1.jpg", "archive/sub/2.jpg"]
        assert sources(f"{root}/*.jpg") == ["archive/eye 1.jpg"]
        assert [(row.source, row.problem) for row in discover([f"{root}/all.csv"])] == [
            ("archive/sub/2.jpg", ""),
            ("archive/gone.jpg", "no such file"),
            ("eye 1.jpg", ""),
        ]
    finally:
        server.shutdown()
        server.server_close()
    with pytest.raises(UsageError, match="cannot be reached") as refusal:
        discover([f"{root}/sub/2.jpg?key=secret"])
    assert "secret" not in str(refusal.value)


def test_printable_addresses_hold_no_secrets():
    assert printable("https://me:pw@example.org/a.jpg?sig=1#x") == "https://example.org/a.jpg"
    assert printable("s3://key:secret@bucket/a@b.jpg") == "s3://bucket/a@b.jpg"
