"""Embedders for the library: a local ONNX model, and any OpenAI-compatible endpoint."""

import json
import os
import threading
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from lessonbook.endpoints import Endpoint
from lessonbook.errors import EmbedderError, describe_error
from lessonbook.records.batches import in_batches
from lessonbook.records.checks import Name, checked

DEFAULT_LOCAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LOCAL_MAX_TOKENS = 256
LOCAL_BATCH_TEXTS = 32


class LocalEmbedder:
    """A sentence embedder in ONNX form, run on the CPU. It needs the [embeddings] extra, and loads on first use.

    `model` is a name on the Hugging Face hub or a folder, with tokenizer.json and onnx/model.onnx or model.onnx.
    `prefix` goes before every text, for models that want one, such as "query: " for E5.
    """

    def __init__(self, model: str | os.PathLike[str] = DEFAULT_LOCAL_MODEL, *, prefix: str = "") -> None:
        self._model = checked(Name, os.fspath(model) if isinstance(model, os.PathLike) else model, "model")
        self._prefix = prefix
        self._lock = threading.Lock()
        self._loaded: tuple[Any, Any, bool] | None = None
        self.name = f"onnx:{self._model}" + (f":{prefix}" if prefix else "")

    def _find(self, *names: str) -> str | None:
        """The path of the first of these files that the model has. What is on disk is used without the network."""
        folder = Path(self._model).expanduser()
        if folder.is_dir():
            return next((str(folder / name) for name in names if (folder / name).is_file()), None)
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

        for name in names:
            cached = try_to_load_from_cache(self._model, name)
            if isinstance(cached, str):
                return cached
            try:
                if cached is None:  # Otherwise the cache knows that there is no such file.
                    return str(hf_hub_download(self._model, name))
            except LocalEntryNotFoundError:
                raise
            except EntryNotFoundError:
                continue
        return None

    def _load(self) -> tuple[Any, Any, bool]:
        import onnxruntime
        from tokenizers import Tokenizer

        weights = self._find("onnx/model.onnx", "model.onnx")
        vocabulary = weights and self._find("tokenizer.json")
        if not vocabulary:
            raise EmbedderError(f"{self._model} needs tokenizer.json, and onnx/model.onnx or model.onnx.")
        tokenizer = Tokenizer.from_file(vocabulary)
        tokenizer.enable_truncation(LOCAL_MAX_TOKENS)
        padding = tokenizer.padding or {}
        tokenizer.enable_padding(pad_id=padding.get("pad_id", 0), pad_token=padding.get("pad_token", "[PAD]"))
        try:
            pooling = self._find("1_Pooling/config.json")
        except OSError:  # An optional file must not stop a model that is on disk from working offline.
            pooling = None
        first_token = bool(pooling and json.loads(Path(pooling).read_text()).get("pooling_mode_cls_token"))
        return onnxruntime.InferenceSession(weights, providers=["CPUExecutionProvider"]), tokenizer, first_token

    def _run(self, texts: list[str]) -> NDArray[np.float32]:
        with self._lock:
            session, tokenizer, first_token = self._loaded = self._loaded or self._load()
        encoded = tokenizer.encode_batch([self._prefix + text for text in texts])
        mask = np.array([item.attention_mask for item in encoded], np.int64)
        ids = np.array([item.ids for item in encoded], np.int64)
        known = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        output = session.run(None, {given.name: known[given.name] for given in session.get_inputs()})[0]
        if output.ndim == 3:
            output = output[:, 0] if first_token else (output * mask[:, :, None]).sum(axis=1)
        return np.asarray(output / np.linalg.norm(output, axis=1, keepdims=True), np.float32)

    def embed(self, texts: list[str], /) -> NDArray[np.float32]:
        try:
            rows = [self._run(texts[at : at + LOCAL_BATCH_TEXTS]) for at in range(0, len(texts), LOCAL_BATCH_TEXTS)]
        except EmbedderError:
            raise
        except ImportError as error:
            raise EmbedderError(f"{error.name} is missing: install Lessonbook with its [embeddings] extra.") from error
        except Exception as error:
            raise EmbedderError(f"The model {self._model} could not be used: {describe_error(error)}") from error
        return np.concatenate(rows) if rows else np.zeros((0, 0), np.float32)


class OpenAIEmbedder:
    """POSTs to `base_url`/embeddings. OPENAI_API_KEY is used only when `base_url` is left at OpenAI's own."""

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = 30.0,
        retries: int = 2,
        batch_size: int = 64,
    ) -> None:
        self._model = checked(Name, model, "model")
        self._endpoint = Endpoint("/embeddings", base_url, api_key, timeout, retries, self._failure)
        self._batch_size = checked(Annotated[int, Field(strict=True, ge=1)], batch_size, "batch_size")
        self.name = f"openai:{self._model}"

    def _failure(self, what: str, status: int | None = None) -> EmbedderError:
        return EmbedderError(f"The embeddings endpoint for {self._model} {what}")

    def _post(self, texts: list[str]) -> list[list[float]]:
        response = self._endpoint.post({"model": self._model, "input": texts})
        try:
            items = sorted(response.json()["data"], key=lambda item: item.get("index", 0))
            return [[float(number) for number in item["embedding"]] for item, _ in zip(items, texts, strict=True)]
        except (ValueError, KeyError, TypeError, AttributeError):
            raise self._failure("did not answer with one embedding per text.") from None

    def embed(self, texts: list[str], /) -> list[list[float]]:
        return [row for batch in in_batches(texts, self._batch_size) for row in self._post(list(batch))]
