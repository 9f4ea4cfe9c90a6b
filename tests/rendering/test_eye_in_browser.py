import itertools

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

import exudask
from exudask.lesion_types import COUNT_COLUMNS, LESION_TYPES
from exudask.rendering.eye_files import svg_path
from tests.rendering.browser import (
    TABLET,
    ink,
    names,
    on_stage,
    open_eye,
    press,
    settle,
    stage,
    view,
)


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
    expect(page.locator("#zoom")).to_have_text("381 %")
    assert_outlined_and_uncovered(ink(page), on_stage(page, mask) > 0)
    press(page, "o")
    assert not ink(page).any()


def test_a_lesion_of_one_pixel_is_outlined(visit, pages):
    page, mask = visit(pages), np.zeros((706, 706), bool)
    mask[300, 400] = True
    open_eye(page, "none.jpg")
    page.evaluate("(path) => { eye.stage.drawing.layers.exudates = path }", svg_path(mask))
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
    page.select_option("[name=show]", "exudates")
    flagged = names(page)
    page.locator(".rows .row").first.focus()
    press(page, "ArrowDown", "Enter")
    expect(page.locator("#eye-name")).to_contain_text(flagged[1])
    press(page, *["ArrowRight"] * 5, "ArrowLeft")
    expect(page.locator("#eye-place")).to_have_text("3 of 4")
    page.reload()
    expect(page.locator("#eye-name")).to_contain_text(flagged[2])
    expect(page.locator("#eye-place")).to_have_text("3 of 4")
    press(page, "Escape")
    expect(page.locator(":focus b")).to_contain_text(flagged[2])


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


def test_turning_a_tablet_keeps_the_zoom_and_the_middle(visit, pages):
    page = visit(pages, TABLET)
    open_eye(page, "outlined.jpg")
    press(page, "+", "+", "+", "Shift+ArrowLeft")

    def middle():
        settle(page)
        now, box = view(page), page.locator("#stage").bounding_box()
        x, y = box["width"] / 2 - now["left"], box["height"] / 2 - now["top"]
        return now["scale"], x, y

    before = middle()
    page.set_viewport_size({"width": 1180, "height": 820})
    assert middle() == pytest.approx(before, abs=1e-3, rel=2e-3)


def test_each_lesion_type_is_a_layer_with_a_line_of_its_own(visit, programme, either):
    page = visit(either)
    open_eye(page, "c.jpg")
    press(page, "l", "e", "h", "a", "s", "t")
    assert not ink(page).any()
    for name, key in zip(LESION_TYPES, "ehas", strict=True):
        study = exudask.open(programme, lesion_type=name, where={"source": "north/c.jpg"})
        press(page, key)
        lesions, drawn = on_stage(page, study.mask("north/c.jpg")) > 0, ink(page)
        assert drawn.any() and not (drawn & lesions).any()
        if name != "microaneurysms":  # A box's corners stand far off.
            assert_outlined_and_uncovered(drawn, lesions)
        counted = study.table[COUNT_COLUMNS[name]].item()
        expect(page.locator(f"[data-layer={name}] .number")).to_have_text(str(counted))
        press(page, key)
    # With no colour at all, the legend's lines still differ.
    lit = page.evaluate("""$$('#layers canvas').map((key) => {
        const pixels = key.getContext('2d').getImageData(0, 0, 24, 24).data;
        const isLit = (at) => pixels[at + 3] > 99 && pixels[at] + pixels[at + 2] > 0;
        return Array.from({length: 576}, (_, n) => isLit(4 * n));
    })""")
    for one, other in itertools.combinations(np.array(lit), 2):
        assert (one ^ other).sum() > 0.3 * (one | other).sum()


def test_a_visit_shows_both_eyes_and_the_previous_visit(visit, either):
    page = visit(either)
    open_eye(page, "bleeding.jpg")
    expect(page.locator("#eye h2")).to_have_text("P1 · right eye bleeding.jpg · 2026-06-01")
    expect(page.locator("#visit h3")).to_have_text(
        ["This visit, 2026-06-01", "Previous, 2025-06-01"]
    )
    expect(page.locator("#visit .eyes > *")).to_have_text(
        [
            "Right eyeReferral suggested",
            "no pictureLeft eyeFailed",
            "Right eyeNo exudates found",
            "No left eye here",
        ]
    )
    press(page, "v")
    expect(page.locator("[data-mark=yes]")).to_be_disabled()
    page.click("#visit button[title='south/earlier.jpg']")
    expect(page.locator("#eye-file")).to_have_text("earlier.jpg · 2025-06-01")
    expect(page.locator("#visit h3").last).to_have_text("Previous, 2024-06-01")


def test_back_closes_an_eye_and_closed_eyes_leave_no_steps(visit, either):
    page = visit(either)
    page.click(".tile:has(.negative)")
    page.click(".tile:has(.referred)")
    for leave in (
        lambda: press(page, "Escape", "Escape"),
        page.go_back,
        lambda: page.click("#close"),
    ):
        open_eye(page, "bleeding.jpg")
        press(page, "ArrowRight", "ArrowLeft")
        leave()
        expect(page.locator(":focus")).to_contain_text("bleeding.jpg")
    page.go_back()
    expect(page.locator("[name=show]")).to_have_value("negative")


def test_a_flagged_eye_never_says_that_exudates_could_not_be_ruled_out(visit, pages):
    row = {"outcome": "flagged", "dme_grade": 1, "misfiled": "in doubt"}
    row["reason"] = "too blurred to rule exudates out; in doubt"
    said = visit(pages).evaluate("caveatOf", row)
    assert said == "in doubt; there may be more, since the picture is poor (too blurred)"
