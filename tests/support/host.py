"""A real Open WebUI for tests, with the admin's side of its REST API."""

import os
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from lessonbook.store.database import Store
from scripts.webui import Server, fetch_embedding_model, free_port, webui_command, webui_environment
from tests.support.host_user import PASSWORD, User, request

FILTER, ACTION, EVENT = "lessonbook_filter", "lessonbook_feedback", "lessonbook_sync"
PATIENT = {"time_budget_ms": 30_000}  # Filter valves under which a busy machine loses no lesson
EVERYONE = [{"principal_type": "user", "principal_id": "*", "permission": "read"}]
# A run makes hundreds of users and boots several hosts. Benchmarks get the host as it is.
_ECONOMIES = """
import functools, gc, bcrypt
bcrypt.gensalt = functools.partial(bcrypt.gensalt, 4)
gc.set_threshold(50_000)
"""


def wait_until(condition, what="the condition", timeout=60):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Waited {timeout} s for {what}"
        time.sleep(0.05)
    return value


def installed_version(python):
    """The version of Open WebUI that an interpreter has, as a tuple. Skips the test if it has none."""
    code = "from importlib.metadata import version; print(version('open-webui'))"
    done = subprocess.run([python, "-c", code], capture_output=True, text=True, timeout=60)
    if done.returncode:
        pytest.skip("Open WebUI is not installed (scripts/test.py installs it)")
    return tuple(int(part) for part in done.stdout.strip().split(".")[:3])


class Host:
    """`with Host(directory, provider) as host:` boots Open WebUI with an admin and the provider's models.

    embedder: "local" (all-MiniLM-L6-v2), "provider" (the scripted one; boots faster) or None.
    database_url, redis_url: the host's own PostgreSQL and Redis. Hosts that share them share users and tokens.
    env: further settings, such as LESSONBOOK_DATABASE_URL. python: the interpreter of another Open WebUI.
    """

    def __init__(
        self, directory, provider, *, embedder="local", database_url=None, redis_url=None, env=None, python=None
    ):
        self.directory, self.provider, self.python = Path(directory), provider, python or sys.executable
        self.version = installed_version(self.python)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.data_dir = self.directory / "data"
        model = {"local": fetch_embedding_model, "provider": lambda: "words-a", None: str}[embedder]()
        self.env = webui_environment(self.directory, provider.url, "a key for tests, on loopback only", model)
        self.env.update(ENABLE_CHANNELS="true", OMP_NUM_THREADS="1")
        if embedder == "provider":
            self.env.update(RAG_EMBEDDING_ENGINE="openai")
        if database_url:
            self.env.update(DATABASE_URL=database_url)
        if redis_url:
            self.env.update(REDIS_URL=redis_url, WEBSOCKET_MANAGER="redis", WEBSOCKET_REDIS_URL=redis_url)
        self.env.update(env or {})
        self.server = self.admin = None
        self._users = []

    def __enter__(self):
        try:
            self.start()
            account = {"name": "Admin", "email": "admin@example.com", "password": PASSWORD}
            is_new = request("GET", f"{self.url}/api/config").get("onboarding")
            session = request("POST", f"{self.url}/api/v1/auths/{'signup' if is_new else 'signin'}", json=account)
            self.admin = self._welcome(session)
            for model in self.provider.models if is_new else ():
                self.add_model(model)
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        command = webui_command(self.port, self.python, _ECONOMIES if "PYTEST_VERSION" in os.environ else "")
        self.server = Server("Open WebUI", command, f"{self.url}/health", self.directory / "host.log", self.env)
        self.server.wait_until_ready()

    def stop(self):
        self.disconnect_users()
        if self.server:
            self.server.stop()
            self.server = None

    def restart(self):
        """Same port, same data, same tokens."""
        self.stop()
        self.start()

    def disconnect_users(self):
        for user in self._users:
            user.disconnect()

    def log(self):
        return (self.directory / "host.log").read_text(errors="replace")

    def require(self, *version):
        """Skip the test on a host older than this."""
        if self.version < version:
            pytest.skip(f"Open WebUI has this only from {'.'.join(map(str, version))}")

    def install(self, **options):
        """Install the three functions, as `lessonbook install` does."""
        from lessonbook.cli.installer import install

        return install(self.url, self.admin.token, **options)

    @property
    def store_target(self):
        """The path or URL of the functions' store, for `Lessonbook(...)`. It exists once a function has been used."""
        return self.env.get("LESSONBOOK_DATABASE_URL") or str(self.data_dir / "lessonbook.db")

    def rows(self, query):
        """Run a SQLAlchemy query on the functions' store."""
        store = Store(self.store_target, create=False)
        try:
            with store.read() as connection:
                return connection.execute(query).all()
        finally:
            store.close()

    def add_user(self, name="User", role="user"):
        account = {"name": name, "email": f"{uuid.uuid4().hex[:12]}@example.com", "password": PASSWORD, "role": role}
        return self._welcome(self.admin.post("/api/v1/auths/add", account))

    def as_user(self, user):
        """A user of another host on the same database, arriving at this one."""
        return self._welcome(user.session)

    def _welcome(self, session):
        user = User(self, session)
        if session["role"] == "admin":  # Only admins are shown the changelog.
            user.post("/api/v1/users/user/settings/update", {"ui": {"showChangelog": False}})
        self._users.append(user)
        return user

    def add_group(self, name, *members):
        group = self.admin.post("/api/v1/groups/create", {"name": name, "description": ""})
        self.admin.post(f"/api/v1/groups/id/{group['id']}/users/add", {"user_ids": [user.id for user in members]})
        return group["id"]

    def add_model(self, model_id, base=None, params=None, **meta):
        """Open a provider's model to everyone or, with `base`, make a workspace model. Built-in tools are off."""
        meta = {"capabilities": {"builtin_tools": False, "vision": True, "file_upload": True}, **meta}
        form = {"id": model_id, "name": model_id, "base_model_id": base, "meta": meta, "params": params or {}}
        self.admin.post("/api/v1/models/create", {**form, "access_grants": EVERYONE})
        self.refresh_models()
        return model_id

    def refresh_models(self):
        return {model["id"]: model for model in self.admin.get("/api/models?refresh=true")["data"]}

    @contextmanager
    def valves(self, function, **values):
        """Set admin valves for the length of a `with` block."""
        path = f"/api/v1/functions/id/{function}/valves"
        before = self.admin.get(path) or {}
        self.admin.post(f"{path}/update", {**before, **values})
        try:
            yield
        finally:
            self.admin.post(f"{path}/update", before)

    @contextmanager
    def arena(self, *models):
        """An arena model over these, for the length of a `with` block. Yields its id."""
        arena = {"id": "arena", "name": "Arena", "meta": {"model_ids": models, "access_grants": EVERYONE}}
        path = "/api/v1/evaluations/config"
        self.admin.post(path, {"ENABLE_EVALUATION_ARENA_MODELS": True, "EVALUATION_ARENA_MODELS": [arena]})
        self.refresh_models()
        try:
            yield arena["id"]
        finally:
            self.admin.post(path, {"ENABLE_EVALUATION_ARENA_MODELS": False, "EVALUATION_ARENA_MODELS": []})
            self.refresh_models()

    @contextmanager
    def embedding(self, engine, model):
        """Change the embedder for the length of a `with` block. The engine "openai" is the scripted provider."""
        before = self.admin.get("/api/v1/retrieval/embedding")
        changed = {**before, "RAG_EMBEDDING_ENGINE": engine, "RAG_EMBEDDING_MODEL": model}
        self.admin.post("/api/v1/retrieval/embedding/update", changed)
        try:
            yield
        finally:
            self.admin.post("/api/v1/retrieval/embedding/update", before)
