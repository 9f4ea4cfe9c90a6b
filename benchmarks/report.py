"""The review report on a simulated store of 100,000 photographs, written and then used in Chromium.

The rows are random and have no pixels. Pictures are timed first, on one synthetic photograph.
"""

import shutil
import time
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import sync_playwright

import exudask
from benchmarks.measuring import print_table, scratch
from exudask.rendering.pictures import encode
from exudask.retina.synthetic import synthetic_photo
from exudask.store import sections
from exudask.store.writer import Writer
from exudask.study.catalogue import Catalogue

ROWS = 100_000
ACTIONS = {
    "Sort by name": "$('button[name=name]').click()",
    "Sort by area": "$('button[name=area]').click()",
    "Jump to the middle": "scrollTo(0, document.body.scrollHeight / 2)",
    "First search": "search('clinic-7')",
    "Next search": "search('0042')",
}
_SEARCH = """window.search = (text) => {
  $('input').value = text;
  $('input').dispatchEvent(new Event('input', {bubbles: true}));
}"""
_PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def store_of_one(folder: Path) -> Path:
    photo, store = folder / "photo.jpg", folder / "store.zarr"
    photo.write_bytes(encode(cv2.resize(synthetic_photo(0, 6)[0], (3464, 3464)), ".jpg"))
    exudask.screen(photo, store, workers=1)
    return store


def add_simulated_rows(store: Path) -> None:
    rng = np.random.default_rng(0)
    with Writer(store) as writer:
        run = writer.state.current_run
        catalogue = Catalogue(writer, run)
        [real] = catalogue.items(catalogue.table)
        photos, results = [], []
        for number, score in enumerate(rng.beta(0.2, 1.2, ROWS - 1)):
            name = {"photo_id": rng.bytes(8).hex()}
            clinic, flagged = f"clinic-{number % 12}", bool(score > 0.5)
            photos.append(
                real.photo
                | name
                | {"source": f"{clinic}/2026/{number:06d}.jpg", "sha256": rng.bytes(32).hex()}
                | {"columns": f'{{"clinic": "{clinic}", "patient": "P{number // 2:06d}"}}'}
            )
            results.append(
                real.result
                | name
                | {"score": score, "exudates_found": flagged, "exudate_area_da": flagged * score}
                | {"dme_grade": flagged * int(rng.integers(1, 3))}
            )
        for start in range(0, ROWS, 4096):
            part = slice(start, start + 4096)
            writer.commit(
                writer.write(sections.PHOTOS, photos[part])
                + writer.write(sections.run_section(run), results[part])
            )


def seconds_to_write(store: Path, output: Path, pictures: int) -> float:
    start = time.process_time()
    exudask.report(store, output, pictures=pictures, workers=1)
    return time.process_time() - start


def seconds_in_browser(output: Path) -> dict[str, float]:
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto((output / "index.html").as_uri())
        meter = page.context.new_cdp_session(page)
        meter.send("Performance.enable")

        def clock() -> float:
            """The processor time of the page's process, which a busy machine does not stretch."""
            page.evaluate(_PAINTED)
            metrics = meter.send("Performance.getMetrics")["metrics"]
            return next(each["value"] for each in metrics if each["name"] == "ProcessTime")

        start = clock()
        page.reload()
        seconds = {"Open the page": clock() - start}
        page.evaluate(f"() => {{ {_SEARCH} }}")
        for name, script in ACTIONS.items():
            start = clock()
            page.evaluate(script)
            seconds[name] = clock() - start
    return seconds


def main() -> None:
    with scratch() as folder:
        store, output = store_of_one(folder), folder / "report"
        none, one = (min(seconds_to_write(store, output, n) for _ in range(3)) for n in (0, 1))
        add_simulated_rows(store)
        rows = seconds_to_write(store, output, 0)
        size = sum(file.stat().st_size for file in output.rglob("*.*"))
        seconds = {"Write a picture of 12 megapixels": one - none}
        seconds[f"Write {ROWS:,} rows ({size / 1e6:.0f} MB)"] = rows
        seconds |= seconds_in_browser(output)
    rows = ((name, f"{1000 * value:,.0f} ms") for name, value in seconds.items())
    print_table(["Step", "Processor time"], rows)


if __name__ == "__main__":
    main()
