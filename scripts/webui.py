"""Runs a real Open WebUI on loopback. The demo and the tests both start theirs here."""

import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_SERVE = "from open_webui import app; app()"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
# All that a host takes from the caller's environment. A DATABASE_URL or REDIS_URL there belongs to something else.
_INHERITED = (
    "PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_", "TZ", "TMP", "TEMP", "SYSTEMROOT", "APPDATA", "LOCALAPPDATA",
    "LD_LIBRARY_PATH", "XDG_", "HF_", "OMP_", "SSL_", "REQUESTS_CA_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY",
)  # fmt: skip


class ServerError(Exception):
    """A server did not come up."""


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


def fetch_embedding_model() -> str:
    """The host's default embedder as a local folder. Left to itself, the host downloads it in every format (1 GB)."""
    from huggingface_hub import snapshot_download

    patterns = ["*.json", "vocab.txt", "model.safetensors"]
    with suppress(OSError):
        folder = Path(snapshot_download(EMBEDDING_MODEL, allow_patterns=patterns, local_files_only=True))
        if all((folder / name).exists() for name in ("model.safetensors", "modules.json", "1_Pooling/config.json")):
            return str(folder)
    return str(snapshot_download(EMBEDDING_MODEL, allow_patterns=patterns))


def webui_environment(directory: Path, provider_url: str, secret: str, embedder: str) -> dict[str, str]:
    """Settings under which the host writes only to `directory` and calls only the provider."""
    (directory / "static").mkdir(parents=True, exist_ok=True)
    (directory / "data").mkdir(exist_ok=True)
    inherited = {name: value for name, value in os.environ.items() if name.upper().startswith(_INHERITED)}
    switched_off = (
        "ANONYMIZED_TELEMETRY",
        "ENABLE_AUTOCOMPLETE_GENERATION",
        "ENABLE_COMMUNITY_SHARING",
        "ENABLE_EVALUATION_ARENA_MODELS",
        "ENABLE_FOLLOW_UP_GENERATION",
        "ENABLE_OLLAMA_API",
        "ENABLE_PIP_INSTALL_FRONTMATTER_REQUIREMENTS",
        "ENABLE_TAGS_GENERATION",
        "ENABLE_TITLE_GENERATION",
        "ENABLE_VERSION_UPDATE_CHECK",
    )
    return {
        **inherited,
        **dict.fromkeys(switched_off, "false"),
        "no_proxy": ",".join(filter(None, [os.environ.get("no_proxy"), "127.0.0.1,localhost"])),
        "DATA_DIR": str(directory / "data"),
        "STATIC_DIR": str(directory / "static"),  # A boot rewrites it, and the default is inside the package.
        "WEBUI_SECRET_KEY": secret,
        "OFFLINE_MODE": "true",
        "OPENAI_API_BASE_URL": provider_url,
        "OPENAI_API_KEY": "unused",
        "RAG_OPENAI_API_BASE_URL": provider_url,
        "RAG_OPENAI_API_KEY": "unused",
        "RAG_EMBEDDING_MODEL": embedder,
        "PYTHONUNBUFFERED": "1",
    }


def webui_command(port: int, python: str | None = None, first: str = "") -> list[str]:
    """`first` is Python to run before the host is imported."""
    return [python or sys.executable, "-c", f"{first}\n{_SERVE}", "serve", "--host", "127.0.0.1", "--port", str(port)]


class Server:
    """A child process that logs to a file and is ready once `health_url` answers."""

    def __init__(
        self, name: str, command: Sequence[str], health_url: str, log: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self.name, self.health_url, self.log = name, health_url, log
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                command,
                env=env,
                cwd=log.parent,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,  # So that its workers can be ended with it.
            )

    def check_alive(self) -> None:
        if self.process.poll() is not None:
            raise self._failure(f"stopped with status {self.process.returncode}")

    def is_ready(self) -> bool:
        self.check_alive()
        with suppress(OSError), _DIRECT.open(self.health_url, timeout=10):
            return True
        return False

    def wait_until_ready(self, seconds: float = 600) -> None:
        deadline = time.monotonic() + seconds
        while not self.is_ready():
            if time.monotonic() > deadline:
                raise self._failure(f"did not answer within {seconds:.0f} s")
            time.sleep(0.2)

    def stop(self) -> None:
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(15)
        self.kill()

    def kill(self) -> None:
        if sys.platform != "win32" and self.process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()
        self.process.wait()

    def _failure(self, what: str) -> ServerError:
        tail = "\n".join(self.log.read_text(encoding="utf-8", errors="replace").splitlines()[-25:])
        return ServerError(f"{self.name} {what}. The end of {self.log}:\n{tail}")
