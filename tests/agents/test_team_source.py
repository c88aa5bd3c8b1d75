"""Following a team's lessons when its Open WebUI changes them, is slow or is away. tests/host tries the real one."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lessonbook.cli.main import main
from tests.support.host import wait_until

EUR = "Invoices are in EUR."


class Team(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Answers)
        self.texts, self.may_answer, self.url = [EUR], threading.Event(), f"http://127.0.0.1:{self.server_port}"
        self.may_answer.set()


class Answers(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.may_answer.wait()
        blank = {"when": "", "always": False, "until": None, "zone": "", "examples": [], "near_misses": []}
        lessons = [{**blank, "text": text} for text in self.server.texts]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"version": "0.12.4", "lessons": lessons, "left_out": 0}).encode())

    def log_message(self, *_):
        pass


def command(*words):
    with pytest.raises(SystemExit) as ended:
        main([*words, "--db", "~/.lessonbook/lessons.db"])
    assert ended.value.code == 0


@pytest.fixture
def team(home_book, monkeypatch, capsys):
    monkeypatch.setenv("OPENWEBUI_TOKEN", "the-token")
    with Team() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command("import", "--url", server.url)
        capsys.readouterr()
        yield server
        server.may_answer.set()
        server.shutdown()


@pytest.mark.parametrize("texts", [["Invoices are in CHF."], []])
def test_the_store_follows_a_change_the_last_removal_and_what_comes_after(team, home_book, texts):
    for team.texts in (texts, [EUR]):
        command("import", "--url", team.url)
        assert [(one.text, one.status) for one in home_book.lessons()] == [(text, "active") for text in team.texts]


def test_a_slow_host_holds_up_no_session_and_its_lessons_come_with_a_later_prompt(team, agent_in):
    team.may_answer.clear()
    team.texts = [EUR, "Queue names are lower case."]
    agent = agent_in()
    assert EUR in (opening := agent.starts()) and "Queue" not in opening

    team.may_answer.set()
    wait_until(lambda: "lower case" in agent.hears("name the new queue")[0])


def test_offline_a_session_has_what_was_there_and_its_user_is_told(team, agent_in):
    team.shutdown()
    team.server_close()

    told, shown = agent_in().send("SessionStart", source="startup")

    assert EUR in told and "Cannot reach" in shown


def test_undoing_the_import_ends_the_following(team, agent_in, capsys):
    command("undo-import")
    capsys.readouterr()

    assert agent_in().starts() == ""
