"""A Selenium page object that operates a report in Chromium by mouse, by touch on a phone, or by keyboard."""

import json
import os
import shutil

import openpyxl
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import WebDriverWait

import fiedler as fd

_CHROMIUM_FLAGS = [
    "--headless=new",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
# Viewport sizes, in CSS pixels.
_PHONE_WIDTH = 390
_DESKTOP_WIDTH = 1200
_VIEWPORT_HEIGHT = 800

_TIMEOUT_SECONDS = 30
_POLL_INTERVAL_SECONDS = 0.02
_MAX_FOCUS_ATTEMPTS = 60

# Returns the signed number of tab stops from the focused element to arguments[0].
_TAB_DISTANCE_SCRIPT = """
const elements = [...document.querySelectorAll('button, input, summary, svg, h1')];
const isTabbable = (element) => element.checkVisibility() && element.tabIndex >= 0 && !element.disabled;
const tabStops = elements.filter((element) => element === document.activeElement || isTabbable(element));
return tabStops.indexOf(arguments[0]) - tabStops.indexOf(document.activeElement);
"""
_TABLE_ROWS_SCRIPT = """
const rows = [...document.querySelectorAll(arguments[0])];
return rows.map((row) => [...row.cells].map((cell) => cell.textContent));
"""
_PASTE_LISTENER_SCRIPT = """
window.pastedData = null;
document.onpaste = (event) => {
  window.pastedData = ['text/plain', 'text/html'].map((type) => event.clipboardData.getData(type));
};
"""


def start_chromium():
    """Start headless Chromium with host name resolution disabled, or skip the test if it is not installed."""
    browser_path = shutil.which("chromium")
    driver_path = shutil.which("chromedriver")
    if not (browser_path and driver_path):
        pytest.skip("needs Debian's chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = browser_path
    for flag in _CHROMIUM_FLAGS:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(driver_path))


class ReportPage:
    """A report in ``directory``, operated with ``input_mode`` "mouse", "phone" or "keyboard"."""

    def __init__(self, driver, directory, input_mode="mouse"):
        self.driver = driver
        self.directory = directory
        self.input_mode = input_mode
        self.path = directory / "report.html"
        is_phone = input_mode == "phone"
        self.width = _PHONE_WIDTH if is_phone else _DESKTOP_WIDTH
        metrics = {"width": self.width, "height": _VIEWPORT_HEIGHT, "deviceScaleFactor": 1, "mobile": is_phone}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        driver.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(directory)})

    def open_report(self, graph, *method, **options):
        """Write the report of ``graph``, by default without model fitting, and load it."""
        options.setdefault("models", False)
        fd.report(graph, self.path, *method, **options)
        self.driver.get("about:blank")
        self.driver.get_log("performance")  # Reading the log discards the requests of earlier pages.
        self.driver.get(self.path.as_uri())
        self._wait_until_ready()

    def reload(self):
        self.driver.refresh()
        self._wait_until_ready()

    def _wait_until_ready(self):
        self.wait_until(lambda: self.run_script("return document.body.dataset.ready"))

    def wait_until(self, condition):
        """Poll ``condition`` until it returns a true value, and return that value."""
        return WebDriverWait(self.driver, _TIMEOUT_SECONDS, _POLL_INTERVAL_SECONDS).until(lambda _: condition())

    def run_script(self, code, *arguments):
        return self.driver.execute_script(code, *arguments)

    def find_elements(self, selector):
        return self.driver.find_elements("css selector", selector)

    def find_element(self, selector):
        return self.driver.find_element("css selector", selector)

    def get_texts(self, selector):
        """Return the text of each element that matches ``selector``."""
        script = "return [...document.querySelectorAll(arguments[0])].map((element) => element.textContent)"
        return self.run_script(script, selector)

    def get_rows(self, section):
        """Return the cell texts of each table row under the selector ``section``."""
        return self.run_script(_TABLE_ROWS_SCRIPT, f"{section} tbody tr")

    def send_keys(self, *keys):
        ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def focus_element(self, element):
        """Move the focus to ``element``: with Tab and Shift+Tab in keyboard mode, and otherwise by clicking it."""
        if self.input_mode != "keyboard":
            element.click()
            return
        for _ in range(_MAX_FOCUS_ATTEMPTS):
            if self.driver.switch_to.active_element == element:
                return
            tab_distance = self.run_script(_TAB_DISTANCE_SCRIPT, element)
            if tab_distance > 0:
                self.send_keys(Keys.TAB * tab_distance)
            else:
                self._send_shift_tabs(-tab_distance)
        raise AssertionError(f"the element with text {element.text!r} cannot be focused with Tab")

    def _send_shift_tabs(self, count):
        actions = ActionChains(self.driver, duration=0)
        actions.key_down(Keys.SHIFT).send_keys(Keys.TAB * count).key_up(Keys.SHIFT).perform()

    def press_button(self, button):
        """Activate ``button``, an element or a selector, with a click or with Enter."""
        if isinstance(button, str):
            button = self.find_element(button)
        self.focus_element(button)
        if self.input_mode == "keyboard":
            self.send_keys(Keys.ENTER)

    def fill_input(self, selector, text):
        """Replace the content of the input that matches ``selector`` with ``text``."""
        self.focus_element(self.find_element(selector))
        self.find_element(selector).send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.BACKSPACE, text)

    def wait_for_detail(self, title):
        """Wait for the detail view with ``title``, and assert that it fits the viewport's width."""
        self._wait_for_headings([title])

    def wait_for_overview(self):
        """Wait for the overview, and assert that it fits the viewport's width."""
        self._wait_for_headings([])

    def _wait_for_headings(self, expected_headings):
        self.wait_until(lambda: self.get_texts("#detail h1") == expected_headings)
        assert self.run_script("return document.documentElement.scrollWidth") <= self.width

    def is_in_viewport(self, element):
        box = self.run_script("return arguments[0].getBoundingClientRect()", element)
        fits_horizontally = box["left"] >= 0 and box["right"] <= self.width
        fits_vertically = box["top"] >= 0 and box["bottom"] <= _VIEWPORT_HEIGHT
        return fits_horizontally and fits_vertically

    def download_workbook(self, section):
        """Press the download button of ``section``, and return the path of the new workbook."""
        existing_paths = set(self.directory.glob("*.xlsx"))

        def find_new_workbooks():
            return {path for path in self.directory.glob("*.xlsx") if path.stat().st_size > 0} - existing_paths

        self.press_button(f"{section} .download")
        return self.wait_until(find_new_workbooks).pop()

    def download_rows(self, section):
        """Download the workbook of ``section``, and return its rows, including the header."""
        return list(openpyxl.load_workbook(self.download_workbook(section)).active.values)

    def read_clipboard(self):
        """Paste the clipboard, and return its plain text and its HTML."""
        self.run_script(_PASTE_LISTENER_SCRIPT)
        ActionChains(self.driver).key_down(Keys.CONTROL).send_keys("v").key_up(Keys.CONTROL).perform()
        return self.wait_until(lambda: self.run_script("return window.pastedData"))

    def dispatch_touch(self, phase, *points):
        """Dispatch a touch event with ``phase`` "Start", "Move" or "End" at the (x, y) ``points``."""
        touch_points = [{"x": x, "y": y, "id": index} for index, (x, y) in enumerate(points)]
        self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": f"touch{phase}", "touchPoints": touch_points})

    def assert_no_errors_or_requests(self):
        """Assert that the console log is empty, and that the only request was for the report file."""
        assert self.driver.get_log("browser") == []
        events = [json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance")]
        urls = {event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"}
        assert {url for url in urls if not url.startswith(("data:", "chrome:", "blob:"))} == {self.path.as_uri()}
