"""The participant's path in Firefox and WebKit, driven by Selenium."""

import os
import subprocess
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.common import WebDriverException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

from delvelab.experiment import export_study
from tests.experiment.sites import Server
from tests.programs import program


@contextmanager
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("-headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as driver:
        yield driver


@contextmanager
def webkit():
    driver_path = program("WebKitWebDriver")
    screen = [program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1280x900x24"]
    with subprocess.Popen(screen, stdout=subprocess.PIPE, text=True) as xvfb:
        try:
            env = os.environ | {"DISPLAY": f":{xvfb.stdout.readline().strip()}"}
            # Painting through software OpenGL takes several times as long.
            env["WEBKIT_DISABLE_COMPOSITING_MODE"] = "1"
            service = webdriver.WebKitGTKService(driver_path, env=env)
            with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as driver:
                yield driver
        finally:
            xvfb.terminate()


@pytest.fixture(scope="module")
def server(systems_study):
    with Server(systems_study()) as running:
        yield running


@pytest.mark.filterwarnings("ignore::DeprecationWarning:selenium")
@pytest.mark.parametrize("launch", [firefox, webkit])
def test_a_study_can_be_finished_through_a_reload_and_a_server_that_is_down(launch, server):
    with launch() as driver:
        wait = WebDriverWait(driver, 60, 0.1, ignored_exceptions=[WebDriverException])

        def find(selector):
            return driver.find_element(By.CSS_SELECTOR, selector)

        def click(selector):
            # A click that meets the cover of a new page raises, and is tried again.
            wait.until(lambda _: find(selector).is_enabled() and not find(selector).click())

        def good_side(position):
            wait.until(lambda _: find("#count").text.startswith(f"Pair {position} "))
            driver.execute_script("scrollTo(0, document.body.scrollHeight)")
            wait.until(lambda _: find(".answer").is_enabled())
            return "left" if find("#left h3").get_property("textContent") == "Good" else "right"

        driver.set_window_size(1200, 800)
        driver.get(server.url)
        click("[value=yes]")
        click("form[action$=start] button")
        click(f"[value={good_side(1)}]")
        good_side(2)
        driver.get(server.url)
        ActionChains(driver).send_keys("1" if good_side(2) == "left" else "3").perform()
        side = good_side(3)
        assert find("#left msup mn").rect["y"] < find("#left msup mi").rect["y"] + 1
        server.kill()
        try:
            click(f"[value={side}]")
            wait.until(lambda _: "No connection" in find(".status").text)
        finally:
            server.start()
        click("#age")
        find("#age").send_keys("31", Keys.ENTER)
        find("#submit").send_keys("one", Keys.ENTER, "two")
        click("form button")
        wait.until(lambda _: find("#code").text)

    export = export_study(server.folder)
    person = export.participants.iloc[-1]
    assert (person.age, person.submit, person.status) == ("31", "one\ntwo", "finished")
    mine = export.ratings[export.ratings.participant == person.participant]
    ratings = mine[mine.role == "critical"].to_dict("records")
    assert [rating[f"system_{rating['choice']}"] for rating in ratings] == ["alpaca-one"] * 2
