import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from delvelab.cli import main
from tests.programs import program

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def reference():
    """The folder of other people's data, which is not part of the repository."""
    if not (folder := os.environ.get("DELVELAB_REFERENCE_DATA")):
        pytest.skip("DELVELAB_REFERENCE_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def cli():
    """Run `delvelab ARGS...`, assert its exit status, and return click's result."""

    def run(*args, status=0, input=None):
        result = CliRunner().invoke(main, [str(a) for a in args], input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI must run every test, but this one was skipped: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def no_outside_database(monkeypatch):
    monkeypatch.delenv("DATABASE_URL", raising=False)


@pytest.fixture(scope="module")
def browser():
    """The system's Chromium, or the one that DELVELAB_CHROMIUM names."""
    from playwright.sync_api import sync_playwright

    names = [os.environ.get("DELVELAB_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    chromium = program(*names)
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)
