"""The embedder that `--embedder` or LESSONBOOK_EMBEDDER names."""

import os
from importlib.util import find_spec

import regex

from lessonbook.embedders import DEFAULT_LOCAL_MODEL, LocalEmbedder, OpenAIEmbedder
from lessonbook.errors import EmbedderError, InvalidInputError
from lessonbook.records.checks import Name, checked
from lessonbook.records.models import Embedder

EMBEDDER_VARIABLE = "LESSONBOOK_EMBEDDER"
EMBEDDER_KEY_VARIABLE = "LESSONBOOK_EMBEDDER_KEY"
EMBEDDER_FORMS = "local, local:MODEL, openai:MODEL or MODEL@URL"

_AT_ENDPOINT = regex.compile(r"(?:openai:)?(?P<model>.+?)@(?P<url>https?://.+)")
_LOCAL_PACKAGES = ("onnxruntime", "tokenizers")


def _local(model: str) -> Embedder:
    if missing := next((name for name in _LOCAL_PACKAGES if find_spec(name) is None), None):
        raise EmbedderError(f"A local embedder needs {missing}: install Lessonbook with its [embeddings] extra.")
    return LocalEmbedder(model)


def _remote(model: str, url: str | None) -> Embedder:
    if url and regex.search(r"//[^/]*@|\?", url):
        raise InvalidInputError(f"The embedder's URL may hold no login or query. Put a key in {EMBEDDER_KEY_VARIABLE}.")
    embedder = OpenAIEmbedder(model, base_url=url, api_key=os.environ.get(EMBEDDER_KEY_VARIABLE))
    # Vectors are filed under this name, and dropped when it answers with another length. With the address in it, it is
    # never the name under which Open WebUI, or another endpoint with a model of the same name, has filed its own.
    embedder.name = checked(Name, f"{model}@{(url or 'openai').rstrip('/')}", "The embedder's name")
    return embedder


def embedder_named(name: str | None) -> Embedder | None:
    """None for a blank name. Nothing is loaded or sent until the embedder is first used."""
    if not (name := (name or "").strip()):
        return None
    if endpoint := _AT_ENDPOINT.fullmatch(name):
        return _remote(endpoint["model"], endpoint["url"])
    kind, _, model = name.partition(":")
    if kind == "local":
        return _local(model or DEFAULT_LOCAL_MODEL)
    if kind == "openai" and model and "@" not in model:
        return _remote(model, None)
    # The name is not quoted, since it may hold a key.
    raise InvalidInputError(f"The embedder must be {EMBEDDER_FORMS}, with a URL that starts with http:// or https://.")
