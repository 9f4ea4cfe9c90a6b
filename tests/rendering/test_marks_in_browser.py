"""Marks in a report that opens from disk, and their way into the store."""

import csv
import shutil

import pytest
from playwright.sync_api import expect

import exudask
from tests.rendering.browser import close_eye, mark, names, open_eye, press
from tests.support import put, rows


def download(page, folder):
    with page.expect_download() as started:
        page.click("#download")
    started.value.save_as(file := folder / started.value.suggested_filename)
    return file


def mark_each(page, **keys):
    for name, key in keys.items():
        open_eye(page, f"{name}.jpg")
        mark(page, key)
        close_eye(page)


def expect_mark(page, said):
    expect(page.locator("[data-mark][aria-pressed=true]")).to_contain_text(said)


def test_carrying_on_after_a_reload_erases_nothing_and_undo_goes_back(visit, programme_pages):
    page = visit(programme_pages)
    page.select_option("[name=marked]", "unmarked")
    page.click("button[name=who]")
    order = names(page)
    open_eye(page, order[0])
    for key in ("y", "ArrowRight", "y"):
        mark(page, key)
    page.reload()
    expect(page.locator("#eye-file")).to_contain_text(order[1])
    for key in ("y", "y", "ArrowRight", "n", "u", "ArrowRight"):
        mark(page, key)
    expect(page.locator("#eye-file")).to_contain_text(order[3])
    press(page, "z")
    expect(page.locator("#eye-file")).to_contain_text(order[2])
    expect_mark(page, ["No exudates"])
    press(page, "Control+z")
    expect_mark(page, [])
    close_eye(page)
    assert names(page) == order[2:]


def test_space_marks_nothing_and_keys_work_in_cyrillic(visit, programme_pages):
    page = visit(programme_pages)
    open_eye(page, "bleeding.jpg")
    page.click("[data-mark=no]")
    mark(page, "ArrowRight")
    mark(page, "Space")
    expect_mark(page, [])
    page.dispatch_event("#eye", "keydown", {"key": "\u043d", "code": "KeyY"})
    expect_mark(page, ["Exudates"])


def test_downloads_join_the_history_in_any_order(visit, own_programme, tmp_path):
    exudask.report(own_programme, folder := tmp_path / "report")
    page = visit(folder, reader="=Ann")
    mark_each(page, bleeding="y", copy="y", earlier="y")
    older = download(page, tmp_path)
    mark_each(page, bleeding="n", copy="x")
    newer = download(page, tmp_path)
    # Either download may have been cancelled.
    expect(page.locator("#mark-count")).to_have_text("5 marks only in this browser")
    with newer.open(encoding="utf-8-sig", newline="") as file:
        assert {row["reader"] for row in csv.DictReader(file)} == {"'=Ann"}

    def labels_after(file, **options):
        exudask.ingest(None, own_programme, labels=file, **options)
        table = rows(own_programme)
        assert "marked_at" not in table
        return [table["label"][f"south/{name}.jpg"] for name in ("bleeding", "copy", "earlier")]

    assert labels_after(older) == ["yes", "yes", "no"]
    assert labels_after(newer) == labels_after(older) == ["no", "", "no"]
    exudask.report(own_programme, folder)
    page.reload()
    page.click("text=To decide 1")
    expect(page.locator(".rows .mark")).to_have_text(["Exudatesto decide"])
    expect(page.locator("#mark-count")).to_be_empty()
    assert labels_after(older, replace_labels=True) == ["no", "", "yes"]


def test_tables_of_the_first_release_are_labels_and_garbled_marks_are_refused(
    own_programme, tmp_path
):
    name = rows(own_programme)["photo_id"]["south/bleeding.jpg"]
    table = f"photo_id,source,exudates,marked_at,run\n{name},,no,31/01/2027 09:30,probe\n"
    garbled = put(tmp_path / "new.csv", table.replace("run", "reader").encode())
    with pytest.raises(exudask.UsageError, match="Line 2"):
        exudask.ingest(None, own_programme, labels=garbled)
    exudask.ingest(None, own_programme, labels=put(tmp_path / "old.csv", table.encode()))
    assert rows(own_programme)["label"]["south/bleeding.jpg"] == "no"


def test_marks_left_in_the_browser_by_the_first_release_can_be_downloaded(
    visit, programme, programme_pages, tmp_path
):
    name = rows(programme)["photo_id"]["north/miss.jpg"]
    left = '{"exudates": "no", "markedAt": "2026-12-01T10:00:00Z", "run": "net-0"}'
    page = visit(programme_pages, script=f"localStorage.setItem('exudask mark {name}', '{left}')")
    assert '"no","unnamed","2026-12-01T10:00:00.000Z"' in download(page, tmp_path).read_text()


def test_stores_that_share_photographs_share_no_marks(visit, programme, programme_pages, tmp_path):
    exudask.report(shutil.copytree(programme, tmp_path / "other"), tmp_path / "report", pictures=0)
    page = visit(programme_pages)
    mark_each(page, bleeding="y")
    for folder, marked in ((tmp_path / "report", []), (programme_pages, ["bleeding.jpg"])):
        page.goto(f"{(folder / 'index.html').as_uri()}#marked=marked")
        assert names(page) == marked


def test_a_browser_that_keeps_no_marks_says_so_in_the_viewer(visit, pages):
    page = visit(pages, script="Storage.prototype.setItem = () => { throw Error('full') }")
    open_eye(page, "none.jpg")
    mark(page, "n")
    expect(page.locator("#eye .trouble")).to_contain_text("not keeping marks")
    with page.expect_download():
        page.click("#eye .download")
