"""Chromium on a real Open WebUI: what a person does in a chat."""

import json
import os
import shutil
import time
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.host import ACTION, wait_until
from tests.support.host_user import ends_dialog

PATIENCE_MS = 60_000
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# Each test opens windows of its own, and what Chromium starts for a window's frame takes a quarter of its time.
FRUGAL = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-site-isolation-trials",
    "--disable-features=SpareRendererForSitePerProcess,InitialWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,"
    "WebUIReloadButton,Translate,MediaRouter,OptimizationHints,HttpsUpgrades",
]
DIALOG = "[role=dialog]:visible, .fixed.z-99999999:visible"  # An older host gives its dialogs no role.
REPLY = "[id^='message-']:has(#response-content-container):not(:has([id^='message-'] #response-content-container))"


def find_chromium():
    names = [os.environ.get("LESSONBOOK_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def launch_chromium():
    """Chromium from LESSONBOOK_CHROMIUM or the PATH. Skips the test if there is none."""
    path = find_chromium()
    if path is None:
        pytest.skip("Chromium is not on the PATH, and LESSONBOOK_CHROMIUM does not name it")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=[*QUIET, *FRUGAL, "--no-first-run"])
        try:
            yield browser
        finally:
            browser.close()


class Tab:
    """A signed-in browser window. `page` is Playwright's; `options` go to its `new_context`."""

    def __init__(self, browser, user, **options):
        self.user, self.url = user, user.host.url
        cookie = {"name": "token", "value": user.token, "url": self.url}
        storage = {"origin": self.url, "localStorage": [{"name": "token", "value": user.token}]}
        options = {"viewport": {"width": 1100, "height": 800}, "locale": "en-US", "reduced_motion": "reduce", **options}
        self.context = browser.new_context(storage_state={"origins": [storage]}, **options)
        self.context.add_cookies([cookie])
        self.context.set_default_timeout(PATIENCE_MS)
        self.page = self.context.new_page()
        self._frames = []
        self.page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: self._frames.append(frame)))
        self.replies = self.page.locator(REPLY)
        self.dialog = self.page.locator(DIALOG).last

    def close(self):
        self.context.close()

    def new_chat(self, *models, temporary=False):
        """Open an empty chat with one model, or several side by side."""
        query = {"models": ",".join(models or ["alpha"]), **({"temporary-chat": "true"} if temporary else {})}
        self.page.goto(f"{self.url}/?{urlencode(query)}")
        expect(self.page.locator("#chat-input")).to_be_visible()
        if self.user.host.version < (0, 11):
            # It reads the address before its models have loaded, so go there again without reloading.
            follow = "href => document.body.appendChild(Object.assign(document.createElement('a'), {href})).click()"

            def chosen():
                self.page.evaluate(follow, f"/?{urlencode({**query, 'again': time.monotonic()})}")
                self.page.wait_for_timeout(500)
                return "Select a model" not in self.page.locator("#model-selector-0-button").inner_text()

            wait_until(chosen, "the model to be selected")
        return self

    def open_chat(self, reply):
        """Open the chat of a Reply that `User.ask` got, and return its last reply on the page."""
        self.page.goto(f"{self.url}/c/{reply.chat_id}")
        return self.finished(self.page.locator(f"#message-{reply.id}"))

    def send(self, prompt, replies=1):
        """Send a prompt, wait until it is answered, and return the (last) new reply."""
        before = self.replies.count()
        self.page.locator("#chat-input").fill(prompt)
        self.page.locator("#send-message-button").click()
        for index in range(before, before + replies):
            reply = self.finished(self.replies.nth(index))
        return reply

    def finished(self, reply):
        """Wait until a reply is complete. Returns a locator that stays with that reply."""
        expect(reply.locator(".copy-response-button")).to_be_attached()
        return self.page.locator(f"[id='{reply.get_attribute('id')}']")

    @contextmanager
    def regenerating(self):
        """After the block, wait until the last reply has been replaced by a finished one."""
        old = self.replies.last.get_attribute("id")
        yield
        expect(self.replies.last).not_to_have_attribute("id", old)
        self.finished(self.replies.last)

    def edit_reply(self, reply, text, saving="Save"):
        reply.hover()
        reply.get_by_role("button", name="Edit", exact=True).click()
        reply.locator("textarea").fill(text)
        reply.get_by_role("button", name=saving, exact=True).click()

    def edit_request(self, text):
        """Change the last one, and send it again."""
        request = self.page.locator(".user-message").last
        request.hover()
        request.locator(".edit-user-message-button").click()
        request.locator("textarea").fill(text)
        request.get_by_role("button", name="Send", exact=True).click()

    def suggest_a_change(self, wish):
        self.replies.last.get_by_label("Regenerate").last.click()
        self.page.get_by_placeholder("Suggest a change").fill(wish)
        self.page.keyboard.press("Enter")

    def button(self, name, reply=None):
        """Our "up", "down" or "lessons" button, under the last reply by default."""
        actions = (action for model in self.user.get("/api/models")["data"] for action in model.get("actions", []))
        label = next(action["name"] for action in actions if action["id"] == f"{ACTION}.{name}")
        return (reply or self.replies.last).get_by_role("button", name=label, exact=True, include_hidden=True)

    def click(self, name, reply=None):
        (reply or self.replies.last).hover()
        self.button(name, reply).click()

    @contextmanager
    def action(self, name, reply=None):
        """Click one of our buttons, answer its dialogs in the block, and then wait for the action to end."""
        self._frames.clear()
        with self.page.expect_response(f"**/api/chat/actions/{ACTION}.{name}") as response:
            self.click(name, reply)
            yield
        assert response.value.ok, response.value.text()

        def has_ended():
            self.page.wait_for_timeout(1)  # Frames arrive only while Playwright runs.
            events = (json.loads(one[one.index("[") :])[1]["data"] for one in self._frames if '"notification"' in one)
            return any(map(ends_dialog, events))

        if name == "down":  # Its dialog outlasts the request.
            wait_until(has_ended, "the toast that ends the dialog")

    @property
    def lesson_field(self):
        """The text field of the form, or of the plain dialog that older hosts get."""
        return self.dialog.locator("input[type=text], textarea").first

    @property
    def card(self):
        """The card above the input."""
        return self.page.locator("section").filter(has=self.page.get_by_role("button", name="Submit answers"))

    def choose(self, label):
        self.card.locator("button").filter(has=self.page.get_by_text(label, exact=True)).click()

    def more_options(self):
        if self.dialog.get_by_role("option", name="More options").count():
            self.dialog.get_by_label("Then").select_option("more")
            self.answer("Submit")
        expect(self.dialog.get_by_label("What went wrong?")).to_be_visible()

    def fill_form(self, lesson, *choices):
        """Type the lesson, and pick each of `choices` (an option's label) in the select that offers it."""
        self.lesson_field.fill(lesson)
        if any(not label.startswith(("Save", "Withdraw")) for label in choices):
            self.more_options()
        for label in choices:
            option = self.page.get_by_role("option", name=label)
            select = self.dialog.locator("select").filter(has=option)
            select.select_option(label=select.get_by_role("option", name=label).first.inner_text().strip())

    def answer(self, *names):
        """Click the open dialog's button of that name, such as "Submit", "Confirm" or "Cancel"."""
        buttons = ", ".join(f"button:text-is('{name}')" for name in names)
        self.dialog.locator(buttons).click()

    def submit_form(self, lesson, *choices):
        self.fill_form(lesson, *choices)
        self.answer("Submit", "Confirm")

    def toast(self, text=""):
        """Wait for a toast with this text or pattern. It shows for 4 s, so call this inside `action`."""
        toast = self.page.locator("[data-sonner-toast]").filter(has_text=text).first
        expect(toast).to_be_visible()
        return toast

    def status(self, reply=None):
        """The status line of a reply, which has no element if nothing was said."""
        return (reply or self.replies.last).locator(".status-description")
