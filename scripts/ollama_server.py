"""Runs a real Ollama on loopback, with a folder of its own and a model from Hugging Face. Ctrl+C stops it."""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.webui import Server, ServerError, free_port

SMALLEST_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
NOT_FOUND = "Ollama is not on the PATH, and LESSONBOOK_OLLAMA does not name it"
# ChatML. As in the templates of Ollama's own library, the tools are part of the system turn.
TEMPLATE = """{{ if or .System .Tools }}<|im_start|>system
{{ .System }}{{ if .Tools }}

You may call these tools:
{{ range .Tools }}{{ json . }}
{{ end }}{{ end }}<|im_end|>
{{ end }}{{ range .Messages }}{{ if ne .Role "system" }}<|im_start|>{{ .Role }}
{{ .Content }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ json .Function.Arguments }}}
</tool_call>{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""


def find_ollama() -> str | None:
    return shutil.which(os.environ.get("LESSONBOOK_OLLAMA") or "ollama")


def fetch_model(name: str) -> Path:
    """The folder of a Hugging Face model's weights and tokenizer."""
    from huggingface_hub import snapshot_download

    patterns = ["config.json", "generation_config.json", "special_tokens_map.json", "tokenizer*.json", "*.safetensors"]
    return Path(snapshot_download(name, allow_patterns=patterns))


class Ollama:
    """`with Ollama(directory) as ollama:` serves at `ollama.url` with Ollama's defaults, and writes only there."""

    def __init__(self, directory: Path, port: int | None = None, env: Mapping[str, str] | None = None) -> None:
        program = find_ollama()
        if program is None:
            raise ServerError(NOT_FOUND)
        self.program, self.directory = program, Path(directory).resolve()
        self.url = f"http://127.0.0.1:{port or free_port()}"
        self.log = self.directory / "ollama.log"
        self.env = {
            **{name: value for name, value in os.environ.items() if not name.startswith("OLLAMA_")},
            "HOME": str(self.directory),  # Ollama keeps a key there.
            "OLLAMA_HOST": self.url,
            "OLLAMA_MODELS": str(self.directory / "models"),
            "OLLAMA_NO_CLOUD": "1",
            **(env or {}),
        }

    def __enter__(self) -> Self:
        self.directory.mkdir(parents=True, exist_ok=True)
        self.server = Server("Ollama", [self.program, "serve"], f"{self.url}/api/version", self.log, self.env)
        try:
            self.server.wait_until_ready(60)
        except BaseException:
            self.server.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.server.stop()

    def create(self, name: str, weights: Path, context_length: int | None = None, quantize: str = "") -> str:
        """Make a model from a ChatML model's snapshot folder or GGUF file, and return the name that Ollama lists.

        Ollama holds `num_ctx` to the length that a model was trained on. `context_length` overrides a snapshot's.
        """
        with tempfile.TemporaryDirectory(dir=self.directory) as temporary:
            folder, source = Path(temporary), weights.resolve()
            if weights.is_dir():
                source = shutil.copytree(weights, folder / "weights")  # Ollama refuses a snapshot's links.
                if context_length:
                    config = json.loads((source / "config.json").read_text("utf-8"))
                    config["max_position_embeddings"] = context_length
                    (source / "config.json").write_text(json.dumps(config), "utf-8")
            recipe = f'FROM "{source}"\nTEMPLATE """{TEMPLATE}"""\nPARAMETER stop <|im_end|>\n'
            (folder / "Modelfile").write_text(recipe, "utf-8")
            command = [self.program, "create", name, *(["--quantize", quantize] if quantize else [])]
            done = subprocess.run(command, cwd=folder, env=self.env, capture_output=True, text=True, timeout=600)
        if done.returncode:
            raise ServerError(f"Ollama could not make a model from {weights}:\n{done.stderr[-500:]}")
        return name if ":" in name else f"{name}:latest"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct", help="default: %(default)s")
    parser.add_argument("--port", type=int, default=11434, help="default: %(default)s")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with (
            suppress(KeyboardInterrupt),
            tempfile.TemporaryDirectory() as folder,
            Ollama(Path(folder), options.port) as ollama,
        ):
            name = ollama.create(options.model.rpartition("/")[2].lower(), fetch_model(options.model))
            print(f"Ollama serves {name} at {ollama.url}", flush=True)
            ollama.server.process.wait()
            ollama.server.check_alive()
    except (ServerError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
