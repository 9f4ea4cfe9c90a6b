import shutil

import pytest
from playwright.sync_api import expect

import exudask
from exudask.store import sections
from exudask.store.writer import Writer
from tests.rendering.browser import TABLET, names, open_eye, press, settle
from tests.rendering.programme import LONG_ID
from tests.support import PROBE, archive, rows


def counts(page):
    return dict(page.evaluate("$$('.tile b').map((b) => [b.id.slice(6), +b.textContent])"))


def search(page, text):
    page.fill("[name=search]", text)
    return set(names(page))


def test_the_first_screen_lists_everything_as_text(visit, pages, hostile):
    page = visit(pages)
    assert len(names(page)) == 6 and counts(page)["screened"] == 7
    assert hostile in page.inner_text(".rows") and "<b>south</b>" in page.inner_text(".rows")
    expect(page.locator(".warning:visible")).to_have_count(0)
    page.click("text=Needs action")
    expect(page.locator(".rows .who b")).to_have_text(["grey.jpg", "broken.jpg"])
    assert "truncated" in page.inner_text(".rows")
    page.click("text=About")
    for fact in (PROBE.digest, exudask.__version__, "on_blue=nothing", "not a medical device"):
        expect(page.locator("[data-tab=about]")).to_contain_text(fact)
    assert not {"healthy", "clear"} & set(page.text_content("body").lower().split())


def test_referrals_come_first_and_every_count_opens_a_list_of_that_length(visit, either):
    page = visit(either)
    assert names(page)[0] == "bleeding.jpg"
    assert counts(page)["screened"] == 7
    for name, number in counts(page).items():
        page.click(f"#count-{name}")
        expect(page.locator("[name=show]")).to_have_value(name)
        assert len(names(page)) == number


def test_a_search_finds_one_patient_wherever_their_photographs_are(visit, either):
    page, theirs = visit(either), {"bleeding.jpg", "broken.jpg", "earlier.jpg", "blurred.jpg"}
    page.click(".tile:has(.negative)")
    expect(page.locator("[name=show]")).to_have_value("negative")
    assert search(page, " p1") == theirs
    assert search(page, "P1 left") == {"broken.jpg", "blurred.jpg"}
    assert search(page, "JPG north") == {"c.jpg", "miss.jpg"}
    assert search(page, "1") == theirs
    assert search(page, ".*") == search(page, "(\\") == search(page, "P3") == set()
    assert search(page, "P10") == {"c.jpg"}
    page.click("text=Needs action")
    expect(page.locator("[name=search]")).to_have_value("")
    for step in (page.go_back, page.reload):
        step()
        expect(page.locator("[name=search]")).to_have_value("P10")
        assert names(page) == ["c.jpg"]


def test_sorting(visit, programme, either):
    page, table = visit(either), rows(programme).rename(lambda source: source[6:])
    page.click("button[name=who]")
    patients = list(dict.fromkeys(table["patient"][names(page)]))
    assert patients == [LONG_ID, "P1", "P2", "P10", "P16"]
    page.click("button[name=lesions]")
    assert table["lesions"][names(page)].is_monotonic_decreasing
    for _ in range(2):  # Either way round, no distance is not a short one.
        page.click("button[name=nearest_exudate_dd]")
        assert set(names(page)[-3:]) == {"miss.jpg", "earlier.jpg", "bleeding.jpg"}


def test_a_narrowed_report_with_few_pictures_says_so(visit, clinic, tmp_path):
    exudask.report(clinic, tmp_path, where={"clinic": "north"}, since="2020-01-01", pictures=1)
    page = visit(tmp_path)
    assert len(names(page)) == 3
    assert "clinic = north; since 2020-01-01" in page.inner_text("#narrowed")
    assert "for 1 of the worst, among them 1 of the 2" in page.inner_text("#picture-limit")
    assert page.locator(".rows img").count() == 1
    page.click(".row:has-text('miss.jpg')")
    expect(page.locator("#stage-message")).to_contain_text("cannot be marked here")
    press(page, "n")
    expect(page.locator("#mark-count")).to_be_empty()

    exudask.report(clinic, tmp_path, since="2200-01-01")
    assert set(counts(visit(tmp_path)).values()) == {0}


def test_pending_rows_and_an_unfinished_listing_are_prominent(visit, tmp_path):
    store = tmp_path / "store"
    exudask.ingest(archive(tmp_path / "photos", 2), store)
    unread = {"key": 1, "source": "unread.jpg", "uri": "", "columns": "{}", "pseudonym": ""}
    with Writer(store) as writer:
        writer.commit(writer.write(sections.QUEUE, [unread]), listing_unfinished=True)
    assert not exudask.report(store, tmp_path / "report").finished
    with exudask.review(store, browser=False) as room:
        for page in (visit(tmp_path / "report"), visit(room.address)):
            assert counts(page)["pending"] == 3 == sum(counts(page).values())
            expect(page.locator("#unfinished")).to_be_in_viewport()
            assert "not all listed" in page.inner_text("#unfinished")
            page.click("text=3 photographs are not screened yet")
            page.click(".row:has-text('001.jpg')")
            expect(page.locator("#eye-outcome")).to_have_text("Pending")
        expect(page.locator("[data-mark=yes]")).to_be_enabled()


def test_who_and_which_eye_are_never_cut_off(visit, programme_pages):
    page = visit(programme_pages, TABLET)
    is_whole = """(node) => {
        const [text, cell] = [node, node.closest('.lines, header')].map((each) => {
            const range = new Range(); range.selectNode(each);
            return (each === node ? range : each).getBoundingClientRect();
        });
        return text.right <= cell.right + 1 && text.bottom <= cell.bottom + 1;
    }"""
    for tab in ("unjudged", "accuracy", "about", "worklist"):
        page.tap(f".tabs [data-name={tab}]")
        expect(page.locator(f".tabs [data-name={tab}]")).to_have_attribute("aria-current", "true")
        assert page.evaluate("document.documentElement.scrollWidth") == TABLET["viewport"]["width"]
    for width in (1920, 1200, 1024, 900, 768):
        page.set_viewport_size({"width": width, "height": 1024})
        assert page.locator("b", has_text=f"{LONG_ID} · left eye").evaluate(is_whole)
    open_eye(page, LONG_ID)
    assert page.locator("#eye-file", has_text="with-a-long-id.jpg").evaluate(is_whole)


def longer(pages, folder, count):
    [script] = shutil.copytree(pages, folder).glob("*/rows.js")
    script.write_text(f"""{script.read_text()}
        for (const [name, values] of Object.entries(ROWS.columns))
          ROWS.columns[name] = Array({count}).fill(values[0]);
        ROWS.columns.source = ROWS.columns.source.map((_, row) => `row ${{row}}`);
        ROWS.columns.photo_id = ROWS.columns.source;
        ROWS.columns.pictured.fill(0);
        ROWS.columns.laterality_seen.fill("");""")
    return folder


def test_paper_has_every_row_wherever_the_list_is_scrolled_to(visit, pages, tmp_path):
    page = visit(longer(pages, tmp_path / "report", 260))
    names(page)
    press(page, "End")
    expect(page.locator(":focus b")).to_have_text("row 259")
    page.evaluate(
        "addEventListener('beforeprint', () => self.printed = $('#paper').cloneNode(true))"
    )
    assert page.pdf().count(b"/Type /Page\n") > 5
    printed = page.evaluate("$$('.who b', printed).map((name) => name.textContent)")
    assert printed == [f"row {number}" for number in range(260)]


def test_the_keyboard_reaches_every_row_of_a_long_list(visit, pages, tmp_path):
    """These rows are taller than a browser lets an element be."""
    count = 150_000
    page = visit(longer(pages, tmp_path / "report", count))

    def expect_focus(number):
        expect(page.locator(":focus b")).to_have_text(f"row {number}")
        expect(page.locator(":focus")).to_be_in_viewport(ratio=0.9)
        head, row = (page.locator(each).bounding_box() for each in (".list-head", ":focus"))
        assert row["y"] >= head["y"] + head["height"] - 2

    expect_focus(0)
    press(page, "End")
    expect_focus(count - 1)
    assert len(names(page)) < 40
    press(page, *["ArrowUp"] * 15)
    expect_focus(count - 16)
    page.evaluate("scrollTo(0, document.body.scrollHeight / 2)")
    page.wait_for_timeout(100)
    settle(page)
    assert int(names(page)[10].split()[1]) == pytest.approx(count / 2, abs=40)
    press(page, "Shift+Tab", "Tab")
    expect_focus(count - 16)
    press(page, "Home")
    expect_focus(0)
