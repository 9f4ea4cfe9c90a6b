import shutil

import pytest
from playwright.sync_api import expect

import exudask
from exudask.rendering.worklist import in_review_order
from exudask.store import sections
from exudask.store.writer import Writer
from tests.rendering.browser import TABLET, names, settle
from tests.support import PROBE, archive, screen


def counts(page):
    return page.locator(".tile b").all_inner_texts()


def test_the_first_screen_counts_and_lists_everything(visit, clinic, pages, hostile):
    page = visit(pages)
    assert counts(page) == ["7", "4", "2", "1", "1"]
    assert names(page) == in_review_order(exudask.open(clinic).judged)["source"].tolist()
    assert hostile in names(page)
    assert "<b>south</b>" in page.inner_text("main")
    assert page.evaluate("[...document.querySelectorAll('.rows img')].every((i) => i.naturalWidth)")
    expect(page.locator(".warning:visible, #picture-limit")).to_have_count(0)

    page.click("text=Needs action")
    expect(page.locator("[data-tab=action] .rows .name b")).to_have_text(["grey.jpg", "broken.jpg"])
    assert "truncated" in page.inner_text("[data-tab=action]")
    page.click("text=About")
    for fact in (PROBE.digest, exudask.__version__, "on_blue=nothing", "not a medical device"):
        expect(page.locator("[data-tab=about]")).to_contain_text(fact)
    assert not {"healthy", "clear"} & set(page.text_content("body").lower().split())


def test_sorting_filtering_and_searching(visit, clinic, pages):
    page, judged = visit(pages), exudask.open(clinic).judged.set_index("source")
    page.click("button[name=name]:visible")
    assert names(page) == sorted(judged.index)
    page.click("button[name=name]:visible")
    assert names(page) == sorted(judged.index, reverse=True)
    page.click("button[name=lesions]")
    assert judged["lesions"][names(page)].is_monotonic_decreasing
    for _ in range(2):  # Either way round, no distance is not a short one.
        page.click("button[name=nearest]")
        assert set(names(page)[-2:]) == {"miss.jpg", "none.jpg"}
    page.click(".tile:has-text('No exudates found')")
    assert set(names(page)) == {"miss.jpg", "none.jpg"}
    page.keyboard.type("/JPG north")
    assert names(page) == ["miss.jpg"]


def test_a_narrowed_report_with_few_pictures_says_so(visit, clinic, tmp_path):
    exudask.report(clinic, tmp_path, where={"clinic": "north"}, since="2020-01-01", pictures=1)
    page = visit(tmp_path)
    assert counts(page) == ["4", "2", "1", "1", "0"]
    assert "clinic = north; since 2020-01-01" in page.inner_text("#narrowed")
    assert "for 1 of the worst, among them 1 of the 2 flagged" in page.inner_text("#picture-limit")
    assert page.locator(".rows img").count() == 1
    page.click(".row:has-text('miss.jpg')")
    expect(page.locator("#stage-message")).to_contain_text("No picture was made")

    exudask.report(clinic, tmp_path, where={"clinic": "west"})
    assert counts(visit(tmp_path)) == ["0"] * 5


def test_pending_rows_and_an_unfinished_listing_are_prominent(visit, tmp_path):
    store = tmp_path / "store"
    exudask.ingest(archive(tmp_path / "photos", 2), store)
    unread = {"key": 1, "source": "unread.jpg", "uri": "", "columns": "{}", "pseudonym": ""}
    with Writer(store) as writer:
        writer.commit(writer.write(sections.QUEUE, [unread]), listing_unfinished=True)
    assert not exudask.report(store, tmp_path / "report").finished
    page = visit(tmp_path / "report")
    assert counts(page) == ["0", "0", "0", "0", "0", "3"]
    expect(page.locator("#unfinished")).to_be_in_viewport()
    assert "not all listed" in page.inner_text("#unfinished")
    page.click("text=3 photographs are not screened yet")
    page.click(".row:has-text('001.jpg')")
    expect(page.locator("#eye-outcome")).to_have_text("Pending")
    expect(page.locator("#next")).to_be_disabled()


def test_runs_are_compared_and_mistakes_shown(visit, clinic, tmp_path):
    store = shutil.copytree(clinic, tmp_path / "store")
    other = screen(None, store, settings={"pause": 0.001}).status.run

    def accuracy():
        exudask.report(store, tmp_path / "report", run=other)
        page = visit(tmp_path / "report")
        page.click(".tabs >> text=Accuracy")
        for gallery, name in enumerate(("miss.jpg", "false.jpg")):
            expect(page.locator(".gallery").nth(gallery).locator("b")).to_have_text([name])
        return page

    expect(accuracy().locator("#not-evaluated")).to_contain_text("exudask evaluate")
    runs = exudask.evaluate(store, all_runs=True).runs
    page = accuracy()
    expect(page.locator("#not-evaluated")).to_have_count(0)
    expect(page.locator(".measures:visible tr:has-text('Dice') td")).to_contain_text(
        [f"{runs[run]['pixels']['pooled']['dice']:.3f}" for run in sorted(runs)]
    )
    assert page.evaluate("$$('.curves img').filter((image) => image.naturalWidth).length") == 4
    page.click(".gallery a:has-text('false.jpg')")
    expect(page.locator("#eye-name")).to_have_text("false.jpg")


def test_nothing_overflows_a_tablet(visit, pages):
    page = visit(pages, TABLET)
    for tab in ("action", "accuracy", "about", "worklist"):
        page.tap(f".tabs [href='#{tab}']")
        expect(page.locator(f"[data-tab={tab}]")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == TABLET["viewport"]["width"]
    for width in (768, 1024, 1200):
        page.set_viewport_size({"width": width, "height": 820})
        assert page.locator(".rows .name").first.bounding_box()["width"] > 140


@pytest.mark.parametrize("count", [3_000, 500_000])
def test_every_row_of_a_long_list_can_be_reached(visit, pages, tmp_path, count):
    """Half a million rows are taller than a browser lets an element be."""
    folder = shutil.copytree(pages, tmp_path / "report")
    [script] = folder.glob("*/rows.js")
    script.write_text(f"""{script.read_text()}
        for (const columns of [COLUMNS, GIVEN])
          for (const [name, values] of columns) columns.set(name, Array({count}).fill(values[0]));
        COLUMNS.set("source", COLUMNS.get("source").map((_, row) => `row ${{row}}`));
        COLUMNS.get("pictured").fill(0);""")
    page = visit(folder)
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    last = page.locator(".row", has_text=f"row {count - 1}")
    expect(last).to_be_in_viewport(ratio=0.9)
    assert len(names(page)) < 40

    page.evaluate("scrollTo(0, document.body.scrollHeight / 2)")
    settle(page)
    start = int(names(page)[10].split()[1])
    assert start == pytest.approx(count / 2, abs=40)
    page.locator(".row", has_text=f"row {start}").focus()
    for _ in range(15):
        page.keyboard.press("ArrowDown")
    expect(page.locator(":focus b")).to_have_text(f"row {start + 15}")
    expect(page.locator(":focus")).to_be_in_viewport(ratio=0.9)
