"""Starts Open WebUI on this machine with Lessonbook installed and a small model behind it. Ctrl+C stops it."""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.bootstrap import ROOT, hand_over, project_python, require_supported_python


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--model",
        default="HuggingFaceTB/SmolLM2-360M-Instruct",
        help="the Hugging Face model to run on the CPU (default: %(default)s)",
    )
    source.add_argument(
        "--ollama", nargs="?", const="http://127.0.0.1:11434", metavar="URL", help="use your Ollama (at %(const)s)"
    )
    source.add_argument("--openai", metavar="URL", help="use this OpenAI-compatible /v1 URL, with $OPENAI_API_KEY")
    parser.add_argument("--port", type=int, default=8080, help="default: %(default)s")
    parser.add_argument("--data", type=Path, default=ROOT / ".demo", help="where all is kept (default: .demo)")
    options = parser.parse_args()
    if not 0 < options.port < 65536:
        parser.error("--port takes a number from 1 to 65535")
    for url in (options.ollama, options.openai):
        if url is not None and not url.startswith(("http://", "https://")):
            parser.error(f"{url!r} must begin with http:// or https://")
    return options


def main() -> None:
    require_supported_python()
    options = parse_options()
    options.data = options.data.resolve()
    python = project_python()
    if Path(sys.prefix).resolve() != python.parents[1].resolve():
        hand_over(python, str(ROOT / "scripts" / "demo.py"), *sys.argv[1:], "--data", str(options.data))

    from scripts.demo_servers import run_demo

    run_demo(options)


if __name__ == "__main__":
    main()
