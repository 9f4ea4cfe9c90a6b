import shutil

import pytest

import exudask
from tests.reviewing.firefox import firefox
from tests.support import rows

ENTER, ESCAPE = "\ue007", "\ue00c"
HAS_INK = """$('#outlines').width && $('#outlines').getContext('2d')
    .getImageData(0, 0, $('#outlines').width, $('#outlines').height).data.some(Boolean)"""


def test_both_kinds_of_pages_work_in_firefox(own_programme, tmp_path):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("firefox is not on PATH")
    exudask.report(own_programme, tmp_path / "report")
    with (
        exudask.review(own_programme, reader="Ann", browser=False) as room,
        firefox(program, tmp_path / "profile") as page,
    ):
        for address, state in (
            ((tmp_path / "report/index.html").as_uri(), "Only in this browser"),
            (room.address, "Saved"),
        ):
            page.open(address)
            page.wait_until("document.activeElement.matches('.rows a')")
            page.press("/long-id")
            page.wait_until("$$('.rows a').length === 1 && $('.rows').ariaBusy === 'false'")
            page.press(ENTER * 2)
            page.wait_until("$('#eye').open && !$('[data-mark=yes]').disabled")
            page.press("ly")
            page.wait_until(HAS_INK)
            page.wait_until(f"$('#mark-state').textContent === '{state}'")
            page.do("browsingContext.reload", wait="complete")
            page.wait_until("$('[data-mark=yes]').ariaPressed === 'true'")
            page.press(ESCAPE)
            page.wait_until("document.activeElement.matches('.rows a:has(.marked)')")
            assert page.evaluate("$('[name=search]').value") == "long-id"
        assert not page.errors
    assert rows(own_programme)["label"].filter(like="long-id").item() == "yes"
