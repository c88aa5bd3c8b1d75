"""The page's routes in 1.0.0, called as its script calls them. Like tests/release, this passes unchanged for good."""

import json
import uuid

import pytest
import requests

from lessonbook import Lessonbook
from tests.release.commands import run_json
from tests.release.shapes import COUNTS, KNOWN_ISSUE, LESSON, NULL, NUMBER, TRUST, assert_holds, assert_shape

TEXT, PROMPT = "Quokka invoices are in EUR.", "Make a quokka invoice for the garden work"
FORM = {"text": TEXT, "when": "billing", "always": False, "examples": [PROMPT], "near_misses": [""], "models": []}
READING = ["session", "lessons", "lesson", "reply", "insights", "health", "export"]
CHANGING = ["edit", "pause", "restore", "delete", "mute", "unmute", "share"]

RELATED = dict.fromkeys(["id", "text", "audience", "status", "note"], str)
CARD = {
    **LESSON,
    **dict.fromkeys(["mine", "changeable", "muted", "expanding"], bool),
    **dict.fromkeys(["proposal", "source"], (dict, NULL)),
}
LIST = {"lessons": [CARD], "total": int, "start": int, "page": int, "names": dict}
GIVEN = {
    **CARD,
    **dict.fromkeys(["withheld", "outdated", "judged"], bool),
    "lesson_id": str,
    "relevance": NUMBER,
    "basis": str,
    "verdict": (str, NULL),
}
REPLY = {"model": str, "at": NUMBER, "chat_id": str, "prompt": str, "lessons": [GIVEN], "gone": int, "thumb": str}


def send(user, route, body=None, *, token=True, **query):
    """A request with a body is a POST."""
    headers = {"Authorization": f"Bearer {user.token}"} if token else {}
    url, method = f"{user.host.url}/lessonbook/api/{route}", "GET" if body is None else "POST"
    return requests.request(method, url, params=query, data=body, headers=headers, timeout=120)


def answer(response, shape):
    assert response.status_code == 200, response.text
    assert_shape(response.json(), shape)
    return response.json()


def get(user, route, shape, **query):
    return answer(send(user, route, **query), shape)


def post(user, route, shape=CARD, **fields):
    return answer(send(user, route, json.dumps(fields)), shape)


def add(user, audience="private", **fields):
    return post(user, "add", **{**FORM, **fields}, audience=audience)


def listed(user, view, sort="newest"):
    return [card["id"] for card in get(user, "lessons", {}, view=view, q="quokka", sort=sort, page=0)["lessons"]]


def upload(user, content, dry_run="false", shared="false"):
    response = send(user, "import", content, name="rules.jsonl", dry_run=dry_run, shared=shared)
    assert response.status_code == 200 and response.text.endswith("\n")
    lines = [json.loads(line) for line in response.text.splitlines()]
    assert_shape(lines, [{"progress": NUMBER}])
    return lines[-1]


def assert_refused(response, status):
    assert response.status_code == status, f"{response.url}: {response.text}"
    detail = response.json()["detail"]
    assert isinstance(detail, str) and " " in detail


@pytest.fixture
def admin(host):
    """What a test shares or proposes is deleted afterwards."""
    yield host.admin
    for view in ("review", "shared"):
        for lesson in listed(host.admin, view):
            post(host.admin, "delete", id=lesson)


def test_the_page_is_at_its_address(host, user):
    page = requests.get(f"{host.url}/lessonbook?reply=x", cookies={"token": user.token}, timeout=120)
    assert page.status_code == 200 and "html" in page.headers["content-type"]


def test_the_session_tells_the_role_audiences_and_models(host, user):
    group = f"group:{host.add_group(f'Team {uuid.uuid4().hex}', user)}"
    shape = {"audiences": {"private": str, "everyone": str, group: str}, "models": {"alpha": str}, "waiting": int}
    assert_holds(get(user, "session", shape), admin=False, sharing="review")
    assert_holds(get(host.admin, "session", shape), admin=True)


def test_a_lesson_is_added_read_edited_and_listed(user):
    added = add(user)
    assert_holds(added, **{**FORM, "near_misses": []}, audience="private", status="active", mine=True, changeable=True)
    form = {"text": "Quokka bills are in GBP.", "when": "paying", "always": True}
    form |= {"examples": ["Pay the quokka"], "near_misses": ["Feed the quokka"], "models": ["beta"]}
    assert_holds(post(user, "edit", id=added["id"], **form), id=added["id"], **form)

    read = get(user, "lesson", {**CARD, "history": [{"at": NUMBER, "event": str, "text": str}]}, id=added["id"])
    assert [entry["text"] for entry in read["history"]] == [TEXT, form["text"]]
    assert_holds(get(user, "lessons", LIST, view="all", q="quokka", sort="newest", page=0), total=1, start=0, page=0)
    both = [added["id"], add(user)["id"]]
    assert listed(user, "mine", "oldest") == listed(user, "mine", "newest")[::-1] == both
    assert set(listed(user, "mine", "uses")) == set(listed(user, "mine", "downs")) == set(both)


def test_a_lesson_is_paused_muted_deleted_and_restored_and_each_view_follows(user):
    lesson = add(user)["id"]
    for route, fields, views in (
        ("pause", {"status": "paused"}, ["all", "mine", "paused"]),
        ("restore", {"status": "active"}, ["all", "mine"]),
        ("mute", {"muted": True}, ["all", "mine", "muted"]),
        ("unmute", {"muted": False}, ["all", "mine"]),
        ("delete", {"status": "deleted"}, ["deleted"]),
        ("restore", {"status": "active"}, ["all", "mine"]),
    ):
        assert_holds(post(user, route, id=lesson), id=lesson, **fields)
        every = ["all", "mine", "shared", "paused", "drafts", "muted", "deleted"]
        assert [view for view in every if lesson in listed(user, view)] == views


def test_a_proposal_is_reviewed_approved_as_it_was_read_and_made_private_again(host, user, admin):
    proposal = add(user, "everyone")
    assert_shape(proposal, {"source": RELATED})
    lesson = proposal["source"]["id"]
    assert get(user, "lesson", {"proposal": RELATED}, id=lesson)["proposal"]["id"] == proposal["id"]
    queue = get(admin, "lessons", {**LIST, "names": {user.id: str}}, view="review", q="quokka", sort="oldest", page=0)
    [read] = queue["lessons"]
    assert_holds(read, id=proposal["id"], status="proposed", user=user.id, examples=[PROMPT])

    assert_refused(send(admin, "approve", json.dumps({"id": read["id"], "seen_at": read["updated_at"] - 1})), 400)
    approved = post(admin, "approve", id=read["id"], seen_at=read["updated_at"])
    assert_holds(approved, id=lesson, status="active", audience="everyone")
    other = host.add_user()
    assert_holds(get(other, "lesson", CARD, id=lesson), user=None, mine=False, changeable=False)
    assert_refused(send(other, "pause", json.dumps({"id": lesson})), 403)
    assert_holds(post(user, "share", id=lesson, audience="private"), id=lesson, audience="private")
    assert_refused(send(other, "lesson", id=lesson), 404)


def test_a_proposal_to_a_group_is_declined_with_a_reason_and_dismissed(host, user, admin):
    group = f"group:{host.add_group(f'Team {uuid.uuid4().hex}', user)}"
    lesson = add(user, always=True)["id"]  # Sharing drops the examples; one that always applies is not expanded.
    proposal = post(user, "share", id=lesson, audience=group)
    assert_holds(proposal, status="proposed", audience=group, source_id=lesson)
    assert_holds(post(admin, "decline", id=proposal["id"], reason="Not here."), status="declined", note="Not here.")
    post(user, "delete", id=proposal["id"])
    assert_holds(get(user, "lesson", CARD, id=lesson), proposal=None, status="active")


def test_a_reply_shows_its_lessons_and_takes_thumbs_and_verdicts(user):
    lesson, reply = add(user)["id"], user.ask(PROMPT).id
    shown = get(user, "reply", REPLY, reply=reply)
    assert_holds(shown, model="alpha", prompt=PROMPT, gone=0, thumb="none")
    assert_holds(shown["lessons"][0], id=lesson, verdict=None, judged=True, withheld=False)
    for fields, thumb, verdict in (
        ({"thumb": "down"}, "down", None),
        ({"thumb": "up"}, "up", None),
        ({"id": lesson, "verdict": "did_not_apply"}, "up", "did_not_apply"),
        ({"id": lesson, "verdict": "none"}, "up", None),
        ({"thumb": "none"}, "none", None),
        ({"id": lesson, "verdict": "wrong"}, "down", "wrong"),
        ({"id": lesson, "verdict": "none", "thumb": "none"}, "none", None),
    ):
        rated = post(user, "rate", REPLY, reply=reply, **fields)
        assert (rated["thumb"], rated["lessons"][0]["verdict"]) == (thumb, verdict)


def test_a_prompt_is_tried(user):
    lesson = add(user)["id"]
    shape = {"text": str, "lessons": [{**CARD, "used": bool, "relevance": NUMBER, "basis": str}]}
    tried = post(user, "try", shape, prompt=PROMPT, model="alpha")
    assert TEXT in tried["text"] and lesson in [card["id"] for card in tried["lessons"] if card["used"]]


def test_a_file_is_previewed_imported_and_exported(user):
    content = json.dumps({"text": TEXT, "examples": [PROMPT]})
    assert_shape(upload(user, content, dry_run="true"), {"summary": str, "adds": bool})
    assert listed(user, "mine") == []
    assert [upload(user, content)["adds"] for _ in range(2)] == [True, False]
    assert_shape(upload(user, '{"text": 5}'), {"detail": str})

    header, *rows = map(json.loads, send(user, "export", format="jsonl").text.splitlines())
    assert header["lessonbook"] >= 1 and header["whole_store"] is False
    assert ("lessons", TEXT) in [(row["table"], row.get("text")) for row in rows]
    table = send(user, "export", format="csv")
    assert "csv" in table.headers["content-type"] and TEXT in table.text


def test_an_admin_imports_for_everyone(user, admin):
    assert upload(admin, json.dumps({"text": TEXT, "examples": [PROMPT]}), shared="true")["adds"]
    assert len(listed(user, "shared")) == 1


def test_insights_have_counts_days_trust_issues_and_lift(host, user):
    reply, model = user.ask("hello").id, f"model-{uuid.uuid4().hex}"
    post(user, "rate", {}, reply=reply, thumb="up")
    with Lessonbook(host.store_target, create=False) as book:
        for _ in range(3):
            book.log_error(model, "code", TimeoutError("no answer"), user=user.id)
        book.log_error(model, "code", TimeoutError("no answer"), user=model)
    lift = {**dict.fromkeys(["effect", "low", "high"], (*NUMBER, NULL)), "holdout": NUMBER}
    lift |= dict.fromkeys(["given", "withheld", "chats_needed"], int)
    days = [{"at": NUMBER, "ups": int, "downs": int}]
    try:
        shape = {"counts": COUNTS, "days": days, "trust": [TRUST], "issues": [KNOWN_ISSUE], "lift": lift}
        assert model in [issue["model"] for issue in get(host.admin, "insights", shape)["issues"]]
    finally:
        for reporter in (user.id, model):
            run_json("--db", host.store_target, "erase-user", reporter, "--yes")


def test_health_describes_the_store_the_embedder_and_the_files(host, request):
    shape = {
        "store": {"kind": str, "location": str},
        "replicated": bool,
        "embedder": NULL if request.config.getoption("--no-embedder") else {"name": str, "problem": str},
        "expansions_waiting": int,
        "expansion_problem": str,
        "last_error": (dict, NULL),
        "versions": {"action_feedback.py": str},
        "warnings": list,
    }
    health = get(host.admin, "health", shape)
    assert health["store"]["kind"] == "sqlite"
    if health["last_error"]:
        assert_shape(health["last_error"], {"at": NUMBER, "file": str, "cause": str})


def test_every_route_answers_401_without_a_token(user):
    for route in READING:
        assert_refused(send(user, route, token=False), 401)
    for route in [*CHANGING, "add", "approve", "decline", "rate", "try", "import"]:
        assert_refused(send(user, route, "{}", token=False), 401)


def test_what_is_for_admins_answers_403(user):
    for route, body in (("insights", None), ("health", None), ("approve", "{}"), ("decline", "{}")):
        assert_refused(send(user, route, body), 403)
    assert_refused(send(user, "lessons", view="review"), 403)
    assert_refused(send(user, "import", TEXT, shared="true"), 403)


def test_what_does_not_exist_answers_404(user):
    assert_refused(send(user, "nonsense"), 404)
    assert_refused(send(user, "lesson", id="absent"), 404)
    assert_refused(send(user, "reply", reply="absent"), 404)
    assert_refused(send(user, "rate", json.dumps({"reply": "absent", "thumb": "up"})), 404)
    for route in CHANGING:
        fields = {"edit": FORM, "share": {"audience": "everyone"}}.get(route, {})
        assert_refused(send(user, route, json.dumps({"id": "absent", **fields})), 404)


def test_bad_input_answers_400(user):
    assert_refused(send(user, "add", json.dumps({**FORM, "text": " "})), 400)
    assert_refused(send(user, "add", "not JSON"), 400)
    assert_refused(send(user, "try", json.dumps({"prompt": " ", "model": "alpha"})), 400)
    assert_refused(send(user, "lessons", view="nonsense"), 400)
    assert_refused(send(user, "lessons", page="first"), 400)
    assert_refused(send(user, "export", format="nonsense"), 400)


def test_install_and_doctor_print_their_json_and_the_functions_keep_their_ids(host, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LESSONBOOK_DATABASE_URL", raising=False)
    monkeypatch.setenv("OPENWEBUI_TOKEN", host.admin.token)
    assert_shape(run_json("install", "--url", host.url), {"changes": list})
    report = run_json("doctor", "--url", host.url)
    assert_shape(report, {"healthy": bool, "findings": [{"check": str, "state": str, "detail": str, "fix": str}]})
    installed = {function["id"] for function in host.admin.get("/api/v1/functions/")}
    assert {"lessonbook_filter", "lessonbook_feedback", "lessonbook_sync"} <= installed
