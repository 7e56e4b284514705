"""Acting as a participant in a real browser."""

import re

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}

expect.set_options(timeout=30_000)


def begin(page, link):
    page.goto(link)
    page.click("button[value=yes]")
    page.click("form[action$=start] button")
    at_pair(page, 1)


def at_pair(page, position):
    """Wait until this pair takes an answer, and scroll to its end if it asks for that."""
    expect(page.locator("#count")).to_have_text(re.compile(rf"^\D*{position}\D"))
    page.wait_for_load_state()
    if page.locator("#trial.unseen").count():
        page.locator(".panel .text").last.evaluate("text => text.scrollIntoView(false)")
    expect(page.locator("button.answer").first).to_be_enabled()


def texts(page):
    return page.text_content("#left"), page.text_content("#right")


def pick_a(page, items, position, by_key=False):
    """Choose text a, found by reading the page. Returns its side."""
    at_pair(page, position)
    shown = texts(page)
    pairs = {(item.text_a, item.text_b) for item in items}
    assert shown in pairs or shown[::-1] in pairs
    side = "left" if shown in pairs else "right"
    if by_key:
        page.keyboard.press(f"Arrow{side.title()}")
    else:
        page.click(f"button[value={side}]")
    return side


def assert_accessible(page):
    found = Axe().run(page)
    assert found.violations_count == 0, found.generate_report()


def assert_readable(page):
    """Both buttons in view, no prose in a scroll box, and nothing wider than the screen."""
    for side in ("left", "right"):
        expect(page.locator(f"button[value={side}]")).to_be_in_viewport(ratio=1)
    assert page.evaluate(
        """() => [...document.querySelectorAll('#pair :not(.scroll, .scroll *, math, math *)')]
            .filter(e => e.clientWidth)
            .every(e => e.scrollHeight <= e.clientHeight + 1 && e.scrollWidth <= e.clientWidth + 1)
            && document.documentElement.scrollWidth <= innerWidth"""
    )
