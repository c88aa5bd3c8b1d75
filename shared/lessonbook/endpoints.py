"""OpenAI-compatible endpoints: how any of them is asked, and a chat function for them."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Annotated

import requests
from pydantic import Field
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from lessonbook.errors import InvalidInputError, LessonbookError, ModelError
from lessonbook.matching.messages import message_text
from lessonbook.records.checks import Count, Name, checked

_BUSY_STATUSES = (408, 429, 500, 502, 503, 504)
_FIRST_RETRY_SECONDS = 0.5
_Timeout = Annotated[float, Field(gt=0, allow_inf_nan=False)] | None


class Endpoint:
    """One route. `failure` makes the error to raise from what went wrong and the HTTP status, if there is one."""

    def __init__(
        self,
        route: str,
        base_url: str | None,
        api_key: str | None,
        timeout: float,
        retries: int,
        failure: Callable[[str, int | None], LessonbookError],
    ) -> None:
        if base_url is None:
            base_url, api_key = "https://api.openai.com/v1", api_key or os.environ.get("OPENAI_API_KEY")
        if not checked(Name, base_url, "base_url").startswith(("http://", "https://")):
            raise InvalidInputError("The endpoint's URL (base_url) must start with http:// or https://.")
        if not isinstance(api_key, str | None):
            raise InvalidInputError(f"api_key must be text, not {type(api_key).__name__}.")
        self._url, self._key = base_url.strip().rstrip("/") + route, (api_key or "").strip()
        self._timeout, self._retries = checked(_Timeout, timeout, "timeout"), checked(Count, retries, "retries")
        self._failure = failure

    def _send(self, body: object) -> requests.Response:
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        for attempt in count():
            response = requests.post(self._url, json=body, headers=headers, timeout=self._timeout)
            wait = _FIRST_RETRY_SECONDS * 2**attempt
            with suppress(InvalidHeader):
                wait = Retry().parse_retry_after(response.headers.get("Retry-After", "none"))
            if response.status_code not in _BUSY_STATUSES or attempt == self._retries or wait > (self._timeout or wait):
                break
            time.sleep(wait)
        return response

    def post(self, body: object) -> requests.Response:
        """A busy endpoint is asked again, unless it wants a longer wait than the timeout."""
        try:
            response = self._send(body)
        except requests.Timeout:
            raise self._failure(f"did not answer within {self._timeout:g} s.", None) from None
        except (requests.RequestException, ValueError) as error:  # Its text may hold credentials.
            raise self._failure(f"could not be reached ({type(error).__name__}).", None) from None
        if not response.ok:
            detail = response.text.replace(self._key, "[key]") if self._key else response.text
            status = response.status_code
            raise self._failure(f"answered {status}: {' '.join(detail.split())[:300]}", status)
        return response


class OpenAIChat:
    """A `chat` that POSTs to `base_url`/chat/completions. OPENAI_API_KEY is used only when `base_url` is left out."""

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = 600.0,
        retries: int = 2,
    ) -> None:
        self._model = checked(Name, model, "model")
        self._endpoint = Endpoint("/chat/completions", base_url, api_key, timeout, retries, self._failure)

    def _failure(self, what: str, status: int | None = None) -> ModelError:
        return ModelError(f"The endpoint for {self._model} {what}", status)

    def __call__(self, messages: list[dict[str, str]]) -> str:
        response = self._endpoint.post({"model": self._model, "messages": messages})
        try:
            return message_text(response.json()["choices"][0]["message"])
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._failure("did not answer with a chat completion. Its URL usually ends in /v1.") from None
