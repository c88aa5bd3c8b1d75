"""The Lessons page's routes as its script calls them, and the page in a browser."""

import requests

from tests.support.host import wait_until

READING = (
    "session",
    "lessons",
    "lesson",
    "reply",
    "offers",
    "insights",
    "proof",
    "replays",
    "health",
    "export",
    "received",
    "files",
    "unfinished",
    "sources",
    "reviewers",
    "conflicts",
)


def call(user, route, *, host=None, headers=None, data=None, **fields):
    """The response to one of the page's routes. With no `user`, nobody is signed in. `data` is a raw body."""
    url = f"{(host or user.host).url}/lessonbook/api/{route}"
    headers = {**({"Authorization": f"Bearer {user.token}"} if user else {}), **(headers or {})}
    if route in READING:
        return requests.get(url, fields, headers=headers, timeout=120)
    body = {"json": fields} if data is None else {"params": fields, "data": data}
    return requests.post(url, headers=headers, timeout=120, **body)


def api(user, route, **fields):
    response = call(user, route, **fields)
    assert response.ok, f"{route}: {response.status_code} {response.text[:1000]}"
    return response.json()


def add(user, text, example, **fields):
    """Add a lesson with an example, so that no expansion changes it meanwhile."""
    return api(user, "add", text=text, examples=[example], **fields)


def settled(user, lesson):
    """The lesson once its expansion has run."""
    wait_until(lambda: not api(user, "lesson", id=lesson["id"])["expanding"], "the expansion")
    return api(user, "lesson", id=lesson["id"])


def listed(user, **query):
    """The texts on one page of a user's list."""
    return [lesson["text"] for lesson in api(user, "lessons", **query)["lessons"]]


def open_page(tab, place=""):
    """Open the Lessons page in a Tab, and return Playwright's page once it is drawn."""
    tab.page.goto(f"{tab.url}/lessonbook{place}")
    tab.page.locator("main > *").first.wait_for()
    return tab.page


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def row(page, text):
    return page.get_by_role("article").filter(has_text=text)
