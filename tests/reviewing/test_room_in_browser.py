import re
from contextlib import contextmanager

from playwright.sync_api import expect

import exudask
from tests.rendering.browser import close_eye, ink, mark, names, open_eye, press
from tests.support import rows, start


@contextmanager
def killed_afterwards(store):
    with start("review", store, "--reader", "Ann", "--no-browser") as server:
        try:
            yield re.search(r"http\S+", server.stdout.readline())[0]
        finally:
            server.kill()


def test_a_killed_server_loses_no_mark_and_claims_none(visit, own_programme):
    with killed_afterwards(own_programme) as address:
        page = visit(address)
        first, second = names(page)[:2]
        open_eye(page, first)
        mark(page, "n")
        expect(page.locator("#mark-state")).to_have_text("Saved")
        page.evaluate("Promise.all(loads.values()).then(() => {})")
    # The next eye was fetched before it was asked for.
    press(page, "ArrowRight")
    mark(page, "u")
    expect(page.locator("#mark-state")).to_have_text("Not saved")
    expect(page.locator("#eye .trouble")).to_contain_text("Not saved: 1 mark.")

    def labels():
        return rows(own_programme)["label"].rename(lambda source: source[6:])[[first, second]]

    before = labels().tolist()
    assert before[0] == "no" and before[1] != "ungradable"
    with exudask.review(own_programme, reader="Ann", browser=False) as room:
        page.goto(room.address)
        open_eye(page, second)
        expect(page.locator("#mark-state")).to_have_text("Saved")
        expect(page.locator("[data-mark=ungradable]")).to_have_attribute("aria-pressed", "true")


def test_two_readers_disagree_and_one_decides(visit, own_programme):
    with (
        exudask.review(own_programme, reader="<i>Ann</i>", browser=False) as open_room,
        exudask.review(own_programme, reader="Bob", blind=True, browser=False) as blind_room,
    ):
        ann, bob = visit(open_room.address), visit(blind_room.address)
        open_eye(ann, "long-id.jpg")
        mark(ann, "y")
        expect(ann.locator("#mark-state")).to_have_text("Saved")
        open_eye(bob, "long-id.jpg")
        expect(bob.locator("#eye-outcome")).to_have_text("Hidden until marked")
        assert not ink(bob).any() and not bob.inner_text("#readings")
        mark(bob, "n")
        expect(bob.locator("#readings")).to_have_text("<i>Ann</i>: Exudates")
        expect(bob.locator("#macula")).to_be_enabled()
        assert ink(bob).any()
        assert rows(own_programme)["label"].filter(like="long-id").item() == ""

        close_eye(ann)
        ann.click("text=To decide 1")
        expect(ann.locator(".rows a")).to_have_count(1)
        open_eye(ann, "long-id.jpg")
        mark(ann, "d")
        expect(ann.locator("#dispute")).to_be_hidden()
        assert rows(own_programme)["label"].filter(like="long-id").item() == "yes"
        press(ann, "z")
        expect(ann.locator("#dispute")).to_be_visible()
