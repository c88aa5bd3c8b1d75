"""Programs written for 1.0.0: every documented call, with every documented argument."""

import json
import random
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

import lessonbook
from lessonbook import (
    Candidate,
    DeterministicRun,
    EmbedderError,
    Episode,
    Injection,
    InvalidInputError,
    KnownIssue,
    Lesson,
    Lessonbook,
    Lift,
    LimitError,
    LocalEmbedder,
    NotAllowedError,
    NotFoundError,
    OpenAIEmbedder,
    Settings,
    StoreError,
    Trust,
    seed_everything,
)
from tests.release.recorded import EUR, INVOICE, METRIC, PARCEL, Words
from tests.release.shapes import COUNTS, MANIFEST, USER_COUNTS, assert_holds, assert_shape

REASONS = [
    "dont_like_the_style",
    "too_verbose",
    "not_helpful",
    "not_factually_correct",
    "didnt_fully_follow_instructions",
    "refused_when_it_shouldnt_have",
    "being_lazy",
    "other",
]


def ids(records):
    return [record.id for record in records]


def test_a_book_opens_with_every_option(tmp_path):
    examples, embedded = ["Label this parcel", "How heavy is the shipment?", "Weigh the pallet", "Fill in the form"], []

    def chat(messages):
        assert all({"role", "content"} <= message.keys() for message in messages)
        return json.dumps({"when": "stating shipping weights", "examples": examples, "near_misses": ["My diet"]})

    class Watched(Words):
        def embed(self, texts):
            embedded.extend(texts)
            return super().embed(texts)

    options = {"clock": lambda: 1_700_000_000.0, "settings": Settings(top_k=0), "max_episodes": 1, "create": True}
    with Lessonbook(store=tmp_path / "a.db", embedder=Watched(), chat=chat, **options) as book:
        lesson = book.add_lesson(METRIC, PARCEL)
        assert (lesson.when, lesson.examples, lesson.created_at) == ("stating shipping weights", (*examples,), 1.7e9)
        assert any(METRIC in text for text in embedded)
        assert book.inject_for(PARCEL).text == ""
        assert METRIC in book.inject_for(PARCEL, top_k=1).text
        for task in ("Deploy the app", "Tidy the logs"):
            book.remember(task, "success")
        assert [episode.task for episode in book.recent()] == ["Tidy the logs"]
    with pytest.raises(StoreError):
        book.lessons()
    with Lessonbook(str(tmp_path / "a.db"), create=False) as book:
        assert ids(book.lessons()) == [lesson.id]
    with pytest.raises(StoreError):
        Lessonbook(tmp_path / "absent.db", create=False)
    for arguments in ((":memory:",), ()):
        Lessonbook(*arguments).close()
        assert (tmp_path / "lessons.db").exists() == (not arguments)


def test_lessons_are_added_found_edited_paused_deleted_restored_and_proposed(book, clock):
    details = {"when": "billing", "examples": ["Bill the client"], "near_misses": ["Pay my rent"], "models": ["alpha"]}
    own = book.add_lesson(text=EUR, trigger=INVOICE, user="ann", always=False, **details)
    clock.advance(1)
    shared = book.add_lesson(METRIC, PARCEL)
    assert isinstance(own, Lesson)
    assert (own.text, own.user, own.shared, own.status, own.when) == (EUR, "ann", False, "active", "billing")
    assert (own.examples, own.near_misses, own.models) == (("Bill the client",), ("Pay my rent",), ("alpha",))
    assert (own.triggers, own.always, own.uses, own.ups, own.downs) == ((INVOICE,), False, 0, 0, 0)
    assert (shared.user, shared.shared, shared.audience) == (None, True, "everyone")
    assert set(book.add_lesson(METRIC, "Weigh the pallet").triggers) == {PARCEL, "Weigh the pallet"}
    assert ids(book.lessons()) == [own.id, shared.id]

    assert ids(book.search(query=INVOICE, limit=1, user="ann")) == [own.id]
    assert own.id not in ids(book.search(INVOICE, user="bob"))
    for previous in (PARCEL, [INVOICE, PARCEL]):
        assert ids(book.search("shorter", 1, user="ann", previous=previous)) == [shared.id]

    changes = {"text": "Use GBP.", "when": "paying", "examples": ("Pay",), "near_misses": ("Play",), "models": ()}
    edited = book.edit_lesson(lesson=own, always=True, **changes)
    assert ({key: getattr(edited, key) for key in changes}, edited.always, edited.id) == (changes, True, own.id)

    assert book.pause_lesson(lesson=shared.id).status == "paused"
    assert book.inject_for(PARCEL).text == ""
    assert book.restore_lesson(lesson=shared).status == "active"
    assert book.delete_lesson(lesson=own, user="ann") is None
    assert ids(book.lessons()) == [shared.id]
    assert book.restore_lesson(own.id).status == "active"

    proposal = book.propose_lesson(lesson=own, user="ann")
    assert (proposal.status, proposal.source_id, proposal.text) == ("proposed", own.id, "Use GBP.")
    assert proposal.triggers == proposal.examples == ()
    assert "GBP" not in book.inject_for("Pay", user="bob").text
    assert_shape(book.stats(), COUNTS)
    assert_holds(book.stats(), lessons=2, shared=1, proposed=1)
    assert_shape(book.stats(user="bob"), USER_COUNTS)
    assert_holds(book.stats(user="bob"), lessons=1, shared=1, proposed=0)


def test_an_injection_is_rated_and_the_rating_counts_for_its_lesson_and_model(book):
    lesson = book.add_lesson(EUR, INVOICE)
    assert book.best_model() is None
    injection = book.inject_for(
        prompt="shorter", model="alpha", user="ann", domain="billing", previous=[INVOICE], top_k=2, record=True
    )
    assert isinstance(injection, Injection) and EUR in injection.text
    assert (ids(injection.lessons), injection.model, injection.domain) == ([lesson.id], "alpha", "billing")
    [candidate] = injection.candidates
    assert isinstance(candidate, Candidate) and candidate.why and 0.5 <= candidate.relevance <= 1
    assert (candidate.lesson.id, candidate.used, candidate.withheld) == (lesson.id, True, False)

    for reason in REASONS:
        book.report_outcome(injection.id, False, reason=reason)
    assert_holds(book.stats(), ratings=1, ups=0, downs=1)
    assert book.report_outcome(injection=injection, success=True, prompt=INVOICE, user="ann") is None
    [rated] = book.lessons()
    assert (rated.uses, rated.ups, rated.downs) == (1, 1, 0) and rated.confidence > lesson.confidence

    book.report_outcome(book.inject_for("Tell a joke", "beta"), False)
    [trust] = book.trust(model="alpha", domain="billing")
    assert isinstance(trust, Trust) and 0 <= trust.low < trust.estimate < trust.high <= 1
    assert (trust.model, trust.domain, trust.count) == ("alpha", "billing", 1)
    assert {("alpha", None), ("beta", None)} <= {(row.model, row.domain) for row in book.trust()}
    assert (book.best_model(domain="billing").model, book.best_model(among=["beta"]).model) == ("alpha", "beta")
    lift = book.lift()
    assert isinstance(lift, Lift) and lift.summary == str(lift) != ""
    assert (lift.effect, lift.low, lift.high, lift.given, lift.withheld) == (None, None, None, 0, 0)

    with pytest.raises(NotFoundError):
        book.report_outcome(book.inject_for(INVOICE, record=False), True)


@pytest.mark.parametrize(("verdict", "given_again"), [("wrong", False), ("did_not_apply", False), ("ignored", True)])
def test_a_verdict_holds_for_the_user_who_gave_it(book, verdict, given_again):
    lesson, prompt = book.add_lesson(EUR, INVOICE), f"{INVOICE} in March"
    book.report_outcome(book.inject_for(prompt, user="ann"), False, verdicts={lesson.id: verdict}, prompt=prompt)
    assert [EUR in book.inject_for(prompt, user=user).text for user in ("ann", "bob")] == [given_again, True]


def test_errors_become_known_issues_and_lessons(book):
    errors = [book.log_error("alpha", "extraction", TimeoutError("no answer")) for _ in range(3)]
    [issue] = book.known_issues()
    assert isinstance(issue, KnownIssue) and isinstance(issue.advice, str) and "TimeoutError" in issue.line
    assert (issue.model, issue.domain, issue.kind, issue.count) == ("alpha", "extraction", "TimeoutError", 3)
    warned = book.inject_for("Extract the dates", "alpha", domain="extraction")
    assert [one.kind for one in warned.known_issues] == ["TimeoutError"] and "TimeoutError" in warned.text
    assert book.resolve(errors[0]) is None

    error = book.log_error(model="beta", domain="extraction", error="hallucinated dates", user="ann")
    lesson = book.resolve(error=error, resolution="added validation", lesson="Extract dates as ISO-8601.", user="ann")
    assert (type(error), lesson.text, lesson.user) == (str, "Extract dates as ISO-8601.", "ann")
    text = book.inject_for("extract dates from the contract", "beta", user="ann", domain="extraction").text
    assert "ISO-8601" in text and "hallucinated dates" in text


def test_episodes_are_remembered_recalled_and_forgotten(book, clock):
    steps = [{"tool": "shell"}, "got AccessDenied"]
    own = book.remember(task="Deploy the app", outcome="fail", steps=steps, notes="No role", tags=["ops"], user="ann")
    assert isinstance(own, Episode)
    assert (own.task, own.outcome, list(own.steps), own.notes) == ("Deploy the app", "fail", steps, "No role")
    assert (own.tags, own.user, own.created_at, own.score) == (("ops",), "ann", clock(), None)
    clock.advance(1)
    shared = book.remember("Deploy the app again", "partial")

    [found] = book.recall(query="deploying the app", limit=2, user="ann", outcome="fail", min_score=0.1)
    assert found.id == own.id and 0.1 <= found.score <= 1
    assert (ids(book.recall("deploying the app")), book.recall("a pancake recipe")) == ([shared.id], [])
    assert "No role" in book.tried_before(task="deploy the app", limit=2, user="ann")
    assert book.tried_before("a pancake recipe") == ""
    assert ids(book.recent(user="ann")) == [shared.id, own.id]
    assert ids(book.recent(limit=1, user="ann", outcome="fail")) == [own.id]
    assert_holds(book.stats(), episodes=2, episodes_fail=1, episodes_partial=1, episodes_success=0)
    assert book.forget(episode=own, user="ann") is book.forget(shared.id) is None
    assert book.recent(user="ann") == []


def test_each_kind_of_refusal_raises_its_error_and_stores_nothing(book):
    private, shared = book.add_lesson(EUR, user="ann"), book.add_lesson(METRIC)
    before = book.stats()
    for error, call in (
        (InvalidInputError, lambda: book.add_lesson(" ")),
        (InvalidInputError, lambda: book.remember("Deploy", "fine")),
        (InvalidInputError, lambda: book.edit_lesson(shared, text=" ")),
        (LimitError, lambda: book.add_lesson("long " * 1_000_000)),
        (NotFoundError, lambda: book.pause_lesson("absent")),
        (NotFoundError, lambda: book.delete_lesson(private, user="bob")),
        (NotAllowedError, lambda: book.delete_lesson(shared, user="bob")),
    ):
        with pytest.raises(error):
            call()
    assert book.stats() == before


def test_a_run_is_repeated_from_its_manifest():
    with DeterministicRun(seed=7, freeze_time=1_800_000_000) as run:
        drawn = random.random(), np.random.random(), time.time()
    assert drawn == (random.Random(7).random(), np.random.RandomState(7).random(), 1_800_000_000)
    assert time.time() != 1_800_000_000
    assert_shape(run.manifest(), MANIFEST)
    assert run.manifest()["versions"]["lessonbook"] == lessonbook.__version__
    saved = {"seed": 7, "freeze_time": 1.8e9, "versions": {"python": "3.12.0", "numpy": "2.0.0", "lessonbook": "1.0.0"}}
    for manifest in (run.manifest(), saved):
        with DeterministicRun.from_manifest(manifest=manifest):
            assert (random.random(), np.random.random(), time.time()) == drawn
    with DeterministicRun(freeze_time=datetime.fromtimestamp(1_800_000_000, UTC)):
        assert seed_everything(seed=7) == 7
        assert (random.random(), np.random.random(), time.time()) == drawn


def test_the_openai_embedder_calls_its_endpoint_and_keeps_the_name_of_its_vectors():
    seen = []

    class Endpoint(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            seen.append((self.path, self.headers["Authorization"], body["model"], body["input"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"data": [{"index": 0, "embedding": [0.0, 1.0]}]}).encode())

    with HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        embedder = OpenAIEmbedder(model="small", base_url=url, api_key="a-key", timeout=30)
        assert [list(row) for row in embedder.embed(["hello"])] == [[0.0, 1.0]]
    assert (seen, embedder.name) == ([("/v1/embeddings", "Bearer a-key", "small", ["hello"])], "openai:small")


def test_the_local_embedder_loads_on_first_use_and_keeps_the_name_of_its_vectors(tmp_path):
    assert LocalEmbedder().name == "onnx:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    empty = LocalEmbedder(model=tmp_path, prefix="query: ")
    assert empty.name == f"onnx:{tmp_path}:query: "
    with pytest.raises(EmbedderError):
        empty.embed(["hello"])
