"""What the demo says when it cannot start."""

import argparse
import socket
import sys

import pytest

from scripts import bootstrap
from scripts.demo_servers import run_demo
from scripts.webui import free_port


@pytest.fixture
def demo(tmp_path, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)  # The test run keeps its own handlers.

    def run(**options):
        with pytest.raises(SystemExit) as stopped:
            run_demo(
                argparse.Namespace(**{"port": free_port(), "data": tmp_path, "ollama": None, "openai": None, **options})
            )
        assert list(tmp_path.iterdir()) == []
        return str(stopped.value)

    return run


def test_a_port_in_use_is_named(demo):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Cannot use port {port}" in demo(port=port)


def test_an_endpoint_that_is_down_is_named(demo):
    url = f"http://127.0.0.1:{free_port()}"
    assert f"no list of models from {url}/api/tags" in demo(ollama=url)


def test_an_unsupported_python_is_named(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit) as stopped:
        patch.setattr(sys, "version_info", (3, 13, 1))
        bootstrap.require_supported_python()
    assert "needs Python 3.11 or 3.12, and this is 3.13.1" in str(stopped.value)
