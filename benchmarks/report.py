"""The pages in Chromium, on simulated stores: a report of 100,000 rows, a server with a million.

Times are the processor's, of this process and the page's together, which a busy machine does not
stretch. The rows have no pixels, so pictures are timed apart, on one synthetic photograph.
"""

import json
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from unittest import mock
from urllib.error import HTTPError
from urllib.request import urlopen

import cv2
from playwright.sync_api import sync_playwright

import exudask
from benchmarks.measuring import print_table, scratch
from benchmarks.million import simulate
from exudask.rendering.pictures import encode
from exudask.retina.synthetic import synthetic_photo
from exudask.store.backend import Backend
from exudask.store.marks import Mark, Marks

MARKED = 20_000
VIEWS = {
    "First search, for a patient": {"show": "all", "search": "P4242"},
    "Search for a file's number": {"search": "0004242"},
    "Search for two common words": {"search": "clinic-3 jpg"},
    "Sort by score": {"search": "", "sort": "-score"},
    "Sort by patient": {"sort": "who"},
    "Show what is not marked": {"marked": "unmarked"},
}
_LISTED = """async () => {
  do await new Promise((done) => setTimeout(done, 50));
  while (document.querySelector(".rows").ariaBusy !== "false");
  await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
}"""

type Timings = Iterator[tuple[str, float]]


def simulated(store: Path, photo: Path, count: int) -> Path:
    with mock.patch("os.fsync"):  # Building it is not what is measured.
        simulate(store, photo, count, patients=True)
        ids = exudask.open(store).catalogue.photos["photo_id"][:MARKED].to_pylist()
        Marks(Backend(store)).add(Mark(name, 1, "reader", "no") for name in ids)
    return store


def in_browser(address: str) -> Timings:
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(0)
        meter = page.context.new_cdp_session(page)
        meter.send("Performance.enable")

        def clock() -> float:
            page.evaluate(_LISTED)
            metrics = {
                m["name"]: m["value"] for m in meter.send("Performance.getMetrics")["metrics"]
            }
            return metrics["ProcessTime"] + time.process_time()

        start = time.process_time()  # The page's process is new.
        page.route("**/*.small.jpg", lambda route: route.abort())
        page.goto(address)
        yield "Open the list", (now := clock()) - start
        for name, view in VIEWS.items():
            page.evaluate("(view) => address.change(view)", view)
            start, now = now, clock()
            yield name, now - start


def of_report(store: Path) -> Timings:
    start = time.process_time()
    exudask.report(store, store.parent / "report", pictures=0, workers=1)
    yield "Write the report, or start the server", time.process_time() - start
    yield from in_browser((store.parent / "report/index.html").as_uri())


def of_server(store: Path) -> Timings:
    start = time.process_time()
    with exudask.review(store, reader="reader", browser=False) as room:
        yield "Write the report, or start the server", time.process_time() - start
        yield from in_browser(room.address)
        [name] = json.load(urlopen(f"{room.address}rows/0?show=all&search=0000042"))["columns"][
            "photo_id"
        ]
        start = time.process_time()
        with suppress(HTTPError):  # It is found and read, but is no picture.
            urlopen(f"{room.address}files/{name}.jpg")
        yield "Find the first picture", time.process_time() - start


def of_pictures(store: Path) -> Timings:
    [name] = exudask.open(store).table["photo_id"]
    with exudask.review(store, browser=False) as room:
        for title, endings in (("A thumbnail", [".small.jpg"]), ("An eye", [".jpg", ".js"])):
            start = time.process_time()
            for ending in endings:
                urlopen(f"{room.address}files/{name}{ending}").close()
            yield title, time.process_time() - start


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with scratch() as folder:
        photo = folder / "photo.jpg"
        photo.write_bytes(encode(cv2.resize(synthetic_photo(0, 6)[0], (3464, 3464)), ".jpg"))
        exudask.screen(photo, folder / "one", workers=1)
        pictures = [(name, f"{1000 * each:.0f} ms") for name, each in of_pictures(folder / "one")]
        print_table(["Drawing from 12 megapixels", "Processor time"], pictures)
        report = dict(of_report(simulated(folder / "small", photo, count // 10)))
        server = dict(of_server(simulated(folder / "large", photo, count)))
    print_table(
        ["Processor seconds", f"report, {count // 10:,} rows", f"review, {count:,} rows"],
        ((n, f"{report[n]:.2f}" if n in report else "", f"{server[n]:.2f}") for n in server),
    )


if __name__ == "__main__":
    main()
