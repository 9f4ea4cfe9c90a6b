import csv
import shutil
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

import exudask
from exudask.rendering.eye_files import svg_path
from tests.rendering.browser import TABLET, ink, names, on_stage, open_eye, stage, view


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def assert_outlined_and_uncovered(drawn, lesions):
    assert lesions.any()
    assert not (drawn & lesions).any()
    assert cv2.distanceTransform((~lesions).view(np.uint8), cv2.DIST_L2, 5)[drawn].max() < 12
    distance_to_ink = cv2.distanceTransform((~drawn).view(np.uint8), cv2.DIST_L2, 5)
    assert np.percentile(distance_to_ink[lesions], 10) < 12


def test_outlines_surround_lesions_and_cover_none_at_any_zoom(visit, clinic, pages):
    page, mask = visit(pages), exudask.open(clinic).mask("turned.jpg")
    open_eye(page, "turned.jpg")
    press(page, "l")
    assert_outlined_and_uncovered(ink(page), on_stage(page, mask) > 0)
    y, x = np.argwhere(on_stage(page, mask))[0]
    page.mouse.move(float(x), page.locator("#stage").bounding_box()["y"] + float(y))
    page.mouse.wheel(0, -700)
    expect(page.locator("#actual")).to_have_text("381 %")
    assert_outlined_and_uncovered(ink(page), on_stage(page, mask) > 0)
    press(page, "o")
    assert not ink(page).any()


def test_a_lesion_of_one_pixel_is_outlined(visit, pages):
    page, mask = visit(pages), np.zeros((706, 706), bool)
    mask[300, 400] = True
    open_eye(page, "none.jpg")
    page.evaluate(
        "(path) => { eye.stage.drawing.paths.exudates = new Path2D(path) }", svg_path(mask)
    )
    press(page, "l", "1")
    assert_outlined_and_uncovered(ink(page), on_stage(page, mask) > 0)


def test_landmarks_lie_where_the_table_says(visit, clinic, pages):
    page, row = visit(pages), exudask.open(clinic, where={"source": "turned.jpg"}).table.iloc[0]
    open_eye(page, "turned.jpg")
    press(page, "o")
    now, (y, x) = view(page), np.nonzero(ink(page))
    x, y = (x - now["left"]) / now["scale"], (y - now["top"]) / now["scale"]
    from_fovea = np.hypot(x - row.fovea_x, y - row.fovea_y)
    on_disc = np.abs(np.hypot(x - row.disc_x, y - row.disc_y) - row.disc_diameter / 2) < 3
    parts = [on_disc, np.abs(from_fovea - row.disc_diameter) < 3, from_fovea < 14]
    assert all(part.sum() > 10 for part in parts) and np.any(parts, axis=0).all()
    assert f"{row.nearest_exudate_dd:.2f} DD" in page.inner_text("#measurements")


def test_full_resolution_and_the_red_free_view(visit, clinic, pages):
    page, rgb = visit(pages), exudask.open(clinic).photo("turned.jpg")
    open_eye(page, "turned.jpg")
    press(page, "o", "l", "1", "Shift+ArrowUp")
    assert view(page)["scale"] == 1
    colour = stage(page)
    assert np.abs(colour - on_stage(page, rgb)).mean() < 1
    press(page, "r")
    grey, gain = stage(page), page.evaluate("eye.stage.drawing.green_gain")
    assert np.ptp(grey, axis=2).max() <= 1
    assert np.abs(grey[..., 0] - np.minimum(gain * colour[..., 1], 255)).max() <= 6


def test_keys_walk_the_list_as_it_is_filtered(visit, pages):
    page = visit(pages)
    page.click(".tile:has(.flagged)")
    flagged = names(page)
    page.locator(".rows .row").first.focus()
    press(page, "ArrowDown", "Enter")
    expect(page.locator("#eye-name")).to_have_text(flagged[1])
    press(page, *["ArrowRight"] * 5, "ArrowLeft")
    expect(page.locator("#eye-place")).to_have_text("3 of 4")
    page.reload()
    expect(page.locator("#eye-name")).to_have_text(flagged[2])
    press(page, "Escape")
    expect(page.locator(":focus b")).to_have_text(flagged[2])


def test_fingers_pinch_and_drag(visit, pages):
    page = visit(pages, TABLET)
    open_eye(page, "outlined.jpg")
    screen = page.context.new_cdp_session(page)

    def gesture(*positions):
        for step, fingers in enumerate([*positions, []]):
            kind = "touchEnd" if not fingers else "touchMove" if step else "touchStart"
            points = [{"x": x, "y": 400, "id": finger} for finger, x in enumerate(fingers)]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        return view(page)

    whole, pinched = view(page), gesture([350, 450], [300, 500], [250, 550])
    assert pinched["scale"] == pytest.approx(3 * whole["scale"], rel=0.02)
    assert gesture([400], [360], [300])["left"] == pytest.approx(pinched["left"] - 100, abs=2)
    page.tap("[data-mark=no]")
    expect(page.locator("[data-mark=no]")).to_have_attribute("aria-pressed", "true")


def test_marks_survive_and_go_back_into_the_store(visit, clinic, pages, hostile, tmp_path):
    store, folder = (shutil.copytree(each, tmp_path / each.name) for each in (clinic, pages))
    page = visit(folder)
    for name, keys in ((hostile, "y"), ("turned.jpg", "ynu"), ("none.jpg", "yy"), ("false", "n")):
        open_eye(page, name)
        press(page, *keys, "Escape")
    exudask.report(store, folder, pictures=0)
    page.reload()
    expect(page.locator("#mark-count")).to_have_text("3 marked, 3 not yet downloaded")
    page.select_option("[name=marked]:visible", "disputed")
    assert set(names(page)) == {"turned.jpg", "false.jpg"}
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(tmp_path / "marks.csv")
    expect(page.locator("#mark-count")).to_have_text("3 marked")

    with (tmp_path / "marks.csv").open(encoding="utf-8-sig", newline="") as file:
        marks = list(csv.DictReader(file))
    assert list(marks[0]) == ["photo_id", "source", "exudates", "marked_at", "run"]
    assert {mark["source"] for mark in marks} == {f"'{hostile}", "turned.jpg", "false.jpg"}
    assert {mark["run"] for mark in marks} == {exudask.status(store).run}
    assert (datetime.now(UTC) - datetime.fromisoformat(marks[0]["marked_at"])).seconds < 600
    exudask.ingest(None, store, labels=tmp_path / "marks.csv")
    labels = exudask.open(store).table.set_index("source")["label"]
    assert labels[[hostile, "turned.jpg", "false.jpg"]].tolist() == ["yes", "ungradable", "no"]


def test_a_browser_that_keeps_no_marks_says_so(visit, pages):
    page = visit(pages, script="Storage.prototype.setItem = () => { throw Error('full') }")
    open_eye(page, "none.jpg")
    press(page, "n", "Escape")
    expect(page.locator("#no-storage")).to_be_visible()
    expect(page.locator("#download")).to_be_enabled()
