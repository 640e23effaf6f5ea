"""The dashboard's page, as its user handles it."""

import json
from collections.abc import Callable
from typing import Any

from selenium.webdriver import ActionChains, Chrome, Keys

from harness import Cluster, User, wait_until
from harness.dashboard import Dashboard


class Page:
    def __init__(self, browser: Chrome) -> None:
        self.browser = browser
        self.tab = browser.current_window_handle
        self.expected_errors = ["net::ERR_CONNECTION"]

    def open(self, cluster: Cluster) -> Dashboard:
        dashboard = Dashboard.of(cluster)
        self.load(dashboard.url)
        self.expect("#nodes .node strong", ["n1", "n2"])
        return dashboard

    def load(self, url: str) -> None:
        self.browser.get(url)
        self.browser.execute_script("window.neverReloaded = true")

    def sign_in(self, cluster: Cluster, user: User | None) -> str:
        """Returns the user's token."""
        Dashboard.of(cluster)
        return self.sign_in_again(cluster, user)

    def sign_in_again(self, cluster: Cluster, user: User | None) -> str:
        url: str = json.loads(cluster.allot("dashboard", "--json", user=user).stdout)["sign_in_url"]
        self.load(url)
        self.expect("#user", [user.name if user else "root"])
        return url.partition("#sign-in=")[2]

    def leave(self) -> None:
        for tab in set(self.browser.window_handles) - {self.tab}:
            self.browser.switch_to.window(tab)
            self.browser.close()
        self.browser.switch_to.window(self.tab)
        self.browser.execute_script("if (origin !== 'null') localStorage.clear()")
        self.browser.get("about:blank")
        self.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})

    def allow(self, *statuses: int) -> None:
        """The browser logs each refused request as an error."""
        self.expected_errors += [f"responded with a status of {status}" for status in statuses]

    def read(self, selector: str, what: str = "textContent") -> Any:
        script = f"return [...document.querySelectorAll(arguments[0])].map((node) => node.{what})"
        return self.browser.execute_script(script, selector)

    def is_shown(self, selector: str) -> bool:
        return any(self.read(selector, "checkVisibility()"))

    def expect(self, selector: str, texts: list[str]) -> None:
        self._await(selector, lambda found: found == texts, f"be {texts}")

    def expect_part(self, selector: str, part: str) -> None:
        self._await(selector, lambda found: part in "".join(found), f"have '{part}'")

    def _await(self, selector: str, is_right: Callable[[list[str]], bool], what: str) -> None:
        try:
            wait_until(lambda: is_right(self.read(selector)), f"{selector} to {what}")
        except AssertionError as error:
            error.add_note(f"it is {str(self.read(selector))[-1000:]}; messages: {self.read('.message, #connection')}")
            raise

    def click(self, selector: str) -> None:
        wait_until(lambda: self.is_shown(selector), f"{selector} to be shown")
        self.browser.find_element("css selector", selector).click()

    def press(self, *keys: str) -> None:
        ActionChains(self.browser).send_keys(*keys).perform()

    def tab_to(self, selector: str) -> None:
        wait_until(lambda: self.is_shown(selector), f"{selector} to be shown")
        for _ in range(60):
            if self.read(f"{selector}:focus"):
                return
            self.press(Keys.TAB)
        raise AssertionError(f"the Tab key does not reach {selector}")

    def choose(self, selector: str) -> None:
        """With the keyboard."""
        self.tab_to(selector)
        self.press(Keys.ENTER)

    def answer(self, **fields: object) -> None:
        """Fills in the open form with the keyboard, and sends it."""
        for name, value in fields.items():
            self.tab_to(f"#ask [name={name}]")
            if self.read("input:focus"):
                ActionChains(self.browser).key_down(Keys.CONTROL).send_keys("a").key_up(Keys.CONTROL).perform()
            self.press(str(value) or Keys.DELETE)
        self.choose("#ask-go")

    def be_a_phone(self) -> None:
        metrics = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
