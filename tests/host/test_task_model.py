"""Which model does our background tasks on the real host, and exactly what its provider is sent."""

import json
import threading
import uuid
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import lessonbook
from tests.support.host import EVERYONE
from tests.support.provider import Answer

PROMPT = "### Task: answer the test."
SCHEMA = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
PLAIN = {"model": "alpha", "messages": [{"role": "user", "content": PROMPT}], "stream": False, "max_tokens": 777}
FORMAT = {"type": "json_schema", "json_schema": {"name": "trial", "strict": True, "schema": SCHEMA}}

DRIVER = f"""
import sys

sys.path.insert(0, {str(Path(lessonbook.__file__).parents[1])!r})
from lessonbook.errors import ModelError
from lessonbook.openwebui.host import model_choice, task_model
from lessonbook.records.models import ModelRequest
del sys.path[0]

class Action:
    async def action(self, body, __request__):
        __request__.state.metadata = {{"chat_id": "a private chat", "task": "chat"}}
        arguments = body["arguments"]
        if "question" in arguments:
            arguments["question"] = ModelRequest(**arguments["question"])
        request = __request__ if body["borrow"] else None
        function = (vars(task_model) | vars(model_choice))[body["call"]]
        try:
            result = {{"value": await function(__request__.app, request, **arguments)}}
        except ModelError as error:
            result = {{"refusal": str(error), "status": error.status, "retry_after": error.retry_after}}
        return {{**result, "bypass_left_behind": hasattr(__request__.state, "bypass_filter")}}
"""
PIPE = """
import json

class Pipe:
    async def pipe(self, body, __metadata__):
        return json.dumps(__metadata__)
"""


@contextmanager
def installed(host, name, content):
    form = {"id": name, "name": name, "content": content, "meta": {"description": "For one test."}}
    host.admin.post("/api/v1/functions/create", form)
    host.admin.post(f"/api/v1/functions/id/{name}/toggle")
    host.refresh_models()
    try:
        yield name
    finally:
        host.admin.delete(f"/api/v1/functions/id/{name}/delete")
        host.refresh_models()


@pytest.fixture(scope="module")
def drive(running_host):
    def call(name, borrow=False, **arguments):
        click = {"model": "beta", "chat_id": "", "id": "none", "session_id": "none"}
        body = {**click, "call": name, "borrow": borrow, "arguments": arguments}
        return running_host.admin.post("/api/chat/actions/task_driver", body)

    with installed(running_host, "task_driver", DRIVER):
        yield call


@pytest.fixture
def choose(drive, user):
    """The chosen model's id, or the sentence that says why there is none."""

    def call(chat_model="", chosen_model="", user_id=user.id):
        result = drive("task_model_candidates", user_id=user_id, chat_model=chat_model, named_model=chosen_model)
        return result["value"][0] if "value" in result else result["refusal"]

    return call


@pytest.fixture
def ask(drive, user):
    def call(model="alpha", schema=None, user_id=user.id, borrow=False, prompt=PROMPT):
        question = {"task": "trial", "prompt": prompt, "max_tokens": 777, "schema": schema}
        return drive("ask_task_model", borrow, user_id=user_id, model=model, question=question)

    return call


@pytest.fixture
def undo():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def configure(host, undo):
    """Change the host's settings under a path until the test ends."""

    def change(path, update="/update", **values):
        before = host.admin.get(path)
        undo.callback(host.refresh_models)
        undo.callback(host.admin.post, path + update, before)
        host.admin.post(path + update, before | values)
        host.refresh_models()

    return change


@pytest.fixture
def add_model(host, undo):
    def add(name=None, **options):
        name = host.add_model(name or f"model-{uuid.uuid4().hex[:8]}", **options)
        undo.callback(host.refresh_models)
        undo.callback(host.admin.post, "/api/v1/models/model/delete", {"id": name})
        return name

    return add


@pytest.fixture
def pipe(host, undo, add_model):
    return add_model(undo.enter_context(installed(host, "acting_pipe", PIPE)))


@pytest.fixture
def first_model(provider, undo, add_model, host):
    """Puts a further model at the head of the provider's list."""

    def add(**options):
        undo.callback(host.refresh_models)
        undo.callback(provider.models.remove, "first")
        provider.models.insert(0, "first")
        return add_model("first", **options)

    return add


@pytest.fixture
def ollama(undo, configure):
    """An Ollama on loopback with the model "tiny:1b". Its `chats` are the bodies that it was sent."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            self.send(200, {"models": [{"name": "tiny:1b", "model": "tiny:1b"}], "version": "0.12.0"})

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.chats += [body] * (self.path == "/api/chat")
            self.send(*server.reply)

        def send(self, status, content):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

    server = undo.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
    server.chats, server.reply = [], (200, {"model": "tiny:1b", "message": {"content": "From Ollama."}, "done": True})
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    undo.callback(server.shutdown)
    url = f"http://127.0.0.1:{server.server_port}"
    configure("/ollama/config", ENABLE_OLLAMA_API=True, OLLAMA_BASE_URLS=[url], OLLAMA_API_CONFIGS={})
    return server


def user_whose_default_is(host, model):
    user = host.add_user(role="admin")  # Open WebUI 0.10.0 fails to save anyone else's settings.
    user.post("/api/v1/users/user/settings/update", {"ui": {"models": [model]}})
    return user.id


def sent(provider):
    return [call.body for call in provider.calls_of("task", PROMPT)]


def test_the_valve_comes_before_the_task_model_and_that_before_the_chats_model(choose, configure):
    assert choose("beta") == "beta"
    configure("/api/v1/tasks/config", TASK_MODEL_EXTERNAL="one-system")
    assert choose("beta") == choose() == "one-system"
    assert choose("beta", "alternating") == "alternating"


def test_a_valve_that_names_no_model_is_reported(choose):
    assert "expansion_model valve names gamma" in choose("beta", "gamma")


def test_a_local_chat_never_goes_to_the_external_task_model(choose, configure, ollama, add_model):
    configure("/api/v1/tasks/config", TASK_MODEL_EXTERNAL="beta")
    assert choose(add_model("tiny:1b")) == "tiny:1b"


def test_without_a_chat_the_users_default_comes_before_the_hosts(host, choose, configure):
    configure("/api/v1/configs/models", "", DEFAULT_MODELS="gone,beta")
    assert choose() == choose(user_id="") == choose(user_id="deleted") == "beta"
    assert choose(user_id=user_whose_default_is(host, "one-system")) == "one-system"


def test_a_pipe_and_a_hidden_model_at_the_head_of_the_list_are_passed_over(host, choose, pipe, first_model):
    first_model(hidden=True)
    assert choose() == choose(user_id="") == choose(user_id=user_whose_default_is(host, pipe)) == "alpha"


def test_a_chat_with_an_unfit_model_gets_no_stand_in(host, choose, undo, pipe, add_model):
    private = {"id": "private", "name": "Private", "base_model_id": "beta", "meta": {}, "params": {}}
    host.admin.post("/api/v1/models/create", {**private, "access_grants": []})
    undo.callback(host.admin.post, "/api/v1/models/model/delete", {"id": "private"})
    causes = {
        pipe: "is a Pipe",
        add_model(base=pipe): "is a Pipe",
        add_model(base="beta", hidden=True): "is hidden",
        add_model(base="gone"): "has lost its base model",
        undo.enter_context(host.arena("alpha", "beta")): "is an arena",
        "of-a-direct-connection": "is not one of this server's models",
        "private": "is not available to this user",
    }
    for model, cause in causes.items():
        refusal = choose(model)
        assert f"{model} {cause}" in refusal and "expansion_model" in refusal


def test_an_admin_may_name_a_pipe_or_a_hidden_model(choose, configure, pipe, add_model):
    hidden = add_model(base="beta", hidden=True)
    assert choose("alpha", pipe) == pipe
    configure("/api/v1/tasks/config", TASK_MODEL_EXTERNAL=hidden)
    assert choose(pipe) == choose() == hidden


def test_a_user_without_any_model_is_told_the_remedy(host, user, choose, undo, provider):
    def grant(model, grants):
        host.admin.post("/api/v1/models/model/access/update", {"id": model, "access_grants": grants})

    for model in {*provider.models, *(model["id"] for model in user.get("/api/models")["data"] if model.get("preset"))}:
        undo.callback(grant, model, EVERYONE)
        grant(model, [])
    assert "An admin can name one" in choose()


@pytest.mark.parametrize("user_id", ["", "deleted"])
def test_a_question_without_a_schema_is_the_plainest_request(ask, provider, user_id):
    provider.task = lambda call: "An answer."
    assert ask(user_id=user_id)["value"] == "An answer."
    assert sent(provider) == [PLAIN]


def test_a_schema_is_sent_as_a_strict_response_format(ask, provider):
    ask(schema=SCHEMA)
    assert sent(provider) == [PLAIN | {"response_format": FORMAT}]


@pytest.mark.parametrize("limits", [{"stop": ["}"], "max_tokens": 5}, {"custom_params": {"stop": '["}"]'}}, {}])
def test_a_workspace_models_stop_limit_and_system_prompt_are_not_inherited(ask, provider, add_model, limits):
    ask(add_model(base="alpha", params={"system": "Talk like a pirate.", **limits}))
    assert sent(provider) == [PLAIN]


def test_a_base_models_own_stop_and_limit_are_overridden(host, ask, provider, first_model):
    host.require(0, 12)
    ask(first_model(params={"stop": ["}"], "max_tokens": 5}))
    assert sent(provider) == [PLAIN | {"model": "first", "stop": None}]


def test_the_admins_task_parameters_apply_except_to_the_plain_request(host, ask, provider, configure, add_model):
    host.require(0, 11, 1)
    params = {"temperature": 0.25, "max_tokens": 9, "stop": ["\n"], "custom_params": {"reasoning_effort": "low"}}
    configure("/api/v1/tasks/config", TASK_MODEL_PARAMS=params)

    ask(add_model(base="alpha", params={"stop": ["}"], "temperature": 1.5, "seed": 7}), SCHEMA)
    ask()

    tuned = PLAIN | {"response_format": FORMAT, "temperature": 0.25, "reasoning_effort": "low", "seed": 7}
    assert sent(provider) == [tuned, PLAIN]


def test_ollama_gets_the_schema_as_its_format_and_the_limit_as_an_option(ask, ollama, add_model):
    model = add_model(base="tiny:1b", params={"stop": ["}"], "max_tokens": 5, "system": "Talk like a pirate."})

    assert ask(model, SCHEMA)["value"] == ask(model)["value"] == "From Ollama."

    plain = {"model": "tiny:1b", "messages": PLAIN["messages"], "stream": False, "options": {"num_predict": 777}}
    plain["think"] = False
    assert ollama.chats == [plain | {"format": SCHEMA}, plain]


def test_ollama_gets_the_admins_task_parameters_in_its_own_form(host, ask, ollama, configure):
    host.require(0, 11, 1)
    configure("/api/v1/tasks/config", TASK_MODEL_PARAMS={"temperature": 0.25, "max_tokens": 9, "think": True})
    ask("tiny:1b", SCHEMA)
    [chat] = ollama.chats
    assert (chat["options"], chat["think"]) == ({"temperature": 0.25, "num_predict": 777}, True)


def test_the_admins_default_parameters_apply_beneath_a_models_own(host, ask, ollama, configure, add_model):
    host.require(0, 11, 1)
    configure("/api/v1/configs/models", "", DEFAULT_MODEL_PARAMS={"num_ctx": 16_384, "seed": 1, "stop": ["}"]})
    ask(add_model("tiny:1b", params={"seed": 2}))
    assert [chat["options"] for chat in ollama.chats] == [{"num_ctx": 16_384, "seed": 2, "num_predict": 777}]


def test_ollama_is_sent_no_task_and_no_limit_beyond_its_window(ask, ollama, add_model):
    refused = ask("tiny:1b", prompt="1" * 5_000)
    assert (refused["status"], "raise its num_ctx" in refused["refusal"], ollama.chats) == (413, True, [])
    ask("tiny:1b", prompt="1" * 3_596)
    ask(add_model(base="tiny:1b", params={"num_ctx": 8_192}), prompt="1" * 5_000)
    assert [chat["options"]["num_predict"] for chat in ollama.chats] == [500, 777]


def test_a_borrowed_request_lends_no_metadata_and_is_left_as_it_was(ask, pipe):
    result = ask(pipe, borrow=True)
    assert json.loads(result["value"]) == {"task": "lessonbook_trial"}
    assert not result["bypass_left_behind"]


def test_a_connection_that_uses_the_session_works_with_a_borrowed_request(host, ask, configure):
    configure("/openai/config", OPENAI_API_CONFIGS={"0": {"auth_type": "session"}})
    assert "value" in ask(borrow=True)
    assert "refusal" in ask()


def test_a_refusal_keeps_the_providers_status_and_words_on_one_short_line(ask, provider):
    provider.task = lambda call: Answer("response_format is\nnot supported. " + "Sorry. " * 500, status=422)

    result = ask(schema=SCHEMA)

    assert result["status"] == 422 and "response_format is not supported." in result["refusal"]
    assert len(result["refusal"]) < 400 and "\n" not in result["refusal"]
    assert len(sent(provider)) == 1


@pytest.mark.parametrize(
    ("header", "seconds"),
    [({"Retry-After": "60"}, 60), ({"retry-after-ms": "1500"}, 1.5), ({"Retry-After": "soon"}, 0), ({}, 0)],
)
def test_a_refusal_keeps_the_providers_retry_after(host, ask, provider, header, seconds):
    host.require(0, 12)
    provider.task = lambda call: Answer("Slow down.", status=429, headers=header)
    assert ask()["retry_after"] == seconds


@pytest.mark.parametrize(
    ("answer", "cut_off"),
    [
        (Answer("", finish_reason="length"), True),
        (Answer(""), True),
        (Answer(f"<think>{'Hmm. ' * 1_000}</think> The ans", finish_reason="length"), True),
        (Answer("On and on. " * 500, finish_reason="length"), False),
    ],
)
def test_an_answer_that_was_cut_off_is_no_answer_unless_the_model_rambled(ask, provider, answer, cut_off):
    provider.task = lambda call: answer
    assert ("was cut off" in ask().get("refusal", "")) == cut_off


def test_ollamas_refusal_is_kept_too(ask, ollama):
    ollama.reply = 400, {"error": "invalid format"}
    result = ask("tiny:1b", SCHEMA)
    assert result["status"] == 400 and "invalid format" in result["refusal"]


def test_a_model_that_is_gone_is_reported_without_a_call(ask, provider):
    assert "does not list gamma" in ask("gamma")["refusal"]
    assert sent(provider) == []
