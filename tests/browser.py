"""Headless Chromium, which may reach nothing but loopback."""

import os
import shutil
import time

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
    " --disable-sync --no-proxy-server --hide-scrollbars"
)


def missing():
    return [name for name in ("chromium", "chromedriver") if not shutil.which(name)]


class Browser:
    def __init__(self, folder):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        for flag in (*_FLAGS.split(), *as_root, only_loopback, f"--user-data-dir={folder}/profile"):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        homes = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"), str(folder))
        service = webdriver.ChromeService(shutil.which("chromedriver"), env=os.environ | homes)
        self.driver = webdriver.Chrome(options, service)
        self.resize(1280, 800)

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def open(self, url, place=""):
        self.driver.get("about:blank")
        self.driver.get(f"{url}#/{place}")
        self.find("main > :not(.loading)")

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def until(self, condition):
        return WebDriverWait(self.driver, 20, 0.05, [StaleElementReferenceException]).until(lambda _: condition())

    def find(self, selector, text=""):
        """Waits for it."""
        return self.until(lambda: next((one for one in self.all(selector) if text in one.text), None))

    def click(self, selector, text=""):
        self.until(lambda: self.find(selector, text).click() or True)

    def double_click(self, selector, text="", pause=0.15):
        """Clicks twice in one place, slowly enough for the page to change in between."""
        box = self.driver.execute_script("return arguments[0].getBoundingClientRect()", self.find(selector, text))
        where = {"x": box["right"] - 12, "y": box["top"] + box["height"] / 2, "button": "left"}
        for count in (1, 2):
            for kind in ("mousePressed", "mouseReleased"):
                self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", where | {"type": kind, "clickCount": count})
            time.sleep(pause)

    def fill(self, selector, text):
        self.find(selector).clear()
        self.find(selector).send_keys(text)

    def run(self, script):
        return self.driver.execute_script(script)

    def press(self, keys):
        webdriver.ActionChains(self.driver).send_keys(keys).perform()

    def complaints(self):
        """Script errors, and whatever the security policy has had to block."""
        severe = (entry for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE")
        return [
            entry["message"] for entry in severe if not (entry["source"] == "network" and "/api/" in entry["message"])
        ]

    def close(self):
        self.driver.quit()
