"""`twist-tools view` as a process, and its page in headless Chromium."""

import io
import re
import shutil
import sys
import time
from contextlib import contextmanager

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright
from scipy import ndimage

from twist_tools.cli.processes import Process

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--disable-gpu", "--disable-quic", "--enable-unsafe-swiftshader"]
THROTTLE = 50  # ms, in which viser's controls together send only their last change


def until(condition, what, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return result


@contextmanager
def serving(*arguments):
    """Yield the command's process, and the address that it prints."""
    command = [sys.executable, "-m", "twist_tools.cli.main", "view", "--no-browser", "--port", "0"]
    with Process([*command, *map(str, arguments)]) as process:

        def address():
            assert process.popen.poll() is None, process.output
            return re.search(r"The view is at (\S+)", process.output)

        yield process, until(address, "the server")[1]


class Tab:
    """A page. `requests` has every address that it has asked for, and `errors` its exceptions."""

    def __init__(self, page):
        self.page, self.requests, self.errors = page, [], []
        page.set_default_timeout(60_000)
        page.context.on("request", lambda request: self.requests.append(request.url))
        page.on("websocket", lambda socket: self.requests.append(socket.url))
        page.on("pageerror", self.errors.append)

    def wait_for(self, text):
        """Return the text of the note that has a phrase or a pattern in it."""
        return self.page.get_by_role("status").filter(has_text=text).inner_text()

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).click()
        self._let_send()

    def choose(self, label, option):
        self.page.get_by_label(label, exact=True).first.click()
        self.page.get_by_role("option", name=option, exact=True).click()

    def field(self, label, index=0):
        row = self.page.get_by_text(label, exact=True).nth(index)
        return row.locator("xpath=ancestor::div[.//input][1]//input").last

    def numbers(self, label, index=0):
        return [float(word) for word in self.field(label, index).input_value().split(",")]

    def type(self, label, text, index=0, delay=0):
        """Type over a field's text, with `delay` ms for each key."""
        field = self.field(label, index)
        field.select_text()
        field.press_sequentially(text, delay=delay)
        self._let_send()

    def pixels(self, test):
        """Return the mask of the 3D view's pixels whose red, green and blue pass a test."""
        shot = self.page.screenshot(clip=self.canvas())
        image = np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), int)
        return test(*np.moveaxis(image, -1, 0))

    def canvas(self):
        return self.page.locator("canvas").first.bounding_box()

    def drag_green_handle(self, by, left_of=None):
        """Drag the leftmost green arrowhead or square by some pixels."""

        def solid():
            green = self.pixels(lambda r, g, b: (g > r + 70) & (g > b + 25))[:, :left_of]
            return np.argwhere(ndimage.binary_erosion(green, np.ones((5, 5)))).tolist()

        y, x = min(until(solid, "the handles"), key=lambda p: p[1])
        self.page.mouse.move(x, y)
        self.page.mouse.down()
        self.page.mouse.move(x + by[0], y + by[1], steps=3)
        self.page.mouse.up()

    def _let_send(self):
        """Wait on the page's own clock, which a busy machine holds up as it does the throttle."""
        self.page.evaluate("ms => new Promise(done => setTimeout(done, ms))", THROTTLE)


@contextmanager
def opened(url, width=1100, height=800, smooth=False):
    """Yield a `Tab`. It is drawn in software, where antialiasing takes most of the time."""
    flags = FLAGS + ([] if smooth else ["--webgl-antialiasing-mode=none"])
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        tab = Tab(browser.new_page(viewport={"width": width, "height": height}))
        tab.page.goto(url)
        tab.page.locator(".mantine-Notification-closeButton").click()  # about software rendering
        tab.wait_for("Solution")
        yield tab
        browser.close()
