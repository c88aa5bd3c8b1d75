"""Who may call the page's routes, and what happens to them when the function changes."""

import json
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import requests

from lessonbook.app.sources.importing import MAX_IMPORT_BYTES
from lessonbook.openwebui.page.routes import POSTED_ROUTES, READING_ROUTES
from lessonbook.openwebui.page.visit import MAX_REQUEST_BYTES
from tests.support.host import ACTION, wait_until
from tests.support.host_user import PASSWORD, User
from tests.support.page import add, api, call, listed

MARKER, TEAM_MARKER = "zanzibarite", "Tanzanite"
ROUTES = [*READING_ROUTES, *POSTED_ROUTES]
FOR_ANY_USER = {"session", "lessons", "export", "import", "try", "add", "offers"}
FOR_ANY_USER |= {
    "plan-reading",
    "start-reading",
    "stop-reading",
    "proof",
    "replays",
    "plan-replay",
    "start-replay",
    "stop-replay",
}
FOR_ANY_USER |= {"received", "files", "many", "unfinished", "sources", "conflicts", "check-book"}
FOR_ADMINS = {"reviewers", "name-reviewer", "remove-reviewer", "insights", "health", "retry", "retest", "overrule"}
FOR_REVIEWERS = {"approve", "decline"}

# Runs inside the host.
PROBE = """
import gc

class Action:
    async def action(self, body, __request__):
        gc.collect()
        alive = sum("filter_hook" in vars(type(thing)) for thing in gc.get_objects())
        paths = [getattr(route, "path", "") for route in __request__.app.router.routes]
        return {"actions": alive, "routes": paths.count("/lessonbook")}
"""


@pytest.fixture(scope="module")
def people(running_host):
    admin, add = running_host.admin, running_host.add_user
    account = {"name": "Pending", "email": "pending-page@example.com", "password": PASSWORD, "role": "pending"}
    pending = User(running_host, admin.post("/api/v1/auths/add", account))
    return SimpleNamespace(owner=add(), other=add(), pending=pending, admin=admin)


@pytest.fixture(scope="module")
def private(people):
    """The ids of the owner's private lesson, and of a reply that had it."""
    lesson = api(people.owner, "add", text=f"Sign each note with {MARKER}.", always=True)
    return {"id": lesson["id"], "reply": people.owner.ask(f"A note on {MARKER}, please").id}


def attempt(user, route, private, **options):
    """A well-formed call about the owner's lesson and reply, which leaves the lesson in use if it succeeds."""
    if route == "import":
        return call(user, route, data=b"Use metric units.", name="a.txt", dry_run="true", **options)
    extra = {
        "add": {"text": "Use metric units."},
        "try": {"prompt": "Sign this note", "id": ""},
        "rate": {"thumb": "up"},
    }
    extra |= {"many": {"action": "restore", "ids": [private["id"]]}, "distil": {"text": "Be brief."}}
    extra |= {"settle-pair": {"other": private["id"], "decision": "both"}}
    extra |= {"name-reviewer": {"email": "nobody@example.com"}}
    extra |= {"mend": {"prompt": "Sign this note", "remedy": "unmute"}}
    extra |= {"settle": {"replacing": True}, "start-reading": {"calls": 1}}
    extra |= {name: {"models": ["alpha"], "calls": 100, "id": None} for name in ("plan-replay", "start-replay")}
    extra |= {name: {"model": "alpha", "task": "expansion", "overrule": "auto"} for name in ("retest", "overrule")}
    return call(user, route, **private | extra.get(route, {}), audience="private", seen_at=0, **options)


@pytest.mark.parametrize("route", ROUTES)
def test_a_route_answers_each_kind_of_person_as_it_should(host, people, private, route):
    answers = {name: attempt(user, route, private, host=host) for name, user in [*vars(people).items(), ("out", None)]}
    api(people.owner, "restore", id=private["id"])
    api(people.owner, "unmute", id=private["id"])
    for user in (people.owner, people.other, people.admin) * (route == "start-replay"):
        api(user, "stop-replay")

    if route == "distil":  # No model here is fit for it, or it is still being tested.
        assert all(answers[name].status_code in (200, 400) for name in ("owner", "other", "admin"))
        expected = {name: answers[name].status_code for name in ("owner", "other", "admin")}
    elif route in FOR_ANY_USER:
        expected = {"owner": 200, "other": 200, "admin": 200}
    elif route in FOR_ADMINS | FOR_REVIEWERS:
        expected = {"owner": 403, "other": 403, "admin": 200 if route in FOR_ADMINS - {"name-reviewer"} else 404}
    elif route == "settle-pair":  # A lesson is no pair with itself.
        expected = {"owner": 403, "other": 404, "admin": 404}
    elif route in ("settle", "accept", "refuse", "fine", "undo-many", "undo-import"):  # It has no link, offer or flag.
        expected = {"owner": 400 if route == "settle" else 404, "other": 404, "admin": 404}
    else:
        expected = {"owner": 200, "other": 404, "admin": 404}
    assert {name: answer.status_code for name, answer in answers.items()} == {**expected, "pending": 403, "out": 401}
    assert [name for name, answer in answers.items() if MARKER in answer.text and name != "owner"] == []
    if route in ("lessons", "lesson", "reply", "try", "export"):
        assert MARKER in answers["owner"].text


@pytest.fixture(scope="module")
def teams(running_host):
    """Two groups with a reviewer each. The first has a shared lesson, and a member's proposal."""
    host = running_host
    lead, member, rival = (host.add_user() for _ in range(3))
    ours, theirs = (f"group:{host.add_group(*group)}" for group in (("Ours", lead, member), ("Theirs", rival)))
    for reviewer, audience in ((lead, ours), (rival, theirs)):
        api(host.admin, "name-reviewer", email=reviewer.email, audience=audience)
    shared, proposal = (
        add(user, f"{TEAM_MARKER} parcels {rule}.", "Post it", audience=ours)
        for user, rule in ((lead, "are blue"), (member, "go by air"))
    )
    yield SimpleNamespace(member=member, rival=rival, shared=shared, proposal=proposal, audience=ours)
    for lesson in (shared, proposal):
        api(lead, "delete", id=lesson["id"])


@pytest.mark.parametrize("route", ROUTES)
def test_no_route_lets_a_member_or_another_groups_reviewer_decide_for_a_team(host, teams, route):
    def state():
        return [api(host.admin, "lesson", id=one["id"])["updated_at"] for one in (teams.shared, teams.proposal)]

    before = state()
    seen = [attempt(teams.rival, route, {"id": one["id"], "reply": "none"}) for one in (teams.shared, teams.proposal)]
    tried = attempt(teams.member, route, {"id": teams.shared["id"], "reply": "none"})
    approving = call(teams.member, "approve", id=teams.proposal["id"], seen_at=teams.proposal["updated_at"])
    for user in (teams.rival, teams.member) * (route == "start-replay"):
        api(user, "stop-replay")

    assert [answer.text for answer in seen if TEAM_MARKER in answer.text or answer.status_code >= 500] == []
    assert (approving.status_code, state()) == (403, before)
    if route in FOR_ADMINS - {"insights"}:
        assert {answer.status_code for answer in (*seen, tried)} == {403}


@pytest.mark.parametrize("view", ["all", "mine", "shared", "paused", "drafts", "muted", "deleted", "review"])
def test_no_view_or_search_shows_an_admin_a_private_lesson(host, people, private, view):
    assert listed(people.admin, view=view, q=MARKER) == []


def test_the_review_queue_is_for_admins(host, people):
    assert call(people.other, "lessons", view="review").status_code == 403


@pytest.mark.parametrize("route", ROUTES)
def test_a_route_refuses_other_origins_and_the_cookie_alone(host, people, private, route):
    for headers in ({"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        refused = attempt(people.admin, route, private, headers=headers)
        assert (refused.status_code, refused.json()["detail"]) == (403, "Requests by other origins are refused.")
    cookie = {"Cookie": f"token={people.admin.token}"}
    assert attempt(None, route, private, host=host, headers=cookie).status_code == 401


def test_the_document_checks_the_user_and_holds_no_data(host, people, private):
    def opened(user, **headers):
        return requests.get(
            f"{host.url}/lessonbook", cookies=user and {"token": user.token}, headers=headers, timeout=60
        )

    answers = [opened(user) for user in (people.owner, people.admin, people.pending, None)]

    assert [answer.status_code for answer in answers] == [200, 200, 403, 401]
    assert len({answer.text for answer in answers}) == 1
    assert "default-src 'none'" in answers[0].headers["content-security-policy"]
    assert opened(people.owner, Origin="http://127.0.0.1:1").status_code == 403
    assert opened(people.owner, Origin=host.url).status_code == 200


def test_someone_elses_reply_cannot_be_rated(host, people, private):
    thumb = api(people.owner, "reply", **private)["thumb"]

    assert call(people.other, "rate", **private, verdict="wrong").status_code == 404
    after = api(people.owner, "reply", **private)
    (lesson,) = (lesson for lesson in after["lessons"] if lesson["mine"])
    assert (after["thumb"], lesson["verdict"], lesson["status"]) == (thumb, None, "active")


@pytest.mark.parametrize(
    ("route", "fields", "cause"),
    [
        ("add", {"data": b"[1"}, "must be a JSON object"),
        ("add", {"data": b"[" * 200_000}, "must be a JSON object"),
        ("add", {}, "The lesson is blank"),
        ("add", {"text": "x" * 4001}, "the limit is 4,000"),
        ("add", {"text": "Half \ud800 a pair"}, "U+D800"),
        ("add", {"text": "Fine", "examples": "one"}, "must be a list"),
        ("add", {"text": "Fine", "audience": "the world"}, "The audience must be"),
        ("edit", {"id": 7}, "must be text"),
        ("lessons", {"page": "-1"}, "page must be 0 or more"),
        ("lessons", {"view": "everything"}, "view must be one of"),
        ("export", {"format": "xlsx"}, "format must be one of"),
        ("try", {"prompt": " "}, "The prompt is blank"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_cause(host, people, route, fields, cause):
    answer = call(people.other, route, **fields)

    assert answer.status_code == 400
    assert cause in answer.json()["detail"]
    assert listed(people.other, q="Fine") == []


@pytest.mark.parametrize(("route", "limit"), [("add", MAX_REQUEST_BYTES), ("import", MAX_IMPORT_BYTES)])
def test_a_body_over_the_limit_is_refused_though_it_declares_no_length(host, people, route, limit):
    answer = call(people.other, route, data=iter([b" " * limit, b" "]))

    assert answer.status_code == 413
    assert f"the limit is {limit // 10**6} MB" in answer.json()["detail"]


def test_health_names_the_store_the_embedder_and_the_versions(host, people, private):
    wait_until(lambda: "filter_lessons.py" in api(host.admin, "health")["versions"], "the Filter's version")
    health = api(host.admin, "health")

    assert health["store"] == {"kind": "sqlite", "location": host.store_target}
    assert health["replicated"] is False
    assert "MiniLM" in health["embedder"]["name"]
    assert health.keys() >= {"expansions_waiting", "last_error"}


def test_health_takes_an_api_key(host):
    path = "/api/v1/auths/admin/config"
    before = host.admin.get(path)
    host.admin.post(path, {**before, "ENABLE_API_KEYS": True})
    try:
        key = host.admin.post("/api/v1/auths/api_key")["api_key"]
        assert "store" in api(SimpleNamespace(token=key, host=host), "health")
    finally:
        host.admin.post(path, before)


def test_the_page_is_gone_while_the_function_is_off(host, people):
    host.admin.post(f"/api/v1/functions/id/{ACTION}/toggle")
    try:
        opened = requests.get(f"{host.url}/lessonbook", headers={"Accept": "text/html"}, timeout=60)
        assert (opened.status_code, opened.headers["Content-Type"]) == (404, "text/plain; charset=utf-8")
        assert call(people.owner, "lessons").status_code == 404
    finally:
        host.admin.post(f"/api/v1/functions/id/{ACTION}/toggle")
        host.refresh_models()
    assert call(people.owner, "lessons").status_code == 200


@contextmanager
def probing(host):
    form = {"id": "page_probe", "name": "Probe", "content": PROBE, "meta": {"description": "Counts instances."}}
    host.admin.post("/api/v1/functions/create", form)
    host.admin.post("/api/v1/functions/id/page_probe/toggle")
    click = {"model": "alpha", "chat_id": "", "id": "none", "session_id": "none"}
    try:
        yield lambda: host.admin.post("/api/chat/actions/page_probe", click)
    finally:
        host.admin.delete("/api/v1/functions/id/page_probe/delete")


def test_saving_the_function_again_serves_the_new_page_and_frees_the_old_action(host, people, private):
    path = f"/api/v1/functions/id/{ACTION}"
    saved = host.admin.get(path)
    host.admin.post(f"{path}/update", {**saved, "content": saved["content"].replace("Back to chat", "Leave")})
    try:
        assert ">Leave<" in requests.get(f"{host.url}/lessonbook", timeout=60).text
        assert MARKER in json.dumps(listed(people.owner))
        with probing(host) as probe:
            wait_until(lambda: probe() == {"actions": 1, "routes": 1}, "the old Action to be freed")
    finally:
        host.admin.post(f"{path}/update", saved)
        host.refresh_models()
