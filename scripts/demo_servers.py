"""The demo once its environment is built: starts the servers, sets them up, and stops them."""

import argparse
import json
import os
import secrets
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import requests

from lessonbook.cli.installer import install
from lessonbook.errors import LessonbookError, describe_error
from scripts.bootstrap import ROOT, say
from scripts.webui import Server, ServerError, fetch_embedding_model, free_port, webui_command, webui_environment

QUESTION = "On which day of the week do we deploy to production?"
CORRECTION = "We deploy to production on Thursdays only."
REWORDING = "Which weekday is our production release day?"
WELCOME = """
Lessonbook is running at {url}

  Email     {email}
  Password  {password}

Try this:
  1. Ask: {question}
  2. Under the reply, click the thumbs-down with the spark, and submit: {correction}
  3. In a new chat, ask: {rewording}
{note}
Chats, lessons and logs are kept in {data}. Ctrl+C stops the demo.
"""
TINY_MODEL_NOTE = """
The default model is tiny. It repeats what it was taught but seldom reasons from it, and it cannot notice
corrections or write examples. Lessonbook finds that out by testing it, which keeps a core busy for some minutes after
your first chats. --ollama or --openai URL shows what a larger model does.
"""
OLLAMA_NOTE = """
Open WebUI sends its built-in tools with each message, about 4,000 tokens, which a CPU takes a minute or more to read.
For quicker replies, turn off the model's capability "Builtin Tools" in the admin's settings for models.
"""


def run_demo(options: argparse.Namespace) -> None:
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.default_int_handler)
    try:
        with ExitStack() as stack, suppress(KeyboardInterrupt):
            servers = _start(options, stack)
            stack.callback(say, "Stopping")
            while True:
                time.sleep(1)
                for server in servers:
                    server.check_alive()
    except (ServerError, LessonbookError) as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(describe_error(error))


def _start(options: argparse.Namespace, stack: ExitStack) -> list[Server]:
    _require_free(options.port)
    url, own_endpoint = f"http://127.0.0.1:{options.port}", options.ollama or options.openai
    key = os.environ.get("OPENAI_API_KEY", "") if options.openai else ""
    if own_endpoint:
        _require_models(own_endpoint.rstrip("/") + ("/api/tags" if options.ollama else "/models"), key)
    account = _account(options.data)
    say("Fetching the embedding model (90 MB, once)")
    embedder = fetch_embedding_model()
    model_port = free_port()
    provider_url = (options.openai or f"http://127.0.0.1:{model_port}/v1").rstrip("/")
    env = webui_environment(options.data, provider_url, account["secret"], embedder)
    env["CORS_ALLOW_ORIGIN"] = f"{url};http://localhost:{options.port}"
    if store := os.environ.get("LESSONBOOK_DATABASE_URL"):
        say("Using the store that LESSONBOOK_DATABASE_URL names")
        env["LESSONBOOK_DATABASE_URL"] = store
    servers = [Server("Open WebUI", webui_command(options.port), f"{url}/health", options.data / "webui.log", env)]
    stack.callback(servers[0].stop)
    if not own_endpoint:
        script = str(ROOT / "scripts" / "model_server.py")
        command = [sys.executable, script, "--model", options.model, "--port", str(model_port)]
        title = f"{options.model} (downloaded once)"
        servers.append(Server(title, command, f"{provider_url}/models", options.data / "model.log"))
        stack.callback(servers[1].stop)
    for server in servers:
        _wait_with_dots(server)

    say("Installing Lessonbook")
    token = _sign_in(url, account, options.data)
    _connect_models(lambda path, body=None: _call(url, path, body, token), options, provider_url, key)
    for change in install(url, token):
        print(f"    {change}")
    steps = {"question": QUESTION, "correction": CORRECTION, "rewording": REWORDING}
    note = OLLAMA_NOTE if options.ollama else "" if options.openai else TINY_MODEL_NOTE
    print(WELCOME.format(url=url, data=options.data, note=note, **account, **steps), flush=True)
    return servers


def _wait_with_dots(server: Server) -> None:
    print(f"==> Starting {server.name} ", end="", flush=True)
    try:
        while not server.is_ready():
            print(".", end="", flush=True)
            time.sleep(2)
    finally:
        print(flush=True)


def _require_free(port: int) -> None:
    with socket.socket() as listener:
        if sys.platform != "win32":  # Else a port that the last run has just left counts as taken.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind(("127.0.0.1", port))
        except OSError as error:
            raise ServerError(f"Cannot use port {port}: {error.strerror}. Choose another with --port.") from None


def _require_models(url: str, key: str) -> None:
    try:
        response = requests.get(url, headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=30)
        response.raise_for_status()
        listing = response.json()
    except requests.HTTPError:
        raise ServerError(f"{url} answered {response.status_code}. Check the URL and OPENAI_API_KEY.") from None
    except requests.RequestException:
        raise ServerError(f"Got no list of models from {url}. Check the URL, and that the server runs.") from None
    if isinstance(listing, dict) and not (listing.get("data") or listing.get("models")):
        raise ServerError(f"{url} lists no models. Add one there first.")


def _account(directory: Path) -> dict[str, str]:
    """The admin's sign-in and the host's secret, made up on the first run."""
    path = directory / "account.json"
    if not path.exists():
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
        account = {"email": "admin@example.com", "password": secrets.token_hex(6), "secret": secrets.token_hex(32)}
        path.write_text(json.dumps(account, indent=2))
    return dict(json.loads(path.read_text()))


def _call(url: str, path: str, body: object = None, token: str = "") -> Any:
    with requests.Session() as session:
        session.trust_env = False  # Loopback needs no proxy.
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        response = session.request(
            "GET" if body is None else "POST", url + path, json=body, headers=headers, timeout=120
        )
    if not response.ok:
        raise ServerError(f"Open WebUI refused {path}: {response.status_code} {response.text[:300]}")
    return response.json()


def _sign_in(url: str, account: dict[str, str], directory: Path) -> str:
    form = {"name": "Admin", "email": account["email"], "password": account["password"]}
    if _call(url, "/api/config").get("onboarding"):
        token = str(_call(url, "/api/v1/auths/signup", form)["token"])
        _call(url, "/api/v1/users/user/settings/update", {"ui": {"showChangelog": False}}, token)
        return token
    try:
        return str(_call(url, "/api/v1/auths/signin", form)["token"])
    except ServerError as error:
        raise ServerError(f"{error}\nIf you changed the password, put it in {directory / 'account.json'}.") from None


def _connect_models(call: Callable[..., Any], options: argparse.Namespace, provider_url: str, key: str) -> None:
    """The host prefers its saved connections to its environment, so each run sets them anew."""
    openai = {"OPENAI_API_BASE_URLS": [provider_url], "OPENAI_API_KEYS": [key], "OPENAI_API_CONFIGS": {}}
    call("/openai/config/update", {"ENABLE_OPENAI_API": not options.ollama, **openai})
    ollama = {"OLLAMA_BASE_URLS": [options.ollama.rstrip("/")] if options.ollama else [], "OLLAMA_API_CONFIGS": {}}
    call("/ollama/config/update", {"ENABLE_OLLAMA_API": bool(options.ollama), **ollama})
    for model in call("/api/models?refresh=true")["data"]:
        if model["id"] == options.model and not model.get("info"):
            # The descriptions of the built-in tools are thousands of tokens, which a CPU takes a minute to read.
            meta = {"capabilities": {"builtin_tools": False}}
            everyone = [{"principal_type": "user", "principal_id": "*", "permission": "read"}]
            form = {"id": model["id"], "name": model["id"].rpartition("/")[2], "meta": meta, "params": {}}
            call("/api/v1/models/create", {**form, "access_grants": everyone})
