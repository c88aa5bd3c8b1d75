"""One Open WebUI and one Chromium serve the whole run, since a boot is slow. Tests keep apart by using new users.

A test that changes what all users see (valves, shared lessons, functions) puts it back.
"""

import re
import uuid
from contextlib import ExitStack

import pytest

from scripts.ollama_server import NOT_FOUND, SMALLEST_MODEL, Ollama, fetch_model, find_ollama
from tests.support.host import FILTER, PATIENT, Host
from tests.support.page import open_page
from tests.support.provider import Provider


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "host_python" in item.fixturenames:
            item.add_marker(pytest.mark.host)
        if "chromium" in item.fixturenames:
            item.add_marker(pytest.mark.browser)


@pytest.fixture(scope="session")
def host_python(request):
    """The interpreter of the Open WebUI under test, for `Host(python=...)`. None is pytest's own."""
    return request.config.getoption("--host-python")


@pytest.fixture(scope="session")
def running_provider():
    with Provider() as provider:
        yield provider


@pytest.fixture(scope="session")
def running_host(request, tmp_path_factory, running_provider, host_python):
    embedder = None if request.config.getoption("--no-embedder") else "local"
    with Host(tmp_path_factory.mktemp("host"), running_provider, embedder=embedder, python=host_python) as host:
        host.install()
        host.admin.post(f"/api/v1/functions/id/{FILTER}/valves/update", PATIENT)
        yield host


@pytest.fixture(scope="module")
def own_host(tmp_path_factory, running_provider, host_python):
    """For a module that lets a model pass an aptitude test, which would change every later test."""
    with Host(tmp_path_factory.mktemp("own"), running_provider, embedder="local", python=host_python) as host:
        host.install()
        host.admin.post(f"/api/v1/functions/id/{FILTER}/valves/update", PATIENT)
        yield host


@pytest.fixture(scope="session")
def running_ollama(tmp_path_factory):
    """A real Ollama with the model "smol:latest"."""
    if find_ollama() is None:
        pytest.skip(NOT_FOUND)
    with Ollama(tmp_path_factory.mktemp("ollama")) as ollama:
        ollama.create("smol", fetch_model(SMALLEST_MODEL), context_length=32_768)
        yield ollama


@pytest.fixture
def provider(running_provider):
    """The scripted provider, with nothing recorded yet."""
    running_provider.reset()
    return running_provider


@pytest.fixture
def host(running_host, provider):
    """The shared host, with our three functions on for every model. Its log is shown if the test fails."""
    start = len(running_host.log())
    yield running_host
    running_host.disconnect_users()
    print("\n".join(line for line in running_host.log()[start:].splitlines() if "uvicorn.protocols" not in line))


@pytest.fixture
def user(host):
    """A new user who is not an admin."""
    return host.add_user()


@pytest.fixture(scope="package")
def chromium():
    # Playwright keeps an event loop running in this thread, so it must be gone before other tests call asyncio.run.
    pytest.importorskip("playwright", reason="Playwright is not installed (scripts/test.py installs it)")
    from tests.support.browser import launch_chromium

    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def open_tab(chromium, host, request):
    """`open_tab(user)` gives a signed-in Tab. If the test fails, test-results/ gets a picture of each."""
    from tests.support.browser import Tab

    tabs, failures = [], request.session.testsfailed

    def open_one(user, **options):
        tabs.append(Tab(chromium, user, **options))
        return tabs[-1]

    yield open_one
    with ExitStack() as stack:
        for number, tab in enumerate(tabs):
            stack.callback(tab.close)
            if request.session.testsfailed > failures:
                name = re.sub(r"\W+", "-", request.node.name)[:100]
                tab.context.pages[-1].screenshot(path=request.config.rootpath / "test-results" / f"{name}-{number}.png")


@pytest.fixture
def tab(open_tab, user):
    """`user` in a browser. Begin with `tab.new_chat()`."""
    return open_tab(user)


@pytest.fixture
def visit(open_tab):
    """Opens the page. A script error, a breach of the page's policy or a request to another host fails the test."""
    problems = []

    def opened(user, place="", **options):
        tab = open_tab(user, **options)
        tab.page.on("pageerror", lambda error: problems.append(error))
        tab.page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        tab.page.on("request", lambda sent: tab.url not in sent.url and problems.append(sent.url))
        return open_page(tab, place)

    yield opened
    assert problems == []


@pytest.fixture
def task_model(host, request):
    """A model of its own for each test, named in the valve, so that its pauses and results touch no other test."""
    model = host.add_model(f"tasks-{uuid.uuid4().hex[:6]}", base="beta")
    with host.valves(FILTER, expansion_model=model):
        host.admin.ask("Hello")  # The Filter writes its valves at the next chat.
        yield model
    host.admin.post("/api/v1/models/model/delete", {"id": model})
    host.admin.ask("Hello")
