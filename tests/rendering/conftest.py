import io
import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image

import exudask
from exudask.rendering.pictures import encode
from tests.rendering.browser import LAPTOP, chromium
from tests.rendering.programme import screened_programme
from tests.support import jpeg, picture, put, screen

HOSTILE = "=cmd()<img src=x onerror=alert(1)>\"'&.jpg"


def turned_jpeg(rgb):
    """Stored on its side, with a header that turns it back and that names someone."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.Base.Artist] = "HEADER-SECRET"
    file = io.BytesIO()
    Image.fromarray(np.rot90(rgb)).save(
        file, "JPEG", quality=95, exif=exif, comment="HEADER-SECRET"
    )
    return file.getvalue() + b"HEADER-SECRET"


@pytest.fixture(scope="session")
def clinic(tmp_path_factory):
    """A screened and evaluated store: 4 flagged, 2 negative, 1 ungradable and 1 failed.

    `miss.jpg` and `false.jpg` are labelled against their results.
    """
    root = tmp_path_factory.mktemp("clinic")
    files = {
        "outlined.jpg": jpeg(0, 5),
        "turned.jpg": turned_jpeg(np.pad(picture(2)[0], ((0, 0), (50, 150), (0, 0)))),
        "false.jpg": jpeg(4),
        "hostile.jpg": jpeg(6),
        "miss.jpg": jpeg(1, 0),
        "none.jpg": jpeg(3, 0),
        "grey.jpg": encode(picture(5, 0)[0][..., 1], ".jpg"),
        "broken.jpg": jpeg(7)[:9000],
    }
    lines = ["path,name shown,clinic"]
    for number, (name, content) in enumerate(files.items()):
        put(root / "FOLDER-SECRET" / name, content)
        shown = (HOSTILE if name == "hostile.jpg" else name).replace('"', '""')
        lines.append(f'FOLDER-SECRET/{name},"{shown}",{("north", "<b>south</b>")[number % 2]}')
    put(root / "paths.csv", "\n".join(lines).encode())
    put(root / "masks/outlined.png", encode(picture(0, 5)[1] * np.uint8(255), ".png"))
    put(root / "labels.csv", b"source,exudates\nmiss.jpg,yes\nfalse.jpg,no\nnone.jpg,no\n")
    store = root / "clinic.zarr"
    screen(root / "paths.csv", store, id_column="name shown")
    exudask.ingest(None, store, masks=root / "masks", labels=root / "labels.csv")
    exudask.evaluate(store)
    return store


@pytest.fixture(scope="session")
def pages(clinic):
    exudask.report(clinic, clinic.parent / "report", columns="clinic")
    return clinic.parent / "report"


@pytest.fixture(scope="session")
def programme(tmp_path_factory):
    return screened_programme(tmp_path_factory.getbasetemp() / "programme")


@pytest.fixture
def own_programme(programme, tmp_path):
    return shutil.copytree(programme, tmp_path / "own.zarr")


@pytest.fixture(scope="session")
def programme_pages(programme, tmp_path_factory):
    exudask.report(programme, folder := tmp_path_factory.mktemp("pages"))
    return folder


@pytest.fixture(params=["report", "server"])
def either(request, programme, programme_pages):
    """Where to find the programme's pages, which must be the same from disk and served."""
    if request.param == "report":
        yield programme_pages
        return
    with exudask.review(programme, reader="Ann", browser=False) as room:
        yield room.address


@pytest.fixture(scope="session")
def hostile():
    """The name under which one flagged photograph is shown."""
    return HOSTILE


# Playwright keeps an event loop running in this thread, so it must not outlast a module.
@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser):
    """Opens a report's folder or a server's address, in a browser profile of its own.

    The test fails on any error of a script, and on any request that leads elsewhere.
    """
    faults, contexts = [], []

    def open_pages(where, device=LAPTOP, script="", reader="Ann"):
        address = where if isinstance(where, str) else (where / "index.html").as_uri()
        own = ("file:", "data:", "blob:", "http://127.0.0.1:" if address == where else "file:")
        contexts.append(browser.new_context(**device, offline=address != where))
        page = contexts[-1].new_page()
        page.add_init_script(script)
        page.on("dialog", lambda dialog: dialog.accept(reader))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        if address != where:
            page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.goto(address)
        return page

    yield open_pages
    for context in contexts:
        context.close()
    assert not faults
