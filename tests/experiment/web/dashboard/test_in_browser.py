import shutil

import pytest
from playwright.sync_api import expect

from tests.experiment.screens import PHONE, assert_accessible
from tests.experiment.sites import Server, Site


@pytest.fixture(scope="module")
def served(template, tmp_path_factory):
    site = Site(shutil.copytree(template[0], tmp_path_factory.mktemp("dashboard") / "study"))
    for number, manner in enumerate(["rushing", *["careful"] * 7]):
        site.participant(number, manner).take_study(20)
    with site.database, Server(site.folder) as server:
        yield site, server


@pytest.fixture
def page(served, password, browser):
    with browser.new_page() as page:
        page.clock.install()
        page.goto(f"{served[1].url}/admin")
        page.fill("#password", password)
        page.keyboard.press("Enter")
        expect(page.locator("#usable")).to_be_visible()
        yield page


def follow(page, link):
    page.get_by_role("link", name=link, exact=True).first.click()
    page.wait_for_load_state()


def test_every_page_is_accessible_and_fits_a_phone(page, served, tmp_path):
    def check():
        assert_accessible(page)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url

    page.set_viewport_size(PHONE | {"width": 320})
    name = served[0].people()[0].participant
    for link in (
        "c01",
        "Back to the overview",
        "Participants",
        name,
        "Erase…",
        "Report",
        "Prolific",
    ):
        follow(page, link)
        check()
    rows = [f"session{n},sim{n},AWAITING REVIEW" for n in range(9)]
    (path := tmp_path / "a.csv").write_text(
        "\n".join(["Submission id,Participant id,Status", *rows])
    )
    page.set_input_files("#file", path)
    page.get_by_role("button", name="Reconcile").click()
    expect(page.locator("#approve")).to_have_value("\n".join(f"sim{n}" for n in range(8)))
    check()
    assert [cookie["path"] for cookie in page.context.cookies()] == ["/admin"]
    page.get_by_role("button", name="Log out").click()
    page.wait_for_selector("#password")
    check()


def test_a_double_click_marks_one_run(page, served):
    follow(page, "Participants")
    box = page.get_by_role("button", name="Mark as test").nth(3).bounding_box()
    page.mouse.click(box["x"] + 5, box["y"] + 5)
    expect(page.get_by_role("button", name="Mark as real")).to_be_visible()
    page.mouse.click(box["x"] + 5, box["y"] + 5)
    page.wait_for_load_state("networkidle")
    assert [run.id for run in served[0].people() if run.kind == "test"] == [5]
    page.get_by_role("button", name="Mark as real").click()
    expect(page.get_by_role("button", name="Mark as test")).to_be_visible()


def test_the_overview_goes_on_refreshing_after_a_download(page, served):
    with page.expect_download():
        page.get_by_role("link", name="Download export").click()
    page.get_by_role("button", name="Close entry").focus()
    served[0].participant(20).begin()
    page.clock.fast_forward(15_000)
    expect(page.locator("#started")).to_have_text("9")
    expect(page.get_by_role("button", name="Close entry")).to_be_focused()
    page.context.set_offline(True)
    page.clock.fast_forward(15_000)
    expect(page.locator("#stale")).to_be_visible()


def test_the_report_shows_progress_and_a_double_click_is_one_look(page):
    follow(page, "Report")
    with page.expect_download(timeout=120_000) as download:
        page.get_by_role("button", name="Download the report").dblclick()
        expect(page.locator("#working")).to_be_visible()
    assert "<html" in download.value.path().read_text("utf-8")
    expect(page.locator("#looks td.number")).to_have_text(["7"])
    expect(page.locator("#working")).to_be_hidden()
