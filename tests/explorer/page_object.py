"""The page object for the explorer's browser tests."""

import math
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

from tools.harness.browser import IS_IDLE_SCRIPT

TIMEOUT_MS = 60_000  # Long enough for a loaded machine. Only a failing test waits this long.

# Returns the disk's last frame. The center and the node positions are in viewport pixels.
READ_FRAME_SCRIPT = """(disk) => {
  const { left, top, width, height } = disk.getBoundingClientRect();
  const toEntry = ({ node, x, y, radius }) =>
    [node.id, { position: [left + x / devicePixelRatio, top + y / devicePixelRatio], radius }];
  return {
    center: [left + width / 2, top + height / 2],
    nodes: Object.fromEntries(disk.renderer.visibleNodes.map(toEntry)),
    labels: disk.renderer.labelBoxes.map(({ node, x, y, width, height }) => ({ id: node.id, x, y, width, height })),
  };
}"""

# Waits for three consecutive idle frames. Each frame also runs queued events, such as a click or a key press.
WAIT_UNTIL_IDLE_SCRIPT = f"""async () => {{
  const deadline = Date.now() + {TIMEOUT_MS};
  for (let idleFrameCount = 0; idleFrameCount < 3; idleFrameCount = {IS_IDLE_SCRIPT} ? idleFrameCount + 1 : 0) {{
    if (Date.now() > deadline) throw new Error("The page did not become idle within {TIMEOUT_MS} ms.");
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  }}
}}"""


class ExplorerPage:
    """Opens `url` in the Playwright `page`. Every action waits until the page is idle."""

    def __init__(self, page, url):
        self.page, self.errors = page, []
        allowed_prefixes = (url.partition("#")[0], "blob:")
        page.set_default_timeout(TIMEOUT_MS)
        page.on("pageerror", lambda error: self.errors.append(error))
        page.on("dialog", lambda dialog: (self.errors.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda entry: "Content Security Policy" in entry.text and self.errors.append(entry.text))
        page.on("request", lambda request: request.url.startswith(allowed_prefixes) or self.errors.append(request.url))
        page.goto(url)
        self.wait_until_idle()

    def wait_until_idle(self):
        self.page.evaluate(WAIT_UNTIL_IDLE_SCRIPT)

    @property
    def url(self):
        return self.page.evaluate("location.href")

    @property
    def route(self):
        return dict(parse_qsl(urlsplit(self.url).fragment))

    @property
    def heading(self):
        return self.page.locator("#panel h1").text_content()

    @property
    def text(self):
        return self.page.locator("main").text_content()

    @property
    def disk(self):
        return self.page.locator("hyperbolic-disk").evaluate(READ_FRAME_SCRIPT)

    @property
    def focused_name(self):
        """The accessible name of the focused element, or else its id or text."""
        return self.page.locator(":focus").evaluate("element => element.ariaLabel || element.id || element.textContent")

    def get_scroll_offset(self, selector):
        return self.page.locator(selector).evaluate("element => Math.round(element.scrollTop)")

    def get_box(self, selector):
        return self.page.locator(selector).first.bounding_box()

    def get_position(self, node_id):
        return self.disk["nodes"][node_id]["position"]

    def get_distance_from_center(self, node_id):
        return math.dist(self.get_position(node_id), self.disk["center"])

    def get_linked_photo_ids(self, selector):
        fragments = self.page.locator(selector).evaluate_all("links => links.map(link => link.hash.slice(1))")
        return [dict(parse_qsl(fragment))["photo"] for fragment in fragments]

    def click_element(self, selector):
        self.page.locator(selector).first.click()
        self.wait_until_idle()

    def click_button(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()
        self.wait_until_idle()

    def scroll_to_element(self, selector):
        """Center the last element that matches `selector` in its scroll container."""
        self.page.locator(selector).last.evaluate("element => element.scrollIntoView({ block: 'center' })")

    @contextmanager
    def pause_requests(self, url_pattern):
        """Hold the requests that match `url_pattern`, and on exit send them in reverse order."""
        paused_routes = []
        self.page.route(url_pattern, lambda route: paused_routes.append(route))
        yield
        while not paused_routes:
            self.page.wait_for_timeout(10)
        while paused_routes or self.page.evaluate("document.querySelector('main').ariaBusy") == "true":
            if paused_routes:
                paused_routes.pop().continue_()
        self.page.unroute(url_pattern)
        self.wait_until_idle()

    def click_node(self, node_id):
        self.page.mouse.click(*self.get_position(node_id))
        self.wait_until_idle()

    def drag_mouse(self, start_position, end_position):
        self.page.mouse.move(*start_position)
        self.page.mouse.down()
        self.page.mouse.move(*end_position, steps=6)
        self.page.mouse.up()
        self.wait_until_idle()

    def press_key(self, key):
        self.page.keyboard.press(key)
        self.wait_until_idle()

    def submit_search(self, query):
        self.page.get_by_role("combobox").fill(query)
        self.page.get_by_role("option").first.wait_for()
        self.press_key("Enter")

    def navigate_to(self, **route):
        self.page.evaluate("fragment => { location.hash = fragment }", urlencode(route))
        self.wait_until_idle()

    def navigate_back(self):
        self.page.go_back()
        self.wait_until_idle()

    def reload_page(self):
        self.page.reload()
        self.wait_until_idle()
