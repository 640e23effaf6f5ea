"""Debian's Chromium, headless."""

import os
import shutil

import pytest
from selenium.webdriver import Chrome, ChromeOptions, ChromeService


def start_browser() -> Chrome:
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not program or not driver:
        pytest.skip("needs the packages chromium and chromium-driver")
    options = ChromeOptions()
    options.binary_location = program
    for argument in (
        "--headless",
        "--window-size=1360,1000",
        "--disable-dev-shm-usage",
        "--disable-component-update",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):
        options.add_argument(argument)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium does not start as root without it
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return Chrome(options, ChromeService(driver))
