"""Does the model read its lessons on every turn? Real Open WebUI and real Ollama, with scripted replies.

    python -m benchmarks.ollama_delivery --release CHECKOUT_OF_1.1.0

Ollama is taken from LESSONBOOK_OLLAMA or the PATH. It renders each prompt, and generates nothing.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

from scripts.ollama_server import SMALLEST_MODEL, Ollama, fetch_model
from scripts.webui import ServerError
from tests.support.functions import ROOT
from tests.support.host import FILTER, PATIENT, Host
from tests.support.ollama import OllamaProxy, connected
from tests.support.ollama_chat import CHATS, Turn, hold_chats
from tests.support.provider import Provider

INSTALL = "import sys; from lessonbook.cli.installer import install; install(*sys.stdin.read().split())"


def checkout(path: str) -> Path:
    if not (Path(path) / "filter_lessons.py").is_file():
        raise argparse.ArgumentTypeError(f"{path} is not a checkout of Lessonbook")
    return Path(path).resolve()


@contextmanager
def host_with(source: Path, ollama_url: str) -> Iterator[Host]:
    """A new Open WebUI on that Ollama, with the functions of the checkout at `source`."""
    with tempfile.TemporaryDirectory() as folder, Provider(()) as provider, Host(folder, provider) as host:
        env, sign_in = {**os.environ, "PYTHONPATH": str(source / "shared")}, f"{host.url} {host.admin.token}"
        subprocess.run([sys.executable, "-c", INSTALL], input=sign_in, text=True, env=env, check=True)
        with host.valves(FILTER, **PATIENT), connected(host, ollama_url):
            yield host


def measure(source: Path, proxy: OllamaProxy, model: str) -> dict[str, list[Turn]]:
    with host_with(source, proxy.url) as host:
        return hold_chats(host.add_user(), proxy, model)


def report(results: dict[str, dict[str, list[Turn]]]) -> None:
    print(
        "| Chat | Code | Read the needed lessons | Status counted too many | Too few | Began with the prompt before |"
    )
    print("|---|---|---|---|---|---|")
    for name in CHATS:
        for code, chats in results.items():
            turns = chats[name]
            counts = (
                [turn.is_served for turn in turns],
                [turn.counts_too_many for turn in turns],
                [turn.counts_too_few for turn in turns],
                [later.rendered.startswith(earlier.rendered) for earlier, later in pairwise(turns)],
            )
            print(f"| {name} | {code} | {' | '.join(f'{sum(marks)} of {len(marks)}' for marks in counts)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--release", type=checkout, help="a checkout of release 1.1.0, to measure beside this one")
    options = parser.parse_args()
    sources = {"Now": ROOT} | ({"Release": options.release} if options.release else {})
    try:
        with tempfile.TemporaryDirectory() as folder, Ollama(Path(folder)) as ollama, OllamaProxy(ollama.url) as proxy:
            model = ollama.create("smol", fetch_model(SMALLEST_MODEL), context_length=32_768)
            report({code: measure(source, proxy, model) for code, source in sources.items()})
    except ServerError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
