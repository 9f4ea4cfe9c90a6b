"""The review pages in headless Chromium."""

import base64
import shutil
from contextlib import contextmanager

import cv2
import numpy as np
from playwright.sync_api import expect, sync_playwright

LAPTOP = {"viewport": {"width": 1366, "height": 768}}
TABLET = {"viewport": {"width": 820, "height": 1180}, "has_touch": True, "is_mobile": True}

expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


def names(page):
    """The list's file names, once it is the list that the address asks for."""
    expect(page.locator(".rows")).to_have_attribute("aria-busy", "false")
    return page.evaluate("$$('.rows a').map((a) => fileName(list.sequence.at(+a.dataset.place)))")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def mark(page, key):
    expect(page.locator("[data-mark=yes]")).to_be_enabled()
    press(page, key)


def close_eye(page):
    press(page, "Escape")
    expect(page.locator("#eye")).to_be_hidden()


def open_eye(page, name):
    page.locator(".rows .row", has_text=name).click()
    expect(page.locator("#fit")).to_be_enabled()


def settle(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def view(page):
    return page.evaluate("eye.stage.view")


def stage(page):
    """What the reader sees of the photograph, as RGB."""
    settle(page)
    return _decode(page.locator("#stage").screenshot())[..., 2::-1].astype(int)


def ink(page):
    """Where the outlines of what was found, and the landmarks, are drawn."""
    settle(page)
    address = page.evaluate("document.querySelector('#outlines').toDataURL()")
    return _decode(base64.b64decode(address.partition(",")[2]))[..., 3] > 32


def on_stage(page, picture):
    """An original-size array, moved to where the stage should now show it."""
    now, box = view(page), page.locator("#stage").bounding_box()
    centring = (now["scale"] - 1) / 2
    move = np.array([[now["scale"], 0, now["left"]], [0, now["scale"], now["top"]]], float)
    move[:, 2] += centring
    size = round(box["width"]), round(box["height"])
    return cv2.warpAffine(picture.astype(np.uint8), move, size, flags=cv2.INTER_NEAREST)


def _decode(png):
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)
